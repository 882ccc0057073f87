//! The page's server in this process, and a client of its API.

use std::io::{BufRead, BufReader};

use eddyline::config::web::Web;
use eddyline::view::View;
use eddyline::web::{Health, Phase, Server};
use reqwest::blocking::{Client, RequestBuilder};
use serde_json::Value;
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::support::{PATIENCE, free_address};

/// Serves a view until it is dropped.
pub struct Served {
    pub url: Url,
    _runtime: Runtime,
}

/// The default settings, on a free port.
pub fn settings() -> Web {
    Web { listen: free_address().parse().unwrap(), ..Web::default() }
}

impl Served {
    pub fn new(view: &View) -> Self {
        Self::with(&settings(), view)
    }

    pub fn with(settings: &Web, view: &View) -> Self {
        let health = || Health { phase: Phase::Running, lag: Some(4_321), ..Health::default() };
        Self::with_health(settings, view, health)
    }

    pub fn with_health(
        settings: &Web,
        view: &View,
        health: impl Fn() -> Health + Send + Sync + 'static,
    ) -> Self {
        let server = Server::bind(settings).unwrap();
        let url = format!("http://127.0.0.1:{}/", settings.listen.port()).parse().unwrap();
        let runtime = Runtime::new().unwrap();
        runtime.spawn(server.serve(view.clone(), health, CancellationToken::new()));
        Self { url, _runtime: runtime }
    }

    pub fn request(&self, path: &str) -> RequestBuilder {
        let client = Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE);
        client.build().unwrap().get(self.url.join(path).unwrap())
    }

    /// The status and JSON at a path.
    pub fn ask(&self, path: &str) -> (u16, Value) {
        let response = self.request(path).send().unwrap();
        (response.status().as_u16(), response.json().unwrap())
    }

    /// The JSON at a path that must exist.
    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        let (status, answer) = self.ask(path);
        assert_eq!(status, 200, "{path}: {answer}");
        answer
    }

    /// One field of each item of a list.
    #[track_caller]
    pub fn column(&self, path: &str, field: &str) -> Value {
        self.get(path)["items"].as_array().unwrap().iter().map(|item| item[field].clone()).collect()
    }
}

/// Subscribes, and gives each message's id and data.
pub fn messages(request: RequestBuilder) -> impl Iterator<Item = (String, Value)> {
    let response = request.send().unwrap();
    assert_eq!(response.headers()["content-type"], "text/event-stream");
    let mut id = String::new();
    BufReader::new(response).lines().filter_map(move |line| {
        match line.unwrap().split_once(": ")? {
            ("id", value) => id = value.into(),
            ("data", value) => return Some((id.clone(), serde_json::from_str(value).unwrap())),
            _ => {}
        }
        None
    })
}

//! A loopback server that records what it is asked, and answers as the test says.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri};
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
    /// What the server answered.
    pub status: u16,
}

impl Request {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    _runtime: Runtime,
}

impl Server {
    /// `answer` gives a status and a body. Every answer asks for a second's rest, and names
    /// `/elsewhere` in case it is a redirect.
    pub fn start(answer: impl FnMut(&Request) -> (u16, String) + Send + 'static) -> Self {
        let (requests, answer) = (Arc::new(Mutex::new(Vec::new())), Arc::new(Mutex::new(answer)));
        let log = requests.clone();
        let routes = Router::new().fallback(async move |uri: Uri, headers, body| {
            let request = Request { path: uri.to_string(), headers, body, status: 0 };
            let (status, body) = answer.lock().unwrap()(&request);
            log.lock().unwrap().push(Request { status, ..request });
            let headers = [("retry-after", "1"), ("location", "/elsewhere")];
            (StatusCode::from_u16(status).unwrap(), headers, body)
        });
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, routes).into_future());
        Self { url, requests, _runtime: runtime }
    }

    /// Answers with these statuses, and then with 200.
    pub fn failing_with<const N: usize>(statuses: [u16; N]) -> Self {
        let mut statuses = statuses.into_iter();
        Self::start(move |_| (statuses.next().unwrap_or(200), String::new()))
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// The bodies of the requests that were answered with 200.
    pub fn accepted(&self) -> Vec<Value> {
        self.requests().iter().filter(|request| request.status == 200).map(Request::json).collect()
    }

    /// The ids of the events that it accepted as a webhook.
    pub fn ids(&self) -> Vec<String> {
        self.accepted().iter().map(|body| body["id"].as_str().unwrap().into()).collect()
    }
}

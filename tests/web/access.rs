//! Who is let in.

use eddyline::config::Secret;
use eddyline::config::web::Web;
use eddyline::view::View;
use eddyline::web::{Server, event_url};
use reqwest::blocking::RequestBuilder;
use tempfile::NamedTempFile;

use crate::browser::Browser;
use crate::server::{Served, settings};
use crate::story::Story;

fn status(request: RequestBuilder) -> u16 {
    request.send().unwrap().status().as_u16()
}

fn token_file(token: &str) -> (NamedTempFile, Option<Secret>) {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(file.path(), format!("{token}\n")).unwrap();
    let secret = Secret::File(file.path().into());
    (file, Some(secret))
}

#[test]
fn off_loopback_it_does_not_start_without_a_token() {
    assert!(Web::default().listen.ip().is_loopback());
    for listen in ["0.0.0.0:0", "[::]:0"] {
        let open = Web { listen: listen.parse().unwrap(), ..Web::default() };
        let error = Server::bind(&open).unwrap_err().to_string();
        assert!(error.contains("needs a token"), "{error}");
        let (_file, token) = token_file("  ");
        assert!(Server::bind(&Web { token, ..open }).is_err());
    }
}

#[test]
fn it_answers_only_to_its_own_names() {
    let text = "allowed_hosts = ['Eddy.test']\npublic_url = 'https://ops.test:8443/eddyline'";
    let settings = Web { listen: settings().listen, ..toml::from_str(text).unwrap() };
    let served = Served::with(&settings, &View::new());
    for (host, expected) in [
        ("localhost:9", 200),
        ("[::1]:8080", 200),
        ("eddy.TEST", 200),
        ("ops.test:8443", 200),
        ("other.test", 403),
        ("localhost.other.test", 403),
        ("127.0.0.1.other.test", 403),
    ] {
        for path in ["", "api/events"] {
            assert_eq!(status(served.request(path).header("host", host)), expected, "{host}");
        }
    }
}

#[test]
fn with_a_token_every_path_needs_it() {
    let (_file, token) = token_file("open:sesame");
    let view = View::new();
    Story::of_three(&view, None);
    let served = Served::with(&Web { token, ..settings() }, &view);
    for path in ["", "api/actors/ana0", "api/events/stream", "api/status/stream"] {
        let request = || served.request(path);
        assert_eq!(status(request()), 401);
        assert_eq!(status(request().bearer_auth("open")), 401);
        assert_eq!(status(request().basic_auth("open", Some("sesame"))), 401);
        assert_eq!(status(request().bearer_auth("open:sesame")), 200);
        assert_eq!(status(request().basic_auth("anyone", Some("open:sesame"))), 200);
    }

    let mut url = served.url.clone();
    url.set_username("anyone").and(url.set_password(Some("open:sesame"))).unwrap();
    let browser = Browser::start();
    browser.open(url);
    browser.see(".light", "Live");
    browser.see(".events", "Community 3 formed");
}

#[test]
fn links_lead_to_the_public_url() {
    let public: Web = toml::from_str("public_url = 'https://ops.test/eddyline'").unwrap();
    let server = Server::bind(&Web { listen: settings().listen, ..public }).unwrap();
    let merge = Story::of_three(&View::new(), Some("a&b")).merge(1, 2);
    let expected = "https://ops.test/eddyline/#/events/a%26b%2F4?feed=a%26b";
    assert_eq!(event_url(server.url(), &merge), expected);
    assert!(toml::from_str::<Web>("public_url = 'ops.test:8080'").is_err());
}

//! What the page shows when the service, or the way to it, is not as it should be.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use eddyline::config::Secret;
use eddyline::config::web::Web;
use eddyline::view::View;
use eddyline::web::{Health, Phase};
use tempfile::TempDir;

use crate::browser::Browser;
use crate::server::{Served, settings};
use crate::story::Story;
use crate::support::{Process, command, free_address, http_get, tool, wait_until};

#[test]
fn an_outage_does_not_pass_for_an_empty_history() {
    let health = Arc::new(Mutex::new(Health::default()));
    let read = Arc::clone(&health);
    let served =
        Served::with_health(&settings(), &View::new(), move || read.lock().unwrap().clone());
    let refuses = |reason: &str| {
        for path in ["flow", "communities", "communities/1", "actors", "events", "events/7?feed=a"]
        {
            let (status, answer) = served.ask(&format!("api/{path}"));
            assert_eq!(status, 503, "{path}");
            assert!(answer["error"].as_str().unwrap().contains(reason), "{answer}");
        }
        assert_eq!(served.ask("api/status").0, 200);
    };
    refuses("saved state");
    health.lock().unwrap().phase = Phase::Standby;
    refuses("holds no shard");
    let problem = Some("Kafka does not answer".into());
    *health.lock().unwrap() = Health { phase: Phase::Running, problem, ..Health::default() };
    refuses("Kafka does not answer");
    let browser = Browser::start();
    browser.open(&served.url);
    browser.see(".banner", "Kafka does not answer");
    browser.see(".slot", "not ready: Kafka does not answer");
    assert_eq!(browser.texts(".totals dd"), ["–"; 5]);
    health.lock().unwrap().problem = None;
    assert_eq!(served.get("api/events")["total"], 0);
    wait_until("the page to recover", || !browser.texts(".slot").concat().contains("not ready"));
}

/// Serves `upstream` under `/eddyline`, and fails the list of events for a browser with a cookie.
fn proxy_settings(address: &str, upstream: SocketAddr) -> String {
    format!(
        "defaults
           mode http
           timeout connect 5s
           timeout client 1m
           timeout server 1m
         listen page
           bind {address}
           http-request return status 404 unless {{ path_beg /eddyline }}
           http-request return status 502 if {{ req.cook(fail) -m str yes }} {{ path_end /events }}
           http-request replace-path /eddyline/?(.*) /\\1
           server eddyline {upstream}
"
    )
}

#[test]
fn behind_a_proxy_it_warns_of_a_failed_request_or_a_new_token_and_recovers() {
    let (view, settings, dir) = (View::new(), settings(), TempDir::new().unwrap());
    let mut story = Story::of_three(&view, None);
    let served = Served::with(&settings, &view);
    let (address, file) = (free_address(), dir.path().join("haproxy.cfg"));
    std::fs::write(&file, proxy_settings(&address, settings.listen)).unwrap();
    let _proxy = Process::start(command(tool("haproxy")).args(["-db", "-f"]).arg(file));
    wait_until("the proxy", || http_get(&format!("http://{address}/")).is_some());

    let browser = Browser::start();
    for path in ["eddyline/", "eddyline"] {
        browser.open(format!("http://{address}/{path}"));
        browser.see(".light", "Live");
        browser.see_count(".events a", 3);
    }
    browser.evaluate("document.cookie = 'fail=yes; path=/'");
    story.dissolve(3);
    browser.see(".light", "Out of date");
    browser.see(".banner", "status 502");
    browser.see_count(".stale .events a", 3);
    // The view does not change again, so only a retry can bring the event.
    browser.evaluate("document.cookie = 'fail=no; path=/'");
    browser.see(".events", "Community 3 dissolved");
    browser.see(".light", "Live");

    drop(served);
    let token = dir.path().join("token");
    std::fs::write(&token, "new").unwrap();
    let _served = Served::with(&Web { token: Some(Secret::File(token)), ..settings }, &view);
    browser.see(".banner", "no longer accepts this token");
    browser.see_count(".cut-off .events a", 4);
}

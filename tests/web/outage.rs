//! A replica that holds no feed because it is not ready.

use std::sync::{Arc, Mutex};

use eddyline::view::View;
use eddyline::web::{Health, Phase};

use crate::browser::Browser;
use crate::server::{Served, settings};
use crate::support::wait_until;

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
    let problem = Some("Kafka does not answer".into());
    *health.lock().unwrap() = Health { phase: Phase::Running, problem, ..Health::default() };
    refuses("Kafka does not answer");
    let browser = Browser::start();
    browser.open(&served.url);
    browser.see(".banner", "Kafka does not answer");
    browser.see(".slot", "not ready: Kafka does not answer");
    health.lock().unwrap().problem = None;
    assert_eq!(served.get("api/events")["total"], 0);
    wait_until("the page to recover", || !browser.texts(".slot").concat().contains("not ready"));
}

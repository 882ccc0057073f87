//! The page as the real binary serves and writes it.

use eddyline::model::{Event, EventKind, Record};
use eddyline::synth;
use eddyline::wire::encode_record;
use tempfile::TempDir;

use crate::browser::Browser;
use crate::support::{Broker, Message, Process, eddyline, free_address, http_get, wait_until};

fn line(record: &Record<'_>) -> Vec<u8> {
    let mut json = Vec::new();
    encode_record(record, &mut json);
    json
}

/// From the list of merges to the evidence of one, and on to an actor who carried it.
fn follow_a_merge(browser: &Browser) {
    browser.click(".filters button", "merge");
    browser.click(".events a", "merged");
    browser.see(".sentence", "Links between them went from");
    browser.see("[aria-label='Ties since'] .tie", "");
    let rates: Vec<f64> =
        browser.texts(".rate").iter().map(|text| text.replace(',', "").parse().unwrap()).collect();
    assert!(rates[1] > rates[0], "links between the parts rose: {rates:?}");

    let carrier = browser.texts("[aria-label='What happened'] .chips a").remove(0);
    browser.press(&format!("/{carrier}"));
    browser.click("a.found", &carrier);
    browser.see("[aria-label='Where they have been'] .community", "#");
    browser.see(".events", "merged");
}

#[test]
fn the_demo_prints_its_address_and_shows_a_merge_as_it_happens() {
    let browser = Browser::start();
    let address = free_address();
    let flags = ["demo", "--listen", &address, "--metrics-listen", "127.0.0.1:0"];
    let mut demo = Process::start(eddyline().args(flags));
    demo.wait_for_output(&format!("http://{address}/"));
    browser.open(format!("http://{address}/"));
    browser.see(".light", "Live");
    follow_a_merge(&browser);
}

#[test]
fn replay_writes_the_same_report_each_time_and_it_opens_from_disk() {
    let dir = TempDir::new().unwrap();
    let lines: Vec<_> = synth::story().flatten().map(|record| line(&record)).collect();
    std::fs::write(dir.path().join("story.jsonl"), lines.join(&b'\n')).unwrap();
    let [first, second] = ["first", "second"].map(|out| {
        let flags = ["replay", "story.jsonl", "--step", "1d", "--out", out];
        assert!(Process::start(eddyline().current_dir(&dir).args(flags)).wait().success());
        dir.path().join(out).join("report.html")
    });
    assert!(std::fs::read(&first).unwrap() == std::fs::read(second).unwrap());
    let browser = Browser::start();
    browser.open_file(&first);
    follow_a_merge(&browser);
}

#[test]
fn an_open_page_has_its_history_back_after_a_crash_and_goes_on() {
    let (broker, address) = (Broker::start(), free_address());
    broker.create_topic("mail", 1, &[]);
    let days: Vec<_> = synth::story().collect();
    let send = |days: &[Vec<Record<'_>>]| {
        broker.send("mail", days.iter().flatten().map(|record| Message::new(line(record))));
        broker.wait_until_consumed("page", "mail");
    };
    let start = || {
        let kafka = ["--brokers", &broker.address(), "--name", "page", "--input", "mail"];
        let ports = ["--listen", &address, "--metrics-listen", "127.0.0.1:0"];
        Process::start(eddyline().args(["run", "--step", "1d"]).args(kafka).args(ports))
    };
    let past = || {
        let get = |path| http_get(&format!("http://{address}/api/{path}")).map(|answer| answer.1);
        ["flow", "events", "communities/1", "actors?limit=1000"].map(get)
    };
    let published = || broker.read_json::<Event>("page.events");

    let mut service = start();
    let (early, late) = days.split_at(days.len() / 2);
    send(early);
    let browser = Browser::start();
    browser.open(format!("http://{address}/"));
    let count = published().len();
    browser.see(".tile", &format!("Recent events{count}"));
    let before = past();

    service.kill();
    browser.see(".light", "Disconnected");
    let _service = start();
    browser.see(".light", "Live");
    wait_until("the same history", || past() == before);

    send(late);
    let events = published();
    assert!(events[count..].iter().any(|event| event.kind != EventKind::Form));
    browser.see(".tile", &format!("Recent events{}", events.len()));
    browser.see(".events", &eddyline::wire::sentence::headline(events.last().unwrap()));
}

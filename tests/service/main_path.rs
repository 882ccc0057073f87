//! Records in and events out, on a real broker, written by outside clients.

use std::collections::BTreeSet;
use std::io::Write;

use eddyline::config::input::Input;
use eddyline::files::Source;
use eddyline::model::{Event, Membership, Reason, Record, Timestamp};
use eddyline::synth::{Claim, Plan, Planted};
use eddyline::wire::{Origin, Rejected};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};

use crate::rig::Rig;
use crate::streams::{DAY, LINKS_A_DAY, assert_same, day_start, expected, json, teams};
use crate::support::{Broker, Message, PATIENCE, command, http_get, shared, tool};

#[test]
fn planted_events_are_found_in_a_stream_that_kcat_writes_to_three_partitions() {
    let mut planted = Planted::random(Plan::default()).unwrap();
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let lines = planted.by_ref().flatten().flat_map(|record| [json(&record), b"\n".into()]);
    file.write_all(&lines.flatten().collect::<Vec<_>>()).unwrap();
    let broker = Broker::shared();
    let rig = Rig::new(&broker, "planted", 3);
    // The service is already running, so it must wait for the partitions that kcat gets to last.
    let mut replica = rig.start(&["--step", "1d"]);
    replica.wait_ready();
    let mut kcat = command(tool("kcat"));
    kcat.args(["-P", "-b", &broker.address(), "-t", &rig.input, "-z", "zstd", "-l"]);
    assert!(kcat.args([file.path().to_str().unwrap()]).status().unwrap().success());
    rig.catch_up(&broker);

    let events = crate::streams::events(&rig.published(&broker));
    let score = planted.truth().score_claims(events.iter().map(Claim::from));
    assert!(score.f1 >= Some(0.85), "{score:?}");
    assert_eq!(broker.read(&rig.topic("rejected")).len(), 0);
    let merges = events.iter().filter(|event| event.kind.as_str() == "merge").count();
    assert_eq!(replica.metric("community_events_total{type=\"merge\"}"), Some(merges as f64));
    assert!(replica.process.stop().success());
}

#[test]
fn most_people_in_real_mail_are_placed() {
    let Some(path) = shared("email-eu-core.csv.gz") else { return };
    let mut mail = Vec::new();
    let source = Source::open(&path, &Input::default()).unwrap();
    let read = source.sorted(|row| {
        mail.push(row.record.unwrap().clone().into_owned());
        Ok(())
    });
    read.unwrap();
    let broker = Broker::shared();
    let rig = Rig::new(&broker, "mail", 1);
    rig.send(&broker, 0, &mail, 10_000);
    let _replica = rig.start(&["--step", "1w"]);
    rig.catch_up(&broker);
    let memberships = rig.values::<Membership>(&broker, "memberships");
    let placed: BTreeSet<_> = memberships.into_iter().map(|of| of.actor).collect();
    assert!(placed.len() >= 700, "only {} of 986 were placed", placed.len());
}

#[test]
fn bad_records_are_rejected_and_change_no_event() {
    // After day 20, the feed is silent for 200 days.
    let mut stream = teams(31, 36);
    for record in &mut stream[20 * LINKS_A_DAY..] {
        record.time = Timestamp::from_seconds(record.time.seconds() + 200 * DAY);
    }
    let link = |rest: &str| format!(r#"{{"source":"x","target":"y",{rest}}}"#);
    let now = day_start(5).seconds();
    let bad = [
        (r#"{"source": "x", "sou"#.into(), Reason::Malformed),
        ("[".repeat(100_000), Reason::TooLarge),
        (link(r#""note":"no time""#), Reason::MissingField),
        (link(&format!(r#""source_time":{now},"weight":-1"#)), Reason::BadField),
        (link(r#""source_time":"2099-01-01","note":1"#), Reason::Future),
        (link(&format!(r#""source_time":{}"#, day_start(730).seconds())), Reason::Jump),
        (link(r#""source_time":"2001-01-01""#), Reason::Late),
    ];
    let mut messages: Vec<_> = stream.iter().map(|record| Message::new(json(record))).collect();
    let offset = |place: usize| 500 * (place + 1);
    for (place, (text, _)) in bad.iter().enumerate() {
        messages.insert(offset(place), Message::new(text.as_str()));
    }
    let broker = Broker::shared();
    let rig = Rig::new(&broker, "bad", 1);
    broker.send(&rig.input, messages.into_iter().chain([Message::default().keyed("tombstone")]));
    let replica = rig.start(&[]);
    rig.catch_up(&broker);

    assert_same(&rig.published(&broker), &expected(&stream), "bad records");
    let mut rejected = rig.values::<Rejected>(&broker, "rejected");
    rejected.sort_by_key(|of| of.origin);
    assert_eq!(rejected.pop().map(|of| of.reason), Some(Reason::Malformed));
    assert_eq!(rejected.len(), bad.len());
    for (place, (found, (text, reason))) in rejected.iter().zip(&bad).enumerate() {
        let origin = Origin::Kafka { partition: 0, offset: offset(place) as i64 };
        assert_eq!((found.reason, found.origin), (*reason, origin));
        assert!(!found.record.is_empty() && text.starts_with(&found.record), "{}", found.record);
    }
    assert_eq!(replica.metric("rejected_records_total{reason=\"future\"}"), Some(1.0));
}

#[test]
fn a_record_dated_after_its_kafka_timestamp_is_from_the_future() {
    let broker = Broker::shared();
    let rig = Rig::new(&broker, "stamped", 1);
    // Both were sent three days ago, which the broker's retention allows.
    let sent = jiff::Timestamp::now().as_second() - 3 * DAY;
    let stamped = |dated: i64| Message {
        timestamp: Some(sent * 1_000),
        ..Message::new(json(&Record::link("x", Timestamp::from_seconds(dated), "y")))
    };
    broker.send(&rig.input, [stamped(sent + 60), stamped(sent + DAY)]);
    let _replica = rig.start(&[]);
    rig.catch_up(&broker);
    let rejected = rig.values::<Rejected>(&broker, "rejected");
    let found: Vec<_> = rejected.iter().map(|of| (of.reason, of.origin)).collect();
    assert_eq!(found, [(Reason::Future, Origin::Kafka { partition: 0, offset: 1 })]);
}

#[test]
fn transactional_input_is_read_committed_and_its_lag_reaches_zero() {
    let (broker, stream) = (Broker::shared(), teams(32, 30));
    let rig = Rig::new(&broker, "markers", 2);
    let mut replica = rig.start(&[]);
    let producer: BaseProducer =
        broker.client().set("transactional.id", "markers").create().unwrap();
    producer.init_transactions(PATIENCE).unwrap();
    for (records, commit) in
        [(&stream[..4_000], true), (&teams(33, 30), false), (&stream[4_000..], true)]
    {
        producer.begin_transaction().unwrap();
        for json in records.iter().map(json) {
            producer.send(BaseRecord::<(), _>::to(&rig.input).partition(0).payload(&json)).unwrap();
        }
        producer.flush(PATIENCE).unwrap();
        if commit {
            producer.commit_transaction(PATIENCE)
        } else {
            producer.abort_transaction(PATIENCE)
        }
        .unwrap();
    }
    // Three markers take up offsets too.
    let end = 2 * stream.len() + 3;
    replica.wait_until("the last marker", |_| rig.committed(&broker) == end);
    replica.wait_until("no lag", |replica| replica.metric("input_lag_records") == Some(0.0));
    assert_same(&rig.published(&broker), &expected(&stream), "transactions");
}

#[test]
fn the_page_has_its_history_back_after_a_kill() {
    let broker = Broker::shared();
    let rig = Rig::new(&broker, "history", 1);
    rig.send(&broker, 0, &teams(34, 30), 1_000);
    let pages = [(); 2].map(|()| {
        let mut replica = rig.start(&["-Xgroup.instance.id=one"]);
        replica.wait_ready();
        rig.catch_up(&broker);
        let events = rig.values::<Event>(&broker, "events");
        let get = |page: &str| http_get(&format!("http://{page}/api/events")).unwrap().1;
        replica
            .wait_until("the last event", |of| get(&of.page).contains(&events.last().unwrap().id));
        get(&replica.page)
    });
    assert_eq!(pages[0], pages[1]);
}

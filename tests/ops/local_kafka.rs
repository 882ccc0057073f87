//! `deploy/local-kafka`.

use rdkafka::producer::{BaseProducer, Producer};

use crate::support::{Broker, Message, PATIENCE, command, project, wait_until};

#[test]
fn keeps_its_data_through_a_kill_and_compacts_within_seconds() {
    let mut broker = Broker::start();
    let compacted = [("cleanup.policy", "compact"), ("segment.ms", "1")];
    broker.create_topic("latest", 1, &compacted);
    let at = |time, value: &str| Message { timestamp: Some(time), ..Message::new(value) };
    broker.send("latest", [at(1_000, "1").keyed("a"), at(1_000, "2").keyed("a")]);
    broker.kill();
    broker.restart();
    broker.send("latest", [Message::new("3").keyed("b")]);
    wait_until("compaction", || broker.read_json::<u32>("latest") == [2, 3]);
    assert_eq!((broker.ends("latest"), broker.committed("nobody", "latest")), (vec![3], vec![0]));
    assert!(broker.read("absent").is_empty());
}

#[test]
fn each_folder_is_a_cluster_of_its_own() {
    let id = |broker: &Broker| {
        let producer: BaseProducer = broker.client().create().unwrap();
        producer.client().fetch_cluster_id(PATIENCE).unwrap()
    };
    assert_ne!(id(&Broker::shared()), id(&Broker::start()));
}

#[test]
fn says_how_to_call_it() {
    let output = command(project("deploy/local-kafka")).args(["data", "port"]).output().unwrap();
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("usage: local-kafka DIR PORT"));
}

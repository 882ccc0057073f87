//! Shards moving between replicas.

use crate::rig::{Replica, Rig, SLOWLY};
use crate::streams::{as_feed, assert_same, expected, of_feed, teams};
use crate::support::{Broker, wait_until};

#[test]
fn eight_feeds_on_four_shards_are_as_if_alone_while_replicas_come_and_go() {
    let broker = Broker::shared();
    let rig = Rig::new(&broker, "scale", 8);
    let feed = |n: usize| as_feed(teams(20 + n as u64, 60), &format!("feed-{n}"), -400 * n as i64);
    let feeds: Vec<_> = (0..8).map(feed).collect();
    let (total, mut sent) = (feeds[0].len(), 0);
    // Keeps a few seconds of work ahead of the replicas, so that every move happens under load.
    let mut top_up = |least: usize| {
        let up_to = least.max(rig.committed(&broker) / 8 + 1_000).clamp(sent, total);
        if up_to >= least.max(sent + 500) || (up_to == total && up_to > sent) {
            for (partition, stream) in feeds.iter().enumerate() {
                rig.send(
                    &broker,
                    partition,
                    &stream[sent..up_to],
                    if least > 0 { 500 } else { 10 },
                );
            }
            sent = up_to;
        }
    };
    let start = || rig.start(&[&SLOWLY[..], &["--shards", "4"]].concat());
    let mut share = |replicas: &[Replica]| {
        let read = |replica: &Replica| replica.metric("records_total").unwrap_or(0.0);
        let before: Vec<_> = replicas.iter().map(read).collect();
        wait_until("every replica to work on its share", || {
            top_up(0);
            let owned = replicas.iter().filter_map(|replica| replica.metric("shards_owned"));
            let working = |(replica, &before): (&Replica, &f64)| {
                replica.status("/readyz") == Some(200) && read(replica) > before
            };
            owned.sum::<f64>() == 4.0 && replicas.iter().zip(&before).all(working)
        });
    };

    let mut replicas = vec![start()];
    share(&replicas);
    replicas.extend([start(), start()]);
    share(&replicas);
    assert!(replicas.remove(0).process.stop().success());
    replicas.remove(0).process.kill();
    share(&replicas);
    top_up(total);
    rig.catch_up(&broker);

    let published = rig.published(&broker);
    for (n, stream) in feeds.iter().enumerate() {
        let name = format!("feed-{n}");
        assert_same(&of_feed(&published, &name), &expected(stream), &name);
    }
    assert_eq!(replicas[0].metric("feeds"), Some(8.0));
}

//! How partitions merge, and how feeds keep apart, on the simulated log.

use std::time::Duration;

use eddyline::model::{Reason, Record};

use crate::sim::Sim;
use crate::streams::{
    Stream, as_feed, assert_same, day_start, deal, expected, interleave, merged, of_feed, teams,
};

#[test]
fn a_backlog_merges_the_same_way_however_fetches_interleave() {
    // Runs of 300 records, as a sticky partitioner makes, and one partition that stays empty.
    let mut input = vec![Stream::new(); 5];
    for (run, records) in teams(1, 30).chunks(300).enumerate() {
        input[run % 4].extend_from_slice(records);
    }
    for (seed, fetch) in [3, 50, 5_000].into_iter().enumerate() {
        let mut sim = Sim::new(seed as u64, &input);
        sim.world().fetch = fetch;
        sim.run().unwrap();
        assert_same(&sim.world().messages, &expected(&merged(&input)), &format!("fetch {fetch}"));
    }
}

#[test]
fn history_that_reaches_one_partition_a_moment_later_is_not_late() {
    let input = deal(&teams(2, 30), 3);
    let mut sim = Sim::new(2, &input);
    sim.world().fetch = 5_000;
    sim.world().input[1].written_at = Duration::from_millis(800);
    sim.run().unwrap();
    assert_same(&sim.world().messages, &expected(&merged(&input)), "late start");
}

#[test]
fn a_quiet_partition_holds_live_traffic_back_only_briefly() {
    let stream = teams(3, 30);
    let mut sim = Sim::new(3, &[stream.clone(), Stream::new()]);
    sim.world().rate = Some(500.0);
    sim.run().unwrap();
    assert_same(&sim.world().messages, &expected(&stream), "quiet partition");
    // This is simulated time.
    let last_sent = Duration::from_secs_f64(stream.len() as f64 / 500.0);
    assert!(sim.world().elapsed < last_sent + Duration::from_millis(250));
}

#[test]
fn a_thin_partition_is_not_left_behind() {
    let busy = teams(4, 30);
    let thin: Stream = [5, 15, 25].map(|day| Record::link("a1", day_start(day), "a2")).into();
    let input = [thin, busy];
    let mut sim = Sim::new(4, &input);
    sim.run().unwrap();
    assert_eq!(sim.rejected(), []);
    assert_same(&sim.world().messages, &expected(&merged(&input)), "thin partition");
}

#[test]
fn feeds_with_other_clocks_and_bad_data_do_not_sway_each_other() {
    let feeds = [("now", 0), ("ahead", 1_000), ("behind", -3_000)];
    let streams = feeds.map(|(name, days)| as_feed(teams(5, 30), name, days));
    let wild: Stream =
        (0..3_000).map(|n| Record::link("x", day_start(n * n % 1_999), "y")).collect();
    let all = interleave(&[&streams[..], &[as_feed(wild, "wild", 0)]].concat());
    // Five partitions, so that every feed is spread over all of them, among the others.
    let input = deal(&all, 5);
    let mut sim = Sim::new(5, &input);
    sim.world().plan_deaths(5);
    sim.run().unwrap();
    for (name, _) in feeds {
        let only = |partition: &Stream| {
            partition.iter().filter(|of| of.feed.as_deref() == Some(name)).cloned().collect()
        };
        let alone = merged(&input.iter().map(only).collect::<Vec<Stream>>());
        assert_same(&of_feed(&sim.world().messages, name), &expected(&alone), name);
    }
    let rejected = sim.rejected();
    assert!(!rejected.is_empty() && rejected.iter().all(|of| of.feed.as_deref() == Some("wild")));
}

#[test]
fn backlogs_longer_than_the_look_ahead_keep_their_order() {
    // A keyed feed whose clock is far ahead fills partition 0, which holds half of another feed.
    let keyed = as_feed(teams(6, 250), "keyed", 1_000);
    let spread = deal(&as_feed(teams(7, 400), "spread", 0), 2);
    let input = [interleave(&[spread[0].clone(), keyed.clone()]), spread[1].clone(), Stream::new()];
    let mut sim = Sim::new(6, &input);
    sim.world().fetch = 1_000;
    sim.world().plan_deaths(2);
    sim.run().unwrap();
    assert_same(&of_feed(&sim.world().messages, "keyed"), &expected(&keyed), "keyed");
    assert_same(&of_feed(&sim.world().messages, "spread"), &expected(&merged(&spread)), "spread");
}

#[test]
fn a_full_window_rejects_records_and_names_the_setting() {
    let mut sim = Sim::new(8, &[teams(8, 4)]);
    sim.config.engine.max_links = 300;
    sim.run().unwrap();
    let rejected = sim.rejected();
    assert!(!rejected.is_empty());
    assert!(rejected.iter().all(|of| of.reason == Reason::OverLimit), "{rejected:?}");
    assert!(rejected[0].detail.contains("max_links") && rejected[0].record.contains("source"));
}

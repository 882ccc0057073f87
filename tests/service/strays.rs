//! One feed is one graph, on whichever partitions its records come.

use std::time::Duration;

use eddyline::model::{Detail, Record};

use crate::sim::Sim;
use crate::streams::{
    Stream, as_feed, assert_same, day_start, deal, events, expected, interleave, merged, of_feed,
    teams,
};

fn sharded(seed: u64, partitions: &[Stream]) -> Sim {
    let mut sim = Sim::new(seed, partitions);
    sim.shards = 3;
    sim
}

#[test]
fn a_feed_with_no_key_gives_what_one_shard_would_through_crashes() {
    for (seed, count) in (0..6).zip([3, 4, 6].into_iter().cycle()) {
        let partitions = deal(&teams(seed, 30), count);
        let mut sim = sharded(seed, &partitions);
        sim.world().compacts = true;
        sim.world().plan_deaths(if seed < 3 { 0 } else { 8 });
        sim.run().unwrap();
        assert_eq!(sim.rejected(), []);
        assert_same(
            &sim.world().messages,
            &expected(&merged(&partitions)),
            &format!("seed {seed}"),
        );
    }
}

#[test]
fn details_last_through_strays_journals_and_crashes() {
    let mut stream = teams(1, 30);
    for (number, record) in stream.iter_mut().enumerate() {
        let source = record.source.to_string();
        record.describe(Detail::Name, source.to_uppercase());
        record.describe(Detail::Channel, format!("room {}", &source[..2]));
        record.describe(Detail::Title, format!("\"{number}\" by {source}"));
    }
    let partitions = deal(&stream, 3);
    let mut sim = sharded(1, &partitions);
    sim.world().plan_deaths(8);
    sim.run().unwrap();
    let messages = sim.world().messages.clone();
    assert_same(&messages, &expected(&merged(&partitions)), "with details");
    let merge = &events(&messages)[0];
    assert!(merge.after[0].label.is_some() && !merge.evidence.threads.is_empty(), "{merge:?}");
}

#[test]
fn a_shard_that_starts_late_is_waited_for() {
    let partitions = deal(&teams(1, 30), 3);
    for late in 0..3 {
        let mut sim = sharded(1, &partitions);
        sim.world().asleep_until.insert(late, Duration::from_secs(10));
        sim.run().unwrap();
        assert_same(
            &sim.world().messages,
            &expected(&merged(&partitions)),
            &format!("shard {late}"),
        );
    }
}

#[test]
fn feeds_from_two_partitioners_are_each_one_graph() {
    let feeds = ["dev", "users", "blogs"]
        .map(|name| (name, as_feed(teams(name.len() as u64, 30), name, 0)));
    // Every other day's records go one partition on.
    let mut partitions = vec![Stream::new(); 3];
    for (turn, record) in
        interleave(&feeds.clone().map(|(_, stream)| stream)).into_iter().enumerate()
    {
        let day = (record.time.seconds() - day_start(0).seconds()) as usize / 86_400;
        partitions[(turn + day % 2) % 3].push(record);
    }
    let mut sim = sharded(1, &partitions);
    sim.run().unwrap();
    for (name, stream) in &feeds {
        assert_same(&of_feed(&sim.world().messages, name), &expected(stream), name);
    }
    assert_eq!(sim.metric("eddyline_records_total") as usize, partitions.concat().len());
}

#[test]
fn a_record_of_the_largest_size_is_carried_whole() {
    let mut partitions = deal(&teams(1, 2), 3);
    let targets = (0..510).map(|at| format!("{at:02048}").into()).collect();
    let large = Record { targets, ..Record::new("a0", day_start(2)) };
    partitions.iter_mut().for_each(|partition| partition.push(large.clone()));
    let mut sim = sharded(1, &partitions);
    sim.world().fetch = 1;
    sim.run().unwrap();
    assert_eq!(sim.metric("eddyline_links_total"), (480 + 3 * 510) as f64);
}

#[test]
fn strays_that_are_lost_stop_the_service() {
    let mut sim = sharded(1, &deal(&teams(1, 2), 3));
    sim.run().unwrap();
    sim.world().strays.clear();
    assert!(sim.run().unwrap_err().to_string().contains("strays topic was deleted"));
}

#[test]
fn one_shards_lost_state_is_noticed_though_the_groups_offsets_are_gone_too() {
    let mut sim = sharded(1, &deal(&teams(1, 2), 3));
    sim.run().unwrap();
    sim.world().state.clear();
    sim.world().offsets.clear();
    assert!(sim.run().unwrap_err().to_string().contains("state is missing"));
}

#[test]
fn shards_that_carry_for_each_other_do_not_wait_for_each_other() {
    // Each partition has over a look-ahead of a feed of its own shard, and a little of the other's.
    let link = |feed: &str, at: usize| {
        let record = Record::link(format!("{:0>300}", at % 9), day_start(at as i64 / 100), "b");
        Record { feed: Some(feed.to_owned().into()), ..record }
    };
    let partition = |[own, other]: [&str; 2]| {
        (0..20_000).map(|at| link(if at % 10 > 0 { own } else { other }, at)).collect()
    };
    let mut sim = Sim::new(1, &[partition(["dev", "blogs"]), partition(["mail", "users"])]);
    sim.shards = 2;
    sim.world().fetch = 1_000;
    sim.run().unwrap();
    assert_eq!(sim.metric("eddyline_links_total"), 40_000.0);
    assert!(sim.world().elapsed < Duration::from_secs(30));
}

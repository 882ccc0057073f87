//! The seeded simulation: however often and wherever the pipeline dies, it says what an unbroken
//! run says, once.

use std::collections::{BTreeSet, HashMap};

use eddyline::model::{Community, Record, Timestamp};
use eddyline::wire::{Message, Topic};

use crate::sim::{STAGES, Sim, Stage};
use crate::streams::{self, DAY, Stream, assert_same, deal, expected, merged, teams};

/// Puts broken, future, jumping and late records, and transaction markers, into each partition.
fn litter(sim: &mut Sim) -> usize {
    for partition in &mut sim.world().input {
        let length = partition.records.len();
        let dated = |day| Some(streams::json(&Record::link("x", streams::day_start(day), "y")));
        let litter = [Some(b"{".to_vec()), None, dated(30_000), dated(700), None, dated(0)];
        for (place, record) in litter.into_iter().enumerate().rev() {
            partition.records.insert(length * (place + 2) / 8, record);
        }
        partition.records.push(None);
    }
    4 * sim.world().input.len()
}

/// Gives a stream fractional weights, and turns some of its links into items and co-appearances.
fn vary(stream: &mut Stream) {
    let mut latest = HashMap::new();
    for (n, record) in stream.iter_mut().enumerate() {
        record.weight = [1.0, 0.7, 1.0 / 3.0, 2.1][n % 4];
        record.id = Some(format!("m{n}").into());
        if n % 3 == 0 {
            let target = record.targets.pop().unwrap();
            record.cites.extend(latest.get(&target).cloned());
            record.resource = (n % 9 == 0).then_some(target);
        }
        latest.insert(record.source.clone(), record.id.clone().unwrap());
    }
}

fn survives(partitions: usize, rate: Option<f64>) {
    let mut died = BTreeSet::new();
    for seed in 0..12 {
        let case = format!("seed {seed}");
        let mut stream = teams(seed, 32);
        if seed % 3 == 0 {
            vary(&mut stream);
        }
        let input = deal(&stream, partitions);
        let [mut unbroken, mut broken] = [(); 2].map(|()| Sim::new(seed, &input));
        let bad = litter(&mut unbroken);
        litter(&mut broken);
        let world = broken.world();
        (world.rate, world.compacts, world.fetch) = (rate, seed % 2 == 0, 120 / partitions);
        world.plan_deaths(12);

        assert!(unbroken.run().unwrap() == broken.run().unwrap(), "{case}: the page differs");
        assert_same(&broken.world().messages, &expected(&merged(&input)), &case);
        let [found, wanted] = [&mut broken, &mut unbroken].map(|sim| {
            let mut all: Vec<_> = sim.rejected().iter().map(|of| (of.origin, of.reason)).collect();
            all.sort();
            all
        });
        assert_eq!((&found, found.len()), (&wanted, bad), "{case}");
        died.append(&mut broken.world().died);
    }
    assert_eq!(died, STAGES.into());
}

#[test]
fn a_backlog_on_one_partition_survives_death_at_every_stage() {
    survives(1, None);
}

#[test]
fn a_backlog_on_three_partitions_survives_death_at_every_stage() {
    survives(3, None);
}

#[test]
fn a_live_feed_survives_death_at_every_stage() {
    survives(1, Some(1_500.0));
}

/// One community of 600, whose names make every snapshot and member list very large.
fn long_names(days: i64) -> Stream {
    let name = |actor: i64| format!("{actor:0>2000}");
    let link = |day: i64, turn: i64| {
        let time = Timestamp::from_seconds(streams::day_start(day).seconds() + turn * DAY / 1_200);
        let (source, target) = if turn < 600 {
            (turn, (turn * turn + 37 * day * turn + day) % 599)
        } else {
            (turn, turn / 10 * 10 + day % 10)
        };
        Record::link(name(source), time, name(target))
    };
    (0..days).flat_map(|day| (0..1_200).map(move |turn| link(day, turn))).collect()
}

#[test]
fn large_state_and_long_lists_are_cut_into_records_that_kafka_takes() {
    let input = [long_names(7)];
    let [mut unbroken, mut broken] = [1, 2].map(|seed| Sim::new(seed, &input));
    broken.world().deaths = vec![(Stage::WritingLaterInstalment, 0); 2];
    assert!(unbroken.run().unwrap() == broken.run().unwrap());
    assert!(broken.world().deaths.is_empty(), "no snapshot was cut short");
    assert_same(&broken.world().messages, &unbroken.world().messages, "long names");

    let community = |message: &Message| {
        let value = message.value.as_ref().filter(|_| message.topic == Topic::Communities)?;
        serde_json::from_slice::<Community>(value).ok()
    };
    let largest = broken.world().messages.iter().filter_map(community).max_by_key(|of| of.size);
    let Community { size, members, .. } = largest.unwrap();
    assert!(size > 500 && (200..500).contains(&members.len()), "{size}, {}", members.len());
}

#[test]
fn what_is_written_follows_the_change_and_what_is_kept_follows_the_window() {
    let stream = teams(1, 400);
    let mut sim = Sim::new(1, &[stream[..stream.len() - 1].to_vec()]);
    sim.world().fetch = 1_000;
    sim.run().unwrap();
    let written: usize = sim.world().writes.iter().sum();
    assert!(written < 60 * stream.len(), "{written} bytes for {} records", stream.len());
    let kept: usize = sim.world().live_state().values().map(Vec::len).sum();
    assert!(kept < written / 3, "{kept} of {written} bytes have no tombstone");

    // Nothing has been compacted, and a restore still reads little of the topic.
    sim.world().writes.clear();
    sim.send(0, &stream[stream.len() - 1..]);
    sim.run().unwrap();
    let world = sim.world();
    assert!(world.state_reads < world.state.iter().flatten().count() / 2);
    assert!(matches!(world.writes[..], [..200]), "one record took {:?} bytes", world.writes);
}

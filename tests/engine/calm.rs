//! Things that happen to feeds and not to communities. None may raise an event or change an id.

use eddyline::engine::Settings;
use eddyline::model::{Record, Timestamp};
use eddyline::synth::Change;

use crate::harness::{Run, delayed, story};

/// Runs the usual story with `alter` applied to each step after the 20th.
#[track_caller]
fn stays_calm(
    steps: u32,
    mut alter: impl FnMut(i64, Vec<Record<'static>>) -> Vec<Record<'static>>,
) {
    let (mut stream, mut run) = (story(20 + steps, &[]), Run::new(Settings::default()));
    run.push(stream.by_ref().take(20).flatten());
    let ids: Vec<_> = stream.groups().map(|group| run.home(group)).collect();
    run.push((0..).zip(stream.by_ref()).flat_map(|(step, records)| alter(step, records)));
    run.finish();
    assert_eq!(
        run.events()
            .map(|event| (event.kind, event.time, event.evidence.after))
            .collect::<Vec<_>>(),
        []
    );
    assert_eq!(stream.groups().map(|group| run.home(group)).collect::<Vec<_>>(), ids);
    assert_eq!(run.communities.len(), ids.len());
}

fn to_everyone(source: &'static str, time: Timestamp) -> Record<'static> {
    Record {
        targets: (0..225).map(|actor| format!("a{actor}").into()).collect(),
        ..Record::new(source, time)
    }
}

fn number(name: &str) -> u32 {
    name[1..].parse().unwrap()
}

#[test]
fn an_outage_of_200_steps() {
    stays_calm(20, |_, records| records.into_iter().map(|record| delayed(record, 200)).collect());
}

#[test]
fn nights_with_a_trickle() {
    stays_calm(100, |hour, records| {
        records.into_iter().step_by(if hour % 24 < 14 { 40 } else { 1 }).collect()
    });
}

#[test]
fn a_long_weekend_on_which_one_group_works() {
    stays_calm(60, |step, mut records| {
        records.retain(|record| step >= 40 || (50..80).contains(&number(&record.source)));
        records
    });
}

#[test]
fn traffic_that_falls_to_a_tenth_for_good() {
    stays_calm(60, |_, records| records.into_iter().step_by(10).collect());
}

#[test]
fn a_hub_that_writes_to_everyone_every_day() {
    for hub in ["newsletter", "a3"] {
        stays_calm(20, |_, mut records| {
            records.push(to_everyone(hub, records.last().unwrap().time));
            records
        });
    }
}

#[test]
fn five_newsletters() {
    stays_calm(20, |_, mut records| {
        let time = records.last().unwrap().time;
        records.extend(["n1", "n2", "n3", "n4", "n5"].map(|hub| to_everyone(hub, time)));
        records
    });
}

#[test]
fn a_member_who_writes_to_two_groups_every_day() {
    stays_calm(25, |_, mut records| {
        let time = records.last().unwrap().time;
        records.extend(
            (51..80).chain(120..145).map(|actor| Record::link("a50", time, format!("a{actor}"))),
        );
        records
    });
}

#[test]
fn a_hub_that_everyone_writes_to() {
    stays_calm(20, |_, mut records| {
        let time = records.last().unwrap().time;
        records.extend((0..225).map(|actor| Record::link(format!("a{actor}"), time, "helpdesk")));
        records
    });
}

#[test]
fn one_bulk_mail() {
    stays_calm(20, |step, mut records| {
        records.extend((step == 0).then(|| to_everyone("a3", records.last().unwrap().time)));
        records
    });
}

#[test]
fn one_chatty_pair_across_two_groups() {
    stays_calm(20, |_, mut records| {
        records.extend(vec![Record::link("a3", records.last().unwrap().time, "a60"); 2_000]);
        records
    });
}

#[test]
fn one_day_on_which_two_groups_all_write_to_each_other() {
    stays_calm(25, |step, mut records| {
        let time = records.last().unwrap().time;
        let pairs = (0..50).flat_map(|a| (0..8).map(move |b| (a, 50 + (a * 7 + b * 11) % 30)));
        records.extend(
            pairs
                .filter(|_| step == 0)
                .map(|(a, b)| Record::link(format!("a{a}"), time, format!("a{b}"))),
        );
        records
    });
}

#[test]
fn one_group_that_takes_a_day_off() {
    let run = Run::of(story(35, &[(20, Change::Pause(1)), (21, Change::Return(1))]).flatten());
    assert_eq!(run.kinds(), []);
}

//! Changes that involve several groups, or follow each other closely.

use std::collections::BTreeSet;

use eddyline::model::EventKind::{Dissolve, Form, Merge, Resume, Split};
use eddyline::model::{Event, EventKind, Part, Record};
use eddyline::synth::{Change, Plan, Planted, Script};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::harness::{Run, clique, day, mingled, play, story};

fn dense(groups: &[u32], steps: u32, changes: &[(u32, Change)]) -> Planted {
    let script = Script { groups: groups.to_vec(), changes: changes.to_vec() };
    Planted::scripted(
        Plan { steps, rate: 3.0, inside: 0.9, turnover: 0.0, ..Plan::default() },
        script,
    )
    .unwrap()
}

#[track_caller]
fn raises(changes: &[(u32, Change)], kinds: &[EventKind]) {
    let (run, _) = play(dense(&[90, 30, 40, 25, 35, 45, 30], 40, changes));
    assert_eq!(run.kinds(), kinds);
}

#[test]
fn three_groups_merge() {
    raises(&[(20, Change::Merge(1, 2)), (20, Change::Merge(1, 3))], &[Merge, Merge]);
}

#[test]
fn a_group_splits_in_three() {
    raises(&[(20, Change::Split(0)), (20, Change::Split(0))], &[Split, Split]);
}

#[test]
fn a_second_change_two_steps_later_is_reported_too() {
    raises(&[(20, Change::Merge(1, 2)), (22, Change::Split(1))], &[Merge, Split]);
    raises(&[(20, Change::Split(0)), (22, Change::Merge(0, 7))], &[Split, Merge]);
    raises(&[(20, Change::Form(40)), (22, Change::Dissolve(7))], &[Form, Dissolve]);
}

#[test]
fn the_group_with_most_of_the_traffic_dissolves() {
    let (run, truth) = play(dense(&[300, 25, 20, 30], 25, &[(20, Change::Dissolve(0))]));
    assert_eq!(run.only(Dissolve).time, truth.start(22));
}

#[test]
fn most_groups_falling_silent_is_reported_once_it_has_outlasted_a_holiday() {
    let silence = [(20, Change::Pause(0)), (20, Change::Pause(1))];
    let (run, truth) = play(dense(&[30, 25, 40], 45, &silence));
    let events: Vec<_> =
        run.events().map(|event| (event.kind, event.evidence.began, event.time)).collect();
    // The third group takes 16 steps to carry the feed's usual week.
    assert_eq!(events, [(Dissolve, truth.start(20), truth.start(36)); 2]);

    let holiday = [silence, [(25, Change::Return(0)), (25, Change::Return(1))]].concat();
    assert_eq!(play(dense(&[30, 25, 40], 40, &holiday)).0.kinds(), []);
}

#[test]
fn a_group_with_a_rhythm_is_reported_only_when_it_breaks_it() {
    for (pause, period) in [(2, 7), (12, 24)] {
        let off = |cycle| {
            [
                (20 + cycle * period, Change::Pause(1)),
                (20 + cycle * period + pause, Change::Return(1)),
            ]
        };
        let mut changes: Vec<_> = (0..4).flat_map(off).collect();
        let last = 20 + 4 * period;
        changes.push((last, Change::Dissolve(1)));
        let (run, truth) = play(story(last + 2 * pause + 2, &changes));
        assert_eq!(run.kinds(), [Dissolve, Resume, Dissolve], "off for {pause} in {period}");
        let events: Vec<_> = run.events().collect();
        assert_eq!(events[2].evidence.began, truth.start(last));
        assert_eq!(events[2].before[0].community, events[0].before[0].community);
    }
}

#[test]
fn a_season_in_which_every_group_plays_the_others_raises_nothing() {
    let steps = (0..).zip(dense(&[30; 8], 45, &[]));
    let run = Run::of(steps.flat_map(|(step, mut links)| {
        for (index, link) in links.iter_mut().enumerate().filter(|_| (20..28).contains(&step)) {
            link.targets[0] = format!("a{}", (index * 37 + step * 101) % 240).into();
        }
        links
    }));
    assert_eq!((run.kinds(), run.communities.len()), (vec![], 8));
}

#[test]
fn an_outage_of_a_year_teaches_no_patience() {
    let run = Run::of((0..360).flat_map(|step| {
        let size = if step < 20 || (320..350).contains(&step) { 10 } else { 0 };
        mingled([clique("a", 8, day(step)), clique("b", size, day(step))].concat())
    }));
    assert_eq!(run.kinds(), [Dissolve, Resume, Dissolve]);
}

#[test]
fn old_groups_outlive_a_flood_of_new_ones() {
    let groups = |step| {
        (0..if step < 20 { 4 } else { 80 })
            .flat_map(move |group| clique(&format!("g{group}-"), 8, day(step)))
    };
    let run = Run::of((0..32).map(groups).flat_map(mingled));
    assert_eq!(run.kinds(), [Form; 76]);
    assert_eq!(run.communities.len(), 80);
}

#[test]
fn a_thousand_contacts_are_enough_in_one_day() {
    let (run, truth) = play(dense(&[600, 400, 300], 12, &[(10, Change::Dissolve(0))]));
    assert_eq!(run.only(Dissolve).time, truth.start(11));
}

#[test]
fn a_subgroup_that_moves_house_does_not_merge_the_two_communities() {
    let (run, _) = play(dense(
        &[70, 30, 40, 25, 35],
        40,
        &[(20, Change::Split(0)), (20, Change::Merge(1, 5))],
    ));
    assert_eq!(run.kinds(), [Split, Merge]);
    assert_eq!(run.communities.len(), 5);
}

#[test]
fn no_event_is_undone_by_the_links_that_proved_it() {
    let mut events = 0;
    for seed in 0..40 {
        // Four groups of ten, whose closeness is drawn anew every few steps.
        let (mut rng, mut closeness, mut records) =
            (Pcg64::seed_from_u64(seed), [0.0; 4], Vec::new());
        for step in 0..48 {
            if step % (3 + seed as i64 % 4) == 0 {
                closeness = closeness.map(|_| rng.random_range(-0.6..1.0_f64).max(0.01));
            }
            let pairs = (0..40_usize).flat_map(|a| (0..a).map(move |b| (a, b)));
            for (a, b) in pairs {
                let chance = match (a / 10) ^ (b / 10) {
                    0 => 1.0,
                    1 => closeness[a / 20],
                    2 => closeness[2 + a / 10 % 2] / 2.0,
                    _ => 0.01,
                };
                records.extend(
                    rng.random_bool(0.6 * chance)
                        .then(|| Record::link(format!("a{a}"), day(step), format!("a{b}"))),
                );
            }
        }
        let steps = records.chunk_by(|a, b| a.time == b.time);
        let run = Run::of(steps.flat_map(|step| mingled(step.to_vec())));
        let ids = |parts: &[Part]| parts.iter().map(|part| part.community).collect::<BTreeSet<_>>();
        for (at, split) in run.events().enumerate().filter(|(_, event)| event.kind == Split) {
            let undoes =
                |merge: &Event| merge.kind == Merge && ids(&merge.before) == ids(&split.after);
            assert!(
                run.events()
                    .skip(at)
                    .filter(|merge| undoes(merge))
                    .all(|merge| merge.evidence.began > split.evidence.began)
            );
        }
        assert!(run.events().count() < 48, "seed {seed}");
        events += run.events().count();
    }
    assert!(events > 100);
}

#[test]
fn a_close_knit_group_in_a_sparse_feed_is_not_taken_for_hubs() {
    let script = Script { groups: vec![40; 40], changes: Vec::new() };
    let steps = (0..)
        .zip(Planted::scripted(Plan { steps: 24, rate: 0.8, ..Plan::default() }, script).unwrap());
    let run = Run::of(steps.flat_map(|(step, mut links)| {
        let time = links.last().unwrap().time;
        links.extend(clique("c", if (8..20).contains(&step) { 40 } else { 0 }, time));
        mingled(links)
    }));
    assert_eq!(run.kinds(), [Form, Dissolve]);
    assert!(run.events().all(|event| event.evidence.after.steps <= 2));
}

#[test]
fn a_small_part_leaves_a_large_group() {
    let is_kept = |link: &Record, step| {
        let [a, b] =
            [&link.source, &link.targets[0]].map(|name| name[1..].parse::<u32>().unwrap() < 10);
        step < 20 || a == b
    };
    let steps = (0..).zip(dense(&[100, 30, 40, 25], 32, &[]));
    let run = Run::of(steps.flat_map(|(step, mut links)| {
        let time = links.last().unwrap().time;
        links.retain(|link| is_kept(link, step));
        links.extend(
            clique("a", 10, time).into_iter().skip(step % 2).step_by(2).filter(|_| step >= 20),
        );
        mingled(links)
    }));
    assert!((10..=12).contains(&run.only(Split).after[1].size));
}

//! Streams like real mailing lists, at the default step and at a week.

use std::collections::BTreeSet;

use eddyline::engine::Settings;
use eddyline::model::EventKind::{Dissolve, Resume, Shrink};
use eddyline::model::{EventKind, Output, Record, Span, Timestamp};
use eddyline::synth::{Lists, Score};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::harness::{DAY, Run};

const WEEK: Span = Span::Seconds(604_800);
/// Small enough to be quick, with the busiest list five times the quietest.
const SMALL: Lists =
    Lists { lists: 5, quietest: 300.0, busiest: 1_500.0, years: 4, events: 4, ramp: 0, seed: 1 };

fn run(records: Vec<Record<'static>>, step: Span) -> Run {
    let mut run = Run::new(Settings::with_step(step));
    run.push(records);
    run.finish();
    run
}

fn scores(lists: &Lists, step: Span) -> Vec<Score> {
    let score = |seed| {
        let (records, truth) = Lists { seed, ..lists.clone() }.generate().unwrap();
        truth.score(&run(records, step).outputs)
    };
    (1..=4).map(score).collect()
}

/// Of 16 changes, in 8 judged years.
#[track_caller]
fn finds(lists: &Lists, step: Span, least_found: usize, most_false: usize) {
    let scores = scores(lists, step);
    let sum = |count: fn(&Score) -> usize| scores.iter().map(count).sum::<usize>();
    assert_eq!(sum(|score| score.planted), 16);
    assert!(sum(|score| score.found) >= least_found, "{scores:#?}");
    assert!(sum(|score| score.false_alerts) <= most_false, "{scores:#?}");
}

#[test]
fn sharp_changes_by_the_day() {
    finds(&SMALL, Span::DAY, 14, 1);
}

#[test]
fn sharp_changes_by_the_week() {
    finds(&SMALL, WEEK, 14, 2);
}

#[test]
fn changes_spread_over_half_a_year() {
    finds(&Lists { ramp: 180, ..SMALL }, WEEK, 13, 2);
}

#[test]
fn lists_that_do_not_change_keep_their_ids_and_raise_nothing() {
    for (seed, step) in [(1, Span::DAY), (2, WEEK), (3, WEEK)] {
        let (records, truth) = Lists { events: 0, seed, ..SMALL }.generate().unwrap();
        let run = run(records, step);
        assert_eq!(
            run.events().filter(|event| event.time.seconds() > truth.judged_from).count(),
            0
        );
        let is_early = |since: Timestamp| since.seconds() < truth.judged_from;
        let lasting = run.communities.values().filter(|of| of.size > 100 && is_early(of.since));
        let lists: BTreeSet<_> = lasting.map(|community| &community.members[0][..5]).collect();
        assert_eq!(lists.len(), 5, "seed {seed}");
    }
}

/// Steady lists over so many `years`, of which the second keeps a thread with the `chance` for its
/// day.
fn thinned(years: u32, chance: impl Fn(i64) -> f64) -> Vec<Record<'static>> {
    let lists = Lists { lists: 3, quietest: 700.0, years, events: 0, ..SMALL };
    let (mut records, mut rng) = (lists.generate().unwrap().0, Pcg64::seed_from_u64(1));
    let start = records[0].time.seconds();
    records.retain(|record| {
        let is_ours = [&record.source, &record.targets[0]].iter().any(|of| of.starts_with("list1"));
        !is_ours || rng.random_bool(chance((record.time.seconds() - start) / DAY))
    });
    records
}

#[test]
fn a_list_that_fades_over_years_shrinks_and_then_dissolves() {
    let run = run(thinned(13, |day| 0.4_f64.powf((day as f64 / 365.0 - 3.0).max(0.0))), WEEK);
    let kinds = run.kinds();
    assert_eq!(kinds.split_last().map(|(last, _)| *last), Some(Dissolve), "{kinds:?}");
    assert!(
        kinds.len() > 1 && kinds[..kinds.len() - 1].iter().all(|&kind| kind == Shrink),
        "{kinds:?}"
    );
    let ids: BTreeSet<_> = run.events().map(|event| event.community()).collect();
    assert_eq!(ids.len(), 1);
}

#[test]
fn a_list_that_closes_every_summer_is_reported_once() {
    let run = run(thinned(6, |day| if day > 365 && day % 365 > 265 { 0.0 } else { 1.0 }), WEEK);
    let mut kinds = run.kinds();
    kinds.retain(|kind| ![EventKind::Grow, Shrink].contains(kind));
    assert_eq!(kinds, [Dissolve, Resume]);
}

#[test]
fn one_long_thread_among_strangers_is_no_community() {
    let (mut records, mut rng) = (thinned(2, |_| 1.0), Pcg64::seed_from_u64(2));
    let start = records[0].time.seconds() + 500 * DAY;
    records.extend((0..80).map(|reply| {
        let [a, b] = [0; 2].map(|_| format!("stranger{}", rng.random_range(0..12)));
        Record::link(a, Timestamp::from_seconds(start + reply * 3 * DAY / 80), b)
    }));
    records.sort_by_key(|record| record.time);
    let run = run(records, Span::DAY);
    assert!(run.events().all(|event| event.time.seconds() < start));
    assert!(!run.outputs.iter().any(|output| {
        matches!(output, Output::Membership(of) if of.actor.starts_with("stranger"))
    }));
}

//! The accuracy targets, on the project's own generator. docs/accuracy.md has the full table.

use eddyline::synth::{Plan, Planted};

use crate::harness::{Run, play};

/// Holds the mean F1 over three seeds, and each kind's median delay on each, to their targets.
#[track_caller]
fn meets(plan: Plan, least_f1: f64, most_delay: f64) {
    let mut f1 = 0.0;
    for seed in 1..=3 {
        let (run, truth) = play(Planted::random(Plan { seed, ..plan.clone() }).unwrap());
        let score = truth.score(&run.outputs);
        assert_eq!(score.median_delay.len(), 4, "seed {seed}: {score:?}");
        assert!(
            score.median_delay.values().all(|&delay| delay <= most_delay),
            "seed {seed}: {score:?}"
        );
        f1 += score.f1.unwrap() / 3.0;
    }
    assert!(f1 >= least_f1, "F1 is {f1}");
}

#[test]
fn citations() {
    meets(Plan::default(), 0.98, 2.0);
}

#[test]
fn noisy_messages() {
    meets(Plan { inside: 0.6, messages: true, ..Plan::default() }, 0.98, 3.0);
}

#[test]
fn sparse() {
    meets(Plan { rate: 0.5, ..Plan::default() }, 0.96, 5.0);
}

#[test]
fn dense_groups_of_10_to_150() {
    meets(
        Plan {
            groups: 12,
            sizes: (10, 150),
            rate: 6.0,
            change: 0.06,
            steps: 90,
            ..Plan::default()
        },
        0.98,
        2.0,
    );
}

#[test]
fn turnover_alone_raises_nothing() {
    for turnover in [0.005, 0.02] {
        let (run, _) =
            play(Planted::random(Plan { change: 0.0, turnover, ..Plan::default() }).unwrap());
        assert_eq!(run.kinds(), []);
        assert_eq!(run.communities.len(), 40);
    }
}

/// F1 over three seeds, when only one link in ten is kept before step 40, or from then on.
fn f1_with_a_tenth(is_thin: fn(usize) -> bool) -> f64 {
    let f1 = |seed| {
        let plan = Plan { seed, groups: 20, rate: 5.0, steps: 90, ..Plan::default() };
        let mut stream = Planted::random(plan).unwrap();
        let thinned = |(step, links): (usize, Vec<_>)| {
            links.into_iter().step_by(if is_thin(step) { 10 } else { 1 })
        };
        let run = Run::of(stream.by_ref().enumerate().flat_map(thinned));
        stream.truth().score(&run.outputs).f1.unwrap()
    };
    (1..=3).map(f1).sum::<f64>() / 3.0
}

#[test]
fn traffic_that_falls_tenfold() {
    let f1 = f1_with_a_tenth(|step| step >= 40);
    assert!(f1 >= 0.95, "F1 is {f1}");
}

#[test]
fn traffic_that_rises_tenfold() {
    let f1 = f1_with_a_tenth(|step| step < 40);
    assert!(f1 >= 0.95, "F1 is {f1}");
}

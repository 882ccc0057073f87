//! The fast paths beside plain recomputations, on random overlapping communities.

use std::collections::BTreeSet;

use clap::ValueEnum;
use eddyline::analysis::Progress;
use eddyline::analysis::tracking::{Id, Measure, Member, Quality, Scores, Series, Tracker};
use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::track;

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn any_series(steps: usize) -> impl Strategy<Value = Series> {
    let member = |actor| Member { actor, degree: actor % 3 };
    let community =
        btree_set(0..16u32, 1..9).prop_map(move |set| set.into_iter().map(member).collect());
    vec(vec(community, 0..6), steps)
        .prop_map(|snapshots| Series::new(&snapshots, 3, &Progress::silent()).unwrap())
}

fn transition_vector(series: &Series, id: Id) -> Vec<f64> {
    let actors: BTreeSet<u32> = series[id].actors().collect();
    let shared = |other: Id| series[other].actors().filter(|a| actors.contains(a)).count() as f64;
    let total: f64 = series.ids().map(shared).sum();
    series.ids().map(|other| shared(other) / total).collect()
}

fn pearson(u: &[f64], v: &[f64]) -> f64 {
    let mean = 1.0 / u.len() as f64;
    let dot =
        |u: &[f64], v: &[f64]| u.iter().zip(v).map(|(a, b)| (a - mean) * (b - mean)).sum::<f64>();
    let scale = (dot(u, u) * dot(v, v)).sqrt();
    if scale < 1e-12 { f64::from(u == v) } else { dot(u, v) / scale }
}

/// The best total of MODEC scores that reach `k`, over every way to pair the communities off.
fn best_total(series: &Series, earlier: &[Id], later: &[Id], k: f64) -> f64 {
    let Some((&first, rest)) = earlier.split_first() else { return 0.0 };
    let with = |&partner: &Id| {
        let others: Vec<Id> = later.iter().copied().filter(|&id| id != partner).collect();
        let score = Measure::Modec.between(series, first, partner);
        (score >= k).then(|| score + best_total(series, rest, &others, k))
    };
    later.iter().filter_map(with).fold(best_total(series, rest, later, k), f64::max)
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn takaffoli_finds_the_heaviest_matching(series in any_series(2), k in 0.05..0.6) {
        let tracking = track(&series, Tracker::Takaffoli, &[k]);
        let total: f64 = tracking.matches.iter().map(|found| found.score).sum();
        let [earlier, later] = [0, 1].map(|step| Vec::from_iter(series.at(step)));
        prop_assert!((total - best_total(&series, &earlier, &later, k)).abs() < 1e-8);
    }

    #[test]
    fn mutual_scores_equal_those_of_dense_vectors(series in any_series(4)) {
        let vectors: Vec<_> = series.ids().map(|id| transition_vector(&series, id)).collect();
        let mut dense = Vec::new();
        for a in series.ids() {
            for b in series.ids().filter(|&b| series[b].step > series[a].step) {
                let pairs = vectors[a].iter().zip(&vectors[b]).filter(|(p, q)| *p + *q > 0.0);
                let mutual: f64 = pairs.map(|(p, q)| 2.0 * p * q / (p + q)).sum();
                prop_assert!((Measure::Mutual.between(&series, a, b) - mutual).abs() < 1e-9);
                dense.extend((mutual > 0.0).then_some(mutual));
            }
        }
        let scores = Scores::of(Measure::Mutual, &series, &Progress::silent());
        let total: f64 = scores.distinct().iter().map(|(score, count)| score * count).sum();
        prop_assert_eq!(scores.count(), dense.len() as u64);
        prop_assert!((total - dense.iter().sum::<f64>()).abs() <= 0.0005 * total);
    }

    #[test]
    fn apcc_is_the_mean_over_all_pairs(series in any_series(5)) {
        let sequences = track(&series, Tracker::Greene, &[0.1]).sequences;
        for (origin, quality) in Quality::of_each(&series, &sequences, &Progress::silent()) {
            let sequence = sequences.iter().find(|sequence| sequence[0] == origin).unwrap();
            let vectors: Vec<_> = sequence.iter().map(|&id| transition_vector(&series, id)).collect();
            let pairs = (0..vectors.len()).flat_map(|i| (0..i).map(move |j| (i, j)));
            let all: Vec<f64> = pairs.map(|(i, j)| pearson(&vectors[i], &vectors[j])).collect();
            prop_assert!((quality.apcc - all.iter().sum::<f64>() / all.len() as f64).abs() < 1e-9);
        }
    }

    #[test]
    fn timelines_run_forward_and_leave_no_community_out(series in any_series(5), x in 0.0..1.0) {
        for &tracker in Tracker::value_variants() {
            let tracking = track(&series, tracker, &vec![x; tracker.defaults().len()]);
            let timelines = tracking.timelines(&series, u64::MAX);
            let distinct = BTreeSet::from_iter(&timelines).len();
            prop_assert_eq!(distinct as u64, tracking.timeline_count(), "{}", tracker);
            prop_assert_eq!(distinct, timelines.len());
            prop_assert!(timelines.iter().all(|t| t.is_sorted_by(|&a, &b| series[a].step < series[b].step)));
            prop_assert!(BTreeSet::from_iter(timelines.concat()).into_iter().eq(series.ids()));
        }
    }
}

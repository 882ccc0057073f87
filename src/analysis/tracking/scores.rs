//! The distribution of a measure over all pairs of communities from different snapshots.

use std::sync::atomic::{AtomicUsize, Ordering};

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rayon::prelude::*;

use super::similarity::harmonic_mean;
use super::{Id, Measure, Series};
use crate::analysis::Progress;

/// The low bits of an `f32` that counting drops, which leaves three significant digits.
const DROPPED_BITS: u32 = 13;
/// The terms of mutual transition that are worth adding up for one fit. Past this, it samples.
const MUTUAL_BUDGET: f64 = 1e9;

/// Scores above 0 and up to 1, counted by rounded value, so that millions fit as fast as a few.
#[derive(Clone, Debug, PartialEq)]
pub struct Scores {
    counts: Vec<u64>,
    /// The share of the communities whose pairs with later ones were counted.
    pub sampled: f64,
}

fn slot(score: f64) -> usize {
    (((score.min(1.0) as f32).to_bits() + (1 << (DROPPED_BITS - 1))) >> DROPPED_BITS) as usize
}

impl Default for Scores {
    fn default() -> Self {
        Self { counts: vec![0; slot(1.0) + 1], sampled: 1.0 }
    }
}

impl Extend<f64> for Scores {
    fn extend<I: IntoIterator<Item = f64>>(&mut self, scores: I) {
        scores.into_iter().filter(|&s| s > 0.0).for_each(|score| self.counts[slot(score)] += 1);
    }
}

impl Scores {
    /// The non-zero scores of all pairs from different snapshots.
    pub fn of(measure: Measure, series: &Series, progress: &Progress) -> Self {
        if measure == Measure::Mutual {
            return Self::of_mutual(series, progress);
        }
        let mut scores = Self::default();
        for id in series.ids() {
            let overlaps = match measure {
                Measure::InclusionBackward => series.overlaps_earlier(id),
                _ => series.overlaps_later(id),
            };
            scores.extend(overlaps.iter().map(|&overlap| measure.of(series, id, overlap)));
        }
        scores
    }

    /// Any two communities that overlap a third have a score, so this goes through the third.
    fn of_mutual(series: &Series, progress: &Progress) -> Self {
        let cost = |id| series.overlaps(id).len().pow(2) / 2 + series.later(id).len();
        let terms: f64 = series.ids().map(|id| cost(id) as f64).sum();
        let sampled = MUTUAL_BUDGET / terms.max(MUTUAL_BUDGET);
        let mut rng = Pcg64::seed_from_u64(0);
        let rows: Vec<Id> = series.ids().filter(|_| rng.random::<f64>() < sampled).collect();
        let done = AtomicUsize::new(0);
        let count_row = |mut scores: Self, &id: &Id| {
            progress.set(done.fetch_add(1, Ordering::Relaxed), rows.len());
            let later = series.later(id);
            let mut sums = vec![0.0; later.len()];
            for third in series.overlaps(id) {
                let mine = (third.shared, series.total(id));
                for overlap in series.overlaps_among(third.other(), later.clone()) {
                    let theirs = (overlap.shared, series.total(overlap.other()));
                    sums[overlap.other() - later.start] += harmonic_mean(mine, theirs);
                }
            }
            scores.extend(sums);
            scores
        };
        let parts = rows.par_iter().with_min_len(64).fold(Self::default, count_row);
        Self { sampled, ..parts.reduce(Self::default, Self::join) }
    }

    fn join(mut self, other: Self) -> Self {
        self.counts.iter_mut().zip(other.counts).for_each(|(count, more)| *count += more);
        self
    }

    /// How many scores there are.
    pub fn count(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// Each distinct score with how often it occurs, in rising order.
    pub fn distinct(&self) -> Vec<(f64, f64)> {
        let value = |slot: u32| f64::from(f32::from_bits(slot << DROPPED_BITS));
        let used = (0..).zip(&self.counts).filter(|&(_, &count)| count > 0);
        used.map(|(slot, &count)| (value(slot), count as f64)).collect()
    }
}

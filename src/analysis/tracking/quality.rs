//! How well a sequence of communities hangs together (the survey's equations 5 to 7).

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use serde::Serialize;

use super::{Id, Series};
use crate::analysis::Progress;

/// The quality of one sequence of two or more communities.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Quality {
    /// How many communities it has.
    pub length: f64,
    /// The mean Pearson correlation between the transition vectors of its pairs of members.
    pub apcc: f64,
    /// The mean share of its origin's actors in each later member.
    pub apnp: f64,
}

impl Quality {
    /// The origin and quality of each sequence that has more than one member.
    pub fn of_each(series: &Series, sequences: &[Vec<Id>], progress: &Progress) -> Vec<(Id, Self)> {
        let spreads: Vec<f64> = series.ids().map(|id| spread(series, id)).collect();
        let done = AtomicUsize::new(0);
        let judge = |sums: &mut Vec<f64>, sequence: &Vec<Id>| {
            progress.set(done.fetch_add(1, Ordering::Relaxed), sequences.len());
            if sequence.len() < 2 {
                return None;
            }
            let (origin, later) = (sequence[0], &sequence[1..]);
            let kept: f64 =
                later.iter().map(|&id| f64::from(series.overlap(origin, id).shared)).sum();
            let quality = Self {
                length: sequence.len() as f64,
                apcc: mean_correlation(series, sequence, &spreads, sums),
                apnp: kept / (series.size(origin) * later.len()) as f64,
            };
            Some((origin, quality))
        };
        sequences.par_iter().map_init(|| vec![0.0; series.ids().len()], judge).flatten().collect()
    }

    /// The mean of each figure, if there are any.
    pub fn mean(all: impl IntoIterator<Item = Self>) -> Option<Self> {
        let all: Vec<Self> = all.into_iter().collect();
        let mean =
            |figure: fn(&Self) -> f64| all.iter().map(figure).sum::<f64>() / all.len() as f64;
        (!all.is_empty()).then(|| Self {
            length: mean(|quality| quality.length),
            apcc: mean(|quality| quality.apcc),
            apnp: mean(|quality| quality.apnp),
        })
    }
}

/// The length of a transition vector less its mean: exactly 0 if it is constant.
fn spread(series: &Series, id: Id) -> f64 {
    let squares: u128 = series.overlaps(id).iter().map(|o| u128::from(o.shared).pow(2)).sum();
    let (count, total) = (series.ids().len(), series.total(id));
    ((squares * count as u128 - (total as u128).pow(2)) as f64 / count as f64).sqrt() / total
}

/// Each vector meets the sum of those before it, so the time is linear in the sequence's length.
/// `sums` is all zeros before and after.
fn mean_correlation(series: &Series, sequence: &[Id], spreads: &[f64], sums: &mut [f64]) -> f64 {
    let (mut correlations, mut constants, mut scales) = (0.0, 0.0, 0.0);
    for &id in sequence {
        if spreads[id] == 0.0 {
            // Constant vectors are all equal, and correlate with no other.
            correlations += constants;
            constants += 1.0;
            continue;
        }
        let scale = 1.0 / spreads[id];
        let unit = scale / series.total(id);
        for overlap in series.overlaps(id) {
            let entry = f64::from(overlap.shared) * unit;
            correlations += entry * sums[overlap.other()];
            sums[overlap.other()] += entry;
        }
        // Every vector sums to 1, so centring takes 1/N from each product of two.
        correlations -= scale * scales / sums.len() as f64;
        scales += scale;
    }
    sequence.iter().flat_map(|&id| series.overlaps(id)).for_each(|o| sums[o.other()] = 0.0);
    correlations / (sequence.len() * (sequence.len() - 1) / 2) as f64
}

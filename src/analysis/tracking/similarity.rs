//! The survey's measures of how alike two communities are (equations 1 to 4).
//!
//! Scores often land exactly on a threshold, so each ratio is one division of two whole numbers.

use serde::Serialize;

use super::series::Overlap;
use super::{Id, Series};

/// A similarity between an earlier community A and a later one B, which share x actors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// x / |A ∪ B|.
    Jaccard,
    /// x / max(|A|, |B|).
    Modec,
    /// x / |A|, times the shared actors' part of the degrees in A.
    InclusionForward,
    /// x / |B|, times the shared actors' part of the degrees in B.
    InclusionBackward,
    /// x / min(|A|, |B|).
    ModifiedJaccard,
    /// The sum of the harmonic means of the two transition vectors' entries.
    Mutual,
}

impl Measure {
    /// Its name in prose.
    pub fn title(self) -> &'static str {
        match self {
            Self::Jaccard => "Jaccard",
            Self::Modec => "MODEC similarity",
            Self::InclusionForward => "Inclusion of the earlier in the later",
            Self::InclusionBackward => "Inclusion of the later in the earlier",
            Self::ModifiedJaccard => "Modified Jaccard",
            Self::Mutual => "Mutual transition",
        }
    }

    /// The score of one pair, from 0 to 1.
    pub fn between(self, series: &Series, earlier: Id, later: Id) -> f64 {
        match self {
            Self::InclusionBackward => self.of(series, later, series.overlap(later, earlier)),
            _ => self.of(series, earlier, series.overlap(earlier, later)),
        }
    }

    /// The score of one of a community's overlaps. An inclusion is of that community in the other.
    pub(super) fn of(self, series: &Series, id: Id, overlap: Overlap) -> f64 {
        let shared = f64::from(overlap.shared);
        let (size, other) = (series.size(id) as f64, series.size(overlap.other()) as f64);
        match self {
            Self::Jaccard => shared / (size + other - shared),
            Self::Modec => shared / size.max(other),
            Self::InclusionForward | Self::InclusionBackward => {
                shared * f64::from(overlap.degrees) / (size * series[id].degrees as f64)
            }
            Self::ModifiedJaccard => shared / size.min(other),
            Self::Mutual => Transitions::of(series, id).mutual(overlap.other()),
        }
    }
}

/// One term of equation 4, from two communities' overlaps with a third and their totals.
#[inline]
pub(super) fn harmonic_mean((x, x_total): (u32, f64), (y, y_total): (u32, f64)) -> f64 {
    let (x, y) = (f64::from(x), f64::from(y));
    2.0 * x * y / (x * y_total + y * x_total)
}

/// Sums of rounded terms that differ by less than this are equal.
const ROUNDING: f64 = 1e-12;

/// One community's transition vector, spread out so that others compare with it quickly.
pub(super) struct Transitions<'a> {
    series: &'a Series,
    id: Id,
    shared: Vec<u32>,
}

impl<'a> Transitions<'a> {
    pub fn of(series: &'a Series, id: Id) -> Self {
        let mut vector = Self { series, id, shared: vec![0; series.ids().len()] };
        vector.turn_to(id);
        vector
    }

    /// Becomes another community's vector, in the time of the two's overlaps.
    pub fn turn_to(&mut self, id: Id) {
        self.series.overlaps(self.id).iter().for_each(|o| self.shared[o.other()] = 0);
        self.series.overlaps(id).iter().for_each(|o| self.shared[o.other()] = o.shared);
        self.id = id;
    }

    /// The mutual transition with another community.
    pub fn mutual(&self, other: Id) -> f64 {
        (self.terms(other).sum::<f64>() / ROUNDING).round() * ROUNDING
    }

    /// Whether that is above a threshold. It stops adding once it is.
    pub fn exceeds(&self, other: Id, threshold: f64) -> bool {
        let mut sum = 0.0;
        self.terms(other).any(|term| {
            sum += term;
            sum > threshold + ROUNDING
        })
    }

    fn terms(&self, other: Id) -> impl Iterator<Item = f64> {
        let (mine, theirs) = (self.series.total(self.id), self.series.total(other));
        let term =
            move |o: &Overlap| harmonic_mean((self.shared[o.other()], mine), (o.shared, theirs));
        self.series.overlaps(other).iter().map(term)
    }
}

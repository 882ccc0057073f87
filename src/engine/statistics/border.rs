//! Tests on the border between two groups: how much do they mix, and has that changed?

use std::iter::Sum;
use std::ops::{Add, Sub};

use super::scale::{Finding, Scale, term};
use crate::engine::parameters::{
    CORRECTION, LEAST_MIXING, MERGE, MERGE_TRAFFIC, SPLIT, SPLIT_GROWTH, SPLIT_SHARE,
};

/// The contacts within two groups, and between them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Border {
    /// Within each.
    pub inside: [f64; 2],
    /// Between them.
    pub across: f64,
}

impl Border {
    /// Counts a contact whose actors are on these sides.
    #[inline]
    pub fn count(&mut self, [a, b]: [bool; 2]) {
        *if a == b { &mut self.inside[usize::from(a)] } else { &mut self.across } += 1.0;
    }

    /// How many ends of contacts each side has.
    pub fn volumes(self) -> [f64; 2] {
        self.inside.map(|inside| 2.0 * inside + self.across)
    }

    /// Each side's share of those.
    pub fn shares(self) -> [f64; 2] {
        let volumes = self.volumes();
        volumes.map(|volume| volume / (volumes[0] + volumes[1]).max(1.0))
    }

    /// The contacts that would cross if the two were one community.
    pub fn expected(self) -> f64 {
        let [a, b] = self.volumes();
        a * b / (a + b).max(1.0)
    }

    /// The contacts that cross, over those expected.
    pub fn mixing(self) -> f64 {
        if self.across > 0.0 { self.across / self.expected() } else { 0.0 }
    }

    /// Whether its mixing is at most this. It takes no division.
    #[inline]
    pub fn mixes_under(self, mixing: f64) -> bool {
        let [a, b] = self.volumes();
        self.across * (a + b) <= mixing * a * b
    }

    /// The log-likelihood ratio of some `mixing` against one community, for sides with these
    /// `shares`.
    fn likelihood_with(self, mixing: f64, [p, q]: [f64; 2]) -> f64 {
        let mixing = mixing.clamp(1e-3, 1.0);
        term(self.inside[0], (1.0 - mixing * q) / p)
            + term(self.inside[1], (1.0 - mixing * p) / q)
            + term(self.across, mixing)
    }

    fn likelihood(self, mixing: f64) -> f64 {
        self.likelihood_with(mixing, self.shares())
    }

    /// The log-likelihood ratio of its own mixing against `other`.
    pub fn evidence(self, other: f64) -> f64 {
        let against = if other < 1.0 { self.likelihood(other) } else { 0.0 };
        self.likelihood(self.mixing()) - against
    }

    /// Whether it mixes more than `together`, and surely more than `apart`.
    pub fn is_open(self, [apart, together]: [f64; 2], scale: &Scale) -> bool {
        self.mixing() > together
            && self.evidence(apart) / scale.dispersion > scale.lower_bar(CORRECTION)
    }
}

impl Add for Border {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let inside = [0, 1].map(|side| self.inside[side] + other.inside[side]);
        Self { inside, across: self.across + other.across }
    }
}

impl Sub for Border {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + Self { inside: other.inside.map(|count| -count), across: -other.across }
    }
}

impl Sum for Border {
    fn sum<I: Iterator<Item = Self>>(borders: I) -> Self {
        borders.fold(Self::default(), Self::add)
    }
}

/// Each point at which `steps` can be divided: how many are newer, their sum, and that of the rest.
fn divisions(steps: &[Border]) -> impl Iterator<Item = (usize, Border, Border)> + Clone {
    let all: Border = steps.iter().copied().sum();
    (0..steps.len()).scan(Border::default(), move |newer, count| {
        let division = (count, *newer, all - *newer);
        *newer = *newer + steps[count];
        Some(division)
    })
}

/// What it costs to say which `size` of `nodes` are on one side, as a log-likelihood.
pub fn naming_cost(size: usize, nodes: usize) -> f64 {
    let [size, rest, nodes] = [size, nodes - size, nodes].map(|count| count as f64);
    term(size, nodes / size) + term(rest, nodes / rest)
}

/// Tests whether two groups that kept apart have reached this `mixing`. `steps` has their held-out contacts,
/// and `feed` the whole feed's, for each step. The finding may be under the bar.
pub fn merge(steps: &[Border], feed: &[f64], mixing: f64, scale: &Scale) -> Option<Finding> {
    let is_large =
        |after: Border, before: Border| before.mixing() <= MERGE[0] && after.mixing() >= mixing;
    let points = divisions(steps).filter(|&(count, _, before)| {
        count > 0 && steps[count - 1].across > 0.0 && before.expected() > 0.0
    });
    points.clone().find(|&(_, after, before)| is_large(after, before))?;
    let change = |after: Border, before: Border| {
        let constant = (after + before).mixing();
        after.evidence(constant) + before.evidence(constant)
    };
    let points = points.map(|(count, after, before)| (change(after, before), count, after, before));
    let (change, count, after, before) = points.max_by(|a, b| a.0.total_cmp(&b.0))?;

    let (newer, older) = feed.split_at(count);
    let exposure = (count as f64 / older.len() as f64)
        .min(newer.iter().sum::<f64>() / older.iter().sum::<f64>().max(1.0));
    let keeps = |side: usize| after.volumes()[side] / (exposure * before.volumes()[side]);
    if !is_large(after, before) || keeps(0).min(keeps(1)) < MERGE_TRAFFIC {
        return None;
    }
    let (is, shares) = (after.mixing(), after.shares());
    let was = ((before.across + 1.0) / (before.expected() + 1.0)).max(LEAST_MIXING);
    let daily = steps[..count].iter().map(|step| {
        scale.damp(step.likelihood_with(is, shares) - step.likelihood_with(was, shares), 1.0)
    });
    let score = change.min(daily.sum()) / scale.dispersion;
    Some(Finding { steps: count as u32, base: older.len() as _, score })
}

/// A cut that was fitted to a group's newest contacts.
#[derive(Clone, Copy, Debug)]
pub struct Fit {
    /// How many steps those cover.
    pub steps: u32,
    /// All of them.
    pub all: Border,
    /// Those on cycles, which are the evidence.
    pub cycles: Border,
    /// The [`naming_cost`] of the actors on cycles.
    pub cost: f64,
    /// How unevenly the smaller side's contacts fall over time. One long thread makes this large.
    pub dispersion: f64,
}

impl Fit {
    /// The score of the cut against none.
    pub fn score(&self) -> f64 {
        (self.cycles.evidence(1.0) - self.cost) / self.dispersion
    }

    /// The side with fewer contacts.
    pub fn smaller(&self) -> usize {
        usize::from(self.cycles.inside[1] < self.cycles.inside[0])
    }

    /// The most times over that either side's share has grown since some `older` contacts.
    pub fn growth(&self, older: Border) -> f64 {
        let ([a, b], [was_a, was_b]) = (self.all.shares(), older.shares());
        (a / was_a).max(b / was_b)
    }
}

/// Tests whether the two sides of a cut used to mix. `older` has their contacts in each step before
/// those that it was fitted to. The finding may be under the bar.
pub fn split(fit: &Fit, older: &[Border], scale: &Scale) -> Option<Finding> {
    let points = divisions(older).filter(|(_, _, before)| before.expected() > 0.0);
    let points = points.filter(|&(count, ..)| older[count] != Border::default());
    let points = points.map(|(count, between, before)| {
        let since = (fit.cycles + between).mixing();
        (between.likelihood(since) + before.likelihood(before.mixing()), count, between, before)
    });
    let (_, count, between, before) = points.max_by(|a, b| a.0.total_cmp(&b.0))?;
    let (after, steps) = (fit.cycles + between, fit.steps + count as u32);
    let is_large = before.mixing() >= SPLIT[0] && after.mixing() <= SPLIT[1];
    let was_there = before.shares().iter().all(|&share| share >= SPLIT_SHARE)
        && fit.growth(before) < SPLIT_GROWTH;

    let apart = scale.damp(after.evidence(before.mixing()) - fit.cost, steps.into());
    let together = before.evidence(after.mixing().max(LEAST_MIXING));
    let (score, base) = ((apart / fit.dispersion).min(together), (older.len() - count) as u32);
    (is_large && was_there && fit.score() > 0.0).then_some(Finding { steps, base, score })
}

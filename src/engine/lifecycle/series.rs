//! The one statistical test behind every event: did a share change, and when?

use libm::log;
use serde::{Deserialize, Serialize};

use crate::engine::window::{Slab, Window};

/// A change must show in this many of the newest slabs, each on its own.
pub const PERSISTENCE: usize = 2;
/// How many slabs must come before a change, to show how things were.
pub const LEAST_BEFORE: usize = 3;

/// The slabs that a test looks at.
#[derive(Clone, Copy, Debug)]
pub struct Scope {
    /// How many, from the newest.
    pub depth: usize,
    /// How many of them must come before a change.
    pub least_before: usize,
}

impl Scope {
    pub fn whole(depth: usize) -> Self {
        Self { depth, least_before: LEAST_BEFORE }
    }

    /// Fewer will do here, because the event's own test has vouched for them.
    pub fn since_event(depth: usize) -> Self {
        Self { depth, least_before: PERSISTENCE }
    }
}

/// So many contacts out of so many.
#[derive(Clone, Copy, Debug, Default)]
pub struct Share {
    pub hits: f64,
    pub trials: f64,
}

impl Share {
    /// Counts one trial.
    pub fn count(&mut self, hit: bool) {
        self.hits += f64::from(hit);
        self.trials += 1.0;
    }

    pub fn rate(self) -> f64 {
        self.hits / self.trials.max(1.0)
    }

    pub fn misses(self) -> f64 {
        self.trials - self.hits
    }

    /// The log-likelihood ratio of its own rate against `rate`.
    pub fn surprise(self, rate: f64) -> f64 {
        let term = |count: f64, rate: f64| {
            if count > 0.0 { count * log(count / (self.trials * rate)) } else { 0.0 }
        };
        term(self.hits, rate) + term(self.misses(), 1.0 - rate)
    }

    /// The squared distance from `rate`, in standard deviations.
    fn misfit(self, rate: f64) -> f64 {
        let variance = self.trials * rate * (1.0 - rate);
        // The extra half keeps one stray contact at a tiny rate from passing for a burst.
        (self.hits - self.trials * rate).powi(2) / (variance + 0.5)
    }

    fn sum(shares: &[Self]) -> Self {
        let add = |sum: Self, share: &Self| Self {
            hits: sum.hits + share.hits,
            trials: sum.trials + share.trials,
        };
        shares.iter().fold(Self::default(), add)
    }
}

/// A share in each slab, newest first.
#[derive(Clone, Debug)]
pub struct Series(pub Vec<Share>);

/// The evidence that a share changed at one point.
#[derive(Clone, Copy, Debug)]
pub struct Shift<'a> {
    series: &'a [Share],
    /// How many slabs have passed since.
    pub slabs: usize,
    pub before: Share,
    pub after: Share,
}

impl Shift<'_> {
    /// Whether each of the newest slabs is nearer to the new rate than to the old.
    pub fn lasts(&self) -> bool {
        let (new, old) = (self.after.rate(), self.before.rate());
        let nearer = |share: &Share| {
            share.trials > 0.0 && (share.rate() - new).abs() < (share.rate() - old).abs()
        };
        self.slabs >= PERSISTENCE && self.series[..PERSISTENCE].iter().all(nearer)
    }

    /// How much more the share varies from slab to slab than independent contacts would. At least 1.
    pub fn dispersion(&self) -> f64 {
        let spread = |shares: &[Share]| {
            let rate = Share::sum(shares).rate();
            let freedom =
                (shares.iter().filter(|share| share.trials > 0.0).count().max(2) - 1) as f64;
            // Less one standard error, or the estimate's own noise would blunt the test on calm feeds.
            shares.iter().map(|share| share.misfit(rate)).sum::<f64>() / freedom
                - (2.0 / freedom).sqrt()
        };
        let (newer, older) = self.series.split_at(self.slabs);
        spread(newer).max(spread(older)).max(1.0)
    }

    /// The log-likelihood ratio of two rates against one, discounted for bursts.
    pub fn surprise(&self) -> f64 {
        let rate = Share::sum(&[self.before, self.after]).rate();
        (self.before.surprise(rate) + self.after.surprise(rate)) / self.dispersion()
    }

    /// The hits in a slab since the change, for each one in a slab before it.
    pub fn pace(&self) -> f64 {
        let slabs = |shares: &[Share]| {
            shares.iter().filter(|share| share.trials > 0.0).count().max(1) as f64
        };
        let (newer, older) = self.series.split_at(self.slabs);
        (self.after.hits / slabs(newer)) / (self.before.hits.max(1.0) / slabs(older))
    }

    /// What it amounts to, as it stands.
    pub fn finding(&self) -> Finding {
        Finding { slabs: self.slabs, depth: self.series.len(), score: self.surprise() }
    }
}

impl Series {
    /// No trials in any of `depth` slabs.
    pub fn new(depth: usize) -> Self {
        Self(vec![Share::default(); depth])
    }

    /// The same hits, as a share of the whole feed's contacts, [`without_thin`](Self::without_thin) slabs.
    pub fn of_feed(&self, window: &Window) -> Self {
        let share =
            |(share, slab): (&Share, &Slab)| Share { trials: slab.contacts as f64, ..*share };
        Self(self.0.iter().zip(window.slabs()).map(share).collect()).without_thin(window)
    }

    /// Leaves thin slabs blank.
    pub fn without_thin(mut self, window: &Window) -> Self {
        for (share, _) in self.0.iter_mut().zip(window.slabs()).filter(|(_, slab)| slab.thin) {
            *share = Share::default();
        }
        self
    }

    /// Counts one trial.
    pub fn count(&mut self, age: usize, hit: bool) {
        self.0[age].count(hit);
    }

    /// The evidence for a change this many slabs ago.
    pub fn shift(&self, slabs: usize) -> Shift<'_> {
        let (newer, older) = self.0.split_at(slabs);
        Shift { series: &self.0, slabs, before: Share::sum(older), after: Share::sum(newer) }
    }

    /// The evidence for each point of change that has `least_before` slabs before it.
    pub fn shifts(&self, least_before: usize) -> impl Iterator<Item = Shift<'_>> {
        let mut shift = self.shift(0);
        self.0[..self.0.len().saturating_sub(least_before)].iter().map(move |share| {
            shift.slabs += 1;
            shift.after = Share::sum(&[shift.after, *share]);
            shift.before = Share {
                hits: shift.before.hits - share.hits,
                trials: shift.before.trials - share.trials,
            };
            shift
        })
    }
}

/// How large a merge or split must be. How sure it must be is the same for both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Appetite {
    /// Only a thorough one will do.
    Low,
    /// Modularity is about to move the border anyway, so a partial or gradual one is news too.
    High,
}

/// A change that a test found.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Finding {
    /// How many slabs have passed since it began.
    pub slabs: usize,
    /// How many slabs the test looked at.
    pub depth: usize,
    /// A log-likelihood ratio, less the cost of whatever was fitted to the same links.
    pub score: f64,
}

impl Finding {
    /// The one with the highest score.
    pub fn best(findings: impl Iterator<Item = Self>) -> Option<Self> {
        findings.max_by(|a, b| a.score.total_cmp(&b.score))
    }
}

/// The score that a finding needs.
#[derive(Clone, Copy, Debug)]
pub struct Bar {
    /// The logarithm of the number of communities under test.
    multiplicity: f64,
    margin: f64,
}

impl Bar {
    /// At a sensitivity of 1, chance clears the bar about once in e to this power steps.
    const MARGIN: f64 = 7.0;

    pub fn new(communities: usize, sensitivity: f64) -> Self {
        Self { multiplicity: log(communities.max(1) as f64), margin: Self::MARGIN / sensitivity }
    }

    pub fn is_cleared_by(self, finding: &Finding) -> bool {
        finding.score >= self.multiplicity + self.margin
    }

    /// One minus the chance that any community would score so high with no change, under the model.
    pub fn confidence(self, finding: &Finding) -> f64 {
        -libm::expm1(self.multiplicity - finding.score)
    }
}

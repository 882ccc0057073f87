//! The one statistical test behind every event: did a share change, and when?

use libm::log;

use crate::engine::window::Window;

/// A change must show in this many of the newest slabs, each on its own.
pub const PERSISTENCE: usize = 2;
/// How many slabs must come before a change, to show how things were.
pub const LEAST_BEFORE: usize = 3;

/// So many contacts out of so many.
#[derive(Clone, Copy, Debug, Default)]
pub struct Share {
    pub hits: f64,
    pub trials: f64,
}

impl Share {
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
pub struct Shift {
    /// How many slabs have passed since.
    pub slabs: usize,
    pub before: Share,
    pub after: Share,
    /// How much more the share varies from slab to slab than independent contacts would. At least 1.
    pub dispersion: f64,
    /// Whether each of the newest slabs is nearer to the new rate than to the old.
    pub lasts: bool,
}

impl Shift {
    /// The log-likelihood ratio of two rates against one, discounted for bursts.
    pub fn surprise(&self) -> f64 {
        let rate = Share::sum(&[self.before, self.after]).rate();
        (self.before.surprise(rate) + self.after.surprise(rate)) / self.dispersion
    }
}

impl Series {
    /// No trials in any of `depth` slabs.
    pub fn new(depth: usize) -> Self {
        Self(vec![Share::default(); depth])
    }

    /// The share of the whole feed's contacts that have these `ages`.
    pub fn of_feed(window: &Window, depth: usize, ages: impl Iterator<Item = usize>) -> Self {
        let share =
            |slab: &crate::engine::window::Slab| Share { hits: 0.0, trials: slab.contacts as f64 };
        let mut series = Self(window.slabs().take(depth).map(share).collect());
        ages.for_each(|age| series.0[age].hits += 1.0);
        for (share, _) in series.0.iter_mut().zip(window.slabs()).filter(|(_, slab)| slab.thin) {
            *share = Share::default();
        }
        series
    }

    /// Counts one trial.
    pub fn count(&mut self, age: usize, hit: bool) {
        self.0[age].hits += f64::from(hit);
        self.0[age].trials += 1.0;
    }

    /// The evidence for a change this many slabs ago.
    pub fn shift(&self, slabs: usize) -> Shift {
        let (newer, older) = self.0.split_at(slabs);
        let (after, before) = (Share::sum(newer), Share::sum(older));
        let (new, old) = (after.rate(), before.rate());
        let spread = |shares: &[Share], rate| {
            let freedom =
                (shares.iter().filter(|share| share.trials > 0.0).count().max(2) - 1) as f64;
            // Less one standard error, or the estimate's own noise would blunt the test on calm feeds.
            shares.iter().map(|share| share.misfit(rate)).sum::<f64>() / freedom
                - (2.0 / freedom).sqrt()
        };
        let dispersion = spread(newer, new).max(spread(older, old)).max(1.0);
        let nearer = |share: &Share| {
            share.trials > 0.0 && (share.rate() - new).abs() < (share.rate() - old).abs()
        };
        let lasts = slabs >= PERSISTENCE && newer[..PERSISTENCE].iter().all(nearer);
        Shift { slabs, before, after, dispersion, lasts }
    }

    /// The evidence for each point of change that has `least_before` slabs before it.
    pub fn shifts(&self, least_before: usize) -> impl Iterator<Item = Shift> {
        (1..(self.0.len() + 1).saturating_sub(least_before)).map(|slabs| self.shift(slabs))
    }
}

/// A change that a test found.
#[derive(Clone, Copy, Debug)]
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

    /// One minus a bound on the chance that any community would score so high with no change.
    pub fn confidence(self, finding: &Finding) -> f64 {
        -libm::expm1(self.multiplicity - finding.score)
    }
}

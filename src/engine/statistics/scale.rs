//! Turns log-likelihood ratios into scores, and says which are high enough.

use libm::log;

use crate::engine::parameters::{DAY_EVIDENCE, MARGIN};

/// A change that a test found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Finding {
    /// How many steps have passed since it began.
    pub steps: u32,
    /// How many steps before that it was set against.
    pub base: u32,
    /// Its score.
    pub score: f64,
}

/// What evidence is worth in one feed, at one step's close.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    /// How many times more counts vary than those of independent contacts.
    pub dispersion: f64,
    /// How many times more a community's traffic varies from week to week than that.
    pub volatility: f64,
    /// How many days a step lasts. A shorter step counts as one.
    pub days: f64,
    /// How many communities are under test.
    pub communities: usize,
    /// The setting of that name.
    pub sensitivity: f64,
}

impl Scale {
    /// The score that an event needs.
    pub fn bar(&self) -> f64 {
        log(self.communities.max(1) as f64) + MARGIN / self.sensitivity
    }

    /// This `share` of the bar, for what pages nobody. Sensitivity changes only the alerts.
    pub fn lower_bar(&self, share: f64) -> f64 {
        share * Self { sensitivity: 1.0, ..*self }.bar()
    }

    /// One minus the chance that any community would score so high with no change, under the model.
    pub fn confidence(&self, score: f64) -> f64 {
        (-libm::expm1(log(self.communities.max(1) as f64) - score)).max(0.0)
    }

    /// What a log-likelihood ratio is worth that built up evenly over some steps. It counts in full
    /// up to a limit for each day, and by its logarithm from there.
    pub fn damp(&self, evidence: f64, steps: f64) -> f64 {
        let limit = DAY_EVIDENCE * self.days * steps;
        if evidence <= limit { evidence } else { limit * (1.0 + log(evidence / limit)) }
    }
}

/// How many times more the hits vary among some groups of trials than if each trial were
/// independent. Groups are (hits, trials). It is at least 1.
pub fn dispersion(groups: impl Iterator<Item = (f64, f64)> + Clone) -> f64 {
    /// Taken off, or the estimate's own noise would blunt the tests on calm feeds.
    const NOISE: f64 = 0.3;
    let sum = |of: &dyn Fn((f64, f64)) -> f64| groups.clone().map(of).sum::<f64>();
    let (hits, trials) = (sum(&|group| group.0), sum(&|group| group.1));
    let rate = hits / trials;
    let expected = rate * (1.0 - rate) * (trials - sum(&|group| group.1 * group.1) / trials);
    let found = sum(&|(hits, trials)| (hits - rate * trials).powi(2));
    if expected > 0.0 { (found / expected - NOISE).max(1.0) } else { 1.0 }
}

/// A count times the logarithm of a ratio, which is zero for no count whatever the ratio.
pub(super) fn term(count: f64, ratio: f64) -> f64 {
    if count > 0.0 { count * log(ratio) } else { 0.0 }
}

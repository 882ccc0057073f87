//! Tests on one group's presence: have the contacts inside it fallen, or risen?

use std::ops::{Add, Mul, Sub};

use super::scale::{Finding, Scale, dispersion, term};
use crate::engine::parameters::{
    BASE_CONTACTS, BASE_STEPS, FALLEN, GONE, OUTSIDE_WEIGHT, RESIZE_FACTOR,
};

/// A group's contacts over some steps.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Period {
    /// How many steps.
    pub steps: f64,
    /// Among its members.
    pub inside: f64,
    /// Between them and others.
    pub outside: f64,
    /// In the rest of the feed.
    pub rest: f64,
    /// The steps in which the whole feed is known to have had nothing.
    pub silent: f64,
}

impl Period {
    /// The contacts inside that are not explained by members who meet elsewhere.
    fn cohesion(self) -> f64 {
        self.inside - OUTSIDE_WEIGHT * self.outside
    }
}

impl Add for Period {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            steps: self.steps + other.steps,
            inside: self.inside + other.inside,
            outside: self.outside + other.outside,
            rest: self.rest + other.rest,
            silent: self.silent + other.silent,
        }
    }
}

impl Mul<f64> for Period {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        let Self { steps, inside, outside, rest, silent } = self;
        let [steps, inside, outside, rest, silent] =
            [steps, inside, outside, rest, silent].map(|n| n * factor);
        Self { steps, inside, outside, rest, silent }
    }
}

impl Sub for Period {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + other * -1.0
    }
}

/// A group's quiet period, set against a busy one.
#[derive(Clone, Copy, Debug)]
pub struct Contrast {
    /// The one with more contacts for its length.
    pub busy: Period,
    /// The other.
    pub quiet: Period,
    /// How many contacts the quiet one should have for each in the busy one.
    pub exposure: f64,
}

impl Contrast {
    /// By time alone.
    pub fn in_time(busy: Period, quiet: Period) -> Self {
        Self { busy, quiet, exposure: quiet.steps / busy.steps }
    }

    /// By time or by the rest of the feed, whichever expects less. So neither a holiday nor a
    /// newly busy neighbour makes a group seem quiet. A silence that is vouched for goes by time.
    pub fn in_feed(busy: Period, quiet: Period) -> Self {
        let by_feed = quiet.rest / busy.rest.max(1.0) + quiet.silent / busy.steps.max(1.0);
        let exposure = (quiet.steps / busy.steps).min(by_feed);
        Self { busy, quiet, exposure }
    }

    /// The contacts that the quiet period should have had.
    pub fn expected(self) -> f64 {
        self.busy.inside * self.exposure
    }

    /// The log-likelihood ratio of two Poisson rates against one.
    pub fn evidence(self) -> f64 {
        let (busy, quiet) = (self.busy.inside, self.quiet.inside);
        let common = (busy + quiet) / (1.0 + self.exposure);
        let both = term(busy, busy / common) + term(quiet, quiet / (common * self.exposure));
        if quiet < self.expected() { both } else { 0.0 }
    }
}

/// How many times more a group's contacts vary over some periods than independent ones would: in
/// time, or as a share of the feed, whichever is steadier.
pub fn volatility(periods: &[Period]) -> f64 {
    /// So many chances of a contact in each step make the count a Poisson one.
    const MOMENTS: f64 = 1e12;
    let in_time = periods.iter().map(|of| (of.inside, MOMENTS * of.steps));
    let in_feed = periods.iter().map(|of| (of.inside, of.inside + of.outside + of.rest));
    dispersion(in_time).min(dispersion(in_feed))
}

/// The sums of the newest period, of the newest two, and so on.
fn running(periods: &[Period]) -> Vec<Period> {
    let add = |sum: &mut Period, &period| {
        *sum = *sum + period;
        Some(*sum)
    };
    periods.iter().scan(Period::default(), add).collect()
}

fn finding(after: Period, before: Period, score: f64) -> Finding {
    Finding { steps: after.steps as u32, base: before.steps as u32, score }
}

fn best<T>(scored: impl Iterator<Item = (f64, T)>) -> Option<(f64, T)> {
    scored.max_by(|a, b| a.0.total_cmp(&b.0))
}

/// Tests whether a group's contacts have fallen to next to nothing. The finding may be under the
/// bar.
pub fn fall(periods: &[Period], scale: &Scale) -> Option<(Finding, Contrast)> {
    let sums = running(periods);
    let points = sums.iter().filter_map(|&after| {
        let is_short = |&sum: &Period| {
            sum.inside - after.inside < BASE_CONTACTS || sum.steps < 3.0 * after.steps
        };
        let end = sums.partition_point(is_short).min(sums.len() - 1);
        let [recent, lasting] =
            [end, sums.len() - 1].map(|end| Contrast::in_feed(sums[end] - after, after));
        // The end of a busy spell is no fall.
        let contrast = if lasting.expected() < recent.expected() { lasting } else { recent };
        let Contrast { busy, quiet, exposure } = contrast;
        let is_gone = quiet.inside <= FALLEN * contrast.expected()
            && quiet.cohesion() <= GONE * contrast.expected();
        let is_known =
            busy.steps >= 2.0 && (2.0 * busy.steps >= quiet.steps || busy.inside >= BASE_CONTACTS);
        let whole = |of: Period| Period { inside: of.inside + of.outside, ..of };
        let everything = Contrast { busy: whole(busy), quiet: whole(quiet), exposure };
        (is_known && is_gone).then(|| (contrast.evidence().max(everything.evidence()), contrast))
    });
    let (evidence, contrast) = best(points)?;
    let Contrast { busy, quiet, .. } = contrast;
    // Where traffic comes in waves, the days of one lull are far from independent.
    let score = scale.damp(evidence, quiet.steps / scale.volatility.powi(2)) / scale.dispersion;
    Some((finding(quiet, busy, score), contrast))
}

/// Tests whether a group's contacts have risen `from` under some share of what they are.
/// `recurring` gives the share of those in some newest steps that is evidence: a tree holds any
/// strangers together. The finding has more than the `least` share of the bar.
pub fn rise(
    periods: &[Period],
    from: f64,
    least: f64,
    recurring: impl Fn(u32) -> f64,
    scale: &Scale,
) -> Option<Finding> {
    let sums = running(periods);
    let points = sums.iter().enumerate().filter_map(|(index, &after)| {
        let reach = after.steps + BASE_STEPS.max(2.0 * after.steps);
        let end = sums.partition_point(|sum| sum.steps < reach).min(sums.len() - 1);
        let excess = (sums[end].steps - reach).max(0.0) / periods[end].steps;
        let contrast = Contrast::in_feed(after, sums[end] - periods[end] * excess - after);
        let was_absent = contrast.quiet.inside < from * contrast.expected();
        (was_absent && 2.0 * contrast.quiet.steps > after.steps)
            .then(|| (contrast.evidence(), (contrast, index)))
    });
    let (evidence, (Contrast { busy, quiet, .. }, index)) = best(points)?;
    if evidence / scale.dispersion <= least * scale.bar() {
        return None;
    }
    let each = evidence * recurring(busy.steps as u32) / busy.inside;
    let daily = periods[..=index].iter().map(|of| scale.damp(each * of.inside, of.steps));
    let score = daily.sum::<f64>() / scale.dispersion;
    // A few early contacts add to the evidence, and would date the rise too soon.
    let divisions =
        sums[..=index].iter().map(|&after| Contrast::in_feed(after, busy + quiet - after));
    let (_, dated) = best(divisions.map(|contrast| (contrast.evidence(), contrast)))?;
    (score > least * scale.bar()).then_some(finding(dated.busy, dated.quiet, score))
}

/// Tests whether a group's contacts have moved from a `baseline`: up if it has `grown`, or else
/// down.
pub fn resize(periods: &[Period], baseline: Period, grown: bool, scale: &Scale) -> Option<Finding> {
    let points = running(periods).into_iter().filter_map(|after| {
        let (busy, quiet) = if grown { (after, baseline) } else { (baseline, after) };
        let contrast = Contrast::in_time(busy, quiet);
        (RESIZE_FACTOR * quiet.inside <= contrast.expected()).then(|| (contrast.evidence(), after))
    });
    let (evidence, after) = best(points)?;
    let score = scale.damp(evidence, after.steps) / scale.dispersion;
    (score > scale.bar()).then_some(finding(after, baseline, score))
}

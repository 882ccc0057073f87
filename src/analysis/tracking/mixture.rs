//! A threshold where two fitted curves cross: one for chance overlaps, one for true matches.

use serde::Serialize;

use super::Scores;

const MIN_SCORES: u64 = 20;
const MIN_VARIANCE: f64 = 1e-4;
const MAX_ROUNDS: usize = 500;
/// The change in the mean log-likelihood at which fitting stops.
const TOLERANCE: f64 = 1e-8;

/// The shape of both curves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    /// As in the survey's experiments.
    Gaussian,
    /// As in its account of Tajeuna's method.
    Gamma,
}

/// One of the two curves.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Curve {
    /// Its share of the scores.
    pub weight: f64,
    /// Its mean.
    pub mean: f64,
    /// Its variance.
    pub variance: f64,
}

/// Two curves fitted to a measure's scores.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Mixture {
    /// Their shape.
    pub family: Family,
    /// The one with the lower mean, and the other.
    pub curves: [Curve; 2],
    /// Where they cross between their means.
    pub threshold: f64,
}

/// Why scores give no threshold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum NoFit {
    /// There are under 20.
    #[error("there are under 20 scores")]
    TooFew,
    /// They are all equal, or one curve explains them all.
    #[error("the scores form one heap")]
    OneHeap,
    /// One curve lies above the other from mean to mean.
    #[error("the two curves do not cross between their means")]
    NoCrossing,
}

/// A score and how often it occurs.
type Point = (f64, f64);

impl Curve {
    /// The moments of the points, each counted at some share of its frequency.
    fn fit(points: &[Point], total: f64, share: impl Fn(usize) -> f64) -> Result<Self, NoFit> {
        let (mut mass, mut sum, mut squares) = (0.0, 0.0, 0.0);
        for (at, &(score, count)) in points.iter().enumerate() {
            let weight = count * share(at);
            mass += weight;
            sum += weight * score;
            squares += weight * score * score;
        }
        let mean = sum / mass;
        let variance = (squares / mass - mean * mean).max(MIN_VARIANCE);
        (mass > 1e-9).then_some(Self { weight: mass / total, mean, variance }).ok_or(NoFit::OneHeap)
    }

    /// The logarithm of its density times its weight, as a function of a score above 0.
    pub fn log_density(self, family: Family) -> impl Fn(f64) -> f64 {
        let Self { weight, mean, variance } = self;
        let (shape, rate) = (mean * mean / variance, mean / variance);
        let constant = weight.ln()
            + match family {
                Family::Gaussian => -0.5 * (std::f64::consts::TAU * variance).ln(),
                Family::Gamma => shape * rate.ln() - libm::lgamma(shape),
            };
        move |score| match family {
            Family::Gaussian => constant - (score - mean).powi(2) / (2.0 * variance),
            Family::Gamma => constant + (shape - 1.0) * score.ln() - rate * score,
        }
    }
}

impl Mixture {
    /// Fits by expectation maximisation, starting from a 2-means split.
    pub fn fit(scores: &Scores, family: Family) -> Result<Self, NoFit> {
        if scores.count() < MIN_SCORES {
            return Err(NoFit::TooFew);
        }
        let (points, total) = (scores.distinct(), scores.count() as f64);
        let mut curves = two_means(&points, total)?;
        let (mut upper_shares, mut last) = (vec![0.0; points.len()], f64::NEG_INFINITY);
        for _ in 0..MAX_ROUNDS {
            let [lower, upper] = curves.map(|curve| curve.log_density(family));
            let mut likelihood = 0.0;
            for (share, &(score, count)) in upper_shares.iter_mut().zip(&points) {
                let (lower, upper) = (lower(score), upper(score));
                let either = lower.max(upper) + (-(lower - upper).abs()).exp().ln_1p();
                *share = (upper - either).exp();
                likelihood += either * count / total;
            }
            curves = refit(&points, total, |at| upper_shares[at])?;
            if (likelihood - std::mem::replace(&mut last, likelihood)).abs() < TOLERANCE {
                break;
            }
        }
        curves.sort_by(|a, b| a.mean.total_cmp(&b.mean));
        Ok(Self { family, curves, threshold: crossing(curves, family)? })
    }
}

fn refit(points: &[Point], total: f64, upper: impl Fn(usize) -> f64) -> Result<[Curve; 2], NoFit> {
    Ok([Curve::fit(points, total, |at| 1.0 - upper(at))?, Curve::fit(points, total, upper)?])
}

/// Cuts at the middle of the range, and then midway between the two sides' means.
fn two_means(points: &[Point], total: f64) -> Result<[Curve; 2], NoFit> {
    let cut_between = |low: f64, high: f64| points.partition_point(|p| p.0 <= (low + high) / 2.0);
    let split = |cut: usize| refit(points, total, |at| f64::from(at >= cut));
    let mut cut = cut_between(points[0].0, points[points.len() - 1].0);
    for _ in 0..MAX_ROUNDS {
        let [lower, upper] = split(cut)?;
        if std::mem::replace(&mut cut, cut_between(lower.mean, upper.mean)) == cut {
            break;
        }
    }
    split(cut)
}

fn crossing(curves: [Curve; 2], family: Family) -> Result<f64, NoFit> {
    let [lower, upper] = curves.map(|curve| curve.log_density(family));
    let [mut low, mut high] = curves.map(|curve| curve.mean);
    let lower_leads = |score| lower(score) > upper(score);
    if !lower_leads(low) || lower_leads(high) {
        return Err(NoFit::NoCrossing);
    }
    for _ in 0..f64::MANTISSA_DIGITS {
        let middle = (low + high) / 2.0;
        *(if lower_leads(middle) { &mut low } else { &mut high }) = middle;
    }
    Ok(low)
}

//! How each tracker comes by its thresholds.

use std::collections::BTreeMap;
use std::str::FromStr;

use super::{Family, Measure, Mixture, NoFit, Scores, Series, Tracker};
use crate::analysis::Progress;

/// Where thresholds come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Choice {
    /// A mixture, for the four trackers that the survey fits. The others keep their defaults.
    Fitted(Family),
    /// Each tracker's own defaults.
    Published,
    /// These. Only Bródka's and Tajeuna's trackers use the second.
    Given([f64; 2]),
}

impl FromStr for Choice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |text: &str| {
            let number = text.trim().parse().ok().filter(|x| (0.0..=1.0).contains(x));
            number
                .ok_or("write gaussian, gamma, published, a number from 0 to 1, or two as 0.5/0.3")
        };
        Ok(match text.to_ascii_lowercase().as_str() {
            "gaussian" => Self::Fitted(Family::Gaussian),
            "gamma" => Self::Fitted(Family::Gamma),
            "published" => Self::Published,
            _ => {
                let (first, second) = text.split_once('/').unwrap_or((text, text));
                Self::Given([number(first)?, number(second)?])
            }
        })
    }
}

/// A measure's scores, and what was fitted to them.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The scores.
    pub scores: Scores,
    /// The curves, or why the default stands.
    pub mixture: Result<Mixture, NoFit>,
}

/// The thresholds in force.
#[derive(Clone, Debug)]
pub struct Thresholds {
    choice: Choice,
    /// The fit of each measure that a tracker needed.
    pub fits: BTreeMap<Measure, Fit>,
}

impl Thresholds {
    /// Fits what these trackers need, each measure once.
    pub fn new(choice: Choice, trackers: &[Tracker], series: &Series, progress: &Progress) -> Self {
        let mut fits = BTreeMap::new();
        if let Choice::Fitted(family) = choice {
            for &measure in trackers.iter().flat_map(|tracker| tracker.fitted_measures()) {
                fits.entry(measure).or_insert_with(|| {
                    let scores = Scores::of(measure, series, progress);
                    Fit { mixture: Mixture::fit(&scores, family), scores }
                });
            }
        }
        Self { choice, fits }
    }

    /// One tracker's thresholds, in the order of its [`defaults`](Tracker::defaults).
    pub fn of(&self, tracker: Tracker) -> Vec<f64> {
        self.with_sources(tracker).map(|(threshold, _)| threshold).collect()
    }

    /// Where they came from: `fitted`, `default` or `given`, or two of these if they differ.
    pub fn source_of(&self, tracker: Tracker) -> String {
        let mut sources = Vec::from_iter(self.with_sources(tracker).map(|(_, source)| source));
        sources.dedup();
        sources.join(" / ")
    }

    fn with_sources(&self, tracker: Tracker) -> impl Iterator<Item = (f64, &'static str)> {
        let fitted = move |place: usize| {
            let fit = self.fits.get(tracker.fitted_measures().get(place)?)?;
            Some((fit.mixture.ok()?.threshold, "fitted"))
        };
        let threshold = move |(place, &default): (usize, &f64)| match self.choice {
            Choice::Given(given) => (given[place], "given"),
            _ => fitted(place).unwrap_or((default, "default")),
        };
        tracker.defaults().iter().enumerate().map(threshold)
    }
}

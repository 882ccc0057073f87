//! The six trackers of the survey's section II-B. `docs/papers.md` states their rules.

mod asur;
mod brodka;
mod gliwa;
mod greene;
mod tajeuna;
mod takaffoli;

use std::fmt;

use clap::ValueEnum;
use serde::Serialize;

use super::{Measure, Series, Tracking};
use crate::analysis::Progress;

/// A way to follow communities from snapshot to snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Tracker {
    /// Events between consecutive snapshots
    Asur,
    /// Jaccard matches with the latest community of each timeline
    Greene,
    /// MODEC: one-to-one matches across any gap
    #[value(alias = "modec")]
    Takaffoli,
    /// GED: inclusion, weighted by degree
    #[value(alias = "ged")]
    Brodka,
    /// SGCI: changes of stable groups
    #[value(alias = "sgci")]
    Gliwa,
    /// Mutual transition with every member of a sequence
    Tajeuna,
}

impl fmt::Display for Tracker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().expect("none is skipped").get_name())
    }
}

/// The trackers' parameters, other than their thresholds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, clap::Args)]
#[command(next_help_heading = "Trackers")]
pub struct Rules {
    /// Ignore communities with fewer actors
    #[arg(long, value_name = "N", default_value_t = Self::default().min_size)]
    pub min_size: usize,
    /// Greene: a timeline dies after missing so many steps; 0 means never
    #[arg(long, value_name = "STEPS", default_value_t = Self::default().death)]
    pub death: usize,
    /// Greene, Tajeuna: a change in size by more than this share is an expansion or contraction
    #[arg(long, value_name = "SHARE", default_value_t = Self::default().growth)]
    pub growth: f64,
    /// Brodka: a community forms or dissolves if all its inclusions are under this
    #[arg(long, value_name = "SHARE", default_value_t = Self::default().unrelated)]
    pub unrelated: f64,
    /// Gliwa: a group is stable if it lasts so many steps
    #[arg(long, value_name = "STEPS", default_value_t = Self::default().stable)]
    pub stable: usize,
    /// Gliwa: a change in size by at most this share is constancy
    #[arg(long, value_name = "SHARE", default_value_t = Self::default().constancy)]
    pub constancy: f64,
    /// Gliwa: from this ratio of sizes, a match is an addition or deletion
    #[arg(long, value_name = "RATIO", default_value_t = Self::default().lopsided)]
    pub lopsided: f64,
    /// Gliwa: from this ratio of sizes, there is no match
    #[arg(long, value_name = "RATIO", default_value_t = Self::default().unmatchable)]
    pub unmatchable: f64,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            min_size: 3,
            death: 3,
            growth: 0.1,
            unrelated: 0.1,
            stable: 3,
            constancy: 0.05,
            lopsided: 10.0,
            unmatchable: 50.0,
        }
    }
}

impl Rules {
    /// Says which parameters are out of range, if any are.
    pub fn validate(&self) -> anyhow::Result<()> {
        anyhow::ensure!(
            [self.growth, self.unrelated, self.constancy].iter().all(|x| (0.0..=1.0).contains(x)),
            "--growth, --unrelated and --constancy must be from 0 to 1"
        );
        anyhow::ensure!(
            self.lopsided > 1.0 && self.unmatchable > 1.0,
            "--lopsided and --unmatchable must be above 1"
        );
        Ok(())
    }
}

impl Tracker {
    /// Its name in prose.
    pub fn title(self) -> &'static str {
        match self {
            Self::Asur => "Asur",
            Self::Greene => "Greene",
            Self::Takaffoli => "Takaffoli",
            Self::Brodka => "Bródka",
            Self::Gliwa => "Gliwa",
            Self::Tajeuna => "Tajeuna",
        }
    }

    /// Its thresholds when none is given or fitted: α and β for Bródka, λ and θ for Tajeuna.
    pub fn defaults(self) -> &'static [f64] {
        match self {
            Self::Asur | Self::Takaffoli | Self::Gliwa => &[0.5],
            Self::Greene => &[0.1],
            Self::Brodka => &[0.5, 0.5],
            Self::Tajeuna => &[0.5, 0.1],
        }
    }

    /// The measure behind each threshold, for the four trackers that the survey fits.
    pub fn fitted_measures(self) -> &'static [Measure] {
        match self {
            Self::Asur | Self::Gliwa => &[],
            Self::Greene => &[Measure::Jaccard],
            Self::Takaffoli => &[Measure::Modec],
            Self::Brodka => &[Measure::InclusionForward, Measure::InclusionBackward],
            Self::Tajeuna => &[Measure::Mutual, Measure::Jaccard],
        }
    }

    /// Runs it. There must be as many `thresholds` as it has [`defaults`](Self::defaults).
    pub fn track(
        self,
        series: &Series,
        thresholds: &[f64],
        rules: &Rules,
        progress: &Progress,
    ) -> Tracking {
        match (self, thresholds) {
            (Self::Asur, &[kappa]) => asur::track(series, kappa),
            (Self::Greene, &[theta]) => greene::track(series, theta, rules),
            (Self::Takaffoli, &[k]) => takaffoli::track(series, k, progress),
            (Self::Brodka, &[alpha, beta]) => brodka::track(series, alpha, beta, rules),
            (Self::Gliwa, &[threshold]) => gliwa::track(series, threshold, rules),
            (Self::Tajeuna, &[lambda, theta]) => {
                tajeuna::track(series, lambda, theta, rules, progress)
            }
            _ => panic!("{self} takes {} thresholds", self.defaults().len()),
        }
    }
}

/// By what share of the earlier community's size the later one is larger; negative if smaller.
fn growth(series: &Series, found: super::Match) -> f64 {
    let (before, after) = (series.size(found.from) as f64, series.size(found.to) as f64);
    (after - before) / before
}

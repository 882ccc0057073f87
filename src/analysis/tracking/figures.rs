//! A comparison's report: the survey's figures 2 to 6, on the user's data.

use std::cmp::Reverse;

use super::{Comparison, Fit, Id, Measure, Outcome, Provenance, Quality};
use crate::report::{Axis, Bars, Best, Cell, Chart, Figure, Heatmap, Report, Series, Table};
use crate::synth::{JUDGED, Score};

const HISTOGRAM_BINS: usize = 50;
const CURVE_POINTS: u32 = 400;
const HEATMAP_ORIGINS: usize = 60;

impl Comparison {
    pub(super) fn report(&self, input: &Provenance) -> Report {
        let mut report = Report::new("Community trackers compared", &input.line);
        report.warnings(input.warnings.clone()).warnings(self.warnings());
        let ((count, size), common) = (self.mean_count_and_size(), self.common_origins());
        report
            .fact("Snapshots", self.series.steps())
            .fact("Actors", self.communities.names.len())
            .fact("Communities per snapshot", count)
            .fact("Mean size", size)
            .fact("Origins that all follow", common.len());
        if self.scores().next().is_some() {
            report.section("Against the planted events").figure(self.score_table()).terms(&["F1"]);
        }
        if self.why_empty().is_some() {
            return report;
        }
        report
            .section("Quantity")
            .figure(self.overview(&common))
            .terms(&["Origin", "Quantity", "Length", "APCC", "APNP"])
            .figure(self.quantity_bars())
            .figure(self.event_bars());
        let origins = self.most_followed_origins();
        if !origins.is_empty() {
            report
                .section("Quality")
                .note(format!(
                    "Each column is a community from which sequences start, named step=line. These \
                     are the {} that the most trackers follow. A cell is empty where a tracker \
                     follows none from there.",
                    origins.len()
                ))
                .figure(self.heatmap("APCC", &origins, |quality| quality.apcc).caption(
                    "The mean correlation between the transition vectors of a sequence's members.",
                ))
                .figure(self.heatmap("APNP", &origins, |quality| quality.apnp).caption(
                    "The mean share of the origin's actors that each later member still holds.",
                ));
        }
        if !self.thresholds.fits.is_empty() {
            report.section("Thresholds");
        }
        for (&measure, fit) in &self.thresholds.fits {
            report.figure(threshold_curves(measure, fit));
        }
        report
    }

    fn titles(&self) -> Vec<String> {
        self.outcomes.iter().map(|outcome| outcome.tracker.title().into()).collect()
    }

    fn overview(&self, common: &[Id]) -> Figure {
        let mut columns =
            vec!["Tracker", "Threshold", "Threshold is", "Quantity", "Length", "APCC", "APNP"];
        let mut caption = String::from(
            "The best of a column is in bold. APCC and APNP favour short, cautious sequences, so \
             read them with quantity and length. ",
        );
        if common.is_empty() {
            caption += "No origin is followed by all trackers, so each is judged only on its own.";
        } else {
            columns.extend(["Common APCC", "Common APNP"]);
            caption += "The common ones are over the origins that all trackers follow.";
        }
        let row = |outcome: &Outcome| {
            let all = outcome.mean_quality();
            let mut cells: Vec<Cell> = vec![
                outcome.tracker.title().into(),
                outcome.thresholds_text().into(),
                self.thresholds.source_of(outcome.tracker).into(),
                outcome.evolving.len().into(),
                all.map(|quality| quality.length).into(),
                all.map(|quality| quality.apcc).into(),
                all.map(|quality| quality.apnp).into(),
            ];
            if let Some(Quality { apcc, apnp, .. }) = outcome.mean_quality_from(common) {
                cells.extend([apcc.into(), apnp.into()]);
            }
            cells
        };
        let table = Table::new(columns, self.outcomes.iter().map(row))
            .mark(Best::Highest, &["Quantity", "APCC", "APNP", "Common APCC", "Common APNP"]);
        Figure::new("Trackers", table).caption(caption)
    }

    fn quantity_bars(&self) -> Figure {
        let counts = self.outcomes.iter().map(|outcome| outcome.evolving.len() as f64).collect();
        let label = String::from("Evolving communities");
        let bars = Bars { series: vec![(label.clone(), counts)], label, groups: self.titles() };
        Figure::new("Tracking quantity", bars).caption("Sequences of two communities or more.")
    }

    fn event_bars(&self) -> Figure {
        let counts = |kind| {
            let count = |outcome: &Outcome| {
                let later = outcome.tracking.events.iter().filter(|event| event.step > 0);
                later.filter(|event| event.kind.scored_as == Some(kind)).count() as f64
            };
            (kind.to_string(), self.outcomes.iter().map(count).collect())
        };
        let series = JUDGED.map(counts).into();
        Figure::new(
            "Life-cycle events",
            Bars { label: "Events".into(), groups: self.titles(), series },
        )
        .caption("After the first snapshot. events.csv has each under its tracker's own name.")
    }

    fn most_followed_origins(&self) -> Vec<Id> {
        let mut origins: Vec<Id> = self.series.ids().filter(|&id| self.followers(id) > 0).collect();
        origins.sort_by_cached_key(|&id| Reverse((self.followers(id), self.series.size(id))));
        origins.truncate(HEATMAP_ORIGINS);
        origins
    }

    fn heatmap(&self, title: &str, origins: &[Id], figure: fn(Quality) -> f64) -> Figure {
        let row = |outcome: &Outcome| {
            origins.iter().map(|&id| outcome.quality(id).map_or(f64::NAN, figure)).collect()
        };
        let heatmap = Heatmap {
            x_label: "Origin".into(),
            y_label: "Tracker".into(),
            columns: origins.iter().map(|&id| self.series.label(id)).collect(),
            rows: self.titles(),
            values: self.outcomes.iter().map(row).collect(),
            domain: [0.0, 1.0],
        };
        Figure::new(title, heatmap).wide(true)
    }

    fn score_table(&self) -> Figure {
        let row = |(name, score): (&str, &Score)| -> Vec<Cell> {
            let counts = [score.found, score.planted, score.false_alerts].map(Cell::from);
            let delays = JUDGED.map(|kind| score.median_delay.get(&kind).copied().into());
            [name.into(), score.f1.into()].into_iter().chain(counts).chain(delays).collect()
        };
        let columns = ["Tracker", "F1", "Found", "Planted", "False"].map(String::from).into_iter();
        let delays = JUDGED.map(|kind| format!("Delay: {kind}"));
        let table = Table::new(columns.chain(delays.clone()), self.scores().map(row))
            .mark(Best::Highest, &["F1", "Found"])
            .mark(Best::Lowest, &["False"])
            .mark(Best::Lowest, &delays);
        Figure::new("Merges, splits, dissolves and forms", table).caption(
            "The best of a column is in bold. Delays are medians, in the truth's steps. The classic \
             trackers see the whole series at once, which flatters their delays; eddyline sees \
             only the past.",
        )
    }
}

impl Outcome {
    /// Its thresholds, as the survey's tables print them.
    pub fn thresholds_text(&self) -> String {
        Vec::from_iter(self.thresholds.iter().map(|x| format!("{x:.3}"))).join(" / ")
    }
}

fn threshold_curves(measure: Measure, Fit { scores, mixture }: &Fit) -> Figure {
    let bins = HISTOGRAM_BINS as f64;
    let mut densities = [0.0; HISTOGRAM_BINS];
    let total = scores.count() as f64;
    for (score, count) in scores.distinct() {
        densities[((score * bins) as usize).min(HISTOGRAM_BINS - 1)] += count * bins / total;
    }
    let columns = (0..).zip(densities).map(|(bin, height)| ((f64::from(bin) + 0.5) / bins, height));
    let mut chart = Chart::new(Axis::linear("Score").between(0.0, 1.0), Axis::linear("Density"))
        .series(Series::columns("Pairs", columns));
    let mut caption = format!("{} pairs from different snapshots score above 0", scores.count());
    if scores.sampled < 1.0 {
        caption += &format!(", in a sample of {:.1}% of the communities", 100.0 * scores.sampled);
    }
    match mixture {
        Ok(mixture) => {
            for (name, curve) in ["Chance overlaps", "Matches"].into_iter().zip(mixture.curves) {
                let density = curve.log_density(mixture.family);
                let scores = (1..=CURVE_POINTS).map(|i| f64::from(i) / f64::from(CURVE_POINTS));
                chart = chart.series(Series::line(name, scores.map(|x| (x, density(x).exp()))));
            }
            chart = chart.rule(mixture.threshold, format!("{:.3}", mixture.threshold));
            caption += ". The threshold is where the two curves cross.";
        }
        Err(why) => caption += &format!(". The default threshold stands, because {why}."),
    }
    Figure::new(measure.title(), chart).caption(caption)
}

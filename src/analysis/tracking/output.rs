//! A comparison's files.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Comparison, Fit, Id, Outcome, Series, Setup, Tracker};
use crate::analysis::Table;

const FILES: [&str; 3] = ["events.csv", "summary.json", "report.html"];

/// Writes timelines in Greene's format: `M2:1=2,2=3` follows line 2 of step 1 to line 3 of step 2.
pub fn write_timelines(series: &Series, timelines: &[Vec<Id>], to: impl Write) -> io::Result<()> {
    let labels: Vec<String> = series.ids().map(|id| series.label(id)).collect();
    let mut to = BufWriter::new(to);
    for (number, timeline) in (1..).zip(timelines) {
        let entries: Vec<&str> = timeline.iter().map(|&id| labels[id].as_str()).collect();
        writeln!(to, "M{number}:{}", entries.join(","))?;
    }
    to.flush()
}

/// The file in `folder` that holds a tracker's timelines.
pub fn timeline_path(tracker: Tracker, folder: &Path) -> PathBuf {
    folder.join(format!("{tracker}.timeline"))
}

impl Setup {
    /// The files that [`Comparison::write`] would write in `folder`.
    pub fn files(&self, folder: &Path) -> Vec<PathBuf> {
        let timelines = self.trackers.iter().map(|&tracker| timeline_path(tracker, folder));
        timelines.chain(FILES.map(|name| folder.join(name))).collect()
    }
}

/// Where a comparison's communities came from.
#[derive(Clone, Debug)]
pub struct Provenance {
    /// In a line, for the report.
    pub line: String,
    /// In full, for `summary.json`.
    pub details: Value,
    /// What could not be used.
    pub warnings: Vec<String>,
}

impl Comparison {
    /// Writes each tracker's timelines, `events.csv`, `summary.json` and `report.html`.
    pub fn write(&self, folder: &Path, input: &Provenance) -> Result<()> {
        let save = |path: &Path, write: &dyn Fn(&Path) -> io::Result<()>| {
            write(path).with_context(|| format!("cannot write {}", path.display()))
        };
        for Outcome { tracker, tracking, .. } in &self.outcomes {
            let timelines = tracking.timelines(&self.series, self.setup.max_timelines);
            let write =
                |path: &Path| write_timelines(&self.series, &timelines, File::create(path)?);
            save(&timeline_path(*tracker, folder), &write)?;
        }
        let [events, summary, report] = FILES.map(|name| folder.join(name));
        self.write_events(&events)?;
        let json = self.summary(&input.details);
        save(&summary, &|path| fs::write(path, format!("{json:#}\n")))?;
        save(&report, &|path| self.report(input).write(path))
    }

    fn write_events(&self, path: &Path) -> Result<()> {
        let header =
            ["tracker", "step", "time", "event", "before", "after", "size_before", "size_after"];
        let mut table = Table::create(path, &header)?;
        let labels =
            |ids: &[Id]| Vec::from_iter(ids.iter().map(|&id| self.series.label(id))).join(" ");
        for outcome in &self.outcomes {
            let tracker = outcome.tracker.to_string();
            for event in &outcome.tracking.events {
                let period = self.communities.periods.get(event.step);
                table.row([
                    tracker.as_str().into(),
                    (event.step + 1).into(),
                    period.map(|period| period.start.seconds()).into(),
                    event.kind.name.into(),
                    labels(&event.before).as_str().into(),
                    labels(&event.after).as_str().into(),
                    self.series.union(&event.before).len().into(),
                    self.series.union(&event.after).len().into(),
                ])?;
            }
        }
        table.finish()
    }

    fn summary(&self, input: &Value) -> Value {
        let common = self.common_origins();
        let tracker = |outcome: &Outcome| {
            let tracking = &outcome.tracking;
            let (all, shared) = (outcome.mean_quality(), outcome.mean_quality_from(&common));
            let summary = json!({
                "thresholds": outcome.thresholds,
                "quantity": outcome.evolving.len(),
                "length": all.map(|quality| quality.length),
                "apcc": all.map(|quality| quality.apcc),
                "apnp": all.map(|quality| quality.apnp),
                "on_common_origins": shared,
                "matches": tracking.matches.iter().count(),
                "timelines": tracking.timeline_count(),
                "timelines_capped": tracking.is_capped(self.setup.max_timelines),
                "events": tracking.event_counts(),
                "score": outcome.score,
            });
            (outcome.tracker, summary)
        };
        let fit = |Fit { scores, mixture }: &Fit| {
            json!({
                "scores": scores.count(),
                "sampled": scores.sampled,
                "mixture": mixture.ok(),
                "no_fit": mixture.err().map(|why| why.to_string()),
            })
        };
        let fits = self.thresholds.fits.iter().map(|(measure, found)| (measure, fit(found)));
        let (count, size) = self.mean_count_and_size();
        json!({
            "input": input,
            "rules": self.setup.rules,
            "snapshots": self.series.steps(),
            "actors": self.communities.names.len(),
            "communities": self.series.ids().len(),
            "communities_per_snapshot": count,
            "mean_size": size,
            "fits": BTreeMap::from_iter(fits),
            "common_origins": common.len(),
            "trackers": BTreeMap::from_iter(self.outcomes.iter().map(tracker)),
            "engine_score": self.engine_score,
        })
    }
}

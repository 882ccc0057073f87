//! `eddyline synth sweep`: the first paper's figure 6.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::cannot_write;
use crate::analysis::detectors::{Algorithm, Tuning};
use crate::analysis::temporal::{Profile, TemporalGraph, Truth};
use crate::analysis::{Links, Progress, Table};
use crate::model::Span;
use crate::report::{Axis, Chart, Figure, Report, Series};
use crate::synth::Citations;

/// What is measured at each p, as the columns of `sweep.csv`.
const MEASURES: [&str; 6] = ["communities", "z", "na", "sc", "hi", "dissimilarity"];

/// A value for each of the [`MEASURES`], where it has one.
type Row = [Option<f64>; MEASURES.len()];

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Sweep {
    #[command(flatten)]
    model: Citations,
    /// How many values of p, evenly spaced from 0 to 1
    #[arg(long, default_value_t = 21, value_parser = clap::value_parser!(u32).range(2..=1001))]
    points: u32,
    /// How many streams to average at each p; their seeds count up from --seed
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    runs: u32,
    /// What finds the temporal communities
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    algorithm: Algorithm,
    #[command(flatten)]
    tuning: Tuning,
}

impl Sweep {
    pub fn run(&self, folder: &Path) -> Result<()> {
        let (progress, done) = (Progress::new("sweeping"), AtomicUsize::new(0));
        let average = |point: u32| -> Result<(f64, Row)> {
            let p = f64::from(point) / f64::from(self.points - 1);
            let run = |run: u32| {
                progress
                    .set(done.fetch_add(1, Ordering::Relaxed), (self.points * self.runs) as usize);
                self.measure(p, self.tuning.seed.wrapping_add(run.into()))
            };
            let runs: Vec<Row> = (0..self.runs).into_par_iter().map(run).collect::<Result<_>>()?;
            Ok((p, std::array::from_fn(|column| mean(runs.iter().map(|row| row[column])))))
        };
        let rows: Vec<_> = (0..self.points).map(average).collect::<Result<_>>()?;

        let mut table =
            Table::create(&folder.join("sweep.csv"), &[&["p"][..], &MEASURES].concat())?;
        for &(p, row) in &rows {
            table.row([p.into()].into_iter().chain(row.map(Into::into)))?;
        }
        table.finish()?;
        let report = folder.join("report.html");
        self.report(&rows).write(&report).with_context(|| cannot_write(folder))?;
        println!("report: {}", report.display());
        Ok(())
    }

    fn measure(&self, p: f64, seed: u64) -> Result<Row> {
        let links = Links::from_records(self.model.records(p, seed)?, Span::DAY);
        let temporal = TemporalGraph::new(&links);
        let cover = self.algorithm.detect(temporal.graph(), &self.tuning, &Progress::silent())?;
        let profiles = temporal.profiles(&cover);
        let mean_of = |measure: fn(&Profile) -> Option<f64>| mean(profiles.iter().map(measure));
        let truth = Truth::new(self.model.truth().map(|(actor, group)| (actor, group.to_string())));
        Ok([
            Some(profiles.len() as f64),
            mean_of(|profile| Some(profile.z as f64)),
            mean_of(|profile| Some(profile.measures.na)),
            mean_of(|profile| profile.measures.sc),
            mean_of(|profile| profile.measures.hi),
            temporal.dissimilarity(&cover, &truth),
        ])
    }

    fn report(&self, rows: &[(f64, Row)]) -> Report {
        let figure = |title: &str, axis: &str, measures: &[&str]| {
            let x = Axis::linear("p, the chance that a link stays in its group").between(0.0, 1.0);
            let columns = MEASURES.iter().enumerate().filter(|(_, name)| measures.contains(name));
            let lines = columns.map(|(column, name)| {
                let points = rows.iter().filter_map(|&(p, row)| Some((p, row[column]?)));
                Series::line(
                    if measures.len() > 1 { name.to_uppercase() } else { axis.into() },
                    points,
                )
            });
            let chart = lines.fold(Chart::new(x, Axis::linear(axis)), Chart::series);
            Figure::new(title, chart.rule(1.0 / f64::from(self.model.groups), "no structure"))
        };
        let Citations { groups, members, steps, window, degree } = self.model;
        let subtitle = format!(
            "{groups} groups of {members}, {steps} steps, window {window}, degree {degree}; {}; \
             means of {} streams at each p",
            self.algorithm, self.runs
        );
        let mut report = Report::new("Temporal communities as groups grow cohesive", subtitle);
        report
            .figure(figure("Temporal measures", "Mean over communities", &["na", "sc", "hi"]))
            .figure(
                figure("Dissimilarity to the planted groups", "Dissimilarity", &["dissimilarity"])
                    .caption("The share of pairs of temporal nodes on which the two disagree."),
            )
            .figure(figure("Size of a community", "Actors (z)", &["z"]))
            .figure(figure("Communities found", "Communities", &["communities"]));
        report
    }
}

/// The mean of the values that are present.
fn mean(values: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    let (sum, count) = values.flatten().fold((0.0, 0.0), |(sum, count), x| (sum + x, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

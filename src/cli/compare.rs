//! `eddyline compare`.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, ValueEnum};
use serde_json::{Value, json};

use super::draft::Draft;
use super::flags::InputFlags;
use super::offline;
use crate::analysis::Links;
use crate::analysis::detectors::{Algorithm, Tuning};
use crate::analysis::tracking::{
    Choice, Communities, Comparison, Outcome, Provenance, Rules, Setup, Tracker,
    glob_order_by_number, timeline_path,
};
use crate::config::Config;
use crate::engine::{Engine, Settings};
use crate::files::replay::cannot_write;
use crate::files::{Source, StepFor};
use crate::model::{Output, Span};
use crate::synth::Truth;

/// The folder, within `--out`, of the snapshots' communities.
const STEPS: &str = "steps";

#[derive(Debug, clap::Args)]
#[command(group(ArgGroup::new("source").required(true).args(["file", "communities"])))]
pub struct Args {
    /// Records to cut into snapshots: .jsonl or .csv, either gzipped, or - for standard input
    file: Option<PathBuf>,
    /// In place of FILE, one .comm file for each snapshot, in order
    #[arg(long, value_name = "FILE", num_args = 1..)]
    communities: Vec<PathBuf>,
    /// The length of a snapshot, such as 1d or 1y; chosen from the data if not given
    #[arg(long, env = "EDDYLINE_STEP", value_name = "DURATION")]
    step: Option<Span>,
    /// The feed to read, if the file has several
    #[arg(long, value_name = "NAME", conflicts_with_all = ["communities", "truth"])]
    feed: Option<String>,
    /// What finds each snapshot's communities
    #[arg(long, value_enum, ignore_case = true, default_value_t = Algorithm::Infomap)]
    #[arg(conflicts_with = "communities")]
    detector: Algorithm,
    /// Run only these trackers, separated by commas [default: all six]
    #[arg(long, value_enum, ignore_case = true, value_delimiter = ',')]
    tracker: Vec<Tracker>,
    /// gaussian or gamma to fit a mixture, published for each tracker's default, a number, or two
    /// as 0.5/0.3 for Brodka's α and β and Tajeuna's λ and θ
    #[arg(long, value_name = "X", default_value = "gaussian")]
    threshold: Choice,
    /// The truth.json of a planted stream: scores the trackers' events beside eddyline's own
    #[arg(long, value_name = "FILE")]
    truth: Option<PathBuf>,
    /// Past so many timelines, list only each origin's best sequence
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    max_timelines: u64,
    /// The folder to write to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    rules: Rules,
    #[command(flatten)]
    tuning: Tuning,
}

pub fn run(mut args: Args, mut config: Config) -> Result<()> {
    args.input.apply(&mut config.input);
    args.rules.validate()?;
    args.tuning.validate()?;
    let chosen = |tracker: &Tracker| args.tracker.is_empty() || args.tracker.contains(tracker);
    let setup = Setup {
        trackers: Tracker::value_variants().iter().copied().filter(chosen).collect(),
        threshold: args.threshold,
        rules: args.rules,
        max_timelines: args.max_timelines,
    };
    let inputs = args.file.iter().chain(&args.communities).chain(&args.truth);
    let stale = stale_files(&args);
    offline::protect(inputs, setup.files(&args.out).into_iter().chain(stale.clone()))?;
    let truth = args.truth.as_deref().map(read_truth).transpose()?;
    ensure!(
        truth.is_none() || args.file.as_deref() != Some("-".as_ref()),
        "--truth reads the stream twice, so it needs a file and not standard input"
    );
    let draft = Draft::new(&args.out)?;

    let (communities, input) = if let Some(file) = &args.file {
        let source = Source::open(file, &config.input)?;
        let step = offline::step(args.step, &config, &source, StepFor::Snapshots)?;
        let links = Links::load(source, step, args.feed.as_deref())?;
        let warnings = links.warnings();
        warn(&warnings);
        let communities = Communities::detect(&links, args.detector, &args.tuning)?;
        communities.write(&draft.folder.join(STEPS)).with_context(|| cannot_write(&args.out))?;
        let line = format!("{}, snapshots of {}, {}", name(file), step.in_words(), args.detector);
        let details = json!({
            "step": links.step,
            "records": links.records,
            "rejected": links.rejected.len(),
            "detector": args.detector,
            "tuning": args.tuning,
        });
        (communities, Provenance { line, details, warnings })
    } else {
        let files = &mut args.communities;
        glob_order_by_number(files);
        let line = format!("{} to {}", name(&files[0]), name(&files[files.len() - 1]));
        let names: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
        let input = Provenance { line, details: json!({ "files": names }), warnings: Vec::new() };
        (Communities::read(files)?, input)
    };

    let mut comparison = Comparison::new(communities, setup)?;
    if let Some(truth) = &truth {
        let events = args.file.as_deref().map(|file| engine_events(file, truth, &config));
        comparison.score(truth, events.transpose()?.as_deref());
    }
    comparison.write(&draft.folder, &input)?;
    draft.publish(&stale)?;
    warn(&comparison.warnings());
    print(&comparison);
    println!("\nreport: {}", args.out.join("report.html").display());
    Ok(())
}

/// What an earlier run left in `--out`, and would pass for this one's.
fn stale_files(args: &Args) -> Vec<PathBuf> {
    let summary = fs::read(args.out.join("summary.json")).unwrap_or_default();
    let earlier: Value = serde_json::from_slice(&summary).unwrap_or_default();
    let ran = |tracker: &&Tracker| earlier["trackers"].get(tracker.to_string()).is_some();
    let trackers = Tracker::value_variants().iter().filter(ran);
    let mut stale: Vec<_> = trackers.map(|&tracker| timeline_path(tracker, &args.out)).collect();
    let steps = Communities::files_in(&args.out.join(STEPS));
    let ours = args.file.is_some() || earlier["input"].get("detector").is_some();
    if ours && offline::overlap(&args.communities, steps.clone()).is_none() {
        stale.extend(steps);
    }
    stale
}

fn name(file: &Path) -> impl Display {
    file.file_name().unwrap_or_default().display()
}

fn read_truth(file: &Path) -> Result<Truth> {
    let context = || format!("cannot read the planted truth in {}", file.display());
    serde_json::from_slice(&fs::read(file).with_context(context)?).with_context(context)
}

/// The live engine's events. It runs at the truth's step, however long the snapshots are.
fn engine_events(file: &Path, truth: &Truth, config: &Config) -> Result<Vec<Output>> {
    let settings = Settings { step: Span::Seconds(truth.step.get()), ..config.engine.clone() };
    settings.validate()?;
    let (mut engine, mut events, mut outputs) = (Engine::new(None, settings), vec![], vec![]);
    Source::open(file, &config.input)?.sorted(|row| {
        if let Ok(record) = row.record {
            engine.push(record, &mut outputs).with_context(|| format!("line {}", row.line))?;
            events.extend(outputs.drain(..).filter(|output| matches!(output, Output::Event(_))));
        }
        Ok(())
    })?;
    engine.finish(&mut events);
    Ok(events)
}

fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
}

fn print(comparison: &Comparison) {
    let series = &comparison.series;
    println!("{} communities in {} snapshots", series.ids().len(), series.steps());
    if comparison.why_empty().is_none() {
        print_trackers(comparison);
    }
    if comparison.scores().next().is_some() {
        println!("\ntracker        F1   found  planted    false");
    }
    for (name, score) in comparison.scores() {
        let (f1, found, planted) = (figure(score.f1), score.found, score.planted);
        println!("{name:<9} {f1:>7} {found:>7} {planted:>8} {:>8}", score.false_alerts);
    }
}

fn print_trackers(comparison: &Comparison) {
    println!(
        "\ntracker        threshold  quantity   length    APCC    APNP    events  threshold is"
    );
    for outcome @ Outcome { tracker, evolving, tracking, .. } in &comparison.outcomes {
        let quality = outcome.mean_quality();
        println!(
            "{:<9} {:>14} {:>9} {:>8} {:>7} {:>7} {:>9}  {}",
            tracker.title(),
            outcome.thresholds_text(),
            evolving.len(),
            figure(quality.map(|quality| quality.length)),
            figure(quality.map(|quality| quality.apcc)),
            figure(quality.map(|quality| quality.apnp)),
            tracking.events.len(),
            comparison.thresholds.source_of(*tracker),
        );
    }
}

fn figure(value: Option<f64>) -> String {
    value.map_or("-".into(), |value| format!("{value:.3}"))
}

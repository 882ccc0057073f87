//! `eddyline replay`, and the flags that other commands share with it.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};

use crate::config::Config;
use crate::config::input::{Input, TimeFormat};
use crate::engine::Settings;
use crate::files::Source;
use crate::files::replay::{Outcome, cannot_write, path_of, replay};
use crate::model::Span;
use crate::web::{Health, write_report};
use crate::wire::Topic;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// JSON lines or CSV, gzipped or not; - is standard input
    file: PathBuf,
    /// The folder for the output files and the report
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    engine: EngineFlags,
    #[command(flatten)]
    input: InputFlags,
}

/// The engine's settings that have flags.
#[derive(Debug, clap::Args)]
pub struct EngineFlags {
    /// The grain of time, such as 1h, 1d, 1w or 3mo; for a file, chosen from the data if not given
    #[arg(long, env = "EDDYLINE_STEP", value_name = "DURATION")]
    pub step: Option<Span>,
    /// How often local moves run [default: 1/1440 of a step]
    #[arg(long, env = "EDDYLINE_TICK", value_name = "DURATION")]
    pub tick: Option<Span>,
    /// How many steps with traffic the graph holds [default: 8]
    #[arg(long, env = "EDDYLINE_WINDOW", value_name = "STEPS")]
    pub window: Option<u32>,
    /// Above 1 reports sooner and errs more often; below 1, the reverse [default: 1]
    #[arg(long, env = "EDDYLINE_SENSITIVITY", value_name = "FACTOR")]
    pub sensitivity: Option<f64>,
}

impl EngineFlags {
    /// Lays the flags over `settings`, and checks the result.
    pub fn apply(&self, settings: &mut Settings) -> Result<()> {
        settings.step = self.step.unwrap_or(settings.step);
        settings.tick = self.tick.or(settings.tick);
        settings.window = self.window.unwrap_or(settings.window);
        settings.sensitivity = self.sensitivity.unwrap_or(settings.sensitivity);
        Ok(settings.validate()?)
    }
}

/// The input settings that have flags.
#[derive(Debug, clap::Args)]
pub struct InputFlags {
    /// How times are written: auto, day-first, month-first, seconds, milliseconds, microseconds,
    /// year, spreadsheet, or a pattern such as %Y%m%d [default: auto]
    #[arg(long, env = "EDDYLINE_TIME_FORMAT", value_name = "FORMAT")]
    pub time_format: Option<TimeFormat>,
}

impl InputFlags {
    /// Lays the flags over `input`.
    pub fn apply(&self, input: &mut Input) {
        if let Some(format) = &self.time_format {
            input.time_format = format.clone();
        }
    }
}

pub fn run(args: Args, mut config: Config) -> Result<()> {
    let (summary_path, report_path) = (args.out.join("summary.json"), args.out.join("report.html"));
    for topic in Topic::ALL {
        ensure!(
            !same_file(&args.file, &path_of(topic, &args.out)),
            "the output would overwrite {}; choose another folder for --out",
            args.file.display()
        );
    }
    args.input.apply(&mut config.input);
    let mut source = Source::open(&args.file, &config.input)?;
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%, {eta} left")?;
    let bar = ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear);
    source.show_progress(bar.clone());
    if args.engine.step.or(config.step()).is_none() {
        config.engine.step = source.choose_step()?;
        let step = config.engine.step;
        bar.suspend(|| eprintln!("Chose a step of {step} from the data; --step sets another."));
    }
    args.engine.apply(&mut config.engine)?;

    // A replay that fails must not leave an earlier one's totals beside its own partial files.
    for stale in [&summary_path, &report_path].into_iter().filter(|path| path.exists()) {
        fs::remove_file(stale).with_context(|| cannot_write(stale))?;
    }
    let outcome = replay(&source, &config.engine, jiff::Timestamp::now().into(), &args.out)?;
    bar.finish_and_clear();

    let summary = &outcome.summary;
    fs::write(&summary_path, serde_json::to_string_pretty(summary)? + "\n")
        .with_context(|| cannot_write(&summary_path))?;
    let name = Path::new(source.name()).file_name().unwrap_or_default();
    let title = format!("{}, step {}", name.display(), summary.step);
    let health =
        Health { records: summary.records, rejected: summary.rejected, ..Health::default() };
    write_report(&outcome.view, &title, &health, &report_path)
        .with_context(|| cannot_write(&report_path))?;

    if let Some(first) = &outcome.first_rejected
        && summary.rejected == summary.records
    {
        bail!("no record in {} could be used; {first}", source.name());
    }
    match describe(&outcome, &args.out, &mut io::stdout().lock()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        printed => Ok(printed?),
    }
}

fn same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

fn describe(outcome: &Outcome, folder: &Path, to: &mut impl Write) -> io::Result<()> {
    let summary = &outcome.summary;
    let mut line = |label: &str, text: String| writeln!(to, "{label:<13}{text}");
    let count = |number: u64| HumanCount(number).to_string();

    let sorted = if outcome.sorted { ", sorted by time first" } else { "" };
    line("Records", format!("{}{sorted}", count(summary.records)))?;
    line("Links", count(summary.links))?;
    line("Steps", format!("{} of {}", count(summary.steps), summary.step))?;
    if summary.feeds > 1 {
        line("Feeds", count(summary.feeds))?;
    }
    line("Actors", format!("{} at the peak", count(summary.peak_actors)))?;
    line("Communities", format!("{} at the end", count(summary.communities)))?;
    line("Events", tally(&summary.events))?;
    if summary.duplicates > 0 {
        line("Repeated ids", format!("{}, dropped", count(summary.duplicates)))?;
    }
    if summary.unresolved > 0 {
        line("Unresolved", format!("{} citations of unknown items", count(summary.unresolved)))?;
    }
    line("Rejected", tally(&summary.reasons))?;
    if let Some(first) = &outcome.first_rejected {
        line("", format!("first at {first}"))?;
    }
    line("Report", folder.join("report.html").display().to_string())
}

/// Counts in words, as in `3 merge, 1 split`.
fn tally<'c, K: std::fmt::Display>(counts: impl IntoIterator<Item = (K, &'c u64)>) -> String {
    let found = counts.into_iter().filter(|(_, count)| **count > 0);
    let words: Vec<_> =
        found.map(|(kind, count)| format!("{} {kind}", HumanCount(*count))).collect();
    if words.is_empty() { "none".into() } else { words.join(", ") }
}

//! `eddyline analyze`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::draft::Draft;
use super::flags::InputFlags;
use super::offline;
use crate::analysis::Links;
use crate::analysis::temporal::{FILES, Findings, Method, Summary, Truth};
use crate::config::Config;
use crate::files::{Source, StepFor};
use crate::model::Span;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Records as JSON lines or CSV, gzipped or not; - is standard input
    file: PathBuf,
    /// The folder for nodes.csv, communities.csv, actors.csv, summary.json and report.html
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The grain of time, such as 1h, 1d, 1w or 1y; chosen from the data if not given
    #[arg(long, env = "EDDYLINE_STEP", value_name = "DURATION")]
    step: Option<Span>,
    /// Read the times as labels with no order, such as places; the step is then unused
    #[arg(long)]
    labels: bool,
    /// The feed to read, if the file has several
    #[arg(long, value_name = "NAME")]
    feed: Option<String>,
    /// A CSV of `node,group`: each actor's true group, to measure dissimilarity against
    #[arg(long, value_name = "FILE")]
    truth: Option<PathBuf>,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    method: Method,
}

pub fn run(args: Args, mut config: Config) -> anyhow::Result<()> {
    let Args { file, out, method, .. } = &args;
    args.input.apply(&mut config.input);
    method.tuning.validate()?;
    offline::protect(args.truth.iter().chain([file]), FILES.map(|name| out.join(name)))?;
    let truth = args.truth.as_deref().map(Truth::read).transpose()?;
    let links = if args.labels {
        Links::load_labelled(file, args.feed.as_deref(), &config.input)?
    } else {
        let source = Source::open(file, &config.input)?;
        let step = offline::step(args.step, &config, &source, StepFor::Snapshots)?;
        Links::load(source, step, args.feed.as_deref())?
    };
    links.warnings().iter().for_each(|warning| eprintln!("warning: {warning}"));
    if !method.weighted && links.links.iter().any(|link| link.weight != 1.0) {
        eprintln!("note: each link counts once, as in the paper; --weighted uses the weights");
    }

    let draft = Draft::new(out)?;
    let findings = Findings::new(&links, *method, truth.as_ref())?;
    findings.write(&draft.folder, &file.file_name().unwrap_or_default().to_string_lossy())?;
    draft.publish(&[])?;
    findings.warnings().iter().for_each(|warning| eprintln!("warning: {warning}"));
    // The results are in their files, so a closed pipe is no failure.
    let _ = describe(&findings, out, &mut io::stdout());
    Ok(())
}

fn describe(findings: &Findings<'_>, out: &Path, to: &mut impl Write) -> io::Result<()> {
    let Summary {
        actors,
        temporal_nodes,
        distinct_links,
        communities,
        modularity,
        dissimilarity,
        ..
    } = findings.summary;
    writeln!(to, "actors: {actors}\ntemporal nodes: {temporal_nodes}")?;
    writeln!(to, "distinct links: {distinct_links}\ncommunities: {communities}")?;
    for (name, value) in [("modularity", modularity), ("dissimilarity", dissimilarity)] {
        if let Some(value) = value {
            writeln!(to, "{name}: {value:.4}")?;
        }
    }
    writeln!(to, "detection: {:.4} s", findings.detection.as_secs_f64())?;
    writeln!(to, "report: {}", out.join("report.html").display())
}

//! `eddyline synth`.

mod sweep;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::analysis::{Progress, Table};
use crate::config::Config;
use crate::model::Record;
use crate::synth::{Citations, Lists, Plan, Planted, story};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    kind: Kind,
}

#[derive(Debug, clap::Subcommand)]
enum Kind {
    /// Groups that merge, split, dissolve and form at random: events.jsonl and truth.json
    Planted {
        #[command(flatten)]
        out: Folder,
        #[command(flatten)]
        plan: PlanFlags,
    },
    /// Mailing lists with threads, helpers and one-time askers: events.jsonl and truth.json
    Lists {
        #[command(flatten)]
        out: Folder,
        #[command(flatten)]
        lists: Lists,
    },
    /// The stream that `demo` plays: events.jsonl and truth.json
    Story {
        #[command(flatten)]
        out: Folder,
    },
    /// The first paper's citations among fixed groups: events.jsonl and groups.csv
    Citations {
        #[command(flatten)]
        out: Folder,
        #[command(flatten)]
        model: Citations,
        /// The chance that a link stays inside its group (p)
        #[arg(long, short = 'p', default_value_t = 0.85)]
        inside: f64,
        /// Picks one stream among all of this shape
        #[arg(long, default_value_t = 1)]
        seed: u64,
    },
    /// The first paper's measures as p runs from 0 to 1: sweep.csv and report.html
    Sweep {
        #[command(flatten)]
        out: Folder,
        #[command(flatten)]
        sweep: sweep::Sweep,
    },
}

#[derive(Debug, clap::Args)]
struct Folder {
    /// The folder to write to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

impl Folder {
    fn create(&self) -> Result<&Path> {
        fs::create_dir_all(&self.out).with_context(|| cannot_write(&self.out))?;
        Ok(&self.out)
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write to {}", path.display())
}

#[derive(Debug, clap::Args)]
struct PlanFlags {
    /// How many groups there are at the start
    #[arg(long, default_value_t = Plan::default().groups)]
    groups: u32,
    /// The least and greatest size of a new group
    #[arg(long, num_args = 2, value_names = ["MIN", "MAX"], action = clap::ArgAction::Set)]
    #[arg(default_values_t = <[u32; 2]>::from(Plan::default().sizes))]
    sizes: Vec<u32>,
    /// How many daily steps there are; the first and last 20 have no event
    #[arg(long, default_value_t = Plan::default().steps)]
    steps: u32,
    /// Links for each actor and step
    #[arg(long, default_value_t = Plan::default().rate)]
    rate: f64,
    /// The share of links kept inside the group
    #[arg(long, default_value_t = Plan::default().inside)]
    inside: f64,
    /// Events for each group and step
    #[arg(long, default_value_t = Plan::default().change)]
    change: f64,
    /// The share of members replaced at each step
    #[arg(long, default_value_t = Plan::default().turnover)]
    turnover: f64,
    /// Leave out target_time, as in plain e-mail
    #[arg(long)]
    messages: bool,
    /// Picks one stream among all of this shape
    #[arg(long, default_value_t = Plan::default().seed)]
    seed: u64,
}

impl From<PlanFlags> for Plan {
    fn from(flags: PlanFlags) -> Self {
        let PlanFlags { groups, sizes, steps, rate, inside, change, turnover, messages, seed } =
            flags;
        let sizes = (sizes[0], sizes[1]);
        Self {
            groups,
            sizes,
            steps,
            rate,
            inside,
            change,
            turnover,
            messages,
            seed,
            ..Self::default()
        }
    }
}

pub fn run(args: Args, _config: Config) -> Result<()> {
    match args.kind {
        Kind::Planted { out, plan } => write_planted(Planted::random(plan.into())?, out.create()?),
        Kind::Lists { out, lists } => {
            let ((records, truth), folder) = (lists.generate()?, out.create()?);
            let links = write_links(records.into_iter(), folder)?;
            write_truth(&truth, truth.events.len(), links, folder)
        }
        Kind::Story { out } => write_planted(story(), out.create()?),
        Kind::Citations { out, model, inside, seed } => {
            let (records, folder) = (model.records(inside, seed)?, out.create()?);
            let links = write_links(records, folder)?;
            let mut table = Table::create(&folder.join("groups.csv"), &["node", "group"])?;
            model
                .truth()
                .try_for_each(|(name, group)| table.row([(&*name).into(), group.into()]))?;
            table.finish()?;
            println!("wrote {links} links among {} groups to {}", model.groups, folder.display());
            Ok(())
        }
        Kind::Sweep { out, sweep } => sweep.run(out.create()?),
    }
}

fn write_planted(mut stream: Planted, folder: &Path) -> Result<()> {
    let (progress, steps) = (Progress::new("generating"), stream.truth().steps as usize);
    let days = stream.by_ref().enumerate().inspect(|day| progress.set(day.0, steps));
    let links = write_links(days.flat_map(|day| day.1), folder)?;
    write_truth(stream.truth(), stream.truth().events.len(), links, folder)
}

fn write_truth(truth: &impl Serialize, events: usize, links: u64, folder: &Path) -> Result<()> {
    fs::write(folder.join("truth.json"), serde_json::to_vec(truth)?)
        .with_context(|| cannot_write(folder))?;
    println!("wrote {links} links with {events} planted events to {}", folder.display());
    Ok(())
}

/// A link with its times in Unix seconds, which any tool reads without a date parser.
#[derive(Serialize)]
struct Line<'a> {
    source: &'a str,
    source_time: i64,
    target: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    target_time: Option<i64>,
}

fn write_links(records: impl Iterator<Item = Record<'static>>, folder: &Path) -> Result<u64> {
    let write = || {
        let (mut file, mut count) = (BufWriter::new(File::create(folder.join("events.jsonl"))?), 0);
        for record in records {
            let line = Line {
                source: &record.source,
                source_time: record.time.seconds(),
                target: &record.targets[0],
                target_time: record.target_time.map(|time| time.seconds()),
            };
            serde_json::to_writer(&mut file, &line)?;
            writeln!(file)?;
            count += 1;
        }
        file.flush().map(|()| count)
    };
    write().with_context(|| cannot_write(folder))
}

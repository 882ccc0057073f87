//! A whole analysis, and the files that it is written to.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use statrs::statistics::Statistics;

use super::{Career, Profile, TemporalGraph, Truth};
use crate::analysis::detectors::{self, Algorithm, Tuning};
use crate::analysis::{Cell, Cover, Links, Progress, Table};
use crate::model::{Measures, Span};

/// The files that findings are written to.
pub const FILES: [&str; 6] =
    ["nodes.csv", "communities.csv", "actors.csv", "rejected.jsonl", "report.html", "summary.json"];

/// Communities do not last if under one in this many of actors' returns are to a community that they
/// have been in. In a citation network, whose links join the steps, most are.
const LASTING_ONE_IN: usize = 10;

/// How communities are found. The default is the paper's way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, clap::Args)]
pub struct Method {
    /// How to find communities in the temporal graph
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub algorithm: Algorithm,
    /// Then merge communities of the same actors, where that raises NA
    #[arg(long)]
    pub repair: bool,
    /// Let repeats and weights of links sway the detector; by default each link counts once
    #[arg(long)]
    pub weighted: bool,
    /// Tie each actor to itself at its next active step, for links that have no target_time
    #[arg(long, conflicts_with = "labels")]
    pub couple: bool,
    /// The detector's parameters.
    #[command(flatten)]
    #[serde(flatten)]
    pub tuning: Tuning,
}

/// The contents of `summary.json`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    /// How the communities were found.
    #[serde(flatten)]
    pub method: Method,
    /// The grain of time; null for labels.
    pub step: Option<Span>,
    /// Records accepted.
    pub records: u64,
    /// Records that could not be used.
    pub rejected: usize,
    /// Records dropped for repeating an id.
    pub duplicates: u64,
    /// Citations of items that are not in the file.
    pub unresolved: u64,
    /// Links read, self-links and repeats included.
    pub links: usize,
    /// The links of the temporal graph.
    pub distinct_links: usize,
    /// Its nodes.
    pub temporal_nodes: usize,
    /// The actors that have a node.
    pub actors: usize,
    /// The communities.
    pub communities: usize,
    /// How many merges the repair made.
    pub merges: usize,
    /// At resolution 1; null unless each node is in exactly one community.
    pub modularity: Option<f64>,
    /// The map equation in bits; null likewise.
    pub code_length: Option<f64>,
    /// From the truth, if one was given.
    pub dissimilarity: Option<f64>,
    /// How many actors that truth leaves out.
    pub actors_without_truth: Option<usize>,
    /// Pearson's correlation of actors' lifetime and membership; null if either is constant.
    pub lifetime_membership_correlation: Option<f64>,
}

/// The communities of a file, measured.
#[derive(Debug)]
pub struct Findings<'a> {
    pub(super) graph: TemporalGraph<'a>,
    pub(super) cover: Cover,
    pub(super) profiles: Vec<Profile>,
    pub(super) careers: Vec<Career>,
    /// The headline figures.
    pub summary: Summary,
    /// How long the detector ran. It is in no file, so that files repeat to the byte.
    pub detection: Duration,
}

impl<'a> Findings<'a> {
    /// Builds the temporal graph, finds its communities and measures them.
    pub fn new(links: &'a Links, method: Method, truth: Option<&Truth>) -> Result<Self> {
        let graph = if method.weighted {
            TemporalGraph::weighted(links)
        } else {
            TemporalGraph::new(links)
        };
        ensure!(graph.link_count() > 0, "every link joins an actor to itself within one step");
        let graph = if method.couple { graph.coupled() } else { graph };
        if let Some(truth) = truth {
            ensure!(
                graph.nodes.iter().any(|node| truth.group(graph.name(node.actor)).is_some()),
                "the truth names none of the actors, such as {:?}",
                graph.name(graph.actor(0))
            );
        }

        let Method { algorithm, tuning, .. } = method;
        let start = Instant::now();
        let mut cover =
            algorithm.detect(graph.graph(), &tuning, &Progress::new(algorithm.to_string()))?;
        let (found, detection) = (cover.communities().len(), start.elapsed());
        if method.repair {
            cover = graph.repair(&cover, &Progress::new("repair"))?;
        }

        let (profiles, careers) = (graph.profiles(&cover), graph.careers(&cover));
        let partition = cover.partition(graph.nodes.len());
        let unknown = |truth: &Truth| {
            careers.iter().filter(|c| truth.group(graph.name(c.actor)).is_none()).count()
        };
        let summary = Summary {
            method,
            step: links.labels.is_none().then_some(links.step),
            records: links.records,
            rejected: links.rejected.len(),
            duplicates: links.duplicates,
            unresolved: links.unresolved,
            links: links.links.len(),
            distinct_links: graph.link_count(),
            temporal_nodes: graph.nodes.len(),
            actors: careers.len(),
            communities: profiles.len(),
            merges: found - profiles.len(),
            modularity: partition.as_ref().map(|p| graph.graph().modularity(p, 1.0)),
            code_length: partition.as_ref().map(|p| detectors::code_length(graph.graph(), p)),
            dissimilarity: truth.and_then(|truth| graph.dissimilarity(&cover, truth)),
            actors_without_truth: truth.map(unknown),
            lifetime_membership_correlation: correlation(&careers),
        };
        Ok(Self { graph, cover, profiles, careers, summary, detection })
    }

    /// What the reader must know before trusting the result.
    pub fn warnings(&self) -> Vec<String> {
        let Summary { actors, actors_without_truth, .. } = self.summary;
        let unknown = actors_without_truth.filter(|&unknown| unknown > 0);
        let unknown = unknown.map(|n| format!("the truth has no group for {n} of {actors} actors"));
        self.why_none_lasts().into_iter().chain(unknown).collect()
    }

    /// The paper's communities span steps only through links that do.
    fn why_none_lasts(&self) -> Option<String> {
        let Summary { method, step, actors, temporal_nodes, distinct_links, .. } = self.summary;
        let stays: usize = self.profiles.iter().map(|p| p.temporal_nodes - p.z).sum();
        let across = self.graph.links_across_steps();
        let fleeting = stays * LASTING_ONE_IN < temporal_nodes - actors;
        (fleeting && across * 2 < distinct_links && step.is_some() && !method.couple).then(|| {
            format!(
                "communities hardly outlast a step and NA is near 0, because {across} of \
                 {distinct_links} links join two steps. A link does so only if its `target_time` \
                 is in an earlier step. Add --couple to tie each actor to itself from step to step"
            )
        })
    }

    /// Writes its [`FILES`] into `folder`. The report names `source` as its input.
    pub fn write(&self, folder: &Path, source: &str) -> Result<()> {
        let [nodes, communities, actors, rejects, report, summary] =
            FILES.map(|name| folder.join(name));
        self.write_nodes(&nodes)?;
        self.write_communities(&communities)?;
        self.write_actors(&actors)?;
        let mut rejected = String::new();
        for record in &self.graph.source.rejected {
            rejected += &(serde_json::to_string(record)? + "\n");
        }
        let cannot = || format!("cannot write in {}", folder.display());
        fs::write(rejects, rejected).with_context(cannot)?;
        self.report(source).write(&report).with_context(cannot)?;
        let figures = serde_json::to_string_pretty(&self.summary)? + "\n";
        fs::write(summary, figures).with_context(cannot)
    }

    /// A node has a row for each of its communities, or one with an empty cell if it has none.
    fn write_nodes(&self, file: &Path) -> Result<()> {
        let mut table = Table::create(file, &["actor", "time", "community"])?;
        let Links { step, labels, .. } = self.graph.source;
        for (node, homes) in self.graph.nodes.iter().zip(self.graph.homes(&self.cover)) {
            let time: Cell<'_> = match labels {
                Some(labels) => labels[node.step as usize].as_str().into(),
                None => step.start(node.step).seconds().into(),
            };
            let numbers = homes.iter().map(|home| Some(home + 1));
            for number in numbers.chain(homes.is_empty().then_some(None)) {
                table.row([self.graph.name(node.actor).as_str().into(), time, number.into()])?;
            }
        }
        table.finish()
    }

    fn write_communities(&self, file: &Path) -> Result<()> {
        let mut table =
            Table::create(file, &["community", "z", "temporal_nodes", "na", "sc", "hi"])?;
        for (number, &Profile { z, temporal_nodes, measures }) in (1u32..).zip(&self.profiles) {
            let Measures { na, sc, hi } = measures;
            table.row([
                number.into(),
                z.into(),
                temporal_nodes.into(),
                na.into(),
                sc.into(),
                hi.into(),
            ])?;
        }
        table.finish()
    }

    fn write_actors(&self, file: &Path) -> Result<()> {
        let mut table =
            Table::create(file, &["actor", "lifetime", "membership", "multiplicity", "toggle"])?;
        for &Career { actor, lifetime, membership, multiplicity, toggle } in &self.careers {
            let name = self.graph.name(actor).as_str();
            table.row([
                name.into(),
                lifetime.into(),
                membership.into(),
                multiplicity.into(),
                toggle.into(),
            ])?;
        }
        table.finish()
    }
}

fn correlation(careers: &[Career]) -> Option<f64> {
    let (lifetimes, memberships): (Vec<f64>, Vec<f64>) =
        careers.iter().map(|career| (career.lifetime as f64, career.membership as f64)).unzip();
    let spread = lifetimes.iter().std_dev() * memberships.iter().std_dev();
    (spread > 0.0).then(|| (lifetimes.covariance(memberships) / spread).clamp(-1.0, 1.0))
}

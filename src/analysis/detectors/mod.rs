//! Static community detectors. Each gives the same answer for the same graph and tuning.

mod cliques;
mod cpm;
mod girvan_newman;
mod infomap;
mod levels;
mod markov;
mod modularity;
mod walks;
mod walktrap;

use std::fmt;

use clap::ValueEnum;
pub use infomap::code_length;
use serde::Serialize;

use super::{Cover, Graph, Progress};

/// A way to find communities.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Algorithm {
    /// Raises modularity by local moves and contraction
    #[default]
    Louvain,
    /// Louvain with a refinement step that keeps communities connected
    Leiden,
    /// Removes the edges of highest betweenness; for small graphs
    GirvanNewman,
    /// Joins the nodes that short random walks cannot tell apart
    Walktrap,
    /// Shortens the two-level description of a random walk
    Infomap,
    /// Clique percolation: communities may overlap, and leave nodes out
    Cpm,
    /// Markov clustering
    #[value(alias = "mcl")]
    Markov,
}

impl fmt::Display for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().expect("none is skipped").get_name())
    }
}

/// The detectors' parameters. Each reads only its own.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, clap::Args)]
#[command(next_help_heading = "Detectors")]
pub struct Tuning {
    /// Louvain, Leiden, Infomap: fixes the order in which nodes are tried
    #[arg(long, default_value_t = Self::default().seed)]
    pub seed: u64,
    /// Louvain, Leiden: above 1 gives smaller communities
    #[arg(long, default_value_t = Self::default().resolution)]
    pub resolution: f64,
    /// Walktrap: the length of a walk
    #[arg(long, default_value_t = Self::default().walk_length)]
    pub walk_length: u32,
    /// CPM: the size k of the cliques
    #[arg(long, default_value_t = Self::default().clique_size)]
    pub clique_size: u32,
    /// Markov clustering: higher gives smaller communities
    #[arg(long, default_value_t = Self::default().inflation)]
    pub inflation: f64,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { seed: 1, resolution: 1.0, walk_length: 4, clique_size: 4, inflation: 2.0 }
    }
}

/// Why a detector did not run to its end.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// A parameter is out of its range.
    #[error("{0}")]
    Tuning(&'static str),
    /// It would take too long, or too much memory.
    #[error("{algorithm} cannot finish on this graph: {why}; use louvain, or a smaller input")]
    TooLarge {
        /// Which one.
        algorithm: Algorithm,
        /// The size that is past its limit.
        why: String,
    },
}

impl Tuning {
    /// Names the first parameter that is out of its range.
    pub fn validate(&self) -> Result<(), Refusal> {
        let rules = [
            (self.resolution.is_finite() && self.resolution > 0.0, "--resolution must be above 0"),
            ((1..=100).contains(&self.walk_length), "--walk-length must be from 1 to 100"),
            (self.clique_size >= 2, "--clique-size must be at least 2"),
            ((1.1..=30.0).contains(&self.inflation), "--inflation must be from 1.1 to 30"),
        ];
        rules.iter().find(|rule| !rule.0).map_or(Ok(()), |rule| Err(Refusal::Tuning(rule.1)))
    }
}

impl Algorithm {
    /// Finds the communities of a graph. All but CPM put each node in exactly one.
    pub fn detect(
        self,
        graph: &Graph,
        tuning: &Tuning,
        progress: &Progress,
    ) -> Result<Cover, Refusal> {
        tuning.validate()?;
        let found = match self {
            Self::Louvain => Ok(modularity::louvain(graph, tuning, progress).into()),
            Self::Leiden => Ok(modularity::leiden(graph, tuning, progress).into()),
            Self::Infomap => Ok(infomap::detect(graph, tuning.seed, progress).into()),
            Self::GirvanNewman => girvan_newman::detect(graph, progress).map(Cover::from),
            Self::Walktrap => walktrap::detect(graph, tuning, progress).map(Cover::from),
            Self::Markov => markov::detect(graph, tuning.inflation, progress).map(Cover::from),
            Self::Cpm => cpm::detect(graph, tuning.clique_size as usize, progress),
        };
        found.map_err(|TooLarge(why)| Refusal::TooLarge { algorithm: self, why })
    }
}

/// The size that is past a detector's limit. Limits count work, not time, so they hold anywhere.
#[derive(Debug)]
struct TooLarge(String);

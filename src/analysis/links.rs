//! A whole file's links, and the snapshots that they fall into.

use std::path::Path;

use super::Graph;
use crate::config::input::Input;
use crate::model::{Name, Record, Span, Timestamp};

/// One actor at one step citing another at that step or an earlier one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    /// The citing actor, as an index into [`Links::actors`].
    pub source: u32,
    /// Its step, as a period of [`Links::step`].
    pub source_step: i64,
    /// The cited actor.
    pub target: u32,
    /// Its step.
    pub target_step: i64,
    /// How many repeats it counts as.
    pub weight: f32,
}

/// The links of a file: plain ones, resolved citations and co-appearances alike.
#[derive(Clone, Debug, PartialEq)]
pub struct Links {
    /// The grain of time.
    pub step: Span,
    /// The actors' names.
    pub actors: Vec<Name>,
    /// The links, self-links and repeats included, in the order of their sources' steps.
    pub links: Vec<Link>,
    /// How many records were accepted.
    pub records: u64,
    /// How many records could not be used.
    pub rejected: u64,
}

/// Who linked to whom in one step, without direction, weights or self-links.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    /// When the step begins.
    pub start: Timestamp,
    /// The actor behind each node of the graph, in rising order.
    pub actors: Vec<u32>,
    /// The links.
    pub graph: Graph,
}

impl Links {
    /// Reads a file. With no `step`, it chooses one from the data.
    pub fn load(file: &Path, step: Option<Span>, input: &Input) -> anyhow::Result<Self> {
        let _ = (step, input);
        anyhow::bail!("cannot read {} yet", file.display())
    }

    /// Resolves records that are in time order.
    pub fn from_records<'a>(records: impl IntoIterator<Item = Record<'a>>, step: Span) -> Self {
        let records = records.into_iter().count() as u64;
        Self { step, actors: Vec::new(), links: Vec::new(), records, rejected: 0 }
    }

    /// One snapshot for each step in which an actor linked to another, in time order.
    pub fn snapshots(&self) -> Vec<Snapshot> {
        let mut nodes = vec![0; self.actors.len()];
        let snapshot = |links: &[Link]| {
            let pairs = links.iter().map(|link| (link.source, link.target)).filter(|(a, b)| a != b);
            let mut actors: Vec<u32> = pairs.clone().flat_map(<[u32; 2]>::from).collect();
            actors.sort_unstable();
            actors.dedup();
            (0..).zip(&actors).for_each(|(node, &actor)| nodes[actor as usize] = node);
            let pairs = pairs.map(|(a, b)| (nodes[a as usize], nodes[b as usize]));
            let graph = Graph::unweighted(actors.len(), pairs);
            Snapshot { start: self.step.start(links[0].source_step), actors, graph }
        };
        let steps = self.links.chunk_by(|a, b| a.source_step == b.source_step);
        steps.map(snapshot).filter(|snapshot| !snapshot.actors.is_empty()).collect()
    }
}

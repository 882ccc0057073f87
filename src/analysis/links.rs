//! A whole file's links, and the snapshots that they fall into.

use super::Graph;
use crate::model::{Name, Span, Timestamp};
use crate::wire::Rejected;

/// How many rejected records are named in warnings.
const SHOWN: usize = 5;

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
    /// What stands in place of time, if anything does. A step is then an index into these.
    pub labels: Option<Vec<String>>,
    /// The actors' names, shortest first and then in order, so that numbers sort as numbers.
    pub actors: Vec<Name>,
    /// The links, self-links and repeats included, in the order of their sources' steps.
    pub links: Vec<Link>,
    /// How many records were accepted.
    pub records: u64,
    /// How many were dropped because their id had been seen.
    pub duplicates: u64,
    /// How many citations name an item that never came.
    pub unresolved: u64,
    /// The records that could not be used.
    pub rejected: Vec<Rejected>,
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
    /// What the user should be told of the records that gave no link.
    pub fn warnings(&self) -> Vec<String> {
        let (skipped, mut warnings) = (self.rejected.len() as u64, Vec::new());
        if skipped > 0 {
            let all = skipped + self.records + self.duplicates;
            warnings.push(format!("{skipped} of {all} records could not be used"));
        }
        let shown = self.rejected.iter().take(SHOWN);
        warnings.extend(shown.map(|rejected| format!("skipped {rejected}")));
        let counts = [
            (self.duplicates, "records dropped for repeating an id"),
            (self.unresolved, "citations of items that are not in the file"),
        ];
        let counts = counts.into_iter().filter(|&(count, _)| count > 0);
        warnings.extend(counts.map(|(count, what)| format!("{what}: {count}")));
        warnings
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

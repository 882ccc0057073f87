//! The first paper: communities of (actor, step) nodes, and their measures.

mod findings;
mod measures;
mod repair;
mod report;
mod truth;

pub use findings::{FILES, Findings, Method, Summary};
use foldhash::HashMap;
pub use measures::{Career, Profile};
pub use truth::Truth;

use super::{Graph, Link, Links};
use crate::model::Name;

/// An actor at one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node {
    /// An index into [`Links::actors`].
    pub actor: u32,
    /// A period of [`Links::step`], or an index into [`Links::labels`].
    pub step: i64,
}

/// The temporal graph of section 3.1. A link from a node to itself is dropped, and only the nodes
/// at the ends of the other links exist.
#[derive(Clone, Debug)]
pub struct TemporalGraph<'a> {
    source: &'a Links,
    /// In rising order, so each actor's nodes lie together.
    nodes: Vec<Node>,
    /// The distinct links, as citing and cited node, in rising order.
    links: Vec<(u32, u32)>,
    graph: Graph,
}

impl<'a> TemporalGraph<'a> {
    /// As printed: the links form a set. Each weighs 1, so two nodes that cite each other have 2.
    pub fn new(source: &'a Links) -> Self {
        let (nodes, ends) = number_nodes(source);
        let links = distinct(ends);
        let graph = Graph::weighted(nodes.len(), links.iter().map(|&(a, b)| (a, b, 1)));
        Self { source, nodes, links, graph }
    }

    /// Detectors see the repeats and weights of links. The measures still count each link once.
    pub fn weighted(source: &'a Links) -> Self {
        let (nodes, ends) = number_nodes(source);
        let weights = proper(source).map(|link| f64::from(link.weight));
        // Weights must be whole. Where they are not, stretch them over the room that there is.
        let (total, room) = (weights.clone().sum::<f64>(), (Graph::MAX_WEIGHT / 2) as f64);
        let whole = total <= room && weights.clone().all(|weight| weight.fract() == 0.0);
        let scale = if whole { 1.0 } else { (room / total).log2().floor().exp2() };
        let edges = ends
            .iter()
            .zip(weights)
            .map(|(&(a, b), weight)| (a, b, ((weight * scale) as u32).max(1)));
        let graph = Graph::weighted(nodes.len(), edges);
        Self { source, nodes, links: distinct(ends), graph }
    }

    /// Detectors also see a link of the mean weight from each actor's node to its next, so that
    /// communities can last though no link joins two steps. The measures do not count these.
    pub fn coupled(self) -> Self {
        let nodes = self.graph.nodes().skip(1);
        let returns = Vec::from_iter(nodes.filter(|&n| self.actor(n - 1) == self.actor(n)));
        let total = self.graph.volume() / 2;
        let room = (Graph::MAX_WEIGHT - total) / returns.len().max(1) as u64;
        let weight = (total / self.links.len().max(1) as u64).min(room) as u32;
        let couplings = returns.iter().map(|&node| (node - 1, node, weight));
        let graph = Graph::weighted(self.nodes.len(), self.graph.edges().chain(couplings));
        Self { graph, ..self }
    }

    /// What detectors cluster: the same nodes, without direction.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Its nodes, by actor and then by step.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// How many distinct links it has.
    pub fn link_count(&self) -> usize {
        self.links.len()
    }

    /// How many of them join two steps.
    fn links_across_steps(&self) -> usize {
        let step = |node: u32| self.nodes[node as usize].step;
        self.links.iter().filter(|&&(a, b)| step(a) != step(b)).count()
    }

    /// An actor's name.
    pub fn name(&self, actor: u32) -> &'a Name {
        &self.source.actors[actor as usize]
    }

    fn actor(&self, node: u32) -> u32 {
        self.nodes[node as usize].actor
    }

    /// Cuts a rising list of nodes into one run for each actor.
    fn by_actor<'n>(&self, nodes: &'n [u32]) -> impl Iterator<Item = &'n [u32]> {
        nodes.chunk_by(|&a, &b| self.actor(a) == self.actor(b))
    }
}

fn proper(links: &Links) -> impl Iterator<Item = &Link> + Clone {
    links
        .links
        .iter()
        .filter(|link| (link.source, link.source_step) != (link.target, link.target_step))
}

/// The nodes in rising order, and the ends of each proper link as indices into them.
fn number_nodes(links: &Links) -> (Vec<Node>, Vec<(u32, u32)>) {
    let mut met = HashMap::default();
    let mut number = |actor, step| {
        let next = met.len() as u32;
        *met.entry(Node { actor, step }).or_insert(next)
    };
    let mut ends = Vec::with_capacity(links.links.len());
    for link in proper(links) {
        ends.push((number(link.source, link.source_step), number(link.target, link.target_step)));
    }

    let mut nodes: Vec<(Node, u32)> = met.into_iter().collect();
    nodes.sort_unstable();
    let mut numbers = vec![0; nodes.len()];
    (0..).zip(&nodes).for_each(|(new, &(_, old))| numbers[old as usize] = new);
    ends.iter_mut().for_each(|(a, b)| (*a, *b) = (numbers[*a as usize], numbers[*b as usize]));
    (nodes.into_iter().map(|(node, _)| node).collect(), ends)
}

fn distinct(mut ends: Vec<(u32, u32)>) -> Vec<(u32, u32)> {
    ends.sort_unstable_by_key(|&(a, b)| u64::from(a) << 32 | u64::from(b));
    ends.dedup();
    ends
}

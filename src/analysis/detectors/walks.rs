//! Where short random walks end, as vectors whose distances are Walktrap's.
//!
//! Node i's vector has P(i → k) / √strength(k) at each k. Walks are reversible, so those that start
//! from a block of nodes give that block of every vector, and a block is walked at once.

use std::cmp::Ordering;

use super::TooLarge;
use crate::analysis::{Graph, Progress};

/// The most memory that the vectors may take.
const MAX_BYTES: f64 = 4e9;
/// The most edges that all blocks of walks may cross: a few minutes' worth.
const MAX_CROSSINGS: f64 = 5e10;
/// How many blocks are walked to foresee both.
const SAMPLES: usize = 8;

const LANES: usize = 16;
type Block = [f32; LANES];
const ZEROS: Block = [0.0; LANES];

/// A vector, without its blocks of zeros.
#[derive(Clone, Default)]
pub struct Walk {
    places: Vec<u32>,
    blocks: Vec<Block>,
}

impl Walk {
    /// The squared distance.
    pub fn distance(&self, other: &Self) -> f64 {
        let mut sum = 0.0;
        self.zip(other, |_, a, b| sum += distance(a, b));
        sum
    }

    /// The weighted mean, in which `other` has the given share.
    pub fn blend(&self, other: &Self, share: f32) -> Self {
        let least = self.places.len().max(other.places.len());
        let mut mean =
            Self { places: Vec::with_capacity(least), blocks: Vec::with_capacity(least) };
        self.zip(other, |place, a, b| {
            mean.places.push(place);
            mean.blocks.push(std::array::from_fn(|lane| a[lane] + (b[lane] - a[lane]) * share));
        });
        mean
    }

    #[inline]
    fn zip(&self, other: &Self, mut visit: impl FnMut(u32, &Block, &Block)) {
        let (mut i, mut j) = (0, 0);
        while i < self.places.len() || j < other.places.len() {
            let place = |walk: &Self, at: usize| walk.places.get(at).copied().unwrap_or(u32::MAX);
            let (a, b) = (place(self, i), place(other, j));
            match a.cmp(&b) {
                Ordering::Less => visit(a, &self.blocks[i], &ZEROS),
                Ordering::Equal => visit(a, &self.blocks[i], &other.blocks[j]),
                Ordering::Greater => visit(b, &ZEROS, &other.blocks[j]),
            }
            (i, j) = (i + usize::from(a <= b), j + usize::from(b <= a));
        }
    }
}

/// Folds the lanes in halves, which the compiler can do four at a time.
#[inline]
fn distance(a: &Block, b: &Block) -> f64 {
    let squares: Block = std::array::from_fn(|lane| (a[lane] - b[lane]) * (a[lane] - b[lane]));
    let fold = |lane: usize| {
        (squares[lane] + squares[lane + 4]) + (squares[lane + 8] + squares[lane + 12])
    };
    let sums: [f32; 4] = std::array::from_fn(fold);
    f64::from((sums[0] + sums[2]) + (sums[1] + sums[3]))
}

/// Each node's vector, and the squared distance across each edge, in the graph's order of edges.
///
/// `order` lists the nodes so that close ones come together, which leaves more blocks empty.
pub fn walk(
    graph: &Graph,
    order: &[u32],
    length: u32,
    progress: &Progress,
) -> Result<(Vec<Walk>, Vec<f64>), TooLarge> {
    let mut walker = Walker::new(graph, length);
    let mut walks = walker.make_room(order)?;
    let mut edges = vec![Vec::new(); graph.len()];
    for (edge, (a, b, _)) in (0u32..).zip(graph.edges()) {
        edges[a as usize].push((b, edge));
        edges[b as usize].push((a, edge));
    }

    let mut distances = vec![0.0; graph.edge_count()];
    for (place, starts) in (0..).zip(order.chunks(LANES)) {
        progress.set(place as usize * LANES, 2 * graph.len());
        walker.walk(starts);
        for &node in &walker.reached {
            let block = &walker.here[node as usize];
            walks[node as usize].places.push(place);
            walks[node as usize].blocks.push(*block);
            for &(other, edge) in &edges[node as usize] {
                if node < other || !walker.is_reached[other as usize] {
                    distances[edge as usize] += distance(block, &walker.here[other as usize]);
                }
            }
        }
    }
    Ok((walks, distances))
}

struct Walker<'a> {
    graph: &'a Graph,
    length: u32,
    /// As in Pons and Latapy's code, each node has a loop as heavy as its mean edge.
    loops: Vec<f32>,
    /// The chance of being at each node, over the node's strength.
    here: Vec<Block>,
    next: Vec<Block>,
    reached: Vec<u32>,
    is_reached: Vec<bool>,
    crossings: usize,
}

impl<'a> Walker<'a> {
    fn new(graph: &'a Graph, length: u32) -> Self {
        let mean =
            |node| graph.strength(node).max(1) as f32 / graph.neighbours(node).len().max(1) as f32;
        Self {
            graph,
            length,
            loops: graph.nodes().map(mean).collect(),
            here: vec![ZEROS; graph.len()],
            next: vec![ZEROS; graph.len()],
            reached: Vec::new(),
            is_reached: vec![false; graph.len()],
            crossings: 0,
        }
    }

    /// Empty vectors with about the room that they will need, going by a sample of the blocks.
    fn make_room(&mut self, order: &[u32]) -> Result<Vec<Walk>, TooLarge> {
        let blocks = order.len().div_ceil(LANES);
        let sample = order.chunks(LANES).step_by(blocks.div_ceil(SAMPLES).max(1));
        let (taken, mut hits) = (sample.len(), vec![0; order.len()]);
        for starts in sample {
            self.walk(starts);
            self.reached.iter().for_each(|&node| hits[node as usize] += 1);
        }
        let scale = blocks as f64 / taken.max(1) as f64;
        let bytes = scale * (hits.iter().sum::<usize>() * (size_of::<Block>() + 4)) as f64;
        let crossings = scale * self.crossings as f64;
        if bytes > MAX_BYTES || crossings > MAX_CROSSINGS {
            return Err(TooLarge(format!(
                "the walks from its {} nodes would take about {:.1} GB and {crossings:.1e} steps, \
                 and the limits are {:.0} GB and {MAX_CROSSINGS:.0e}",
                order.len(),
                bytes / 1e9,
                MAX_BYTES / 1e9
            )));
        }
        let room = |hits| if hits == taken { blocks } else { 0 };
        let empty =
            |room| Walk { places: Vec::with_capacity(room), blocks: Vec::with_capacity(room) };
        Ok(hits.into_iter().map(room).map(empty).collect())
    }

    fn walk(&mut self, starts: &[u32]) {
        let Self { graph, loops, here, next, reached, is_reached, crossings, .. } = self;
        let strength = |node: u32| graph.strength(node) as f32 + loops[node as usize];
        for node in reached.drain(..) {
            (here[node as usize], is_reached[node as usize]) = (ZEROS, false);
        }
        for (lane, &node) in starts.iter().enumerate() {
            here[node as usize][lane] = strength(node).sqrt().recip();
            is_reached[node as usize] = true;
            reached.push(node);
        }
        for _ in 0..self.length {
            for at in 0..reached.len() {
                let (node, block) = (reached[at], here[reached[at] as usize]);
                let mut send = |to: u32, weight: f32| {
                    let sums = &mut next[to as usize];
                    *sums = std::array::from_fn(|lane| sums[lane] + block[lane] * weight);
                    if !std::mem::replace(&mut is_reached[to as usize], true) {
                        reached.push(to);
                    }
                };
                send(node, loops[node as usize]);
                graph.neighbours(node).iter().for_each(|to| send(to.node, to.weight as f32));
                *crossings += graph.neighbours(node).len();
            }
            for &node in reached.iter() {
                let scale = strength(node).recip();
                here[node as usize] =
                    std::mem::take(&mut next[node as usize]).map(|sum| sum * scale);
            }
        }
    }
}

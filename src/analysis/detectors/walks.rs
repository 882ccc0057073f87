//! Where short random walks end, as vectors whose distances are Walktrap's.
//!
//! Node i's vector has P(i → k) / √strength(k) at each k. Walks are reversible, so those that start
//! from a block of nodes give that block of every vector, and a block is walked at once.

use super::TooLarge;
use crate::analysis::{Graph, Progress};

/// The most memory that the vectors may take.
const MAX_BYTES: f64 = 4e9;
/// The most edges that all blocks of walks may cross: a few minutes' worth.
const MAX_CROSSINGS: f64 = 5e10;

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
    pub fn blend(mut self, other: Self, share: f32) -> Self {
        let mix = |a: &Block, b: &Block| {
            std::array::from_fn(|lane| a[lane] + (b[lane] - a[lane]) * share)
        };
        if self.places == other.places {
            self.blocks.iter_mut().zip(&other.blocks).for_each(|(a, b)| *a = mix(a, b));
            return self;
        }
        let mut room = 0;
        self.zip(&other, |_, _, _| room += 1);
        let mut mean = Self::with_room(room);
        self.zip(&other, |place, a, b| mean.push(place, mix(a, b)));
        mean
    }

    fn with_room(blocks: usize) -> Self {
        Self { places: Vec::with_capacity(blocks), blocks: Vec::with_capacity(blocks) }
    }

    #[inline]
    fn push(&mut self, place: u32, block: Block) {
        self.places.push(place);
        self.blocks.push(block);
    }

    #[inline]
    fn zip(&self, other: &Self, mut visit: impl FnMut(u32, &Block, &Block)) {
        let (mut i, mut j) = (0, 0);
        while i < self.places.len() || j < other.places.len() {
            let place = |walk: &Self, at: usize| walk.places.get(at).copied().unwrap_or(u32::MAX);
            let (a, b) = (place(self, i), place(other, j));
            let ours = if a <= b { &self.blocks[i] } else { &ZEROS };
            visit(a.min(b), ours, if b <= a { &other.blocks[j] } else { &ZEROS });
            (i, j) = (i + usize::from(a <= b), j + usize::from(b <= a));
        }
    }
}

/// Keeps eight sums apart, so that the compiler can work on them at once.
#[inline(always)]
fn distance(a: &Block, b: &Block) -> f64 {
    let mut sums = [0.0; 8];
    for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
        (0..8).for_each(|lane| sums[lane] += (a[lane] - b[lane]) * (a[lane] - b[lane]));
    }
    (0..4).map(|lane| sums[lane] + sums[lane + 4]).sum::<f32>().into()
}

/// Refuses, in constant time, a graph on which even counting the work would be slow.
pub fn check_size(graph: &Graph, length: u32) -> Result<(), TooLarge> {
    let (nodes, edges) = (graph.len(), graph.edge_count());
    let steps = nodes.div_ceil(64 * LANES) as f64 * f64::from(length) * (nodes + 2 * edges) as f64;
    if steps > MAX_CROSSINGS / 20.0 {
        return Err(TooLarge(format!("{nodes} nodes and {edges} edges are too many to walk from")));
    }
    Ok(())
}

/// Each node's vector, and the squared distance across each edge, in the graph's order of edges.
///
/// The more alike the nodes that are numbered together, the more blocks are empty.
pub fn walk(
    graph: &Graph,
    length: u32,
    progress: &Progress,
) -> Result<(Vec<Walk>, Vec<f64>), TooLarge> {
    let mut walks: Vec<Walk> =
        count_blocks(graph, length)?.into_iter().map(Walk::with_room).collect();
    let mut walker = Walker::new(graph, length);
    let mut incident = vec![Vec::new(); graph.len()];
    for (edge, (a, b, _)) in (0u32..).zip(graph.edges()) {
        incident[a as usize].push((b, edge));
        incident[b as usize].push((a, edge));
    }

    let mut distances = vec![0.0; graph.edge_count()];
    for place in 0..graph.len().div_ceil(LANES) {
        progress.set(place * LANES, 2 * graph.len());
        walker.walk(place);
        for &node in &walker.reached {
            let block = &walker.here[node as usize].0;
            walks[node as usize].push(place as u32, *block);
            for &(other, edge) in &incident[node as usize] {
                if node < other || !walker.is_reached[other as usize] {
                    distances[edge as usize] += distance(block, &walker.here[other as usize].0);
                }
            }
        }
    }
    Ok((walks, distances))
}

/// How many blocks each node's vector will have. It follows 64 blocks at once, a bit for each.
fn count_blocks(graph: &Graph, length: u32) -> Result<Vec<usize>, TooLarge> {
    let (mut counts, mut bytes, mut crossings) = (vec![0; graph.len()], 0.0, 0.0);
    for pass in 0..graph.len().div_ceil(64 * LANES) {
        let own = |node: usize| u64::from(node / (64 * LANES) == pass) << (node / LANES % 64);
        let mut bits: Vec<u64> = (0..graph.len()).map(own).collect();
        for _ in 0..length {
            let near =
                |node: u32| graph.neighbours(node).iter().map(|next| next.node).chain([node]);
            bits = graph
                .nodes()
                .map(|node| near(node).fold(0, |all, n| all | bits[n as usize]))
                .collect();
        }
        for (node, blocks) in graph.nodes().zip(bits.into_iter().map(u64::count_ones)) {
            counts[node as usize] += blocks as usize;
            bytes += f64::from(blocks) * (size_of::<Block>() + size_of::<u32>()) as f64;
            crossings += f64::from(blocks * length) * graph.neighbours(node).len() as f64;
        }
        let excess = match (bytes > MAX_BYTES, crossings > MAX_CROSSINGS) {
            (true, _) => format!("{:.0} GB", MAX_BYTES / 1e9),
            (_, true) => format!("{MAX_CROSSINGS:.0e} steps"),
            _ => continue,
        };
        return Err(TooLarge(format!(
            "the walks from its {} nodes would take over {excess}",
            graph.len()
        )));
    }
    Ok(counts)
}

/// A block that fills one line of the cache.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Line(Block);

struct Walker<'a> {
    graph: &'a Graph,
    length: u32,
    /// As in Pons and Latapy's code, each node has a loop as heavy as its mean edge.
    loops: Vec<f32>,
    /// The chance of being at each node, over the node's strength.
    here: Vec<Line>,
    next: Vec<Line>,
    reached: Vec<u32>,
    is_reached: Vec<bool>,
}

impl<'a> Walker<'a> {
    fn new(graph: &'a Graph, length: u32) -> Self {
        let mean =
            |node| graph.strength(node).max(1) as f32 / graph.neighbours(node).len().max(1) as f32;
        Self {
            graph,
            length,
            loops: graph.nodes().map(mean).collect(),
            here: vec![Line(ZEROS); graph.len()],
            next: vec![Line(ZEROS); graph.len()],
            reached: Vec::new(),
            is_reached: vec![false; graph.len()],
        }
    }

    /// Walks from the nodes of one block.
    fn walk(&mut self, place: usize) {
        let Self { graph, loops, here, next, reached, is_reached, .. } = self;
        let strength = |node: u32| graph.strength(node) as f32 + loops[node as usize];
        for node in reached.drain(..) {
            (here[node as usize], is_reached[node as usize]) = (Line(ZEROS), false);
        }
        for (lane, node) in graph.nodes().skip(place * LANES).take(LANES).enumerate() {
            here[node as usize].0[lane] = strength(node).sqrt().recip();
            is_reached[node as usize] = true;
            reached.push(node);
        }
        for _ in 0..self.length {
            for at in 0..reached.len() {
                let node = reached[at];
                let Line(block) = here[node as usize];
                add(&mut next[node as usize].0, &block, loops[node as usize]);
                for to in graph.neighbours(node) {
                    add(&mut next[to.node as usize].0, &block, to.weight as f32);
                    if !std::mem::replace(&mut is_reached[to.node as usize], true) {
                        reached.push(to.node);
                    }
                }
            }
            // In order, memory is read from end to end. That is worth a scan once many are reached.
            if reached.len() > graph.len() / 16 {
                reached.clear();
                reached.extend(graph.nodes().filter(|&node| is_reached[node as usize]));
            }
            for &node in reached.iter() {
                let scale = strength(node).recip();
                for (chance, sum) in
                    here[node as usize].0.iter_mut().zip(&mut next[node as usize].0)
                {
                    *chance = std::mem::take(sum) * scale;
                }
            }
        }
    }
}

#[inline(always)]
fn add(sums: &mut Block, block: &Block, weight: f32) {
    sums.iter_mut().zip(block).for_each(|(sum, chance)| *sum += chance * weight);
}

//! Girvan and Newman (2002): remove the edge of highest betweenness until none is left, and keep
//! the components at the moment of highest modularity.
//!
//! Paths count hops. An edge's betweenness is divided by its weight (Newman 2004).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rayon::prelude::*;

use super::TooLarge;
use crate::analysis::{Graph, Partition, Progress};
use crate::engine::modularity::Objective;

/// The most that nodes × edges² may sum to over the components: about two minutes' worth.
const MAX_WORK: f64 = 1e11;
/// How many sources one thread searches from at a time. It is fixed, and so is the order of sums.
const SOURCES: usize = 128;

pub fn detect(graph: &Graph, progress: &Progress) -> Result<Partition, TooLarge> {
    let edges = graph.edges().enumerate().map(|(id, (a, b, weight))| Edge { id, a, b, weight });
    let whole = Piece { nodes: graph.nodes().collect(), edges: edges.collect() };
    let components = graph.components();
    let mut pieces = whole.divide(&components);
    check_size(&pieces)?;

    let objective = Objective::new(1.0, graph.volume());
    let mut labels = components.labels().to_vec();
    let mut queue: BinaryHeap<_> =
        pieces.iter().enumerate().filter_map(|(at, p)| p.busiest(at)).collect();
    let mut modularity = graph.modularity(&components, 1.0);
    let (mut best, mut removed, mut kept) = ((modularity, 0), Vec::new(), graph.volume());
    // Modularity is less than the share of weight inside the pieces, and that only falls.
    while let Some((_, Reverse(id), at)) = queue.pop()
        && kept as f64 > best.0 * graph.volume() as f64
    {
        progress.set(removed.len(), graph.edge_count());
        removed.push(id);
        pieces[at].edges.retain(|edge| edge.id != id);
        let ends = pieces[at].edges.iter().map(|edge| (edge.a, edge.b));
        let sides = Partition::joining(pieces[at].nodes.len(), ends);
        if let Ok([rest, part]) = <[Piece; 2]>::try_from(pieces[at].divide(&sides)) {
            let around = part.nodes.iter().flat_map(|&node| graph.neighbours(node));
            part.nodes.iter().for_each(|&node| labels[node as usize] = pieces.len() as u32);
            let across = around.filter(|next| labels[next.node as usize] == at as u32);
            let cut: u64 = across.map(|next| u64::from(next.weight)).sum();
            let volume = |piece: &Piece| piece.nodes.iter().map(|&node| graph.strength(node)).sum();
            modularity -= objective.gain(objective.affinity(cut, volume(&rest), volume(&part)));
            kept -= 2 * cut;
            if modularity > best.0 {
                best = (modularity, removed.len());
            }
            queue.extend(part.busiest(pieces.len()));
            pieces[at] = rest;
            pieces.push(part);
        }
        queue.extend(pieces[at].busiest(at));
    }

    let mut stays = vec![true; whole.edges.len()];
    removed[..best.1].iter().for_each(|&id| stays[id] = false);
    let edges = whole.edges.iter().filter(|edge| stays[edge.id]);
    Ok(Partition::joining(graph.len(), edges.map(|edge| (edge.a, edge.b))))
}

fn check_size(pieces: &[Piece]) -> Result<(), TooLarge> {
    let work = |piece: &Piece| piece.nodes.len() as f64 * (piece.edges.len() as f64).powi(2);
    let total: f64 = pieces.iter().map(work).sum();
    match pieces.iter().max_by_key(|piece| piece.edges.len()) {
        Some(Piece { nodes, edges }) if total > MAX_WORK => Err(TooLarge(format!(
            "its largest component has {} nodes and {} edges, and nodes × edges² comes to \
             {total:.1e} in all, over the limit of {MAX_WORK:.0e}",
            nodes.len(),
            edges.len()
        ))),
        _ => Ok(()),
    }
}

/// An edge whose ends are places in its piece's list of nodes.
#[derive(Clone, Copy)]
struct Edge {
    id: usize,
    a: u32,
    b: u32,
    weight: u32,
}

/// A component of what is left. A removal changes betweenness in its own piece alone.
#[derive(Clone, Default)]
struct Piece {
    nodes: Vec<u32>,
    edges: Vec<Edge>,
}

impl Piece {
    fn divide(&self, sides: &Partition) -> Vec<Self> {
        let mut pieces = vec![Self::default(); sides.count()];
        let mut places = Vec::with_capacity(self.nodes.len());
        for (&node, &side) in self.nodes.iter().zip(sides.labels()) {
            places.push(pieces[side as usize].nodes.len() as u32);
            pieces[side as usize].nodes.push(node);
        }
        for &edge in &self.edges {
            let (a, b) = (places[edge.a as usize], places[edge.b as usize]);
            pieces[sides.of(edge.a) as usize].edges.push(Edge { a, b, ..edge });
        }
        pieces
    }

    /// Its entry in the queue: the highest betweenness, and the first edge that has it.
    fn busiest(&self, at: usize) -> Option<(u32, Reverse<usize>, usize)> {
        let mut rows = vec![Vec::new(); self.nodes.len()];
        for (edge, &Edge { a, b, .. }) in (0..).zip(&self.edges) {
            rows[a as usize].push(Hop { from: a, to: b, edge });
            rows[b as usize].push(Hop { from: b, to: a, edge });
        }
        let sources: Vec<u32> = (0..rows.len() as u32).collect();
        let shares =
            sources.par_chunks(SOURCES).map(|some| betweenness(&rows, some, self.edges.len()));
        let shares: Vec<Vec<f64>> = shares.collect();
        let entry = |(place, edge): (usize, &Edge)| {
            let sum: f64 = shares.iter().map(|share| share[place]).sum();
            // Single precision hides the rounding of the sums, so that true ties stay ties.
            (((sum / f64::from(edge.weight)) as f32).to_bits(), Reverse(edge.id), at)
        };
        self.edges.iter().enumerate().map(entry).max()
    }
}

#[derive(Clone, Copy, Default)]
struct Hop {
    from: u32,
    to: u32,
    edge: u32,
}

/// Brandes's count of the shortest paths from these sources through each edge.
fn betweenness(rows: &[Vec<Hop>], sources: &[u32], edges: usize) -> Vec<f64> {
    let mut sums = vec![0.0; edges];
    let (mut depths, mut paths) = (vec![0; rows.len()], vec![0.0f64; rows.len()]);
    let mut shares = vec![0.0; rows.len()];
    // Both have a slot to spare: the search writes first and counts after, to avoid branches.
    let (mut queue, mut hops) = (vec![0; rows.len() + 1], vec![Hop::default(); edges + 1]);
    for &source in sources {
        depths.fill(u32::MAX);
        (depths[source as usize], queue[0]) = (0, source);
        let (mut queued, mut onward) = (1, 0);
        for next in 0..rows.len() {
            let depth = depths[queue[next] as usize] + 1;
            for &hop in &rows[queue[next] as usize] {
                let known = depths[hop.to as usize];
                depths[hop.to as usize] = known.min(depth);
                queue[queued] = hop.to;
                queued += usize::from(known > depth);
                hops[onward] = hop;
                onward += usize::from(known >= depth);
            }
        }

        paths.fill(0.0);
        paths[source as usize] = 1.0;
        hops[..onward].iter().for_each(|hop| paths[hop.to as usize] += paths[hop.from as usize]);
        // What each path into a node carries: its own end, and all that lies beyond.
        shares.iter_mut().zip(&paths).for_each(|(share, paths)| *share = paths.recip());
        for hop in hops[..onward].iter().rev() {
            let share = shares[hop.to as usize];
            sums[hop.edge as usize] += paths[hop.from as usize] * share;
            shares[hop.from as usize] += share;
        }
    }
    sums
}

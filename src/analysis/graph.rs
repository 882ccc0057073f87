//! A static, undirected graph with whole weights, in compressed rows.

use super::Partition;
use crate::engine::modularity::{Objective, Tally};

/// The far end of an edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Neighbour {
    /// The node there.
    pub node: u32,
    /// The edge's weight, above zero.
    pub weight: u32,
}

/// An undirected graph on the nodes `0..len`, with no loops and no parallel edges.
///
/// The weights of all edges sum to at most [`Graph::MAX_WEIGHT`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Graph {
    starts: Vec<usize>,
    neighbours: Vec<Neighbour>,
    strengths: Vec<u64>,
}

impl Graph {
    /// The most that all edges may weigh together, so that no contracted edge can overflow.
    pub const MAX_WEIGHT: u64 = u32::MAX as u64;

    /// Each pair is an edge of weight 1. Direction, repeats and loops are dropped.
    pub fn unweighted(nodes: usize, pairs: impl Iterator<Item = (u32, u32)> + Clone) -> Self {
        Self::build(nodes, pairs.map(|(a, b)| (a, b, 1)), |_, _| 1)
    }

    /// The weights of a pair add up, in either direction. Loops and zero weights are dropped.
    ///
    /// Panics if the weights sum to more than [`Graph::MAX_WEIGHT`].
    pub fn weighted(nodes: usize, edges: impl Iterator<Item = (u32, u32, u32)> + Clone) -> Self {
        let total: u64 = edges.clone().map(|edge| u64::from(edge.2)).sum();
        assert!(total <= Self::MAX_WEIGHT, "the edges weigh too much");
        Self::build(nodes, edges, |a, b| a + b)
    }

    /// Two counting sorts, so it takes linear time.
    fn build(
        nodes: usize,
        edges: impl Iterator<Item = (u32, u32, u32)> + Clone,
        join: impl Fn(u32, u32) -> u32,
    ) -> Self {
        let edges = edges.filter(|&(a, b, weight)| a != b && weight > 0);
        let mut starts = vec![0; nodes + 1];
        edges.clone().for_each(|(a, b, _)| {
            starts[a as usize + 1] += 1;
            starts[b as usize + 1] += 1;
        });
        (0..nodes).for_each(|node| starts[node + 1] += starts[node]);

        let mut unsorted = vec![Neighbour::default(); starts[nodes]];
        let mut ends = starts.clone();
        edges.for_each(|(a, b, weight)| {
            for (from, node) in [(a, b), (b, a)] {
                unsorted[ends[from as usize]] = Neighbour { node, weight };
                ends[from as usize] += 1;
            }
        });

        // Writing the rows out as columns sorts them, and brings parallel edges together.
        let mut neighbours = vec![Neighbour::default(); starts[nodes]];
        ends.copy_from_slice(&starts);
        for from in 0..nodes {
            for &Neighbour { node, weight } in &unsorted[starts[from]..starts[from + 1]] {
                neighbours[ends[node as usize]] = Neighbour { node: from as u32, weight };
                ends[node as usize] += 1;
            }
        }

        let (mut kept, mut strengths) = (0, Vec::with_capacity(nodes));
        for node in 0..nodes {
            for at in std::mem::replace(&mut starts[node], kept)..ends[node] {
                let next = neighbours[at];
                if kept > starts[node] && neighbours[kept - 1].node == next.node {
                    neighbours[kept - 1].weight = join(neighbours[kept - 1].weight, next.weight);
                } else {
                    neighbours[kept] = next;
                    kept += 1;
                }
            }
            let row = &neighbours[starts[node]..kept];
            strengths.push(row.iter().map(|next| u64::from(next.weight)).sum());
        }
        starts[nodes] = kept;
        neighbours.truncate(kept);
        Self { starts, neighbours, strengths }
    }

    /// How many nodes it has.
    pub fn len(&self) -> usize {
        self.strengths.len()
    }

    /// Whether it has no nodes.
    pub fn is_empty(&self) -> bool {
        self.strengths.is_empty()
    }

    /// Its nodes.
    pub fn nodes(&self) -> std::ops::Range<u32> {
        0..self.len() as u32
    }

    /// How many edges it has.
    pub fn edge_count(&self) -> usize {
        self.neighbours.len() / 2
    }

    /// Each edge once, as its lower node, its higher node and its weight.
    pub fn edges(&self) -> impl Iterator<Item = (u32, u32, u32)> + Clone {
        self.nodes().flat_map(move |a| {
            let higher = self.neighbours(a).iter().filter(move |b| a < b.node);
            higher.map(move |b| (a, b.node, b.weight))
        })
    }

    /// A node's neighbours, in rising order unless the graph is a contraction.
    #[inline]
    pub fn neighbours(&self, node: u32) -> &[Neighbour] {
        &self.neighbours[self.starts[node as usize]..self.starts[node as usize + 1]]
    }

    /// The weight of a node's edges. In a contraction, the strength of all that it stands for.
    #[inline]
    pub fn strength(&self, node: u32) -> u64 {
        self.strengths[node as usize]
    }

    /// The sum of all strengths.
    pub fn volume(&self) -> u64 {
        self.strengths.iter().sum()
    }

    /// The volume of each cluster. Takes time in the number of nodes.
    pub fn volumes(&self, partition: &Partition) -> Vec<u64> {
        let mut volumes = vec![0; partition.count()];
        self.nodes().for_each(|node| volumes[partition.of(node) as usize] += self.strength(node));
        volumes
    }

    /// The weight of the edges that leave each cluster. Takes linear time.
    pub fn cuts(&self, partition: &Partition) -> Vec<u64> {
        let mut cuts = vec![0; partition.count()];
        for node in self.nodes() {
            let home = partition.of(node);
            let leaving = |next: &Neighbour| {
                u64::from(next.weight) * u64::from(partition.of(next.node) != home)
            };
            cuts[home as usize] += self.neighbours(node).iter().map(leaving).sum::<u64>();
        }
        cuts
    }

    /// Newman's modularity of a partition of its nodes. Takes linear time.
    pub fn modularity(&self, partition: &Partition, resolution: f64) -> f64 {
        let inside = self.volume() - self.cuts(partition).iter().sum::<u64>();
        let squares = self.volumes(partition).into_iter().map(|v| u128::from(v).pow(2)).sum();
        Objective::new(resolution, self.volume()).modularity(inside, squares)
    }

    /// Its connected components.
    pub fn components(&self) -> Partition {
        self.connected_parts(&Partition::new(vec![0; self.len()]))
    }

    /// The connected parts of each cluster. Takes linear time.
    pub fn connected_parts(&self, partition: &Partition) -> Partition {
        // A node that has been reached is struck from its cluster, so one test covers both.
        const REACHED: u32 = u32::MAX;
        let mut clusters = partition.labels().to_vec();
        let (mut parts, mut stack) = (vec![0; self.len()], Vec::new());
        for first in self.nodes() {
            let home = std::mem::replace(&mut clusters[first as usize], REACHED);
            stack.extend((home != REACHED).then_some(first));
            while let Some(node) = stack.pop() {
                parts[node as usize] = first;
                for next in self.neighbours(node) {
                    if clusters[next.node as usize] == home {
                        clusters[next.node as usize] = REACHED;
                        stack.push(next.node);
                    }
                }
            }
        }
        Partition::new(parts)
    }

    /// The graph with one node for each cluster. Edges inside a cluster stay only in its strength.
    pub(super) fn contract(&self, partition: &Partition) -> Self {
        let mut contracted = Self { starts: vec![0], neighbours: vec![], strengths: vec![] };
        let mut tally = Tally::default();
        for (cluster, members) in (0..).zip(partition.members()) {
            tally.reset(partition.count());
            for &node in &members {
                for next in self.neighbours(node) {
                    tally.add(partition.of(next.node), next.weight.into());
                }
            }
            let others = tally.iter().filter(|&(other, _)| other != cluster);
            let row = others.map(|(node, weight)| Neighbour { node, weight: weight as u32 });
            contracted.neighbours.extend(row);
            contracted.starts.push(contracted.neighbours.len());
            contracted.strengths.push(members.iter().map(|&node| self.strength(node)).sum());
        }
        contracted
    }
}

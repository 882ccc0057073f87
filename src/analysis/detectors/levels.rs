//! The search that Louvain, Leiden and Infomap share: move nodes, contract, and move again.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;

use crate::analysis::{Graph, Partition, Progress};
use crate::engine::modularity::{Frontier, Objective, Tally};

/// About as many nodes as a processor's cache holds.
const RUN: usize = 32_768;
/// About how often a pass visits each node, over all levels. It serves only to show progress.
const USUAL_VISITS: usize = 8;

/// What a search improves.
pub trait Quality {
    /// Starts keeping totals for a partition, with room for as many clusters as there are nodes.
    fn start(&mut self, graph: &Graph, partition: &Partition);

    /// Decides where a node belongs, and updates the totals as if it went there.
    fn place(&mut self, node: Visit<'_>) -> u32;
}

/// A node that may move.
#[derive(Clone, Copy)]
pub struct Visit<'a> {
    pub strength: u64,
    /// The weight of its edges, by cluster.
    pub tally: &'a Tally,
    pub home: u32,
    /// Where it would be alone: an empty cluster, or `home` if it is alone already.
    pub alone: u32,
}

/// A seeded search for a partition of high quality.
pub struct Search<'a, Q> {
    quality: Q,
    /// Judges which nodes of a cluster belong together.
    cohesion: Objective,
    random: Pcg64Mcg,
    tally: Tally,
    progress: &'a Progress,
    /// Visits to nodes, against how many the whole search may be expected to take.
    visits: usize,
    expected: usize,
}

impl<'a, Q: Quality> Search<'a, Q> {
    /// `nodes` is the graph's size times the passes that are planned.
    pub fn new(
        quality: Q,
        cohesion: Objective,
        seed: u64,
        nodes: usize,
        progress: &'a Progress,
    ) -> Self {
        let (random, expected) = (Pcg64Mcg::seed_from_u64(seed), USUAL_VISITS * nodes);
        Self { quality, cohesion, random, tally: Tally::default(), progress, visits: 0, expected }
    }

    /// Louvain's pass (Blondel et al. 2008). Nodes move once more on the way back from each
    /// contraction, since the clusters around them have changed.
    pub fn merge_clusters(&mut self, graph: &Graph, start: &Partition) -> Partition {
        let moved = self.move_nodes(graph, start);
        if moved.count() == graph.len() {
            return moved;
        }
        let singletons = Partition::singletons(moved.count());
        let merged = self.merge_clusters(&graph.contract(&moved), &singletons);
        if merged == singletons {
            moved
        } else {
            self.move_nodes(graph, &moved.grouped_by(&merged))
        }
    }

    /// Leiden's pass (Traag et al. 2019). It contracts parts of clusters, so a part can move on.
    pub fn move_parts(&mut self, graph: &Graph, start: &Partition) -> Partition {
        let moved = self.move_nodes(graph, start);
        if moved.count() == graph.len() {
            return moved;
        }
        let parts = Some(self.refine(graph, &moved)).filter(|parts| parts.count() < graph.len());
        let parts = parts.as_ref().unwrap_or(&moved);
        parts.grouped_by(&self.move_parts(&graph.contract(parts), &moved.over(parts)))
    }

    /// Visits every node, and then those whose neighbours moved, until none is left.
    fn move_nodes(&mut self, graph: &Graph, start: &Partition) -> Partition {
        self.quality.start(graph, start);
        let mut labels = start.labels().to_vec();
        let mut sizes = vec![0u32; graph.len()];
        labels.iter().for_each(|&label| sizes[label as usize] += 1);
        let mut empty: Vec<u32> = (start.count() as u32..graph.len() as u32).collect();
        let mut frontier = Frontier::from_iter(self.shuffled(graph));

        while let Some(node) = frontier.pop() {
            self.visits += 1;
            if self.visits.is_multiple_of(1 << 16) {
                self.progress.set(self.visits, self.expected.max(self.visits + self.visits / 20));
            }
            self.tally.reset(graph.len());
            for next in graph.neighbours(node) {
                self.tally.add(labels[next.node as usize], next.weight.into());
            }
            let home = labels[node as usize];
            let alone = if sizes[home as usize] == 1 { home } else { empty[empty.len() - 1] };
            let strength = graph.strength(node);
            let to = self.quality.place(Visit { strength, tally: &self.tally, home, alone });
            if to == home {
                continue;
            }
            labels[node as usize] = to;
            sizes[home as usize] -= 1;
            sizes[to as usize] += 1;
            if to == alone {
                empty.pop();
            } else if home == alone {
                empty.push(home);
            }
            for next in graph.neighbours(node) {
                if labels[next.node as usize] != to {
                    frontier.push(next.node);
                }
            }
        }
        Partition::new(labels)
    }

    /// Cuts each cluster into connected parts: a node that is still alone joins its best part.
    fn refine(&mut self, graph: &Graph, clusters: &Partition) -> Partition {
        let mut parts: Vec<u32> = graph.nodes().collect();
        let mut volumes: Vec<u64> = graph.nodes().map(|node| graph.strength(node)).collect();
        for node in self.shuffled(graph) {
            let (strength, cluster) = (graph.strength(node), clusters.of(node));
            if volumes[node as usize] != strength {
                continue;
            }
            self.tally.reset(graph.len());
            for next in graph.neighbours(node).iter().filter(|n| clusters.of(n.node) == cluster) {
                self.tally.add(parts[next.node as usize], next.weight.into());
            }
            let to =
                self.cohesion.best_move(&self.tally, strength, node, |p| volumes[p as usize]).to;
            parts[node as usize] = to;
            volumes[node as usize] -= strength;
            volumes[to as usize] += strength;
        }
        Partition::new(parts)
    }

    /// Shuffles runs of nodes, and the nodes in each. A large graph is then read a run at a time.
    fn shuffled(&mut self, graph: &Graph) -> Vec<u32> {
        let mut nodes: Vec<u32> = graph.nodes().collect();
        let mut runs: Vec<&mut [u32]> = nodes.chunks_mut(RUN).collect();
        runs.shuffle(&mut self.random);
        runs.iter_mut().for_each(|run| run.shuffle(&mut self.random));
        runs.into_iter().flatten().map(|node| *node).collect()
    }
}

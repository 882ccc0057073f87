//! Louvain and Leiden, which decide each move as the live engine does.

use super::Tuning;
use super::levels::{Quality, Search, Visit};
use crate::analysis::{Graph, Partition, Progress};
use crate::engine::modularity::Objective;

/// Leiden's passes, as many as igraph makes by default.
const PASSES: usize = 2;

pub fn louvain(graph: &Graph, tuning: &Tuning, progress: &Progress) -> Partition {
    let start = Partition::singletons(graph.len());
    graph.connected_parts(&search(graph, tuning, 1, progress).merge_clusters(graph, &start))
}

pub fn leiden(graph: &Graph, tuning: &Tuning, progress: &Progress) -> Partition {
    let mut search = search(graph, tuning, PASSES, progress);
    let mut partition = Partition::singletons(graph.len());
    for _ in 0..PASSES {
        partition = search.move_parts(graph, &partition);
    }
    graph.connected_parts(&partition)
}

fn search<'a>(
    graph: &Graph,
    tuning: &Tuning,
    passes: usize,
    progress: &'a Progress,
) -> Search<'a, Modularity> {
    let objective = Objective::new(tuning.resolution, graph.volume());
    let quality = Modularity { objective, volumes: Vec::new() };
    Search::new(quality, objective, tuning.seed, passes * graph.len(), progress)
}

struct Modularity {
    objective: Objective,
    volumes: Vec<u64>,
}

impl Quality for Modularity {
    fn start(&mut self, graph: &Graph, partition: &Partition) {
        self.volumes = graph.volumes(partition);
        self.volumes.resize(graph.len(), 0);
    }

    #[inline]
    fn place(&mut self, Visit { strength, tally, home, alone }: Visit<'_>) -> u32 {
        let best = self.objective.best_move(tally, strength, home, |c| self.volumes[c as usize]);
        let to = if best.affinity < 0.0 { alone } else { best.to };
        self.volumes[home as usize] -= strength;
        self.volumes[to as usize] += strength;
        to
    }
}

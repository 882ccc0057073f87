//! Graphs to test on, which any language can make again.

use eddyline::analysis::detectors::{Algorithm, Refusal, Tuning};
use eddyline::analysis::{Cover, Graph, Partition, Progress};

/// Three links in four stay in their group. The numbers come from Knuth's MMIX generator.
pub fn planted(groups: u32, size: u32, links: u32, seed: u64) -> Graph {
    let (mut state, nodes) = (seed, groups * size);
    let mut below = |limit: u32| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as u32 % limit
    };
    let link = |_| {
        let a = below(nodes);
        (a, if below(4) > 0 { a - a % size + below(size) } else { below(nodes) })
    };
    Graph::unweighted(nodes as usize, Vec::from_iter((0..links).map(link)).into_iter())
}

/// The graph of the pairs that `joined` accepts, lower node first.
pub fn with_edges(nodes: u32, joined: impl Fn(u32, u32) -> bool + Copy) -> Graph {
    let pairs = (0..nodes).flat_map(|b| (0..b).map(move |a| (a, b)));
    Graph::unweighted(nodes as usize, pairs.filter(move |&(a, b)| joined(a, b)))
}

pub fn try_detect(algorithm: Algorithm, graph: &Graph) -> Result<Cover, Refusal> {
    algorithm.detect(graph, &Tuning::default(), &Progress::silent())
}

pub fn detect(algorithm: Algorithm, graph: &Graph) -> Partition {
    try_detect(algorithm, graph).unwrap().partition(graph.len()).expect("a partition")
}

pub fn cliques(graph: &Graph, clique_size: u32) -> Vec<Vec<u32>> {
    let tuning = Tuning { clique_size, ..Tuning::default() };
    Algorithm::Cpm.detect(graph, &tuning, &Progress::silent()).unwrap().into_communities()
}

/// A letter for each node's cluster.
pub fn letters(partition: &Partition) -> String {
    partition.labels().iter().map(|&label| char::from(b'a' + label as u8)).collect()
}

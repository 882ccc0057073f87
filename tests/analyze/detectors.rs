//! What holds for the detectors on any graph, and where they stop.

use clap::ValueEnum;
use eddyline::analysis::detectors::{Algorithm, Refusal, Tuning};
use eddyline::analysis::{Cover, Graph, Partition, Progress};

use crate::graphs::{cliques, detect, letters, planted, try_detect, with_edges};

fn disjoint() -> impl Iterator<Item = Algorithm> {
    Algorithm::value_variants().iter().copied().filter(|&algorithm| algorithm != Algorithm::Cpm)
}

#[test]
fn a_graph_drops_loops_and_direction() {
    let edges = [(2, 0, 3), (1, 1, 9), (0, 2, 4), (1, 0, 1), (1, 2, 0)];
    let weighted = Graph::weighted(4, edges.into_iter());
    assert_eq!(Vec::from_iter(weighted.edges()), [(0, 1, 1), (0, 2, 7)]);
    assert_eq!(Vec::from_iter(weighted.nodes().map(|node| weighted.strength(node))), [8, 1, 7, 0]);
    let plain = Graph::unweighted(4, edges.iter().map(|&(a, b, _)| (a, b)));
    assert_eq!(Vec::from_iter(plain.edges()), [(0, 1, 1), (0, 2, 1), (1, 2, 1)]);
}

#[test]
fn every_detector_parts_a_chain_of_cliques() {
    let graph = with_edges(24, |a, b| a / 6 == b / 6 || b == a + 1);
    for &algorithm in Algorithm::value_variants() {
        assert_eq!(letters(&detect(algorithm, &graph)), "aaaaaabbbbbbccccccdddddd", "{algorithm}");
    }
}

#[test]
fn the_smallest_graphs_are_no_trouble() {
    for algorithm in disjoint() {
        for (nodes, joined, expected) in
            [(0, true, ""), (1, true, "a"), (2, true, "aa"), (3, false, "abc")]
        {
            let graph = with_edges(nodes, |_, _| joined);
            assert_eq!(letters(&detect(algorithm, &graph)), expected, "{algorithm}");
        }
    }
    assert!(cliques(&with_edges(0, |_, _| true), 2).is_empty());
    assert!(cliques(&with_edges(3, |_, _| true), 4).is_empty());
}

#[test]
fn weights_decide_between_like_edges() {
    let heavy = |a: u32, b: u32| if a % 2 == b % 2 { 20 } else { 1 };
    let complete = with_edges(8, |_, _| true);
    let graph = Graph::weighted(8, complete.edges().map(|(a, b, _)| (a, b, heavy(a, b))));
    for algorithm in disjoint() {
        assert_eq!(letters(&detect(algorithm, &graph)), "abababab", "{algorithm}");
    }
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let graph = planted(30, 10, 400, 7);
    let on = |threads, algorithm| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| detect(algorithm, &graph))
    };
    disjoint().for_each(|algorithm| assert_eq!(on(1, algorithm), on(3, algorithm), "{algorithm}"));
}

#[test]
fn no_two_communities_of_louvain_or_leiden_would_gain_by_merging() {
    for seed in 0..10 {
        let graph = planted(10, 12, 400, seed);
        for algorithm in [Algorithm::Louvain, Algorithm::Leiden] {
            let found = detect(algorithm, &graph);
            assert_eq!(graph.connected_parts(&found), found);
            for (a, b, _) in graph.edges() {
                let merged = Partition::joining(found.count(), [(found.of(a), found.of(b))]);
                let gain = graph.modularity(&found.grouped_by(&merged), 1.0)
                    - graph.modularity(&found, 1.0);
                assert!(gain < 1e-12, "{algorithm}, seed {seed}: {gain}");
            }
        }
    }
}

#[test]
fn a_higher_resolution_gives_more_communities() {
    let graph = planted(5, 14, 330, 3);
    let count = |resolution| {
        let tuning = Tuning { resolution, ..Tuning::default() };
        Algorithm::Louvain.detect(&graph, &tuning, &Progress::silent()).unwrap().communities().len()
    };
    assert_eq!([count(0.01), count(1.0), count(1e3)], [1, 5, 70]);
}

/// The definition: list every k-clique, and join those that share k − 1 nodes.
fn percolate_slowly(graph: &Graph, k: u32) -> Vec<Vec<u32>> {
    let has = |set: u32, node: u32| set >> node & 1 == 1;
    let is_clique = |&set: &u32| {
        set.count_ones() == k
            && graph.edges().filter(|&(a, b, _)| has(set, a) && has(set, b)).count() as u32
                == k * (k - 1) / 2
    };
    let sets: Vec<u32> = (0..1 << graph.len()).filter(is_clique).collect();
    let pairs = (0..sets.len() as u32).flat_map(|a| (0..a).map(move |b| (a, b)));
    let chained =
        pairs.filter(|&(a, b)| (sets[a as usize] & sets[b as usize]).count_ones() == k - 1);
    let nodes = |chain: Vec<u32>| {
        graph
            .nodes()
            .filter(|&node| chain.iter().any(|&set| has(sets[set as usize], node)))
            .collect()
    };
    let chains = Partition::joining(sets.len(), chained).members();
    Cover::new(chains.into_iter().map(nodes).collect()).into_communities()
}

#[test]
fn cpm_equals_its_definition() {
    for seed in 0..60 {
        let graph = planted(2, 7, 20 + 3 * seed, seed.into());
        for k in 2..=5 {
            assert_eq!(cliques(&graph, k), percolate_slowly(&graph, k), "seed {seed}, k = {k}");
        }
    }
}

#[test]
fn cpm_takes_large_cliques_whole() {
    // Two cliques of 300 that share two nodes, one of them short of an edge.
    let graph = with_edges(598, |a, b| (b < 300 || a >= 298) && (a, b) != (5, 200));
    assert_eq!(cliques(&graph, 4), [Vec::from_iter(0..300), Vec::from_iter(298..598)]);
    assert_eq!(cliques(&graph, 3), [Vec::from_iter(0..598)]);
}

#[test]
fn a_detector_that_cannot_finish_says_why() {
    let star = |nodes: u32| Graph::unweighted(nodes as usize, (1..nodes).map(|leaf| (0, leaf)));
    let cases = [
        (Algorithm::GirvanNewman, star(10_000), "10000 nodes and 9999 edges"),
        (Algorithm::Walktrap, star(40_000), "GB"),
        (Algorithm::Markov, star(200_000), "products"),
        // It has 2^60 maximal cliques.
        (Algorithm::Cpm, with_edges(120, |a, b| a / 2 != b / 2), "maximal cliques"),
    ];
    for (algorithm, graph, cause) in cases {
        let message = try_detect(algorithm, &graph).unwrap_err().to_string();
        assert!(message.starts_with(&format!("{algorithm} cannot finish")), "{message}");
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn parameters_out_of_range_are_refused() {
    let usual = Tuning::default();
    for tuning in [
        Tuning { resolution: f64::NAN, ..usual },
        Tuning { walk_length: 0, ..usual },
        Tuning { clique_size: 1, ..usual },
        Tuning { inflation: 1.0, ..usual },
    ] {
        let found = Algorithm::Cpm.detect(&planted(2, 5, 20, 1), &tuning, &Progress::silent());
        assert!(matches!(found, Err(Refusal::Tuning(_))), "{tuning:?}");
    }
}

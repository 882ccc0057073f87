//! Values from igraph 1.0.0, networkx and markov_clustering, each with its default parameters.

use eddyline::analysis::detectors::{Algorithm, code_length};
use eddyline::analysis::{Graph, Partition};

use crate::graphs::{cliques, detect, letters, planted};

/// The last is not connected, and has nodes with no edge.
fn graphs() -> [Graph; 4] {
    [planted(4, 10, 130, 1), planted(6, 10, 170, 2), planted(5, 14, 330, 3), planted(8, 8, 120, 4)]
}

#[track_caller]
fn assert_finds(algorithm: Algorithm, expected: [&str; 4]) {
    assert_eq!(graphs().map(|graph| letters(&detect(algorithm, &graph))), expected);
}

#[test]
fn girvan_newman_equals_igraph() {
    assert_finds(
        Algorithm::GirvanNewman,
        [
            "aaaaaaabaaccccccccccdcddddddddbbbbdbbbbb",
            "aabaaaacaacddbccdcccddddddddddcccccccccceeeeeeeeeebbbbbbcebc",
            "aaaaaaaaaaaaaabbbbbbbbbbbbbbccccccccccccccddddddddddbdadeeeeeeeeeeeeee",
            "aaaaaaaabccdecccbbbbbbbbdfdddeddgggghgggeeeedbeeiijiiiiifcffffcf",
        ],
    );
}

#[test]
fn walktrap_equals_igraph() {
    assert_finds(
        Algorithm::Walktrap,
        [
            "aaaaaaabaaccccccccccbcbbbbbbbbddddcddddd",
            "aabaaaacaacdbbccdccceeeeeeeeeeccccccccccffffffffffbbbbbbcbbc",
            "aaaaaaaaaaaaaabbbbbbbbbbbbbbccccccccccccccddddddddddddddeeeeeeeeeeeeee",
            "aaaaaaaabccdecacbbbbbbbbdfdddeddgggghgggeeeedbeeiijiiiiiffffffff",
        ],
    );
}

#[test]
fn markov_clustering_equals_the_python_package() {
    assert_finds(
        Algorithm::Markov,
        [
            "abaaaabcaaddddddddddedeffeeffececcgccccc",
            "aabacccdacefggeefhehiiiiiiijiihkkhhkhhkhlmmnmnmmnmbbbgbbolbo",
            "abbbbbcbbbabbbddddddddddddddeeeeeeeeeeeeeefffffffdffdfcghhhhhhhhhhhhhh",
            "aaaabbaacddefdddccccggcceheeifeejkkjlkjkmfmmicmmnnonnnnnhpqqhhpq",
        ],
    );
}

#[test]
fn infomap_finds_a_code_as_short_as_igraphs() {
    let theirs = [4.377_739_859, 4.638_073_702, 5.052_226_028, 3.811_901_025];
    for (graph, theirs) in graphs().iter().zip(theirs) {
        let ours = code_length(graph, &detect(Algorithm::Infomap, graph));
        assert!(ours < theirs + 1e-8, "{ours} against {theirs}");
    }
}

#[test]
fn both_objectives_equal_igraphs_on_its_own_partition() {
    let [graph, ..] = graphs();
    let parse = |letters: &str| Partition::new(letters.bytes().map(u32::from).collect());
    let modules = parse("aaaaaaabaaccccccccccbcbddbbddbeeeedeeeee");
    assert!((code_length(&graph, &modules) - 4.377_739_859).abs() < 1e-8);
    let clusters = parse("aaaaaaabaaccccccccccdcddddddddbbbbdbbbbb");
    assert!((graph.modularity(&clusters, 1.0) - 0.540_222).abs() < 1e-6);
}

#[test]
fn louvain_and_leiden_come_within_a_hundredth_of_igraph() {
    let louvain = (Algorithm::Louvain, [0.534_127, 0.582_564, 0.584_341, 0.700_254]);
    let leiden = (Algorithm::Leiden, [0.539_723, 0.582_564, 0.584_341, 0.706_787]);
    for (algorithm, theirs) in [louvain, leiden] {
        for (graph, theirs) in graphs().iter().zip(theirs) {
            let ours = graph.modularity(&detect(algorithm, graph), 1.0);
            assert!(ours > 0.99 * theirs, "{algorithm}: {ours} against {theirs}");
        }
    }
}

#[test]
fn cpm_equals_networkx() {
    let [first, _, third, _] = graphs();
    assert_eq!(
        cliques(&first, 3),
        [
            &[10, 12, 13, 14, 15, 16, 17, 18, 19, 21][..],
            &[20, 21, 22, 23, 25, 26, 29, 31],
            &[0, 2, 3, 4, 5, 8, 9],
            &[30, 32, 33, 35, 37, 38],
            &[23, 24, 27, 28],
        ]
    );
    assert_eq!(
        cliques(&third, 4),
        [
            &[1, 2, 3, 4, 7, 8, 12][..],
            &[14, 15, 16, 17, 22, 23],
            &[28, 29, 30, 33, 36, 41],
            &[34, 35, 36, 38, 39, 40],
            &[6, 9, 11, 13],
            &[16, 19, 22, 26],
            &[29, 34, 35, 37],
            &[42, 43, 50, 53],
            &[46, 47, 48, 51],
            &[56, 59, 60, 62],
            &[56, 64, 65, 66],
        ]
    );
}

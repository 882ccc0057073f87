//! The temporal graph, its measures and the repair, on cases small enough to work out on paper.

use std::collections::BTreeMap;

use eddyline::analysis::temporal::{TemporalGraph, Truth};
use eddyline::analysis::{Cover, Links, Progress};
use eddyline::model::{Measures, Record, Span, Timestamp};
use rand::{RngExt, SeedableRng};

/// `a2>b1` is a at step 2 citing b at step 1.
fn links(text: &str) -> Links {
    let time = |node: &str| Timestamp::from_seconds(node[1..].parse().unwrap());
    let records = text.split(' ').map(|link| {
        let (from, to) = link.split_once('>').unwrap();
        Record { target_time: Some(time(to)), ..Record::link(&from[..1], time(from), &to[..1]) }
    });
    Links::from_records(records, Span::Seconds(1))
}

fn names(graph: &TemporalGraph<'_>) -> Vec<String> {
    graph.nodes().iter().map(|node| format!("{}{}", graph.name(node.actor), node.step)).collect()
}

fn cover(graph: &TemporalGraph<'_>, communities: &[&str]) -> Cover {
    let names = names(graph);
    let node = |name: &str| names.iter().position(|other| other == name).unwrap() as u32;
    Cover::new(communities.iter().map(|members| members.split(' ').map(node).collect()).collect())
}

#[test]
fn links_form_a_set_and_no_node_links_to_itself() {
    let links = links("a1>b1 b1>a1 a1>b1 c1>c1 a2>a1 a2>b9");
    let graph = TemporalGraph::new(&links);
    assert_eq!(names(&graph), ["a1", "a2", "b1", "b2"]);
    assert_eq!(graph.link_count(), 4);
    assert_eq!(Vec::from_iter(graph.graph().edges()), [(0, 1, 1), (0, 2, 2), (1, 3, 1)]);
    let weighted = TemporalGraph::weighted(&links);
    assert_eq!(Vec::from_iter(weighted.graph().edges()), [(0, 1, 1), (0, 2, 3), (1, 3, 1)]);
}

#[test]
fn weights_of_any_size_keep_their_proportion() {
    for unit in [1e-30, 0.25, 1e30] {
        let link = |(to, weight)| Record { weight, ..Record::link("a", Timestamp::default(), to) };
        let links = Links::from_records([("b", unit), ("c", 3.0 * unit)].map(link), Span::DAY);
        let weights =
            Vec::from_iter(TemporalGraph::weighted(&links).graph().edges().map(|e| f64::from(e.2)));
        assert!((weights[1] / weights[0] - 3.0).abs() < 1e-6, "{weights:?}");
    }
}

#[test]
fn snapshots_join_actors_at_the_citing_step() {
    let links = links("b1>a1 a1>b1 c2>c1 c3>a1 b3>c2");
    let snapshot = |s: eddyline::analysis::Snapshot| {
        (s.start.seconds(), s.actors, Vec::from_iter(s.graph.edges()))
    };
    assert_eq!(
        Vec::from_iter(links.snapshots().into_iter().map(snapshot)),
        [(1, vec![0, 1], vec![(0, 1, 1)]), (3, vec![0, 1, 2], vec![(0, 2, 1), (1, 2, 1)])]
    );
}

#[test]
fn communities_are_measured_by_the_links_inside() {
    let links = links("a2>a1 a2>b1 a2>b1 a3>c1 b2>a1 d2>d1 d3>d2 d3>a1 e1>a1");
    let graph = TemporalGraph::new(&links);
    let profiles = graph.profiles(&cover(&graph, &["a1 a2 a3 b1 b2 c1", "d1 d2 d3", "e1"]));
    assert_eq!(
        Vec::from_iter(profiles.iter().map(|p| (p.z, p.temporal_nodes))),
        [(3, 6), (1, 3), (1, 1)]
    );
    // a sends 3 of 4 links and b sends 1, so Σp² is 10/16, and HI is (1.6 − 1) / (3 − 1).
    let Measures { na, sc, hi } = profiles[0].measures;
    assert_eq!((na, sc), (0.5, Some(0.25)));
    assert!((hi.unwrap() - 0.3).abs() < 1e-12);
    assert_eq!(
        profiles[1].measures,
        Measures { na: 1.0 - 1.0 / 3.0, sc: Some(1.0), hi: Some(1.0) }
    );
    assert_eq!(profiles[2].measures, Measures { na: 0.0, sc: None, hi: None });
}

#[test]
fn actors_are_measured_over_their_active_steps() {
    let links = links("a1>b1 a2>b1 a5>b1 a7>b1 a9>b1");
    let graph = TemporalGraph::new(&links);
    let careers = |communities| {
        let careers = graph.careers(&cover(&graph, communities)).into_iter();
        Vec::from_iter(
            careers.map(|c| (c.lifetime, c.membership, c.multiplicity, c.toggle.unwrap())),
        )
    };
    assert_eq!(careers(&["a1 a2 a7 a9 b1", "a5"]), [(5, 2, 0.4, 0.5), (1, 1, 1.0, 0.0)]);
    // Communities may overlap, and leave nodes out.
    assert_eq!(careers(&["a1 a2 b1", "a2 a5 b1"]), [(5, 2, 0.4, 0.25), (1, 2, 2.0, 0.0)]);
}

#[test]
fn dissimilarity_is_the_share_of_pairs_in_dispute() {
    let links = links("a2>a1 b1>a1 c1>a1 d1>a1");
    let graph = TemporalGraph::new(&links);
    let truth = Truth::new([("a", "x"), ("b", "x"), ("c", "y")]);
    let from = |communities, truth| graph.dissimilarity(&cover(&graph, communities), truth);
    assert_eq!(from(&["a1 a2 b1", "c1 d1"], &truth), Some(0.0));
    assert_eq!(from(&["a1 a2", "b1 c1 d1"], &truth), Some(3.0 / 6.0));
    assert_eq!(from(&["a1 a2"], &truth), Some(2.0 / 6.0));
    assert_eq!(from(&["a1 a2"], &Truth::new([("b", "x")])), None);
}

#[test]
fn repair_joins_slices_of_one_group_and_no_others() {
    let links = links("a1>b1 a2>b2 a3>b3 a4>c4 d4>c4 e1>f1");
    let graph = TemporalGraph::new(&links);
    let slices = cover(&graph, &["a1 b1", "a2 b2", "a3 b3", "a4 c4 d4", "e1 f1"]);
    let repaired = graph.repair(&slices, &Progress::silent()).unwrap();
    assert_eq!(repaired, cover(&graph, &["a1 b1 a2 b2 a3 b3", "a4 c4 d4", "e1 f1"]));
    let overlapping = cover(&graph, &["a1 b1", "b1 a2"]);
    assert!(graph.repair(&overlapping, &Progress::silent()).is_err());
}

/// Tries every pair at every merge. Gives None if the best merge is ever a tie.
fn repair_slowly(graph: &TemporalGraph<'_>, mut groups: Vec<Vec<u32>>) -> Option<Cover> {
    let counts = |nodes: &[u32]| {
        let mut counts = BTreeMap::<u32, usize>::new();
        nodes
            .iter()
            .for_each(|&n| *counts.entry(graph.nodes()[n as usize].actor).or_default() += 1);
        counts
    };
    let na = |nodes: &[u32]| 1.0 - counts(nodes).len() as f64 / nodes.len() as f64;
    loop {
        let mut merges = Vec::new();
        for (a, b) in (0..groups.len()).flat_map(|b| (0..b).map(move |a| (a, b))) {
            let (x, y) = (&groups[a], &groups[b]);
            let lesser = |(actor, count): (u32, usize)| {
                (count * y.len()).min(counts(y).get(&actor).unwrap_or(&0) * x.len())
            };
            let gain = na(&[&x[..], y].concat()) - na(x).max(na(y));
            if gain > 1e-12
                && 2 * counts(x).into_iter().map(lesser).sum::<usize>() >= x.len() * y.len()
            {
                merges.push((gain, a, b));
            }
        }
        merges.sort_by(|a, b| b.0.total_cmp(&a.0));
        match merges[..] {
            [] => return Some(Cover::new(groups)),
            [first, second, ..] if first.0 - second.0 < 1e-12 => return None,
            [(_, a, b), ..] => {
                let gone = groups.remove(b);
                groups[a].extend(gone);
            }
        }
    }
}

#[test]
fn repair_always_takes_the_best_merge() {
    let grid = (0..12)
        .flat_map(|step| "abcdefg".chars().map(move |actor| format!("{actor}{step}>h{step}")));
    let links = links(&Vec::from_iter(grid).join(" "));
    let graph = TemporalGraph::new(&links);
    let mut compared = 0;
    for seed in 0..100 {
        let mut random = rand_pcg::Pcg32::seed_from_u64(seed);
        let mut groups = vec![Vec::new(); 8];
        graph.graph().nodes().for_each(|node| groups[random.random_range(0..8)].push(node));
        let start = Cover::new(groups);
        if let Some(expected) = repair_slowly(&graph, start.communities().to_vec()) {
            assert_eq!(graph.repair(&start, &Progress::silent()).unwrap(), expected, "seed {seed}");
            compared += usize::from(expected != start);
        }
    }
    assert!(compared >= 20, "only {compared} cases had merges and no tie");
}

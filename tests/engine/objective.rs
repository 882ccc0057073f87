//! The incremental partition against a fresh one of the same window.

use std::collections::BTreeMap;

use eddyline::analysis::detectors::{Algorithm, Tuning};
use eddyline::analysis::{Graph, Partition, Progress};
use eddyline::engine::Settings;
use eddyline::model::Record;
use eddyline::synth::{Plan, Planted};

use crate::harness::Run;

/// The modularity of the published partition on the last window, as a share of what Leiden finds
/// from scratch.
fn share_of_fresh(plan: Plan) -> f64 {
    let steps: Vec<_> = Planted::random(plan).unwrap().collect();
    let mut run = Run::new(Settings::default());
    run.push(steps.iter().flatten().cloned());
    run.finish();

    let mut nodes = BTreeMap::new();
    let mut node = |name: &str| {
        let next = nodes.len() as u32;
        *nodes.entry(name.to_owned()).or_insert(next)
    };
    let mut counts = BTreeMap::<_, f64>::new();
    for (step, links) in steps.iter().rev().take(8).enumerate() {
        for Record { source, targets, .. } in
            links.iter().filter(|link| link.source != link.targets[0])
        {
            let (a, b) = (node(source), node(&targets[0]));
            *counts.entry((a.min(b), a.max(b), step)).or_default() += 1.0;
        }
    }
    let edges =
        counts.iter().map(|(&(a, b, _), count)| (a, b, (256.0 * (1.0 + count.ln())) as u32));
    let graph = Graph::weighted(nodes.len(), edges);
    let mut labels = vec![0; nodes.len()];
    for (name, &node) in &nodes {
        let alone = run.engine.stats().community_ids as u32 + 1 + node;
        labels[node as usize] = run.memberships.get(name.as_str()).map_or(alone, |id| id.0 as u32);
    }
    let tuning = Tuning { resolution: 1.0, ..Tuning::default() };
    let fresh = Algorithm::Leiden.detect(&graph, &tuning, &Progress::silent()).unwrap();
    graph.modularity(&Partition::new(labels), 1.0)
        / graph.modularity(&fresh.partition(graph.len()).unwrap(), 1.0)
}

#[test]
fn stays_within_a_hundredth_of_a_fresh_run() {
    let small = Plan { groups: 15, sizes: (12, 40), change: 0.005, ..Plan::default() };
    let plans = [
        Plan { steps: 1_000, ..small.clone() },
        Plan { steps: 60, inside: 0.6, ..Plan::default() },
        Plan { steps: 60, rate: 0.5, ..Plan::default() },
    ];
    for plan in plans {
        let share = share_of_fresh(plan.clone());
        assert!((0.99..1.01).contains(&share), "{share} on {plan:?}");
    }
}

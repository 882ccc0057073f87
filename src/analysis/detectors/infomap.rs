//! Two-level Infomap (Rosvall and Bergstrom 2008), on undirected flow.
//!
//! With f(x) = x log x, the map equation times the graph's volume is
//! f(Σ cut) + Σ (f(cut + volume) − 2 f(cut)) − Σ f(strength): sums over modules, then over nodes.

use super::levels::{Quality, Search, Visit};
use crate::analysis::{Graph, Partition, Progress};
use crate::engine::modularity::Objective;

/// Small graphs get up to this many fresh starts: there, one misplaced node counts for much.
const MAX_TRIALS: usize = 10;
/// The edges that all starts may cover together, if there is more than one.
const TRIAL_EDGES: usize = 20_000;
/// The most rounds of tuning in one trial.
const ROUNDS: usize = 10;
/// Tuning ends once a round shortens the code by less than this share.
const SETTLED: f64 = 2e-4;

/// The bits per step that a random walk takes to describe, with these modules.
pub fn code_length(graph: &Graph, modules: &Partition) -> f64 {
    let cuts = graph.cuts(modules);
    let inside = cuts.iter().zip(graph.volumes(modules));
    let inside: f64 = inside.map(|(&cut, volume)| x_log_x(cut + volume) - 2.0 * x_log_x(cut)).sum();
    let nodes: f64 = graph.nodes().map(|node| x_log_x(graph.strength(node))).sum();
    (x_log_x(cuts.iter().sum()) + inside - nodes) / graph.volume().max(1) as f64
}

pub fn detect(graph: &Graph, seed: u64, progress: &Progress) -> Partition {
    let cohesion = Objective::new(1.0, graph.volume());
    let trials = (TRIAL_EDGES / graph.edge_count().max(1)).clamp(1, MAX_TRIALS);
    let nodes = trials * ROUNDS / 2 * graph.len();
    let mut search = Search::new(MapEquation::new(graph), cohesion, seed, nodes, progress);
    let measured = |modules: Partition| (code_length(graph, &modules), modules);
    // Where a graph has no modules, the shortest code does not name any.
    let mut best = measured(graph.components());
    for _ in 0..trials {
        let mut found = measured(search.merge_clusters(graph, &Partition::singletons(graph.len())));
        for _ in 0..ROUNDS {
            let before = found.0;
            found = measured(search.move_parts(graph, &found.1));
            if found.0 >= before * (1.0 - SETTLED) {
                break;
            }
        }
        if found.0 < best.0 {
            best = found;
        }
    }
    graph.connected_parts(&best.1)
}

fn x_log_x(x: u64) -> f64 {
    if x == 0 { 0.0 } else { x as f64 * libm::log2(x as f64) }
}

#[derive(Clone, Copy, Default)]
struct Module {
    cut: u64,
    volume: u64,
    /// Its term of the equation.
    cost: f64,
}

struct MapEquation {
    modules: Vec<Module>,
    total_cut: u64,
    /// f(x) for small x, which is nearly every x.
    table: Vec<f64>,
    /// A gain below this is rounding, and taking it could move a node to and fro for ever.
    noise: f64,
}

impl MapEquation {
    fn new(graph: &Graph) -> Self {
        let table = 0..=(4 * graph.edge_count() as u64).min(1 << 21);
        let noise = x_log_x(graph.volume()) * 1e-14;
        Self { modules: Vec::new(), total_cut: 0, table: table.map(x_log_x).collect(), noise }
    }

    #[inline]
    fn f(&self, x: u64) -> f64 {
        self.table.get(x as usize).copied().unwrap_or_else(|| x_log_x(x))
    }

    #[inline]
    fn module(&self, cut: u64, volume: u64) -> Module {
        Module { cut, volume, cost: self.f(cut + volume) - 2.0 * self.f(cut) }
    }
}

impl Quality for MapEquation {
    fn start(&mut self, graph: &Graph, partition: &Partition) {
        let cuts = graph.cuts(partition);
        self.total_cut = cuts.iter().sum();
        let modules = cuts.into_iter().zip(graph.volumes(partition));
        self.modules = modules.map(|(cut, volume)| self.module(cut, volume)).collect();
        self.modules.resize(graph.len(), Module::default());
    }

    #[inline]
    fn place(&mut self, Visit { strength, tally, home, alone }: Visit<'_>) -> u32 {
        // Take the node out into a module of its own, and price its joining each other one.
        let cut: u64 = tally.iter().map(|(_, weight)| weight).sum();
        let (old, inward) = (self.modules[home as usize], tally.get(home));
        let left = self.module(old.cut + 2 * inward - cut, old.volume - strength);
        let total_cut = self.total_cut + 2 * inward;
        let join = |module: Module, weight: u64| {
            let joined = self.module(module.cut + cut - 2 * weight, module.volume + strength);
            (self.f(total_cut - 2 * weight) + joined.cost - module.cost, joined)
        };

        let (mut to, mut joined) = (home, old);
        let mut least = join(left, inward).0 - self.noise;
        for (other, weight) in tally.iter().chain([(alone, 0)]).filter(|&(other, _)| other != home)
        {
            let (price, module) = join(self.modules[other as usize], weight);
            if price < least {
                (to, joined, least) = (other, module, price);
            }
        }
        self.modules[home as usize] = left;
        self.modules[to as usize] = joined;
        self.total_cut = total_cut - 2 * tally.get(to);
        to
    }
}

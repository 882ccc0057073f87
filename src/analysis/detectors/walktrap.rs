//! Walktrap (Pons and Latapy 2005): join the adjacent clusters whose random walks are most alike,
//! by Ward's method, and keep the level of highest modularity.
//!
//! As in the authors' program, a cost that cannot be derived from known ones is estimated, and is
//! measured only if it comes to be the lowest. The order of joins depends on that.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::walks::{self, Walk};
use super::{TooLarge, Tuning, modularity};
use crate::analysis::{Graph, Partition, Progress};
use crate::engine::modularity::Objective;

pub fn detect(graph: &Graph, tuning: &Tuning, progress: &Progress) -> Result<Partition, TooLarge> {
    walks::check_size(graph, tuning.walk_length)?;
    let order = alike_together(graph);
    let mut numbers = vec![0; graph.len()];
    (0..).zip(&order).for_each(|(number, &node)| numbers[node as usize] = number);
    let edges =
        graph.edges().map(|(a, b, weight)| (numbers[a as usize], numbers[b as usize], weight));
    let graph = &Graph::weighted(graph.len(), edges);
    let (walks, distances) = walks::walk(graph, tuning.walk_length, progress)?;
    let mut tree = Tree::new(graph, walks, &distances);

    let objective = Objective::new(1.0, graph.volume());
    let (mut joins, mut gained, mut best) = (Vec::new(), 0.0, (0.0, 0));
    while let Some(pair) = tree.cheapest() {
        progress.set(graph.len() + joins.len(), 2 * graph.len());
        let [a, b] = pair.ends.map(|end| &tree.clusters[end as usize]);
        gained += objective.gain(objective.affinity(pair.weight, a.volume, b.volume));
        joins.push((order[a.node as usize], order[b.node as usize]));
        if gained > best.0 {
            best = (gained, joins.len());
        }
        tree.join(pair);
    }
    Ok(Partition::joining(graph.len(), joins.into_iter().take(best.1)))
}

/// The nodes by community, and then by the busiest nodes near them, which decide where walks go.
fn alike_together(graph: &Graph) -> Vec<u32> {
    let communities = modularity::louvain(graph, &Tuning::default(), &Progress::silent());
    let hub = |node: u32| {
        let near = graph.neighbours(node).iter().map(|next| next.node).chain([node]);
        near.max_by_key(|&next| graph.strength(next)).unwrap_or(node)
    };
    let hubs: Vec<u32> = graph.nodes().map(hub).collect();
    let mut order: Vec<u32> = graph.nodes().collect();
    order.sort_by_cached_key(|&node| {
        let hub = hubs[node as usize];
        (communities.of(node), hubs[hub as usize], hub, graph.neighbours(node).len())
    });
    order
}

/// Two adjacent clusters.
#[derive(Clone, Copy)]
struct Pair {
    /// The older, then the newer, which keeps the pair in its queue.
    ends: [u32; 2],
    weight: u64,
    /// What joining them adds to the squared distances of nodes from their clusters.
    cost: f64,
    exact: bool,
}

/// The ends of a pair that is no more.
const GONE: [u32; 2] = [u32::MAX; 2];

/// The lowest cost first. Costs are never negative, so their bits sort as they do.
type Queue = BinaryHeap<Reverse<(u64, u32)>>;

#[derive(Default)]
struct Cluster {
    /// Any one of its nodes.
    node: u32,
    size: f64,
    volume: u64,
    walk: Walk,
    pairs: Vec<u32>,
    queue: Queue,
}

struct Tree {
    clusters: Vec<Cluster>,
    pairs: Vec<Pair>,
    /// Each cluster once, under a cost no higher than the lowest in its own queue.
    queue: Queue,
    /// During a join, the pair that leads to each neighbour.
    leading_to: Vec<Option<u32>>,
}

impl Tree {
    fn new(graph: &Graph, walks: Vec<Walk>, distances: &[f64]) -> Self {
        let leaf = |(node, walk)| Cluster {
            node,
            size: 1.0,
            volume: graph.strength(node),
            walk,
            ..Cluster::default()
        };
        let mut clusters: Vec<Cluster> = graph.nodes().zip(walks).map(leaf).collect();
        let mut pairs = Vec::with_capacity(distances.len());
        for (id, ((a, b, weight), distance)) in (0..).zip(graph.edges().zip(distances)) {
            let cost = distance / 2.0;
            pairs.push(Pair { ends: [a, b], weight: weight.into(), cost, exact: true });
            clusters[a as usize].pairs.push(id);
            clusters[b as usize].pairs.push(id);
            clusters[b as usize].queue.push(Reverse((cost.to_bits(), id)));
        }
        let queue = graph.nodes().map(|node| Reverse((0, node))).collect();
        Self { clusters, pairs, queue, leading_to: vec![None; 2 * graph.len()] }
    }

    /// Takes out the pair of lowest cost, having measured any estimate that was lower.
    fn cheapest(&mut self) -> Option<Pair> {
        loop {
            let Reverse((bound, owner)) = self.queue.pop()?;
            let queue = &mut self.clusters[owner as usize].queue;
            while queue.peek().is_some_and(|top| self.pairs[top.0.1 as usize].ends[1] != owner) {
                queue.pop();
            }
            let Some(&Reverse((mut lowest, id))) = queue.peek() else { continue };
            let pair = &mut self.pairs[id as usize];
            if lowest == bound && pair.exact {
                return Some(std::mem::replace(pair, Pair { ends: GONE, ..*pair }));
            }
            if lowest == bound {
                let [a, b] = pair.ends.map(|end| &self.clusters[end as usize]);
                pair.cost = a.walk.distance(&b.walk) * a.size * b.size / (a.size + b.size);
                pair.exact = true;
                let queue = &mut self.clusters[owner as usize].queue;
                queue.pop();
                queue.push(Reverse((pair.cost.to_bits(), id)));
                lowest = lowest.min(pair.cost.to_bits());
            }
            self.queue.push(Reverse((lowest, owner)));
        }
    }

    /// Takes time in the number of the two clusters' neighbours.
    fn join(&mut self, joined: Pair) {
        let new = self.clusters.len() as u32;
        let [a, b] = joined.ends.map(|end| std::mem::take(&mut self.clusters[end as usize]));
        let size = a.size + b.size;
        let mut pairs = Vec::with_capacity(a.pairs.len() + b.pairs.len());
        for (end, side) in joined.ends.into_iter().zip([&a, &b]) {
            for &id in &side.pairs {
                let old = self.pairs[id as usize];
                if old.ends == GONE {
                    continue;
                }
                // Lance and Williams's formula has a term for each side. Where a side does not
                // touch the neighbour, the cost of this join stands in for the one that is unknown.
                let other = old.ends[usize::from(old.ends[0] == end)];
                let other_size = self.clusters[other as usize].size;
                let term =
                    (side.size + other_size) * (old.cost - joined.cost) / (size + other_size);
                let first = *self.leading_to[other as usize].get_or_insert(id);
                if first == id {
                    self.pairs[id as usize] =
                        Pair { ends: [other, new], cost: joined.cost + term, exact: false, ..old };
                    pairs.push((id, old.exact));
                } else {
                    self.pairs[id as usize].ends = GONE;
                    let pair = &mut self.pairs[first as usize];
                    (pair.weight, pair.cost) = (pair.weight + old.weight, pair.cost + term);
                    pair.exact = old.exact;
                }
            }
        }

        let mut entries = Vec::with_capacity(pairs.len());
        for &(id, first_was_exact) in &pairs {
            let pair = &mut self.pairs[id as usize];
            self.leading_to[pair.ends[0] as usize] = None;
            pair.exact &= first_was_exact;
            entries.push(Reverse((pair.cost.to_bits(), id)));
        }
        self.queue.push(Reverse((0, new)));
        self.clusters.push(Cluster {
            node: a.node,
            size,
            volume: a.volume + b.volume,
            walk: a.walk.blend(b.walk, (b.size / size) as f32),
            pairs: pairs.into_iter().map(|(id, _)| id).collect(),
            queue: entries.into(),
        });
    }
}

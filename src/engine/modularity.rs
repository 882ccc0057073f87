//! Modularity, and the local move that raises it. The live engine and the offline detectors both
//! decide their moves here.
//!
//! Weights are integers, so sums are exact and no order of addition can sway a move.

use std::collections::VecDeque;

/// Modularity at some resolution, on a graph of some total weight.
#[derive(Clone, Copy, Debug)]
pub struct Objective {
    volume: f64,
    /// The weight expected between two sets, for each unit of the product of their volumes.
    chance: f64,
}

impl Objective {
    /// `volume` is the sum of all nodes' strengths: twice the weight of all links.
    pub fn new(resolution: f64, volume: u64) -> Self {
        let volume = volume.max(1) as f64;
        Self { volume, chance: resolution / volume }
    }

    /// The `weight` between two disjoint sets of nodes, less what their volumes lead one to expect.
    #[inline]
    pub fn affinity(self, weight: u64, volume: u64, other_volume: u64) -> f64 {
        // Signed integers convert in one instruction, and no sum comes near their limit.
        weight as i64 as f64 - self.chance * (volume as i64 as f64) * (other_volume as i64 as f64)
    }

    /// The modularity gained by joining two sets with this affinity.
    pub fn gain(self, affinity: f64) -> f64 {
        2.0 * affinity / self.volume
    }

    /// The modularity of a partition, from twice the weight of the links inside its clusters and
    /// the sum of their squared volumes.
    pub fn modularity(self, inside: u64, squared_volumes: u128) -> f64 {
        (inside as f64 - self.chance * squared_volumes as f64) / self.volume
    }

    /// Finds the best cluster for a node of some `strength` that is now in `home`.
    ///
    /// `tally` holds its links' weight by cluster, and `volume` gives each cluster's volume, with
    /// the node still counted in `home`. A tie leaves it where it is, or else goes to the lowest
    /// number. Takes time in the number of clusters tallied.
    #[inline]
    pub fn best_move(
        self,
        tally: &Tally,
        strength: u64,
        home: u32,
        volume: impl Fn(u32) -> u64,
    ) -> Move {
        let stay = self.affinity(tally.get(home), strength, volume(home) - strength);
        let (mut to, mut best) = (home, stay);
        for (cluster, weight) in tally.iter().filter(|&(cluster, _)| cluster != home) {
            let affinity = self.affinity(weight, strength, volume(cluster));
            if affinity > best || (affinity == best && to != home && cluster < to) {
                (to, best) = (cluster, affinity);
            }
        }
        Move { to, affinity: best, advantage: best - stay }
    }
}

/// Where a node does best.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Move {
    /// The cluster, which may be its own.
    pub to: u32,
    /// Its affinity there. Below zero, it would do better alone.
    pub affinity: f64,
    /// How much more that is than at home.
    pub advantage: f64,
}

/// Sums weights by a dense key, and clears in the time that it took to fill.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    weights: Vec<u64>,
    touched: Vec<u32>,
}

impl Tally {
    /// Forgets all sums, and makes room for the keys below `keys`.
    #[inline]
    pub fn reset(&mut self, keys: usize) {
        for key in self.touched.drain(..) {
            self.weights[key as usize] = 0;
        }
        if self.weights.len() < keys {
            self.weights.resize(keys, 0);
        }
    }

    /// Adds a weight, which must be above zero.
    #[inline]
    pub fn add(&mut self, key: u32, weight: u64) {
        let sum = &mut self.weights[key as usize];
        if *sum == 0 {
            self.touched.push(key);
        }
        *sum += weight;
    }

    /// The sum for one key.
    #[inline]
    pub fn get(&self, key: u32) -> u64 {
        self.weights[key as usize]
    }

    /// The keys with their sums, in the order of their first weight.
    pub fn iter(&self) -> impl Iterator<Item = (u32, u64)> {
        self.touched.iter().map(|&key| (key, self.get(key)))
    }
}

/// The nodes that a change disturbed: first in, first out, and none twice.
#[derive(Clone, Debug, Default)]
pub struct Frontier {
    queue: VecDeque<u32>,
    queued: Vec<bool>,
}

impl Frontier {
    /// Queues a node, unless it is already waiting.
    #[inline]
    pub fn push(&mut self, node: u32) {
        if self.queued.len() <= node as usize {
            self.queued.resize(node as usize + 1, false);
        }
        if !std::mem::replace(&mut self.queued[node as usize], true) {
            self.queue.push_back(node);
        }
    }

    /// The node that has waited longest.
    #[inline]
    pub fn pop(&mut self) -> Option<u32> {
        self.queue.pop_front().inspect(|&node| self.queued[node as usize] = false)
    }

    /// The nodes that are waiting, in turn.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = u32> {
        self.queue.iter().copied()
    }
}

impl FromIterator<u32> for Frontier {
    fn from_iter<I: IntoIterator<Item = u32>>(nodes: I) -> Self {
        let mut frontier = Self::default();
        nodes.into_iter().for_each(|node| frontier.push(node));
        frontier
    }
}

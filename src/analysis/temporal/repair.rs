//! Merging communities of the same actors, guided by NA (section 7.2).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use anyhow::{Result, ensure};

use super::TemporalGraph;
use crate::analysis::{Cover, Progress};
use crate::engine::modularity::Tally;

/// The most pairs of communities that may share an actor, counted once for each such actor.
const MAX_PAIRS: usize = 500_000_000;

impl TemporalGraph<'_> {
    /// Merges the two communities whose union has the most NA above that of both, until no union
    /// has more. The two must be at least half the same actors, weighed by their nodes: NA alone
    /// would merge nearly everything.
    pub fn repair(&self, cover: &Cover, progress: &Progress) -> Result<Cover> {
        let overlap = self.homes(cover).iter().any(|homes| homes.len() > 1);
        ensure!(!overlap, "repair needs communities that do not overlap; use another algorithm");
        let mut state = State {
            groups: Vec::new(),
            by_actor: vec![Vec::new(); self.source.actors.len()],
            ..State::default()
        };
        cover.communities().iter().for_each(|nodes| state.add(self, nodes.clone()));
        let pairs: usize = state.by_actor.iter().map(|groups| groups.len().pow(2) / 2).sum();
        ensure!(
            pairs <= MAX_PAIRS,
            "repair cannot finish: actors are in so many communities that there are {pairs} pairs \
             to weigh, over the limit of {MAX_PAIRS}; use a longer step"
        );

        // Each group waits with its best offer. One whose partner has gone makes a new one.
        let count = state.groups.len();
        let offer = |group| {
            progress.set(group, 3 * count);
            state.best_offer(group as u32)
        };
        let mut offers: BinaryHeap<Offer> = (0..count).filter_map(offer).collect();
        while let Some(Offer { pair: Reverse([a, b]), .. }) = offers.pop() {
            progress.set(state.groups.len(), 3 * count);
            let next = match [a, b].map(|group| state.groups[group as usize].nodes.is_empty()) {
                [true, _] => continue,
                [_, true] => a,
                _ => {
                    let mut nodes = [state.remove(a), state.remove(b)].concat();
                    nodes.sort();
                    state.add(self, nodes);
                    state.groups.len() as u32 - 1
                }
            };
            offers.extend(state.best_offer(next));
        }
        Ok(Cover::new(state.groups.into_iter().map(|group| group.nodes).collect()))
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Offer {
    /// The bits of the rise in NA. It is above zero, so they sort as it does.
    gain: u64,
    pair: Reverse<[u32; 2]>,
}

#[derive(Default)]
struct Group {
    nodes: Vec<u32>,
    /// Each actor, and how many of the nodes are its.
    actors: Vec<(u32, u64)>,
}

#[derive(Default)]
struct State {
    groups: Vec<Group>,
    /// Each actor's groups, and how many nodes it has there.
    by_actor: Vec<Vec<(u32, u64)>>,
    shared: Tally,
    likeness: Tally,
}

impl State {
    fn add(&mut self, graph: &TemporalGraph<'_>, nodes: Vec<u32>) {
        let actors: Vec<_> =
            graph.by_actor(&nodes).map(|run| (graph.actor(run[0]), run.len() as u64)).collect();
        for &(actor, count) in &actors {
            self.by_actor[actor as usize].push((self.groups.len() as u32, count));
        }
        self.groups.push(Group { nodes, actors });
    }

    fn remove(&mut self, group: u32) -> Vec<u32> {
        let Group { nodes, actors } = std::mem::take(&mut self.groups[group as usize]);
        for (actor, _) in actors {
            self.by_actor[actor as usize].retain(|entry| entry.0 != group);
        }
        nodes
    }

    fn best_offer(&mut self, group: u32) -> Option<Offer> {
        let sizes = |group: u32| {
            let Group { nodes, actors } = &self.groups[group as usize];
            (actors.len() as u64, nodes.len() as u64)
        };
        let (z, size) = sizes(group);
        self.shared.reset(self.groups.len());
        self.likeness.reset(self.groups.len());
        for &(actor, count) in &self.groups[group as usize].actors {
            for &(other, other_count) in
                self.by_actor[actor as usize].iter().filter(|e| e.0 != group)
            {
                self.shared.add(other, 1);
                // The lesser of the actor's two shares, times both sizes to keep it whole.
                self.likeness.add(other, (count * sizes(other).1).min(other_count * size));
            }
        }

        // NA is one minus this.
        let turnover = |z: u64, size: u64| z as f64 / size as f64;
        let offer = |(other, shared)| {
            let (other_z, other_size) = sizes(other);
            let apart = turnover(z, size).min(turnover(other_z, other_size));
            let gain = apart - turnover(z + other_z - shared, size + other_size);
            let alike = 2 * self.likeness.get(other) >= size * other_size;
            (alike && gain > 0.0)
                .then_some(Offer { gain: gain.to_bits(), pair: Reverse([group, other]) })
        };
        self.shared.iter().filter_map(offer).max()
    }
}

//! Adds links to the graph, a batch at a time.
//!
//! A link touches memory in half a dozen unrelated places. Each stage below is a short loop over
//! the batch, so the processor waits for many of those at once. Where batches end changes nothing.

use prefetch_index::prefetch_index;
use serde::{Deserialize, Serialize};

use super::{ActorId, ClusterId, End, Graph, UNIT};

const BATCH: usize = 64;
/// An actor is a hub only to those with less than one in this many of its peers.
const PEER_FACTOR: u32 = 2;
/// An actor gains no more weight past this strength, which keeps sums in 32 bits.
const MOST_STRENGTH: u32 = 1 << 30;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Arrival {
    /// The steps of its source and target.
    steps: [i64; 2],
    /// The age of its slab.
    age: u8,
    repeats: f32,
}

/// Links that are not yet in the graph.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Arrivals {
    links: Vec<Arrival>,
    /// Each link's two names, and where each name ends.
    text: String,
    name_ends: Vec<usize>,
}

impl Arrivals {
    /// Queues a link between two (actor, step) nodes, for the slab of this age.
    #[inline]
    pub fn push(&mut self, names: [&str; 2], steps: [i64; 2], age: usize, repeats: f32) {
        for name in names {
            self.text.push_str(name);
            self.name_ends.push(self.text.len());
        }
        self.links.push(Arrival { steps, age: age as u8, repeats });
    }

    /// Whether it is time to add them.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.links.len() >= BATCH
    }

    #[inline]
    fn name(&self, index: usize) -> &str {
        let start = index.checked_sub(1).map_or(0, |previous| self.name_ends[previous]);
        &self.text[start..self.name_ends[index]]
    }

    /// Whether it fits a window with this many slabs.
    pub fn is_sound(&self, slabs: usize) -> bool {
        self.name_ends.len() == 2 * self.links.len()
            && self.name_ends.is_sorted()
            && self.name_ends.iter().all(|&end| self.text.is_char_boundary(end))
            && self.links.iter().all(|link| usize::from(link.age) < slabs)
    }
}

impl Graph {
    /// Takes in all the queued links.
    pub fn add(&mut self, arrivals: &mut Arrivals) {
        for (batch, links) in arrivals.links.chunks(BATCH).enumerate() {
            let mut ids = [ActorId(0); 2 * BATCH];
            let ids = &mut ids[..2 * links.len()];
            self.intern(ids, |index| arrivals.name(2 * BATCH * batch + index));
            let pairs = ids.as_chunks::<2>().0;
            ids.iter().for_each(|&id| self.partition.prefetch_cluster_of(id));
            let mut bits = [0; BATCH];
            for ((link, &[source, target]), bits) in links.iter().zip(pairs).zip(&mut bits) {
                *bits = self.repeats.count(
                    source,
                    target,
                    link.age.into(),
                    link.steps[0].abs_diff(link.steps[1]),
                    link.repeats,
                );
            }
            for ((link, &pair), bits) in
                links.iter().zip(pairs).zip(bits).filter(|(_, bits)| *bits != 0)
            {
                self.attach(pair, link, bits);
            }
        }
        arrivals.links.clear();
        arrivals.text.clear();
        arrivals.name_ends.clear();
    }

    fn intern<'a>(&mut self, ids: &mut [ActorId], name: impl Fn(usize) -> &'a str) {
        let mut hashes = [0; 2 * BATCH];
        for (index, hash) in hashes[..ids.len()].iter_mut().enumerate() {
            *hash = self.actors.hash(name(index));
        }
        let mut guesses = [None; 2 * BATCH];
        for (guess, &hash) in guesses.iter_mut().zip(&hashes[..ids.len()]) {
            *guess = self.actors.guess(hash).inspect(|&id| {
                self.actors.prefetch(id);
                self.partition.prefetch(id);
            });
        }
        for (index, (id, guess)) in ids.iter_mut().zip(guesses).enumerate() {
            let name = name(index);
            *id = guess
                .filter(|&id| self.actors[id].name == name)
                .unwrap_or_else(|| self.actors.intern(name));
            prefetch_index(&self.actors[*id].ends, self.actors[*id].ends.len());
        }
        self.partition.grow(self.actors.slots());
    }

    #[inline]
    fn attach(&mut self, pair: [ActorId; 2], link: &Arrival, bits: u16) {
        let bits = self.damp(pair, bits);
        let age = usize::from(link.age);
        let slab = self.window.slab_mut(age);
        slab.links += u64::from(bits & End::DISTINCT != 0);
        slab.contacts += u64::from(bits & End::CONTACT != 0);

        let now = self.window.number();
        for (side, role) in [(0, End::SOURCE), (1, 0)] {
            let slab = (now as u8).wrapping_sub(link.age);
            let end =
                End { peer: pair[1 - side], bits: bits | role, slab, step: link.steps[side] as u8 };
            let ends = &mut self.actors[pair[side]].ends;
            if ends.len() == ends.capacity() && ends.len() < 32 {
                // Most actors soon have dozens, and each move to a larger block is costly.
                ends.reserve(3 * ends.len());
            }
            if age == 0 {
                ends.push(end);
            } else {
                ends.insert(ends.partition_point(|other| other.age(now) >= age), end);
            }
        }

        let weight = i32::from(bits & End::WEIGHT);
        if weight > 0 {
            let known = pair.iter().all(|&id| self.actors[id].strength > 0);
            let homes = pair.map(|id| self.home(id));
            self.forecast.score(homes[0] == homes[1], weight as u64 * u64::from(known));
            self.shift(pair[0], homes[0], homes[0] == homes[1], weight);
            self.shift(pair[1], homes[1], homes[0] == homes[1], weight);
        }
    }

    /// Weighs down a hub's links, so that one who writes to everyone ties nobody together. With n
    /// peers a step, now or lately, past some bound, a link weighs bound / n and is no evidence.
    #[inline]
    fn damp(&mut self, pair: [ActorId; 2], bits: u16) -> u16 {
        let mut strength = 0;
        let steps = self.window.slab(0).steps;
        let [a, b] = pair.map(|id| {
            let actor = &mut self.actors[id];
            actor.fresh = actor.fresh.saturating_add(u16::from(bits & End::CONTACT != 0));
            strength = strength.max(actor.strength);
            // In peers for the whole slab.
            u32::from(actor.fresh).max(u32::from(actor.busiest) * steps)
        });
        // The members of a close-knit group are all busy, and none of them is a hub.
        let (peers, bound) = (a.max(b), (self.hub_peers * steps).max(PEER_FACTOR * a.min(b)));
        if peers <= bound && strength < MOST_STRENGTH {
            return bits;
        }
        let weight = u64::from(bits & End::WEIGHT) * u64::from(bound) / u64::from(peers.max(1));
        let counts = strength < MOST_STRENGTH && weight >= u64::from(UNIT / 32);
        bits & End::DISTINCT | if counts { weight as u16 } else { 0 }
    }

    /// An actor's cluster, which is a new one if it has none.
    #[inline]
    fn home(&mut self, id: ActorId) -> ClusterId {
        if self.partition.of(id) == ClusterId::NOWHERE {
            let cluster = self.partition.found_for_one();
            self.partition.reseat(id, 0, cluster);
            self.actors[id].slack = -1;
        }
        self.partition.of(id)
    }
}

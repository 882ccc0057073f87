//! Takes links out of the graph: when the window moves on, or when an event makes them misleading.

use prefetch_index::prefetch_index;

use super::{ActorId, ClusterId, End, Graph};
use crate::engine::window::Slab;

/// An actor is a hub with this many times the mean number of peers in a step.
const HUB_FACTOR: u64 = 8;
/// Nobody is a hub with this many peers in a step, or fewer.
const LEAST_HUB_PEERS: u32 = 16;
/// The bound for the first slab, when nothing is known of the feed.
pub const FIRST_HUB_PEERS: u32 = 128;
/// Links too old even to be evidence are dropped once in this many slabs.
const SWEEP: u64 = 4;

/// How many actors ahead the memory is asked for.
const AHEAD: usize = 16;

impl Graph {
    /// Moves the window on by one slab. An actor with no links left is forgotten, unless it is `needed`.
    pub fn roll(&mut self, needed: impl Fn(ActorId) -> bool) {
        let Slab { contacts, steps, .. } = *self.window.slab(0);
        let steps = steps.max(1) as u16;
        self.window.open_slab();

        let now = self.window.number();
        let sweep = now.is_multiple_of(SWEEP) && now >= self.window.history() as u64;
        let mut active = 0;
        for id in self.actors.ids() {
            if id.index() + AHEAD < self.actors.slots() {
                let next = &self.actors[ActorId(id.0 + AHEAD as u32)];
                prefetch_index(&next.ends, next.expired as usize);
                prefetch_index(&next.ends, if sweep { 0 } else { next.expired as usize + 4 });
            }
            let actor = &mut self.actors[id];
            active += u64::from(actor.fresh > 0);
            actor.busiest = (std::mem::take(&mut actor.fresh) / steps)
                .max(actor.busiest - actor.busiest.div_ceil(8));
            self.expire(id);
            if sweep && self.trim(id) && !needed(id) {
                self.actors.forget(id);
            }
        }
        self.hub_peers = LEAST_HUB_PEERS
            .max((HUB_FACTOR * 2 * contacts / u64::from(steps) / active.max(1)) as u32);
    }

    #[inline]
    fn expire(&mut self, id: ActorId) {
        let (now, length, home) =
            (self.window.number(), self.window.length(), self.partition.of(id));
        let actor = &mut self.actors[id];
        let (mut count, mut all, mut inside) = (0, 0, 0);
        for end in actor.live().iter().take_while(|end| end.age(now) >= length) {
            count += 1;
            all += end.weight() as i32;
            inside += end.weight() as i32 * i32::from(self.partition.of(end.peer) == home);
        }
        actor.expired += count;
        if all > 0 {
            self.shift(id, home, false, inside - all);
            self.shift(id, home, true, -inside);
        }
    }

    /// Drops an actor's links from before the history, and says whether that leaves none.
    fn trim(&mut self, id: ActorId) -> bool {
        let (now, history) = (self.window.number(), self.window.history());
        let actor = &mut self.actors[id];
        let stale = actor.ends.iter().take_while(|end| end.age(now) >= history).count();
        actor.ends.drain(..stale);
        actor.expired -= stale as u32;
        if actor.ends.capacity() > 4 * actor.ends.len() {
            actor.ends.shrink_to(2 * actor.ends.len());
        }
        actor.ends.is_empty()
    }

    /// Takes the weight off the links that `stale` picks by their two clusters and their age. They
    /// remain as evidence. `actors` must include both ends of each, and `stale` must be symmetric.
    pub fn retire(&mut self, actors: &[ActorId], stale: impl Fn([ClusterId; 2], usize) -> bool) {
        let now = self.window.number();
        for &id in actors {
            for index in self.actors[id].expired as usize..self.actors[id].ends.len() {
                let end = self.actors[id].ends[index];
                let [home, other] = [id, end.peer].map(|id| self.partition.of(id));
                if end.weight() > 0 && stale([home, other], end.age(now)) {
                    self.actors[id].ends[index].bits &= !End::WEIGHT;
                    self.shift(id, home, home == other, -(end.weight() as i32));
                }
            }
        }
    }
}

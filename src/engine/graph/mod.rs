//! The temporal graph with its partition, kept up as links come and go.
//!
//! A node is an (actor, step), and each end of a link names its node. All of an actor's nodes in the
//! window move together, as if continuity links of unbounded weight joined them, so the partition is
//! one of actors.

mod actors;
mod arrivals;
mod check;
mod expiry;
mod moves;
mod partition;
mod repeats;
mod resolution;

pub use actors::{ActorId, Actors, End};
pub use arrivals::Arrivals;
pub use partition::{ClusterId, Partition};
pub use repeats::UNIT;
use serde::{Deserialize, Serialize};

use super::modularity::{Frontier, Objective, Tally};
use super::window::Window;

/// Two actors that were linked in one step, however often. The tests count these.
#[derive(Clone, Copy, Debug)]
pub struct Contact {
    /// The end that it was reached from.
    pub actor: ActorId,
    /// The other end.
    pub peer: ActorId,
    /// The slab's age.
    pub age: usize,
}

impl Contact {
    /// True at just one of its two ends, so that it can be counted once.
    pub fn leads(self) -> bool {
        self.actor < self.peer
    }
}

/// One feed's links, over the window and a little further back.
#[derive(Debug, Serialize, Deserialize)]
pub struct Graph {
    /// The slabs.
    pub window: Window,
    /// The actors and their links.
    pub actors: Actors,
    /// Their clusters.
    pub partition: Partition,
    /// The resolution of modularity.
    pub resolution: f64,
    /// How many times local moves have visited an actor.
    pub visits: u64,
    forecast: resolution::Forecast,
    repeats: repeats::Repeats,
    /// With more peers than this in one step, an actor is a hub.
    hub_peers: u32,
    /// The actors that a change may have given a better cluster.
    frontier: Frontier,
    #[serde(skip)]
    tally: Tally,
}

impl Graph {
    /// An empty graph over a window of `length` slabs.
    pub fn new(length: u32) -> Self {
        Self {
            window: Window::new(length),
            actors: Actors::default(),
            partition: Partition::default(),
            resolution: 1.0,
            visits: 0,
            forecast: resolution::Forecast::default(),
            repeats: repeats::Repeats::default(),
            hub_peers: expiry::FIRST_HUB_PEERS,
            frontier: Frontier::default(),
            tally: Tally::default(),
        }
    }

    /// Opens a later step.
    pub fn open_step(&mut self, step: i64) {
        self.window.open_step(step);
        self.repeats.clear();
    }

    /// What local moves raise.
    pub fn objective(&self) -> Objective {
        Objective::new(self.resolution, self.partition.volume)
    }

    /// Estimates the resolution anew at a slab's close, unless it is `fixed`.
    pub fn tune(&mut self, fixed: Option<f64>) {
        let estimate = self.forecast.close(self.partition.chance());
        self.resolution = fixed.unwrap_or(estimate);
    }

    /// A cluster's members.
    pub fn members(&self, cluster: ClusterId) -> &[ActorId] {
        &self.partition[cluster].members
    }

    /// How much of the history these actors share in. When a border is corrected, an id stays with
    /// the side that has more, and not with a crowd of newcomers.
    pub fn seniority<'a>(&self, actors: impl IntoIterator<Item = &'a ActorId>) -> usize {
        let ends = actors.into_iter().flat_map(|&id| &self.actors[id].ends);
        ends.filter(|end| end.is(End::CONTACT)).count()
    }

    /// The mean age of these actors' weight in the window, from a sample of them and of their links.
    pub fn mean_age(&self, actors: &[ActorId]) -> f64 {
        const SAMPLE: usize = 32;
        let (mut weight, mut aged) = (1, 0);
        for &id in actors.iter().step_by(actors.len() / SAMPLE + 1) {
            let live = self.actors[id].live();
            for end in live.iter().step_by(live.len() / SAMPLE + 1) {
                weight += u64::from(end.weight());
                aged += u64::from(end.weight()) * end.age(self.window.number()) as u64;
            }
        }
        aged as f64 / weight as f64
    }

    /// Yields `ids`, having asked ahead for the memory of their newest links, or of all that are `live`.
    #[inline]
    pub fn warmed(&self, ids: &[ActorId], live: bool) -> impl Iterator<Item = ActorId> {
        ids.chunks(64).flat_map(move |ids| {
            for &id in ids {
                self.actors.prefetch(id);
                self.partition.prefetch(id);
            }
            ids.iter().for_each(|&id| self.actors[id].prefetch(live));
            ids.iter().copied()
        })
    }

    /// The contacts of `actors` in the newest `depth` slabs, each from every end that is among them.
    pub fn contacts(&self, actors: &[ActorId], depth: usize) -> impl Iterator<Item = Contact> {
        let now = self.window.number();
        self.warmed(actors, true).flat_map(move |actor| {
            let ends =
                self.actors[actor].ends.iter().rev().take_while(move |end| end.age(now) < depth);
            let contact = move |end: &End| Contact { actor, peer: end.peer, age: end.age(now) };
            ends.filter(|end| end.is(End::CONTACT)).map(contact)
        })
    }

    /// How many links, actors and pairs it holds. Memory follows this.
    pub fn held(&self) -> u64 {
        self.window.links().max(self.repeats.len() as u64) + self.actors.len() as u64
    }

    /// Books a `change` in the weight at one end of a link. Arrival and expiry differ only in sign.
    #[inline]
    fn shift(&mut self, id: ActorId, home: ClusterId, inside: bool, change: i32) {
        let actor = &mut self.actors[id];
        actor.strength = actor.strength.wrapping_add_signed(change);
        // Weight lost from another cluster may not have been the nearest rival's, so it adds no slack.
        actor.slack = actor.slack.saturating_add(if inside { change } else { -change.max(0) });
        self.partition.weigh(home, change.into());
        self.partition.inside =
            self.partition.inside.wrapping_add_signed(i64::from(change) * i64::from(inside));
        if actor.slack < 0 || actor.strength <= moves::NEWCOMER {
            self.frontier.push(id.0);
        }
    }
}

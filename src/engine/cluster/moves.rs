//! Local moves, from the queue of actors that a change has disturbed.

use super::{ClusterId, Network};
use crate::engine::graph::{ActorId, UNIT};
use crate::engine::modularity::Objective;
use crate::engine::parameters::LEAF_DISCOUNT;

/// An actor with no more than this strength is visited at each change, so it is placed promptly.
pub const NEWCOMER: u32 = 2 * UNIT;
/// A move must gain more weight than this, so rounding cannot keep moves going.
const LEAST_GAIN: f64 = 1.0;
/// An actor is not visited again until one part in this many of its strength has turned against
/// its cluster. That bounds the work for each link, however large the hub.
const LEAST_SLACK: u32 = 16;
/// Two communities may remember one link for different times, so moves could chase each other. What
/// is queued after this many waves waits for the next tick.
const WAVES: usize = 12;

impl Network {
    /// Runs local moves, and returns how many actors it visited. `rooted` hears of each that has
    /// more than one link's weight in its cluster.
    pub fn settle(&mut self, resolution: f64, mut rooted: impl FnMut(ActorId)) -> u64 {
        let mut visits = 0;
        for _ in 0..WAVES {
            let queued = self.frontier.iter().len();
            for _ in 0..queued {
                let Some(id) = self.frontier.pop().map(ActorId) else { break };
                let (actors, ahead) = (&self.graph.actors, |n| self.frontier.iter().nth(n));
                ahead(4).into_iter().for_each(|next| actors.prefetch(ActorId(next)));
                ahead(1).into_iter().for_each(|next| actors[ActorId(next)].prefetch(40));
                visits += 1;
                if self.visit(id, resolution) >= u64::from(NEWCOMER) {
                    rooted(id);
                }
            }
        }
        visits
    }

    /// Puts an actor in its best cluster, and returns its weight there.
    fn visit(&mut self, id: ActorId, resolution: f64) -> u64 {
        let (actor, home) = (&self.graph.actors[id], self.partition.of(id));
        let strength = actor.strength;
        if strength == 0 {
            return 0;
        }
        actor.ends.iter().for_each(|end| self.partition.prefetch(end.peer));
        self.tally.reset(self.partition.slots());
        let mut counted = 0;
        for end in actor.ends.iter().filter(|end| end.weight() > 0) {
            let (cluster, weight) = (self.partition.of(end.peer), end.weight());
            if cluster != ClusterId::NOWHERE {
                let is_leaf = self.graph.actors[end.peer].strength <= weight && weight < strength;
                let weight = if is_leaf { weight.div_ceil(LEAF_DISCOUNT) } else { weight };
                self.tally.add(cluster.0, weight.into());
                counted += weight;
            }
        }
        let volume = |cluster| self.partition[ClusterId(cluster)].volume;
        let resolution = resolution * f64::from(counted) / f64::from(strength);
        let objective = Objective::new(resolution, self.partition.volume);
        let best = objective.best_move(&self.tally, strength.into(), home.0, volume);
        let weight = self.tally.get(best.to);
        let rivals = self.tally.iter().filter(|&(cluster, _)| cluster != best.to);
        let rival = rivals.map(|(_, weight)| weight).max().unwrap_or(0);
        if best.advantage > LEAST_GAIN {
            self.relocate(id, ClusterId(best.to));
        }
        self.graph.actors[id].slack =
            ((best.affinity - rival as f64) as i32).max((strength / LEAST_SLACK) as i32);
        weight
    }

    /// Moves an actor, and queues the peers that might follow it. Takes time in its links.
    fn relocate(&mut self, id: ActorId, to: ClusterId) {
        let (from, actors) = (self.partition.of(id), &mut self.graph.actors);
        self.partition.reseat(id, actors[id].strength, to, self.graph.timeline.now());
        for index in 0..actors[id].ends.len() {
            let end = actors[id].ends[index];
            let (cluster, weight) = (self.partition.of(end.peer), end.weight() as i32);
            let change = if cluster == to { weight } else { -weight << u8::from(cluster == from) };
            let peer = &mut actors[end.peer];
            peer.slack = peer.slack.saturating_add(change);
            if peer.slack < 0 {
                self.frontier.push(end.peer.0);
            }
        }
    }

    /// Moves a whole group, and queues it for local moves.
    fn transfer(&mut self, actors: &[ActorId], to: ClusterId) {
        for &id in actors {
            self.relocate(id, to);
            self.frontier.push(id.0);
        }
    }

    /// Moves all of one cluster into another.
    pub fn absorb(&mut self, from: ClusterId, to: ClusterId) {
        self.transfer(&self.partition[from].members.clone(), to);
        let older = self.partition[from].memory_from.min(self.partition[to].memory_from);
        self.partition[to].memory_from = older;
    }

    /// Moves some of a cluster's members into a new cluster.
    pub fn detach(&mut self, from: ClusterId, actors: &[ActorId]) -> ClusterId {
        let cluster = self.partition.found(self.partition[from].memory_from);
        self.transfer(actors, cluster);
        cluster
    }
}

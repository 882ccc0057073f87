//! Local moves, from the queue of actors that a change has disturbed.

use super::{ActorId, ClusterId, Graph, UNIT};

/// An actor with no more than this strength is visited at each change, so it is placed promptly.
pub const NEWCOMER: u32 = 2 * UNIT;
/// A move must gain more weight than this, so rounding cannot keep moves going.
const LEAST_GAIN: f64 = 1.0;
/// An actor is not visited again until one part in this many of its strength has turned against
/// its cluster. That bounds the work for each link, however large the hub.
const PATIENCE: u32 = 16;

impl Graph {
    /// Runs local moves until none is left. `rooted` hears of each visited actor that has more than
    /// one link's weight in its cluster.
    pub fn settle(&mut self, mut rooted: impl FnMut(ActorId)) {
        while let Some(id) = self.frontier.pop().map(ActorId) {
            self.frontier
                .iter()
                .nth(4)
                .into_iter()
                .for_each(|next| self.actors.prefetch(ActorId(next)));
            self.frontier
                .iter()
                .nth(1)
                .into_iter()
                .for_each(|next| self.actors[ActorId(next)].prefetch(true));
            if self.visit(id) >= u64::from(2 * UNIT) {
                rooted(id);
            }
        }
    }

    /// Puts an actor in its best cluster, and returns its weight there.
    fn visit(&mut self, id: ActorId) -> u64 {
        self.visits += 1;
        let (objective, home) = (self.objective(), self.partition.of(id));
        let actor = &self.actors[id];
        let strength = actor.strength;
        if self.partition[home].pinned {
            return 0;
        }
        if strength == 0 {
            self.partition.reseat(id, 0, ClusterId::NOWHERE);
            return 0;
        }
        actor.live().iter().for_each(|end| self.partition.prefetch(end.peer));
        self.tally.reset(self.partition.slots());
        for end in actor.live().iter().filter(|end| end.weight() > 0) {
            self.tally.add(self.partition.of(end.peer).0, end.weight().into());
        }
        let volume = |cluster| self.partition[ClusterId(cluster)].volume;
        let best = objective.best_move(&self.tally, strength.into(), home.0, volume);
        let weight = self.tally.get(best.to);
        let rivals = self.tally.iter().filter(|&(cluster, _)| cluster != best.to);
        let rival = rivals.map(|(_, weight)| weight).max().unwrap_or(0);
        if best.affinity < -LEAST_GAIN {
            let alone = self.partition.found();
            self.relocate(id, alone);
        } else if best.advantage > LEAST_GAIN {
            self.relocate(id, ClusterId(best.to));
        }
        self.actors[id].slack =
            ((best.affinity - rival as f64) as i32).max((strength / PATIENCE) as i32);
        if best.affinity < 0.0 { 0 } else { weight }
    }

    /// Moves an actor, and queues the peers that might follow it. Takes time in its links.
    fn relocate(&mut self, id: ActorId, to: ClusterId) {
        let from = self.partition.of(id);
        self.partition.reseat(id, self.actors[id].strength, to);
        for index in 0..self.actors[id].live().len() {
            let end = self.actors[id].live()[index];
            let (cluster, weight) = (self.partition.of(end.peer), end.weight() as i32);
            let side = i32::from(cluster == to) - i32::from(cluster == from);
            self.partition.inside =
                self.partition.inside.wrapping_add_signed((2 * side * weight).into());
            let peer = &mut self.actors[end.peer];
            peer.slack =
                peer.slack.saturating_add(if side > 0 { weight } else { (side - 1) * weight });
            if peer.slack < 0 {
                self.frontier.push(end.peer.0);
            }
        }
    }

    /// Keeps a cluster's members in it, even with no links, or lets them go again.
    pub fn pin(&mut self, cluster: ClusterId, pinned: bool) {
        if self.partition.pin(cluster, pinned) && !pinned {
            self.partition[cluster].members.iter().for_each(|id| self.frontier.push(id.0));
        }
    }

    /// Moves a whole group, and queues it for local moves.
    pub fn transfer(&mut self, actors: &[ActorId], to: ClusterId) {
        for &id in actors {
            self.relocate(id, to);
            self.frontier.push(id.0);
        }
    }

    /// Moves all of one cluster into another.
    pub fn absorb(&mut self, from: ClusterId, to: ClusterId) {
        let members = self.partition[from].members.clone();
        self.transfer(&members, to);
    }

    /// Moves some actors into a new cluster.
    pub fn detach(&mut self, actors: &[ActorId]) -> ClusterId {
        let cluster = self.partition.found();
        self.transfer(actors, cluster);
        cluster
    }
}

//! The slow twin of the running totals: it works them all out again from the links.

use super::{ClusterId, Graph};

impl Graph {
    /// Names the first invariant that does not hold. Takes time in the whole graph.
    pub fn check(&self) -> Result<(), &'static str> {
        let ensure = |holds: bool, what| if holds { Ok(()) } else { Err(what) };
        ensure(self.actors.is_sound(), "an actor's slot")?;
        ensure(self.partition.is_sound(self.actors.slots()), "the members of a cluster")?;
        ensure(
            self.frontier.iter().all(|id| (id as usize) < self.actors.slots()),
            "the queue of moves",
        )?;
        ensure(self.resolution.is_finite() && self.resolution > 0.0, "the resolution")?;

        let (now, length) = (self.window.number(), self.window.length());
        let mut volumes = vec![0; self.partition.slots()];
        let (mut inside, mut asymmetry) = (0, 0_u64);
        for id in self.actors.ids() {
            let (actor, home) = (&self.actors[id], self.partition.of(id));
            ensure(actor.ends.is_sorted_by(|a, b| a.age(now) >= b.age(now)), "the order of links")?;
            let expired = actor.ends.partition_point(|end| end.age(now) >= length);
            ensure(expired == actor.expired as usize, "the edge of the window")?;
            let mut strength = 0;
            for end in actor.live() {
                let weight = u64::from(end.weight());
                strength += weight;
                inside += weight * u64::from(self.partition.of(end.peer) == home);
                let span = u64::from(id.0).wrapping_sub(end.peer.0.into());
                asymmetry = asymmetry.wrapping_add(span.wrapping_mul(weight));
            }
            ensure(strength == u64::from(actor.strength), "an actor's strength")?;
            ensure(strength == 0 || home != ClusterId::NOWHERE, "an actor's seat")?;
            volumes[home.index()] += strength;
        }
        ensure(asymmetry == 0, "the two ends of a link")?;
        ensure(
            self.partition.ids().all(|id| self.partition[id].volume == volumes[id.index()]),
            "a volume",
        )?;
        ensure(self.partition.volume == volumes.iter().sum::<u64>(), "the total volume")?;
        ensure(self.partition.inside == inside, "the weight inside clusters")
    }
}

//! The temporal graph: actors, their links, and what each link weighs.
//!
//! A node is an (actor, period), and each end of a link names its node. All of an actor's nodes
//! move together, as if continuity links of unbounded weight joined them, so clusters are sets of
//! actors.

mod actors;
mod contacts;
mod end;
mod timeline;

pub use actors::{Actor, ActorId, Actors};
pub use contacts::{Habits, Link};
pub use end::{End, UNIT};
pub use timeline::{Step, Timeline, Totals};

/// One feed's links.
#[derive(Debug, Default)]
pub struct Graph {
    /// The steps.
    pub timeline: Timeline,
    /// The actors and their links.
    pub actors: Actors,
    /// How this feed's actors usually behave.
    pub habits: Habits,
}

impl Graph {
    /// How many of an actor's ends are older than `step`.
    pub fn ends_before(&self, actor: ActorId, step: Step) -> usize {
        let links = self.timeline.totals.links;
        let age = self.timeline.links_since(step);
        self.actors[actor].ends.iter().take_while(|end| end.age(links) > age).count()
    }

    /// Whether none of an actor's ends is older than `step`.
    pub fn is_new(&self, actor: ActorId, step: Step) -> bool {
        let links = self.timeline.totals.links;
        let age = self.timeline.links_since(step);
        self.actors[actor].ends.first().is_none_or(|end| end.age(links) <= age)
    }

    /// Yields `ids`, having asked ahead for the memory of their links.
    #[inline]
    pub fn warmed(&self, ids: &[ActorId]) -> impl Iterator<Item = ActorId> {
        ids.chunks(32).flat_map(move |ids| {
            ids.iter().for_each(|&id| self.actors.prefetch(id));
            ids.iter().for_each(|&id| self.actors[id].prefetch(40));
            ids.iter().copied()
        })
    }

    /// Names the first invariant that does not hold. Takes time in the whole graph.
    pub fn check(&self) -> Result<(), &'static str> {
        let ensure = |holds: bool, what| if holds { Ok(()) } else { Err(what) };
        ensure(self.timeline.is_sound(), "the timeline")?;
        ensure(self.actors.is_sound(), "an actor's slot")?;
        ensure(self.habits.is_sound(), "the feed's habits")?;
        let links = self.timeline.totals.links;
        let ages = 1..=self.timeline.links_since(self.timeline.horizon);
        self.actors.ids().map(|id| &self.actors[id]).try_for_each(|actor| {
            let (ends, strength) = (&actor.ends, u64::from(actor.strength));
            ensure(ends.is_sorted_by(|a, b| a.age(links) >= b.age(links)), "the order of links")?;
            ensure(ends.iter().all(|end| ages.contains(&end.age(links))), "the age of a link")?;
            let weights = ends.iter().map(|end| u64::from(end.weight()));
            ensure(strength == weights.sum::<u64>(), "an actor's strength")
        })
    }
}

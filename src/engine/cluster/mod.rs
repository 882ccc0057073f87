//! The graph together with its clusters, kept up by local modularity moves as links come and go.

mod bisect;
mod expiry;
mod moves;
mod partition;

pub use bisect::{Bisection, Bisector};
pub use partition::{Cluster, ClusterId, Partition};

use super::graph::{ActorId, End, Graph, Link};
use super::modularity::{Frontier, Objective, Tally};

/// A contact as it arrived, before any move.
#[derive(Clone, Copy, Debug)]
pub struct Arrival {
    /// The clusters of its two actors.
    pub clusters: [ClusterId; 2],
    /// Whether both had been placed by other links, so that this one tests the clusters.
    pub held_out: bool,
}

/// A graph and its partition.
#[derive(Debug, Default)]
pub struct Network {
    /// The links.
    pub graph: Graph,
    /// The clusters.
    pub partition: Partition,
    /// The actors that a change may have given a better cluster.
    pub frontier: Frontier,
    /// Scratch space for local moves.
    pub tally: Tally,
}

impl Network {
    /// Takes in a link, and describes it if it is a contact.
    #[inline]
    pub fn add(&mut self, link: &Link) -> Option<Arrival> {
        let Self { graph, partition, .. } = self;
        let strengths = link.actors.map(|id| graph.actors[id].strength);
        let is_placed = |id| graph.actors[id].ends.last().is_some_and(|end| !end.is(End::FADED));
        let held_out = !strengths.contains(&0) && link.actors.into_iter().all(is_placed);
        let added = graph.add(link, |id| partition[partition.of(id)].memory_from);
        if added.weight == 0 {
            return None;
        }
        if link.actors.iter().any(|&id| self.partition.of(id) == ClusterId::NOWHERE) {
            self.seat_newcomers(link.actors, strengths);
        }
        let clusters = link.actors.map(|id| self.partition.of(id));
        for (actor, home) in link.actors.into_iter().zip(clusters) {
            self.partition[home].changed = self.graph.timeline.now();
            self.shift(actor, home, clusters[0] == clusters[1], added.weight.into());
        }
        added.is_contact.then_some(Arrival { clusters, held_out })
    }

    /// Makes a newcomer's first move: to its partner. A partner that hangs on one link gains more
    /// with the newcomer than where it is, so the two start a cluster, as two newcomers do.
    fn seat_newcomers(&mut self, pair: [ActorId; 2], strengths: [u32; 2]) {
        let (timeline, actors) = (&self.graph.timeline, &self.graph.actors);
        let partner = usize::from(self.partition.of(pair[0]) == ClusterId::NOWHERE);
        let home = self.partition.of(pair[partner]);
        let hangs = strengths[partner] <= actors[pair[partner]].ends[0].weight();
        let is_pair = self.partition[home].members.len() <= 2;
        let stays = home != ClusterId::NOWHERE && (is_pair || !hangs);
        let to = if stays { home } else { self.partition.found(timeline.totals.links) };
        for (id, strength) in pair.into_iter().zip(strengths) {
            if self.partition.of(id) != to {
                self.partition.reseat(id, strength, to, timeline.now());
            }
        }
    }

    /// Books a `change` in the weight at one end of a link, which the actor's strength already
    /// shows. Arrival and expiry differ only in sign.
    #[inline]
    fn shift(&mut self, id: ActorId, home: ClusterId, inside: bool, change: i32) {
        let actor = &mut self.graph.actors[id];
        // Weight lost from another cluster may not have been the nearest rival's, so it adds no
        // slack.
        actor.slack = actor.slack.saturating_add(if inside { change } else { -change.max(0) });
        self.partition.weigh(home, change.into());
        if actor.slack < 0 || actor.strength <= moves::NEWCOMER {
            self.frontier.push(id.0);
        }
    }

    /// A cluster's members.
    pub fn members(&self, cluster: ClusterId) -> &[ActorId] {
        &self.partition[cluster].members
    }

    /// The partition's modularity, from the links of about `sample` actors.
    pub fn modularity(&self, resolution: f64, sample: usize) -> f64 {
        let Self { graph, partition, .. } = self;
        let sample: Vec<_> =
            graph.actors.ids().step_by(graph.actors.slots() / sample + 1).collect();
        let (mut inside, mut all) = (0, 0);
        for id in graph.warmed(&sample) {
            let (actor, home) = (&graph.actors[id], partition.of(id));
            let weights =
                actor.ends.iter().map(|of| of.weight() * u32::from(partition.of(of.peer) == home));
            inside += u128::from(weights.sum::<u32>());
            all += u128::from(actor.strength);
        }
        let inside = (inside * u128::from(partition.volume) / all.max(1)) as u64;
        let squares = partition.ids().map(|id| u128::from(partition[id].volume).pow(2));
        Objective::new(resolution, partition.volume).modularity(inside, squares.sum())
    }

    /// Names the first invariant that does not hold. Takes time in the whole graph.
    pub fn check(&self) -> Result<(), &'static str> {
        let ensure = |holds: bool, what| if holds { Ok(()) } else { Err(what) };
        let Self { graph, partition, frontier, .. } = self;
        graph.check()?;
        ensure(partition.is_sound(), "the members of a cluster")?;
        ensure(frontier.iter().all(|id| (id as usize) < graph.actors.slots()), "a queued move")?;
        let mut volumes = vec![0; partition.slots()];
        for id in graph.actors.ids() {
            volumes[partition.of(id).index()] += u64::from(graph.actors[id].strength);
        }
        ensure(volumes[ClusterId::NOWHERE.index()] == 0, "an actor's seat")?;
        ensure(partition.volume == volumes.iter().sum::<u64>(), "the total volume")?;
        (0..).map(ClusterId).zip(volumes).try_for_each(|(id, volume)| {
            ensure(partition[id].volume == volume, "a volume")?;
            let Cluster { memory_from, changed, .. } = partition[id];
            let is_past =
                memory_from <= graph.timeline.totals.links && changed < graph.timeline.end().max(1);
            ensure(is_past, "a cluster's age")
        })
    }
}

//! The communities as they were a few slabs ago.
//!
//! When two communities merge, or one scatters, local moves start to shift members at once. Judged by
//! those new borders, the old links would look as mixed as the new ones. So the tests undo recent moves.

use foldhash::HashMap;

use super::Register;
use crate::engine::graph::{ActorId, ClusterId, Graph};

/// Where the actors who have lately moved came from.
#[derive(Debug, Default)]
pub struct Hindsight {
    /// By actor.
    origins: Vec<Option<ClusterId>>,
    leavers: HashMap<ClusterId, Vec<ActorId>>,
}

impl Hindsight {
    pub fn new(graph: &Graph, register: &Register) -> Self {
        let unpublished = register
            .movers(graph)
            .into_iter()
            .filter_map(|actor| Some((actor, register.label(actor)?)));
        let mut hindsight = Self { origins: vec![None; graph.actors.slots()], ..Self::default() };
        for (actor, community) in register.departures().chain(unpublished) {
            if let Some(origin) = register.cluster_of(community)
                && hindsight.origins[actor.index()].is_none()
            {
                hindsight.origins[actor.index()] = Some(origin);
                hindsight.leavers.entry(origin).or_default().push(actor);
            }
        }
        hindsight
    }

    /// The cluster of the community that an actor was in, or else its present one.
    pub fn home(&self, graph: &Graph, actor: ActorId) -> ClusterId {
        self.origins[actor.index()].unwrap_or(graph.partition.of(actor))
    }

    /// The actors whose [`home`](Self::home) is this cluster.
    pub fn members(&self, graph: &Graph, cluster: ClusterId) -> Vec<ActorId> {
        let stayers =
            graph.members(cluster).iter().filter(|actor| self.origins[actor.index()].is_none());
        stayers.chain(self.leavers.get(&cluster).into_iter().flatten()).copied().collect()
    }

    /// Lets go of a cluster's past, because it has become something else.
    pub fn release(&mut self, cluster: ClusterId) {
        for actor in self.leavers.remove(&cluster).unwrap_or_default() {
            self.origins[actor.index()] = None;
        }
    }
}

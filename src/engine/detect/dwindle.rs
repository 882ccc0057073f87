//! A community that has too few members left ends: in its heir, or else by a dissolve.

use foldhash::HashMap;

use super::dissolve::union;
use super::{Detectors, Proposal};
use crate::engine::cluster::ClusterId;
use crate::engine::communities::Community;
use crate::engine::evidence::Ledger;
use crate::engine::graph::{ActorId, Step};
use crate::engine::statistics::{Contrast, Finding};
use crate::model::CommunityId;

/// The actors who have moved in the open step, by the community that they were said to be in.
pub type Leavers = HashMap<CommunityId, Vec<ActorId>>;

impl Detectors<'_> {
    pub(super) fn leavers(&self) -> Leavers {
        let mut leavers = Leavers::default();
        for &actor in &self.network.partition.moved {
            if let Some(id) = self.register.label(actor) {
                leavers.entry(id).or_default().push(actor);
            }
        }
        leavers
    }

    pub(super) fn dwindle(
        &self,
        cluster: ClusterId,
        community: &Community,
        leavers: &Leavers,
    ) -> Proposal {
        let leavers = leavers.get(&community.id).map_or(&[][..], Vec::as_slice);
        let (ledger, members) =
            (&self.evidence[cluster], union(leavers, self.network.members(cluster)));
        let known = union(&members, &ledger.actors(0..Step::MAX));
        let links = self.links_of(&known, ledger.from.min(self.now()));
        let finding = self.decline(community, &links);

        let peers = || links.outside.iter().map(|contact| contact.actors[1]);
        let heir = if community.record.is_none() || self.have_left(cluster, community, &members) {
            self.closest(cluster, known.iter().copied().chain(peers())).map(|(heir, _)| heir)
        } else {
            let host = self.host(cluster, community, peers(), links.inside.len());
            host.filter(|_| finding.score <= self.scale.bar())
        };
        match heir {
            Some(into) => Proposal::Join { into, finding: None },
            None if community.record.is_none() => Proposal::Lapse,
            None => Proposal::Dissolve { members, finding },
        }
    }

    /// Sets the `links` that are left against a community's baseline, which has no steps of its
    /// own.
    fn decline(&self, community: &Community, links: &Ledger) -> Finding {
        let since = links.period(self.timeline(), links.from..self.now() + 1);
        let evidence = Contrast::in_time(community.baseline.period, since).evidence();
        let score = self.scale.damp(evidence, since.steps) / self.scale.dispersion;
        Finding { steps: since.steps as u32, base: 0, score }
    }

    /// Whether most of a community has gone over to others, counting its last `members`.
    fn have_left(&self, cluster: ClusterId, community: &Community, members: &[ActorId]) -> bool {
        let places = members.iter().map(|&actor| self.network.partition.of(actor));
        let seated = places.filter(|place| ![cluster, ClusterId::NOWHERE].contains(place)).count();
        2 * (seated as i64 - i64::from(community.baseline.transfers))
            > community.baseline.size.into()
    }
}

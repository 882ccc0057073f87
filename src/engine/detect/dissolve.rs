//! A community dissolves when its members stop meeting.

use std::collections::BTreeMap;

use super::{Detectors, Proposal, Sign};
use crate::engine::cluster::ClusterId;
use crate::engine::communities::Community;
use crate::engine::evidence::Ledger;
use crate::engine::graph::{ActorId, Step};
use crate::engine::parameters::{
    COMEBACK, ENTANGLED, FALLEN, MOVED, PATIENCE, SEASON_DAYS, STILL_MEETING,
};
use crate::engine::statistics::{self, Finding, Period};
use crate::model::EventKind;

/// The cluster that comes most often, and how often.
fn commonest(clusters: impl Iterator<Item = ClusterId>) -> Option<(ClusterId, usize)> {
    let mut counts = BTreeMap::<_, usize>::new();
    clusters.for_each(|cluster| *counts.entry(cluster).or_default() += 1);
    counts.into_iter().max_by_key(|&(_, count)| count)
}

/// Everyone in either list, in order.
pub fn union(some: &[ActorId], others: &[ActorId]) -> Vec<ActorId> {
    let mut all = [some, others].concat();
    all.sort_unstable();
    all.dedup();
    all
}

impl Detectors<'_> {
    /// Tests whether the contacts in a community's `periods` have stopped.
    pub(super) fn dissolve(
        &self,
        cluster: ClusterId,
        community: &Community,
        periods: &[Period],
        signs: &mut Vec<Sign>,
    ) -> Option<Proposal> {
        let (finding, contrast) = statistics::fall(periods, &self.scale)?;
        let matters = self.is_event(&finding) || self.is_watching() && self.is_building(&finding);
        if !matters || community.record.is_none() {
            return None;
        } else if self.is_pause(community, &finding) {
            return self.is_event(&finding).then_some(Proposal::Pause);
        }
        let began = self.began(&finding);
        let base = began - finding.base..began;
        // Those who went elsewhere long before are no part of this.
        let lately = self.evidence[cluster].actors(began - finding.base / 2..began);
        let members = union(self.network.members(cluster), &lately);
        // Its ledger also falls silent when its members are moved, so their own links must agree.
        let links = self.links_of(&members, base.start);
        let met = links.inside.during(base.clone()).len();
        if self.still_meet(
            &links,
            &finding,
            contrast.expected().min(met as f64 * contrast.exposure),
        ) || self.have_moved(cluster, &links, began, contrast.expected())
        {
            return None;
        }
        let peers = links.outside.during(base).iter().map(|contact| contact.actors[1]);
        let proposal = match self.host(cluster, community, peers, met) {
            Some(into) => Proposal::Subside { into, silent: began },
            None => {
                signs.push(self.sign(EventKind::Dissolve, community, &finding));
                Proposal::Dissolve { members, finding }
            }
        };
        self.is_event(&finding).then_some(proposal)
    }

    /// Whether some actors have had a fair share of the `expected` contacts, or are back lately.
    fn still_meet(&self, links: &Ledger, finding: &Finding, expected: f64) -> bool {
        let expected = |steps: u32| expected * f64::from(steps) / f64::from(finding.steps);
        let met = |steps: u32| links.inside.since(self.now() + 1 - steps).len() as f64;
        let mut lately =
            (1..).map(|halvings| finding.steps >> halvings).take_while(|&steps| steps > 0);
        met(finding.steps) > STILL_MEETING * expected(finding.steps)
            || lately.any(|steps| met(steps) > (FALLEN * expected(steps)).max(COMEBACK))
    }

    /// Whether they have been about as busy as `expected`, mostly in one other cluster.
    fn have_moved(&self, cluster: ClusterId, links: &Ledger, began: Step, expected: f64) -> bool {
        let (inside, outside) = (links.inside.since(began), links.outside.since(began));
        let count = 2 * inside.len() + outside.len();
        let ends = inside.iter().chain(inside).chain(outside);
        let place = commonest(ends.map(|end| self.network.partition.of(end.actors[1])));
        count as f64 > MOVED * expected
            && place.is_some_and(|(to, of)| to != cluster && 2 * of > count)
    }

    /// Whether a silence is no longer than those that the community has come back from.
    fn is_pause(&self, community: &Community, finding: &Finding) -> bool {
        community.rhythm.is_some_and(|rhythm| {
            f64::from(rhythm.pause) <= self.settings.steps_in(SEASON_DAYS)
                && self.began(finding) <= rhythm.seen + self.settings.memory()
                && f64::from(finding.steps) < PATIENCE * f64::from(rhythm.pause)
        })
    }

    /// The other community that most of these actors are in, and how many of them.
    pub(super) fn closest(
        &self,
        cluster: ClusterId,
        actors: impl Iterator<Item = ActorId>,
    ) -> Option<(ClusterId, usize)> {
        let places = actors.map(|actor| self.network.partition.of(actor));
        commonest(places.filter(|&place| place != cluster && self.register.proven(place).is_some()))
    }

    /// The community within which this one was a passing project, going by the contacts that it had
    /// `inside` and with these `peers`. One that has shrunk was more, and is owed its dissolve.
    pub(super) fn host(
        &self,
        cluster: ClusterId,
        community: &Community,
        peers: impl Iterator<Item = ActorId>,
        inside: usize,
    ) -> Option<ClusterId> {
        let (host, across) = self.closest(cluster, peers)?;
        (across as f64 > ENTANGLED * inside as f64 && !community.baseline.has_shrunk)
            .then_some(host)
    }
}

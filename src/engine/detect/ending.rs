//! A community ends when its members stop meeting, or when too few are left.

use std::collections::BTreeMap;

use super::{Detectors, Proposal};
use crate::engine::cluster::ClusterId;
use crate::engine::communities::Community;
use crate::engine::graph::{ActorId, Step};
use crate::engine::parameters::{ENTANGLED, FALLEN, MOVED, PATIENCE, SEASON_DAYS, STILL_MEETING};
use crate::engine::statistics::{self, Contrast, Finding, Period};

/// The cluster that comes most often, and how often.
fn commonest(clusters: impl Iterator<Item = ClusterId>) -> Option<(ClusterId, usize)> {
    let mut counts = BTreeMap::<_, usize>::new();
    clusters.for_each(|cluster| *counts.entry(cluster).or_default() += 1);
    counts.into_iter().max_by_key(|&(_, count)| count)
}

impl Detectors<'_> {
    /// Tests whether the contacts in a community's `periods` have stopped. Its ledger also falls silent when its
    /// members have only been moved, so their own links must agree.
    pub(super) fn dissolve(
        &self,
        cluster: ClusterId,
        community: &Community,
        periods: &[Period],
    ) -> Option<Proposal> {
        let (finding, contrast) = statistics::fall(periods, &self.scale)?;
        if !self.is_event(&finding) || community.record.is_none() {
            return None;
        } else if self.is_pause(community, &finding) {
            return Some(Proposal::Pause);
        }
        let began = self.began(&finding);
        let (base, after) = (began - finding.base..began, began..Step::MAX);
        let mut members = self.evidence[cluster].actors(base.clone());
        let links = self.links_of(&members, base.start);
        let (met, meet) =
            (links.inside.during(base.clone()).len() as f64, links.inside.during(after.clone()));

        let expected = contrast.expected().min(met * contrast.exposure);
        let lately = finding.steps.div_ceil(2);
        let met_lately = links.inside.since(self.now() + 1 - lately).len() as f64;
        let is_back = met_lately * f64::from(finding.steps) > FALLEN * expected * f64::from(lately);
        let still_meet = is_back || meet.len() as f64 > STILL_MEETING * expected;
        let ends = meet.iter().chain(meet).chain(links.outside.during(after));
        let places: Vec<_> = ends.map(|of| self.network.partition.of(of.actors[1])).collect();
        let have_moved = places.len() as f64 > MOVED * contrast.expected()
            && commonest(places.iter().copied())
                .is_some_and(|(to, count)| to != cluster && 2 * count > places.len());
        if still_meet || have_moved {
            return None;
        }
        let peers = links.outside.during(base).iter().map(|contact| contact.actors[1]);
        if let Some((into, across)) = self.closest(cluster, peers)
            && across as f64 > ENTANGLED * met
        {
            return Some(Proposal::Join { into, finding: None });
        }
        members.extend(self.network.members(cluster));
        members.sort_unstable();
        members.dedup();
        Some(Proposal::Dissolve { members, finding })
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
    fn closest(
        &self,
        cluster: ClusterId,
        actors: impl Iterator<Item = ActorId>,
    ) -> Option<(ClusterId, usize)> {
        let places = actors.map(|actor| self.network.partition.of(actor));
        commonest(places.filter(|&place| place != cluster && self.register.proven(place).is_some()))
    }

    /// Ends a community that has too few members. It has dissolved if its contacts prove that they
    /// stopped, or if it has no heir.
    pub(super) fn fade(&self, cluster: ClusterId, community: &Community) -> Option<Proposal> {
        let (ledger, partition) = (&self.evidence[cluster], &self.network.partition);
        if partition[cluster].members.len() >= self.least_size() {
            return None;
        }
        let was_member = |&actor: &ActorId| self.register.label(actor) == Some(community.id);
        let mut members: Vec<_> = partition.moved.iter().copied().filter(was_member).collect();
        members.extend(&partition[cluster].members);
        members.sort_unstable();
        members.dedup();

        let mut known = [&members[..], &ledger.actors(0..Step::MAX)].concat();
        known.sort_unstable();
        known.dedup();
        let (from, baseline) = (ledger.from.min(self.now()), &community.baseline);
        let links = self.links_of(&known, from);
        let since = links.period(self.timeline(), links.from..self.now() + 1);
        let evidence = Contrast::in_time(baseline.period, since).evidence();
        let score = self.scale.damp(evidence, since.steps) / self.scale.dispersion;
        let finding = Finding { steps: since.steps as u32, base: 0, score };

        let is_seated =
            |&&id: &&ActorId| ![cluster, ClusterId::NOWHERE].contains(&partition.of(id));
        let gone_over =
            members.iter().filter(is_seated).count() as i64 - i64::from(baseline.transfers);
        let have_left = 2 * gone_over > i64::from(baseline.size);
        let has_stopped = community.record.is_some() && !have_left && score > self.scale.bar();
        let peers = links.outside.iter().map(|contact| contact.actors[1]);
        Some(match self.closest(cluster, known.iter().copied().chain(peers)) {
            Some((into, _)) if !has_stopped => Proposal::Join { into, finding: None },
            _ if community.record.is_none() => Proposal::Lapse,
            _ => Proposal::Dissolve { members, finding },
        })
    }
}

//! A group forms, or resumes, when its contacts rise from next to nothing.

use std::collections::BTreeMap;

use super::{Detectors, Identity, Proposal, Sign};
use crate::engine::cluster::ClusterId;
use crate::engine::communities::{Community, Dormant};
use crate::engine::evidence::Ledger;
use crate::engine::graph::Step;
use crate::engine::parameters::{ABSENT, RETURNED, RISEN, STRANGERS, STRAYS, SWAMPED, WATCH};
use crate::engine::statistics::{self, Contrast, Finding, Period};
use crate::model::{CommunityId, EventKind};

impl Detectors<'_> {
    /// Tests whether a community is a group that was not there before. `periods` are its ledger's.
    pub(super) fn form(
        &self,
        cluster: ClusterId,
        community: &Community,
        periods: &[Period],
        signs: &mut Vec<Sign>,
    ) -> Option<Proposal> {
        let (ledger, now) = (&self.evidence[cluster], self.now());
        let is_fresh = community.watched > now || ledger.is_due(1, now);
        if !is_fresh || community.rising {
            return None;
        }
        let first = statistics::rise(periods, RISEN, WATCH, |_| 1.0, &self.scale)?;
        if self.began(&first) < community.watched && self.is_building(&first) {
            signs.push(self.sign(EventKind::Form, community, &first));
        }
        if first.score <= self.scale.bar() {
            return None;
        }
        // The ledger also rises when members are moved here, so their own links must agree.
        let from = ledger.from.max(self.register.taken_over);
        let history = Ledger::gather(self.network, cluster, from);
        let periods = history.periods(self.timeline());
        let rise = |from| {
            let recurring = |steps| history.recurring(now + 1 - steps);
            statistics::rise(&periods, from, 1.0, recurring, &self.scale)
                .filter(|of| self.is_event(of))
        };
        let finding =
            rise(ABSENT).or_else(|| rise(RISEN).filter(|of| self.were_strangers(&history, of)))?;

        let began = self.began(&finding);
        let is_own = began < community.watched;
        let is_swamped = || {
            let (old, active) = (ledger.actors(0..began), history.actors(began..Step::MAX));
            let stayers = active.iter().filter(|actor| old.binary_search(actor).is_ok());
            (stayers.count() as f64) < SWAMPED * active.len() as f64
        };
        if !(is_own || is_swamped()) || !self.is_assembled(&history, began) {
            return None;
        }
        let identity = match self.returning(cluster) {
            // This rise is older than the dissolve that has been told of.
            Some((_, dormant)) if began <= dormant.silent => return None,
            Some((id, _)) => Identity::Dormant(id),
            None if is_own => Identity::Kept,
            None => Identity::New,
        };
        Some(Proposal::Form { identity, finding })
    }

    /// Whether those who have met since a rise began had hardly met before.
    fn were_strangers(&self, history: &Ledger, finding: &Finding) -> bool {
        let began = self.began(finding);
        let links = self.links_of(&history.actors(began..Step::MAX), history.from);
        let periods = [began - finding.base..began, began..self.now() + 1];
        let [before, after] = periods.map(|steps| links.period(self.timeline(), steps));
        before.inside < STRANGERS * Contrast::in_feed(after, before).expected()
    }

    /// Whether few of the people who have come with a group since step `began` are still elsewhere.
    fn is_assembled(&self, history: &Ledger, began: Step) -> bool {
        let (mut strays, mut neighbours) = (0, BTreeMap::<_, usize>::new());
        for contact in history.outside.since(began) {
            let is_newcomer = self.network.graph.is_new(contact.actors[1], began);
            match self.register.get(contact.other) {
                _ if !is_newcomer => {}
                // Many groups may form at once. Only the closest could be part of this one.
                Some(other) if other.watched > began => {
                    *neighbours.entry(other.id).or_default() += 1
                }
                _ => strays += 1,
            }
        }
        let strays = strays + neighbours.into_values().max().unwrap_or(0);
        strays as f64 <= STRAYS * history.inside.since(began).len() as f64
    }

    /// The dormant community whose members have a fair share of a cluster's links.
    fn returning(&self, cluster: ClusterId) -> Option<(CommunityId, &Dormant)> {
        // For each: its members' strength now, and their share of it then.
        let mut overlaps = BTreeMap::<_, (u64, f32)>::new();
        for actor in self.network.members(cluster).iter().map(|&id| &self.network.graph.actors[id])
        {
            if let Some(&(id, share)) = self.register.former.get(&actor.name) {
                let overlap = overlaps.entry(id).or_default();
                *overlap = (overlap.0 + u64::from(actor.strength), overlap.1 + share);
            }
        }
        let is_back = |&(_, (strength, share)): &(CommunityId, (u64, f32))| {
            let now = strength as f64 / self.network.partition[cluster].volume as f64;
            now.min(share.into()) > RETURNED
        };
        let (id, _) = overlaps.into_iter().filter(is_back).max_by_key(|(_, overlap)| overlap.0)?;
        Some((id, self.register.dormant.get(&id)?))
    }
}

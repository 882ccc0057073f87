//! Carries out what a test has found, and announces it.

use std::cmp::Reverse;
use std::ops::RangeBounds;

use super::register::{Dormant, Entry};
use super::rest::Rest;
use super::series::Finding;
use super::{Review, describe};
use crate::engine::graph::{ActorId, ClusterId};
use crate::model::{CommunityId, Event, EventKind, Evidence, Output, Part};

impl Review<'_> {
    /// Makes two clusters one, with no event, and returns it. The more senior keeps its id.
    pub(super) fn join(&mut self, mut pair: [ClusterId; 2]) -> ClusterId {
        pair.sort_by_cached_key(|&cluster| {
            Reverse(self.graph.seniority(self.graph.members(cluster)))
        });
        let [kept, lost] = pair;
        self.absorb(lost, kept);
        kept
    }

    fn absorb(&mut self, lost: ClusterId, kept: ClusterId) {
        self.graph.absorb(lost, kept);
        self.past.release(lost);
        match self.register.get(kept) {
            Some(&Entry { id, .. }) => {
                let merged = self.register.get(lost).is_some();
                self.register.get_mut(kept).into_iter().for_each(|entry| entry.merged |= merged);
                self.end(lost, Some(id));
            }
            None => self.register.hand_over(lost, kept),
        }
    }

    /// Makes two communities one, and returns it. The larger keeps its id.
    pub(super) fn merge(&mut self, pair: [ClusterId; 2], finding: &Finding) -> ClusterId {
        let mut sides = pair.map(|cluster| (cluster, self.past.members(self.graph, cluster)));
        sides.sort_by_key(|(_, members)| Reverse(members.len()));
        let [(kept, larger), (lost, smaller)] = &sides;
        let evidence = self.evidence(EventKind::Merge, &[larger, smaller], finding);
        let before = self.parts([(*kept, &larger[..]), (*lost, &smaller[..])]);
        self.graph.absorb(*lost, *kept);
        self.announce(EventKind::Merge, before, &[*kept], finding, evidence);
        self.absorb(*lost, *kept);
        *kept
    }

    /// Takes the weight off the links between two clusters that have these `ages`.
    pub(super) fn sever(&mut self, pair: [ClusterId; 2], ages: impl RangeBounds<usize>) {
        let everyone = pair.map(|cluster| self.graph.members(cluster)).concat();
        self.graph.retire(&everyone, |[a, b], age| {
            ages.contains(&age) && ([a, b] == pair || [b, a] == pair)
        });
    }

    /// Moves `leavers` out into a community of their own, and returns both parts.
    pub(super) fn split(
        &mut self,
        cluster: ClusterId,
        leavers: &[ActorId],
        finding: &Finding,
    ) -> [ClusterId; 2] {
        let before = self.parts([(cluster, self.graph.members(cluster))]);
        let pair = [cluster, self.graph.detach(leavers)];
        // An old parent is kept only while that split is in the history.
        let recent = self.depth(cluster) < self.graph.window.history();
        let parent = self
            .register
            .get(cluster)
            .map(|entry| entry.parent.filter(|_| recent).unwrap_or(entry.id));
        self.register.found(pair[1], self.time, self.now());
        for part in pair {
            self.register
                .get_mut(part)
                .into_iter()
                .for_each(|entry| (entry.parent, entry.merged) = (parent, false));
        }
        // The old links across would hold the parts together until they left the window.
        self.sever(pair, finding.slabs..);
        let evidence = self.evidence(
            EventKind::Split,
            &pair.map(|cluster| self.graph.members(cluster)),
            finding,
        );
        self.announce(EventKind::Split, before, &pair, finding, evidence);
        pair
    }

    /// Announces the dissolve that a rest has come to, if that was proven.
    pub(super) fn dissolve(&mut self, cluster: ClusterId, rest: Rest) {
        let Some(&Entry { id, since, rhythm, .. }) = self.register.get(cluster) else { return };
        let Some((finding, evidence)) = rest.proof else { return };
        let former = self.past.members(self.graph, cluster);
        let presence = evidence.before.inside as f64 / evidence.before.feed.max(1) as f64;
        self.announce(
            EventKind::Dissolve,
            self.parts([(cluster, &former[..])]),
            &[],
            &finding,
            evidence,
        );
        self.end(cluster, None);

        // Its old links would make it a cluster again, or hang its members on their neighbours.
        let members = self.graph.members(cluster).to_vec();
        let peers = members.iter().flat_map(|&id| self.graph.actors[id].live()).map(|end| end.peer);
        let mut touched: Vec<_> = peers.chain(members.iter().copied()).collect();
        touched.sort_unstable();
        touched.dedup();
        let silence = (self.now() + 1 - rest.began) as usize;
        self.graph.retire(&touched, |clusters, age| age >= silence && clusters.contains(&cluster));
        for &id in &members {
            self.graph.detach(&[id]);
        }
        let dormant = Dormant {
            since,
            silent: rest.began,
            rhythm,
            dissolved: self.now(),
            presence,
            members: former,
        };
        self.register.lay_to_rest(id, dormant);
    }

    /// Announces a form or a resume.
    pub(super) fn arrive(&mut self, kind: EventKind, cluster: ClusterId, finding: &Finding) {
        let evidence = self.evidence(kind, &[self.graph.members(cluster)], finding);
        self.announce(kind, Vec::new(), &[cluster], finding, evidence);
    }

    /// Ends a cluster's community, if it has one.
    pub(super) fn end(&mut self, cluster: ClusterId, heir: Option<CommunityId>) {
        if let Some(entry) = self.register.remove(cluster) {
            self.graph.pin(cluster, false);
            self.out.push(Output::Ended {
                feed: self.feed.clone(),
                community: entry.id,
                time: self.time,
                heir,
            });
        }
    }

    pub(super) fn announce(
        &mut self,
        kind: EventKind,
        before: Vec<Part>,
        after: &[ClusterId],
        finding: &Finding,
        evidence: Evidence,
    ) {
        let (began, now) = (self.began(finding), self.now());
        for &cluster in after {
            self.past.release(cluster);
            self.register.stir(cluster, self.graph.members(cluster).len());
            if let Some(entry) = self.register.get_mut(cluster) {
                (entry.stale, entry.roster, entry.last) = (true, None, Some(kind));
                (entry.epoch, entry.announced) = (Some(began), Some(now));
            }
        }
        self.register.events += 1;
        let seq = self.register.events;
        let id = format!("{kind}-{}-{seq}", self.time.seconds());
        self.out.push(Output::Event(Box::new(Event {
            id: self.feed.as_ref().map_or_else(|| id.clone(), |feed| format!("{feed}-{id}")),
            seq,
            feed: self.feed.clone(),
            kind,
            time: self.time,
            before,
            after: self.parts(after.iter().map(|&cluster| (cluster, self.graph.members(cluster)))),
            confidence: self.bar().confidence(finding),
            evidence,
        })));
    }

    /// The slab in which a change began.
    pub(super) fn began(&self, finding: &Finding) -> u64 {
        self.now() + 1 - finding.slabs as u64
    }

    /// Clusters, each with the members to list for it, as one side of an event.
    fn parts<'m>(&self, sides: impl IntoIterator<Item = (ClusterId, &'m [ActorId])>) -> Vec<Part> {
        let part = |(cluster, members)| {
            Some(describe::part(self.graph, self.register.get(cluster)?.id, members))
        };
        let mut parts: Vec<_> = sides.into_iter().filter_map(part).collect();
        parts.sort_by_key(|part| Reverse(part.size));
        parts
    }

    pub(super) fn evidence(
        &self,
        kind: EventKind,
        parts: &[&[ActorId]],
        finding: &Finding,
    ) -> Evidence {
        describe::evidence(self.graph, self.settings.step, kind, parts, finding)
    }
}

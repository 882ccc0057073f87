//! Brings the published memberships and communities up to date.

use foldhash::HashSet;

use super::register::Roster;
use super::{Review, describe, size};
use crate::engine::graph::{ActorId, ClusterId};
use crate::model::{Community, EventKind, MEMBER_CAP, Measures, Membership, Output, Part};

/// A community whose members are the same is published again when a measure has moved this far.
const DRIFT: f64 = 0.05;
/// Its measures are looked at in each of its first slabs, and then once in as many.
const MEASURE_EVERY: u64 = 4;

impl Review<'_> {
    /// After the `last` slab of a stream, every record is exact.
    pub(super) fn publish(&mut self, last: bool) {
        self.follow_members();
        self.admit();
        self.register.movers(self.graph).into_iter().for_each(|actor| self.place(actor));
        for cluster in self.register.clusters() {
            self.compare_size(cluster);
            self.describe(cluster, last);
        }
    }

    /// Publishes where an actor is, unless that is known.
    pub(super) fn place(&mut self, actor: ActorId) {
        let community = self.register.get(self.graph.partition.of(actor)).map(|entry| entry.id);
        if community != self.register.label(actor) {
            self.register.relabel(actor, community, self.now());
            let (actor, feed) = (self.graph.actors[actor].name.clone(), self.feed.clone());
            self.out.push(Output::Membership(Membership {
                actor,
                feed,
                community,
                time: self.time,
            }));
        }
    }

    fn describe(&mut self, cluster: ClusterId, exactly: bool) {
        let now = self.now();
        let Some(entry) = self.register.get_mut(cluster) else { return };
        let due =
            now - entry.born < MEASURE_EVERY || (now + entry.id.0).is_multiple_of(MEASURE_EVERY);
        if !(entry.stale || exactly || due) {
            return;
        }
        let (members, measures) =
            (self.graph.members(cluster), describe::measures(self.graph, cluster));
        if entry.stale || drift(entry.measures, measures) > if exactly { 0.0 } else { DRIFT } {
            (entry.stale, entry.size, entry.measures) = (false, members.len(), measures);
            self.out.push(Output::Community(Box::new(Community {
                community: entry.id,
                feed: self.feed.clone(),
                time: self.time,
                size: members.len() as u32,
                members: describe::names(self.graph, members, MEMBER_CAP),
                since: entry.since,
                measures,
            })));
        }
    }

    /// Sets a community against its roster, and announces a grow or a shrink.
    fn compare_size(&mut self, cluster: ClusterId) {
        let (now, size, length) =
            (self.now(), self.graph.members(cluster).len(), self.graph.window.length() as u64);
        let Some(entry) = self.register.get(cluster) else { return };
        let outdated = match &entry.roster {
            // Quiet members are still being found until a window has passed.
            None => now + 1 - entry.epoch.unwrap_or(entry.born) >= length,
            Some(roster) => {
                let was = roster.members.len();
                let patience = if 10 * was.abs_diff(size) <= was { length } else { 3 * length };
                let outdated = now - roster.slab >= patience;
                !size::screen([was, size], [roster.presence, entry.usual.presence()])
                    .is_some_and(|kind| self.try_resize(cluster, kind))
                    && outdated
            }
        };
        if let Some(entry) = self.register.get_mut(cluster).filter(|_| outdated) {
            let members = describe::names(self.graph, self.graph.members(cluster), usize::MAX);
            entry.roster = Some(Roster { slab: now, members, presence: entry.usual.presence() });
        }
    }

    fn try_resize(&mut self, cluster: ClusterId, kind: EventKind) -> bool {
        let Some((entry, Some(roster))) =
            self.register.get(cluster).map(|entry| (entry, &entry.roster))
        else {
            return false;
        };
        let old: Vec<_> =
            roster.members.iter().filter_map(|name| self.graph.actors.find(name)).collect();
        let new = self.graph.members(cluster);
        let (smaller, larger) =
            if kind == EventKind::Grow { (&old[..], new) } else { (new, &old[..]) };
        let stayers: HashSet<_> = smaller.iter().collect();
        let changed: Vec<_> =
            larger.iter().filter(|actor| !stayers.contains(actor)).copied().collect();
        let everyone = [smaller, &changed].concat();
        let finding = size::test(self.graph, kind, &everyone, changed.len(), self.depth(cluster));
        let Some(finding) = finding.filter(|finding| self.bar().is_cleared_by(finding)) else {
            return false;
        };

        let mut evidence = self.evidence(kind, &[&everyone], &finding);
        evidence.carriers = self.evidence(kind, &[&changed], &finding).carriers;
        let members = roster.members.iter().take(MEMBER_CAP).cloned().collect();
        let before = Part { community: entry.id, size: roster.members.len() as u32, members };
        self.announce(kind, vec![before], &[cluster], &finding, evidence);
        true
    }
}

fn drift(old: Measures, new: Measures) -> f64 {
    let values = |measures: Measures| {
        [Some(measures.na), measures.sc, measures.hi].map(|value| value.unwrap_or(-1.0))
    };
    values(old).into_iter().zip(values(new)).map(|(old, new)| (old - new).abs()).fold(0.0, f64::max)
}

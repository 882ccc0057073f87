//! Decides which cluster is which community, after local moves have had their say.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::merge::Verdict;
use super::register::{Dormant, Entry};
use super::rest::Rhythm;
use super::series::{Appetite, LEAST_BEFORE};
use super::{Review, presence};
use crate::engine::graph::{ActorId, ClusterId};
use crate::engine::modularity::Tally;
use crate::model::{CommunityId, EventKind};

/// A forming group's contacts with any one neighbour may be this share of its inner ones,
const NEIGHBOUR: f64 = 0.3;
/// and those with other new clusters this share, for each slab that it has lived.
const KIN: f64 = 0.06;

impl Review<'_> {
    /// The actors who have left a community for another cluster since the last slab, by both.
    fn flows(&self) -> BTreeMap<(CommunityId, ClusterId), Vec<ActorId>> {
        let mut flows = BTreeMap::<_, Vec<_>>::new();
        for actor in self.register.movers(self.graph) {
            let to = self.graph.partition.of(actor);
            if let Some(from) = self.register.label(actor).filter(|_| to != ClusterId::NOWHERE) {
                flows.entry((from, to)).or_default().push(actor);
            }
        }
        flows
    }

    /// Takes back a stream of members from one community to another while the two may be merging.
    /// Otherwise local moves could empty one into the other before the test had spoken.
    pub(super) fn recall(&mut self) {
        for ((from, to), actors) in self.flows() {
            let Some(home) = self.register.cluster_of(from) else { continue };
            let many = 4 * actors.len() >= self.graph.members(home).len().max(8);
            if many
                && !self.has_just_had_event(home)
                && !matches!(self.judge(self.by_volume([home, to]), Appetite::Low), Verdict::Steady)
            {
                self.graph.transfer(&actors, home);
            }
        }
    }

    /// Lets a community follow most of its members to a new cluster, and ends those that are too small.
    pub(super) fn follow_members(&mut self) {
        let mut flows: Vec<_> = self.flows().into_iter().collect();
        flows.sort_by_key(|(_, actors)| Reverse(actors.len()));
        let mut heirs = BTreeMap::new();
        for ((id, to), actors) in flows {
            let Some(home) = self.register.cluster_of(id) else { continue };
            let stayers = self
                .graph
                .members(home)
                .iter()
                .filter(|&&actor| self.register.label(actor) == Some(id));
            if let Some(heir) = self.register.get(to) {
                if self.register.get(home).is_some_and(|entry| 2 * actors.len() > entry.size) {
                    heirs.insert(home, heir.id);
                }
            } else if !self.is_resting(home)
                && self.graph.members(to).len() >= self.min_size()
                && self.graph.seniority(&actors) > self.graph.seniority(stayers)
            {
                self.register.hand_over(home, to);
            }
        }
        for cluster in self.register.clusters() {
            if self.graph.members(cluster).len() < self.min_size() {
                self.end(cluster, heirs.get(&cluster).copied());
            }
        }
    }

    /// Gives an id to each cluster that has become large enough, and announces those that are new
    /// to the feed, or back.
    pub(super) fn admit(&mut self) {
        let mut tally = Tally::default();
        for cluster in self.graph.partition.ids() {
            if self.graph.members(cluster).len() < self.min_size() || !self.is_new(cluster) {
                continue;
            }
            if let Some((id, dormant)) = self.register.returning(self.graph.members(cluster)) {
                let Dormant { since, silent, rhythm, .. } = *dormant;
                let finding = presence::resume(
                    self.graph,
                    self.graph.members(cluster),
                    self.depth_from(dormant.silent),
                    dormant.presence,
                );
                if let Some(finding) = finding.filter(|finding| self.bar().is_cleared_by(finding)) {
                    self.end(cluster, Some(id));
                    self.register.wake(id);
                    let rhythm = Rhythm::after(rhythm, silent, self.began(&finding));
                    self.register
                        .insert(cluster, Entry { rhythm, ..Entry::new(id, since, self.now()) });
                    self.arrive(EventKind::Resume, cluster, &finding);
                }
                continue;
            }
            if self.register.get(cluster).is_none() {
                self.register.found(cluster, self.time, self.now());
            }
            if !self.is_new(cluster) {
                continue;
            }
            let finding = presence::form(self.graph, self.graph.members(cluster))
                .filter(|finding| self.bar().is_cleared_by(finding));
            if let Some(finding) =
                finding.filter(|finding| self.stands_alone(cluster, finding.slabs, &mut tally))
            {
                self.arrive(EventKind::Form, cluster, &finding);
            }
        }
    }

    /// Whether a cluster is more than a fragment of a group that is forming, or growing: few of its
    /// newest contacts go to any one neighbour, or to other clusters that are just as new.
    fn stands_alone(&self, cluster: ClusterId, depth: usize, tally: &mut Tally) -> bool {
        tally.reset(self.graph.partition.slots());
        for contact in self.graph.contacts(self.graph.members(cluster), depth) {
            tally.add(self.graph.partition.of(contact.peer).0, 1);
        }
        let inner = tally.get(cluster.0) as f64 / 2.0;
        let outer = || {
            tally
                .iter()
                .map(|(other, count)| (ClusterId(other), count as f64))
                .filter(|&(other, _)| other != cluster)
        };
        let kin: f64 =
            outer().filter(|&(other, _)| self.is_new(other)).map(|(_, count)| count).sum();
        outer().all(|(_, count)| count <= NEIGHBOUR * inner) && kin <= KIN * depth as f64 * inner
    }

    /// Whether a cluster is no community, or one that has had no event and not yet lived for a window.
    /// Those that were there when the feed began are not new.
    fn is_new(&self, cluster: ClusterId) -> bool {
        let young = |entry: &Entry| {
            entry.epoch.is_none()
                && entry.born >= LEAST_BEFORE as u64
                && self.now() - entry.born < self.graph.window.length() as u64
        };
        self.register.get(cluster).is_none_or(young)
    }
}

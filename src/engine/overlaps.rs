//! The communities that actors take part in besides their own.
//!
//! Each of an actor's recent links is given to its peer's community. But a link with a regular who
//! is known to visit the actor's own mostly lies there, or all who answer a visitor would seem to
//! visit in turn.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::Engine;
use super::graph::{ActorId, Step};
use super::parameters::{ALSO_DAYS, ALSO_LINKS, ALSO_SHARE, HOME_ODDS};
use crate::model::{CommunityId, Share};

/// Shares are looked at once in so many days, which takes a pass over the contacts between
/// communities.
const RENEWAL_DAYS: f64 = 14.0;
/// They are published again when one has moved this far.
const DRIFT: f64 = 0.1;
/// How many of a hub's newest links are read. They give a share to within 0.02.
const MOST_LINKS: usize = 1_024;

/// An actor's other communities, the largest share first.
pub type Shares = SmallVec<Share, 1>;
/// Those of each actor that has any, as they were last published.
pub type Overlaps = BTreeMap<ActorId, Shares>;

impl Engine {
    /// Brings the overlaps up to date, and returns the actors whose shares have changed. After the
    /// `last` step, all are looked at.
    pub(super) fn review_overlaps(&mut self, last: bool) -> Vec<ActorId> {
        let timeline = &self.network.graph.timeline;
        let steps = self.settings.steps_in(ALSO_DAYS).max(self.settings.window.into());
        let from = timeline.step_from(timeline.period(timeline.now()) + 1 - steps as i64);
        let is_due = last || timeline.end().is_multiple_of(self.settings.stride(RENEWAL_DAYS));
        let known =
            self.overlaps.iter().filter(|(actor, shares)| is_due || !self.stands(**actor, shares));
        let mut actors: Vec<_> = known.map(|(&actor, _)| actor).collect();
        if is_due {
            actors.extend(self.visitors(from));
            actors.sort_unstable();
            actors.dedup();
        }
        actors.retain(|&actor| {
            let (old, new) = (self.also(actor), self.shares(actor, from));
            let is_near = |new: &Share| {
                old.iter().any(|old| {
                    old.community == new.community && (old.share - new.share).abs() < DRIFT
                })
            };
            let has_changed = old.len() != new.len() || !new.iter().all(is_near);
            match has_changed {
                true if new.is_empty() => _ = self.overlaps.remove(&actor),
                true => _ = self.overlaps.insert(actor, new),
                false => {}
            }
            has_changed
        });
        actors
    }

    pub(super) fn also(&self, actor: ActorId) -> &[Share] {
        self.overlaps.get(&actor).map_or(&[], |shares| shares)
    }

    fn community_of(&self, actor: ActorId) -> Option<CommunityId> {
        self.register.get(self.network.partition.of(actor)).map(|community| community.id)
    }

    /// Whether an actor is where it was, and all of its other communities still exist.
    fn stands(&self, actor: ActorId, shares: &[Share]) -> bool {
        self.community_of(actor) == self.register.label(actor)
            && shares.iter().all(|share| self.register.cluster_of(share.community).is_some())
    }

    /// The actors who have had two contacts with one other cluster since step `from`.
    fn visitors(&self, from: Step) -> Vec<ActorId> {
        let (mut visitors, mut visits) = (Vec::new(), Vec::new());
        for cluster in self.register.clusters() {
            let contacts = self.evidence[cluster].outside.since(from).iter();
            visits.clear();
            visits
                .extend(contacts.map(|of| u64::from(of.actors[0].0) << 32 | u64::from(of.other.0)));
            visits.sort_unstable();
            let repeats = visits.array_windows().filter(|[a, b]| a == b);
            visitors.extend(repeats.map(|[visit, _]| ActorId((visit >> 32) as u32)));
        }
        visitors
    }

    fn shares(&self, actor: ActorId, from: Step) -> Shares {
        let graph = &self.network.graph;
        let Some(home) = self.community_of(actor) else { return Shares::new() };
        let ends = graph.actors[actor].ends[graph.ends_before(actor, from)..].iter().rev();
        // For each other community: the links there, a peer, and whether there is another.
        let (mut visits, mut links) = (BTreeMap::new(), 0.0);
        for peer in ends.take(MOST_LINKS).map(|end| end.peer).filter(|&peer| peer != actor) {
            let Some(place) = self.community_of(peer) else { continue };
            links += 1.0;
            if place != home {
                let visit = visits.entry(place).or_insert((0.0, peer, false));
                *visit =
                    (visit.0 + self.chance_away(peer, home), visit.1, visit.2 || visit.1 != peer);
            }
        }
        let share = |(community, (there, _, has_peers)): (CommunityId, (f64, ActorId, bool))| {
            let is_known = self.also(actor).iter().any(|share| share.community == community);
            let holds = has_peers
                && there >= ALSO_LINKS
                && there >= ALSO_SHARE[usize::from(is_known)] * links;
            holds.then(|| Share { community, share: (100.0 * there / links).round() / 100.0 })
        };
        let mut shares: Shares = visits.into_iter().filter_map(share).collect();
        shares.sort_by(|a, b| b.share.total_cmp(&a.share));
        shares
    }

    /// The chance that a link from a member of `home` to `peer` lies in the peer's community.
    fn chance_away(&self, peer: ActorId, home: CommunityId) -> f64 {
        let shares = self.also(peer);
        let Some(visit) = shares.iter().find(|share| share.community == home) else { return 1.0 };
        let own = (1.0 - shares.iter().map(|share| share.share).sum::<f64>()).max(0.0);
        own / (own + HOME_ODDS * visit.share)
    }
}

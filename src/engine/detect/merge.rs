//! Two communities become one when their border is gone. If it once stood, that is a merge.

use std::collections::BTreeMap;

use super::ties::sieve;
use super::{Detectors, Proposal, Scratch, Sign};
use crate::engine::cluster::ClusterId;
use crate::engine::communities::Community;
use crate::engine::evidence::Contact;
use crate::engine::graph::Step;
use crate::engine::modularity::Tally;
use crate::engine::parameters::{ALL_TOGETHER, CROSSERS, MERGE, REFIT, TOGETHER, WATCH_MERGE};
use crate::engine::statistics::{self, Border, Finding, Scale};
use crate::model::EventKind;

/// No test can pass with fewer contacts across than this,
const LEAST_ACROSS: u64 = 6;
/// or with fewer than one for this many inside the smaller side. They only save work.
const MOST_INSIDE: usize = 4;
/// The search for a start goes no further back once every neighbour is this many contacts short.
const HOPELESS: usize = 96;

/// The contacts on a border, since both sides have been watched.
struct Watched<'a> {
    from: Step,
    inside: [&'a [Contact]; 2],
    /// Each has the first side's actor first.
    across: Vec<Contact>,
}

impl Watched<'_> {
    /// Each contact, and the sides of its actors.
    fn by_side(&self) -> impl Iterator<Item = (&Contact, [bool; 2])> {
        let lists = [self.inside[0], self.inside[1], &self.across];
        let lists = lists.into_iter().zip([[false; 2], [true; 2], [false, true]]);
        lists.flat_map(|(list, sides)| list.iter().map(move |contact| (contact, sides)))
    }
}

impl Detectors<'_> {
    /// Tests a community's borders with larger ones. A merge may still be short of the bar.
    pub(super) fn merge(
        &self,
        cluster: ClusterId,
        community: &Community,
        Scratch { tally, signs, .. }: &mut Scratch,
    ) -> Option<Proposal> {
        self.suspects(cluster, community, tally).into_iter().find_map(|(other, watched)| {
            let own = watched.max(community.watched).max(self.evidence[cluster].from);
            let both = self.watch([cluster, other], own.max(self.evidence[other].from));
            let finding = self.test(&both, MERGE[1]);
            let halfway = || self.is_watching().then(|| self.test(&both, WATCH_MERGE))?;
            if let Some(finding) = finding.or_else(halfway) {
                let other = self.register.get(other).map(|of| of.id);
                signs.push(Sign { other, ..self.sign(EventKind::Merge, community, &finding) });
            }
            let finding = finding.filter(|finding| 2.0 * finding.score > self.scale.bar());
            // With half of its evidence a merge is being proven, and a correction would hide it. And what the busier has
            // forgotten still shows that the quieter had a border.
            let joins = finding.is_some()
                || self.is_one([cluster, other], &self.watch([cluster, other], own));
            joins.then_some(Proposal::Join { into: other, finding })
        })
    }

    fn watch(&self, [cluster, other]: [ClusterId; 2], from: Step) -> Watched<'_> {
        let from = from.max(self.timeline().horizon);
        let outside = self.evidence[cluster].outside.since(from).iter();
        Watched {
            from,
            inside: [cluster, other].map(|side| self.evidence[side].inside.since(from)),
            across: outside.filter(|of| self.far_side(of) == other).copied().collect(),
        }
    }

    /// The community that a contact led to or, if that has ended since, the peer's cluster.
    fn far_side(&self, contact: &Contact) -> ClusterId {
        match self.register.get(contact.other) {
            Some(community) if community.watched <= contact.step => contact.other,
            _ => self.network.partition.of(contact.actors[1]),
        }
    }

    /// The larger communities that it has met in this step, and often lately. Each comes with the
    /// step from which it has been watched.
    fn suspects(
        &self,
        cluster: ClusterId,
        community: &Community,
        tally: &mut Tally,
    ) -> BTreeMap<ClusterId, Step> {
        let (ledger, partition) = (&self.evidence[cluster], &self.network.partition);
        let outside = ledger.outside.since(community.watched);
        let fresh = ledger.outside.since(self.now());
        let mut suspects = BTreeMap::new();
        if fresh.is_empty() {
            return suspects;
        }
        tally.reset(partition.slots());
        let mut most = 0;
        for contacts in outside.chunk_by(|a, b| a.step == b.step).rev() {
            let inside = ledger.inside.since(contacts[0].step).len();
            for other in contacts.iter().map(|contact| self.far_side(contact)) {
                tally.add(other.0, 1);
                let across = tally.get(other.0);
                most = most.max(across as usize);
                if across >= LEAST_ACROSS && MOST_INSIDE * across as usize >= inside {
                    suspects.extend(self.register.proven(other).map(|of| (other, of.watched)));
                }
            }
            if inside > MOST_INSIDE * most + HOPELESS {
                break;
            }
        }
        let rank = |cluster: ClusterId| (partition[cluster].volume, cluster);
        suspects.retain(|&other, _| {
            rank(other) > rank(cluster) && fresh.iter().any(|of| self.far_side(of) == other)
        });
        suspects
    }

    /// A merge whose evidence is building or is enough, and that has reached this `mixing`.
    fn test(&self, contacts: &Watched<'_>, mixing: f64) -> Option<Finding> {
        let now = self.now();
        let mut steps = vec![Border::default(); (now + 1).saturating_sub(contacts.from) as usize];
        for (contact, sides) in contacts.by_side().filter(|(contact, _)| contact.held_out) {
            steps[(now - contact.step) as usize].count(sides);
        }
        let feed =
            (contacts.from..=now).rev().map(|of| self.timeline().contacts(of..of + 1) as f64);
        let feed: Vec<_> = feed.collect();
        let is_building = |finding: &Finding| self.is_building(finding);
        let finding = statistics::merge(&steps, &feed, mixing, &self.scale).filter(is_building)?;

        let spread = self.spread(contacts, self.began(&finding))?;
        let scale = Scale { dispersion: self.scale.dispersion.max(spread), ..self.scale };
        statistics::merge(&steps, &feed, mixing, &scale).filter(is_building)
    }

    /// How unevenly the crossing is spread over each side's members since step `began`, if enough
    /// of them cross. One visitor is not a merge, however busy.
    fn spread(&self, contacts: &Watched<'_>, began: Step) -> Option<f64> {
        let counts = |contact: &&Contact| contact.held_out && contact.step >= began;
        let of_side = |side: usize| {
            let mut members = BTreeMap::<_, (f64, f64)>::new();
            for contact in contacts.across.iter().filter(counts) {
                let member = members.entry(contact.actors[side]).or_default();
                *member = (member.0 + 1.0, member.1 + 1.0);
            }
            let crossers = members.len();
            let inside = contacts.inside[side].iter().filter(counts).flat_map(|of| of.actors);
            inside.for_each(|actor| members.entry(actor).or_default().1 += 1.0);
            (crossers >= CROSSERS).then(|| statistics::dispersion(members.values().copied()))
        };
        Some(of_side(0)?.max(of_side(1)?))
    }

    /// Whether the two have had no border for as long as they have been watched. It is tested
    /// as often as a cut is refitted.
    fn is_one(&self, pair: [ClusterId; 2], contacts: &Watched<'_>) -> bool {
        let fresh = contacts.across.iter().rev().take_while(|of| of.step == self.now()).count();
        let period = contacts.across.len().next_power_of_two().div_ceil(REFIT);
        if contacts.across.len() % period >= fresh {
            return false;
        }
        let mut all: Vec<_> = contacts.by_side().collect();
        all.sort_by_key(|(contact, _)| contact.step);
        let [a, b] = pair.map(|cluster| &self.network.partition[cluster]);
        let mut is_tie = sieve(a.members.len() + b.members.len());
        let (mut held_out, mut every) = (Border::default(), Border::default());
        for (tie, sides) in all.into_iter().filter(|(contact, _)| is_tie(contact)) {
            every.count(sides);
            if tie.held_out {
                held_out.count(sides);
            }
        }
        let modular = self.modular_mixing(a.volume + b.volume);
        held_out.is_open(TOGETHER, &self.scale)
            || every.is_open([ALL_TOGETHER[0], ALL_TOGETHER[1].max(modular)], &self.scale)
    }
}

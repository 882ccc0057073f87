//! The test for a merge: two communities that kept apart now link as freely as one.
//!
//! It is mostly run from the smaller one's side, so a giant with many small neighbours costs nothing extra.

mod border;

use border::Border;
use foldhash::HashMap;

use super::bisect::Cut;
use super::hindsight::Hindsight;
use super::series::{Appetite, Bar, Finding, PERSISTENCE, Scope, Share};
use crate::engine::graph::{ActorId, ClusterId, Contact, Graph};

/// They are together when at least this share of the expected contacts crosses.
const TOGETHER: f64 = 0.6;
/// They were apart when no more than this share did.
const APART: f64 = 0.3;
/// One must prefer the other to its other neighbours this many times over.
const PREFERENCE: f64 = 1.5;
/// A merging side has this share of its contacts within the pair, unless many are merging at once.
const KEPT: f64 = 0.4;
/// Of each side's members, this share of those expected to must have a contact across.
const INVOLVED: f64 = 0.7;
/// With this score, a rise is reason enough not to join them in silence.
const SUSPICION: f64 = 3.0;

/// What the links between two communities say.
#[derive(Clone, Copy, Debug)]
pub enum Verdict {
    /// They are as they were.
    Steady,
    /// They have risen, but not yet far enough or for long enough.
    Rising,
    /// They rose in the last slab, and are back where they were.
    Passed,
    /// The two have merged.
    Merged(Finding),
}

impl Verdict {
    /// Orders verdicts by how much they say.
    pub fn rank(&self) -> u8 {
        match self {
            Self::Steady => 0,
            Self::Rising => 1,
            Self::Passed => 2,
            Self::Merged(_) => 3,
        }
    }
}

/// Two communities under test. Only the first one's links are read, unless they seem to have merged.
pub struct Case<'a> {
    pub graph: &'a Graph,
    pub past: &'a Hindsight,
    pub pair: [ClusterId; 2],
    pub appetite: Appetite,
    pub bar: Bar,
}

impl Case<'_> {
    pub fn test(&self, scope: Scope) -> Verdict {
        let members = self.past.members(self.graph, self.pair[0]);
        let mut verdict = Border::new(self, &members, scope, &[]).verdict();
        if !matches!(verdict, Verdict::Steady) {
            let newest = self.graph.contacts(&members, PERSISTENCE);
            let brokers = brokers(newest.filter(|contact| self.home(contact.peer) == self.pair[1]));
            if !brokers.is_empty() {
                verdict = Border::new(self, &members, scope, &brokers).verdict();
            }
        }
        match verdict {
            Verdict::Merged(finding) if !self.is_mutual(finding.slabs) => Verdict::Steady,
            _ => verdict,
        }
    }

    fn home(&self, actor: ActorId) -> ClusterId {
        self.past.home(self.graph, actor)
    }

    /// Whether each side as a whole has taken up with the other, in the newest `slabs`.
    fn is_mutual(&self, slabs: usize) -> bool {
        let mut cut = Cut::default();
        let is_whole = |side: usize| {
            let members = self.past.members(self.graph, self.pair[side]);
            let (mut outward, mut counts) = (Share::default(), Vec::new());
            for &actor in &members {
                let mut own = Share::default();
                for contact in self.graph.contacts(&[actor], slabs) {
                    let [inside, across] =
                        [side, 1 - side].map(|side| self.home(contact.peer) == self.pair[side]);
                    own.count(across);
                    if inside { cut.within[side] += 0.5 } else { outward.count(across) }
                }
                counts.push(own);
            }
            cut.across = outward.hits;
            // If only some members cross over, or they have gone elsewhere, they are moving house.
            let rate = outward.hits / counts.iter().map(|own| own.trials).sum::<f64>().max(1.0);
            let expected: f64 =
                counts.iter().map(|own| 1.0 - libm::pow(1.0 - rate, own.trials)).sum();
            let involved = counts.iter().filter(|own| own.hits > 0.0).count();
            let stayers = members
                .iter()
                .filter(|&&actor| self.pair.contains(&self.graph.partition.of(actor)));
            // A slight preference will do only if the two hold much of this side's traffic.
            let kept = (2.0 * cut.within[side] + outward.hits)
                / (2.0 * cut.within[side] + outward.trials).max(1.0);
            let preference = if kept >= KEPT { PREFERENCE } else { 2.0 * PREFERENCE };
            involved as f64 >= INVOLVED * expected
                && stayers.count() as f64 >= INVOLVED * members.len() as f64
                && self.prefers(side, outward, preference)
        };
        (0..2).all(is_whole) && cut.mixing() >= self.together()
    }

    /// Whether one side's `outward` contacts favour the other. Members who scatter write to this
    /// neighbour too, but no more than to the rest.
    fn prefers(&self, side: usize, outward: Share, preference: f64) -> bool {
        let [own, other] = [side, 1 - side].map(|side| self.volume(side));
        let rest = self.graph.partition.volume as f64 - own - other;
        let chance = other / (other + rest.max(1.0));
        let favours = outward.hits * rest >= preference * outward.misses() * other
            && outward.surprise(chance) >= SUSPICION;
        favours || outward.misses() == 0.0 || rest < own.min(other) / 2.0
    }

    fn volume(&self, side: usize) -> f64 {
        self.graph.partition[self.pair[side]].volume.max(1) as f64
    }

    /// The share of the expected contacts that must cross.
    fn together(&self) -> f64 {
        if self.appetite == Appetite::High { APART } else { TOGETHER }
    }
}

/// The actors who each have over a third of the newest contacts across. What they alone do is no merge.
fn brokers(across: impl Iterator<Item = Contact>) -> Vec<ActorId> {
    let mut counts = HashMap::<_, usize>::default();
    let mut total = 0;
    for contact in across {
        total += 1;
        *counts.entry(contact.actor).or_default() += 1;
        *counts.entry(contact.peer).or_default() += 1;
    }
    counts
        .into_iter()
        .filter(|&(_, count)| count > 3 && 3 * count > total)
        .map(|(actor, _)| actor)
        .collect()
}

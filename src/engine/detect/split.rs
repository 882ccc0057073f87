//! A cut is fitted to a community's newest contacts, and older ones decide what it is. If its sides
//! used to mix, it is a split. If they never did, or one was not there, it is a correction.

use std::cell::LazyCell;

use super::ties::ties;
use super::{Detectors, Proposal, Scratch, Sign};
use crate::engine::cluster::{Bisection, ClusterId};
use crate::engine::communities::Community;
use crate::engine::evidence::{Contact, Ledger};
use crate::engine::graph::ActorId;
use crate::engine::parameters::{
    ALL_TOGETHER, APART, BLOCKS, CORRECTION, FIRST_STEPS, FIT_MIXING, LEAST_TIES, REFIT,
    SHORTEST_WINDOW, SPLIT_GROWTH,
};
use crate::engine::statistics::{self, Border, Finding, Fit};
use crate::model::EventKind;

/// A window with up to this many contacts for each member is fitted again and again. A denser one
/// is left to the shorter windows, until all of it is new at the least.
const SPARSE: usize = 3;
/// The densest are fitted once in this many of their lengths. They find only old, faint borders.
const RAREST: usize = 4;
/// A long window has one in this many of its community's contacts.
const LONG: usize = 8;
/// How far from the fitted members a side is passed on to the others.
const REACH: usize = 4;

/// Each member's side, by its place, if that is known.
struct Sides<'a> {
    detectors: &'a Detectors<'a>,
    cluster: ClusterId,
    sides: Vec<Option<bool>>,
}

impl Sides<'_> {
    fn of(&self, contact: &Contact) -> Option<[bool; 2]> {
        let [a, b] = self.detectors.places(self.cluster, contact)?;
        Some([self.sides[a as usize]?, self.sides[b as usize]?])
    }

    fn border<'c>(&self, contacts: impl IntoIterator<Item = &'c Contact>) -> Border {
        let mut border = Border::default();
        contacts.into_iter().filter_map(|of| self.of(of)).for_each(|sides| border.count(sides));
        border
    }

    /// Gives each member that has none the side of most of its peers in these contacts.
    fn spread(&mut self, contacts: &[Contact]) {
        for _ in 0..REACH {
            let mut votes = vec![None; self.sides.len()];
            for [a, b] in contacts.iter().filter_map(|of| self.detectors.places(self.cluster, of)) {
                for (voter, member) in [(a, b), (b, a)] {
                    if let Some(side) = self.sides[voter as usize] {
                        *votes[member as usize].get_or_insert(0) += if side { 1 } else { -1 };
                    }
                }
            }
            for (side, votes) in self.sides.iter_mut().zip(votes) {
                *side = side.or(votes.map(|votes: i32| votes > 0));
            }
        }
    }

    fn members(&self, side: bool) -> Vec<ActorId> {
        let members = self.detectors.network.members(self.cluster).iter().zip(&self.sides);
        members.filter(|member| *member.1 == Some(side)).map(|member| *member.0).collect()
    }
}

/// Why a cut is made.
#[derive(Clone, Copy)]
enum Ground {
    /// Its sides used to mix.
    Split(Finding),
    /// One side was not there before.
    NewSide,
    /// Its sides never mixed.
    Apart,
}

/// A cut that has passed, and how strongly.
struct Cut {
    strength: f64,
    finding: Option<Finding>,
    leavers: Vec<ActorId>,
}

impl Detectors<'_> {
    /// Searches a community's windows: its newest 32 contacts, its newest 64, and so on.
    pub(super) fn split(
        &self,
        cluster: ClusterId,
        community: &Community,
        every_window: bool,
        Scratch { bisector, signs, .. }: &mut Scratch,
    ) -> Option<Proposal> {
        let (ledger, size) = (&self.evidence[cluster], self.network.members(cluster).len());
        let contacts = ledger.inside.since(community.epoch);
        // The ledger lacks what members did before they joined.
        let from = ledger.from.max(community.epoch);
        let history = LazyCell::new(|| Ledger::gather(self.network, cluster, from));

        let (mut cuts, mut last) = (Vec::new(), None);
        let lengths = (0..).map(|doublings| SHORTEST_WINDOW << doublings);
        for length in lengths.take_while(|&length| length < contacts.len()) {
            let period = if length <= SPARSE * size {
                length / REFIT
            } else {
                length * (length / (SPARSE * size)).min(RAREST)
            };
            let start = ledger.inside.step_at(ledger.inside.len() - length);
            let is_due = every_window || ledger.is_due(period, self.now());
            // An ordinary day proves nothing by itself, and the next window holds it.
            let is_one_day =
                start == self.now() && self.scale.days <= 1.0 && 2 * length <= SPARSE * size;
            if !is_due || is_one_day || last.replace(start) == Some(start) {
                continue;
            }
            let window = ledger.inside.since(start);
            let edges = window.iter().filter_map(|contact| self.places(cluster, contact));
            let seed = u64::from(self.now()) << 32 | length as u64;
            // A border too faint to pay for its members shows only over long stretches.
            let is_long = LONG * length >= contacts.len();
            let most_mixing = FIT_MIXING[usize::from(is_long)];
            let Some(cut) = bisector.bisect(edges, size, most_mixing, seed) else { continue };
            let sides = self.sides(cluster, &cut);
            let older = &contacts[..contacts.len() - window.len()];
            if cut.border.evidence(1.0) > cut.cost
                || is_long && sides.border(older).mixing() <= APART
            {
                let fit = self.fit(&cut, &sides, window);
                cuts.extend(self.judge(community, &fit, sides, &history, signs));
            }
        }
        let rank = |cut: &Cut| (cut.finding.is_some(), cut.strength);
        let best = cuts.into_iter().reduce(|a, b| if rank(&b) > rank(&a) { b } else { a })?;
        Some(Proposal::Cut { leavers: best.leavers, finding: best.finding })
    }

    /// The places of a contact's actors, if both are still members.
    #[inline]
    fn places(&self, cluster: ClusterId, contact: &Contact) -> Option<[u32; 2]> {
        let [a, b] = contact.actors.map(|actor| self.network.partition.seat(actor));
        (a.cluster == cluster && b.cluster == cluster).then_some([a.place, b.place])
    }

    fn sides(&self, cluster: ClusterId, cut: &Bisection) -> Sides<'_> {
        let mut sides = vec![None; self.network.members(cluster).len()];
        cut.sides.iter().for_each(|&(place, side)| sides[place as usize] = Some(side));
        Sides { detectors: self, cluster, sides }
    }

    fn fit(&self, cut: &Bisection, sides: &Sides<'_>, window: &[Contact]) -> Fit {
        let mut fit = Fit {
            steps: self.now() + 1 - window[0].step,
            all: sides.border(window),
            cycles: cut.border,
            cost: cut.cost,
            dispersion: 1.0,
        };
        let blocks = window.chunks(window.len().div_ceil(BLOCKS)).map(|block| {
            let border = sides.border(block);
            (border.inside[fit.smaller()], border.inside[0] + border.inside[1] + border.across)
        });
        fit.dispersion = statistics::dispersion(blocks.collect::<Vec<_>>().into_iter());
        fit
    }

    /// Sets a cut against the contacts before those that it was fitted to.
    fn judge(
        &self,
        community: &Community,
        fit: &Fit,
        mut sides: Sides<'_>,
        history: &Ledger,
        signs: &mut Vec<Sign>,
    ) -> Option<Cut> {
        let start = self.now() + 1 - fit.steps;
        let (older, size) = (history.inside.during(0..start), sides.sides.len());
        let mut steps = vec![Border::default(); start.saturating_sub(history.from) as usize];
        for contacts in older.chunk_by(|a, b| a.step == b.step) {
            steps[(start - 1 - contacts[0].step) as usize] = sides.border(contacts);
        }
        let held_out = sides.border(ties(older, size));
        let finding = statistics::split(fit, &steps, &self.scale);
        if let Some(finding) = finding.filter(|finding| self.is_building(finding)) {
            let leavers = sides.members(fit.smaller() == 1);
            signs.push(Sign { leavers, ..self.sign(EventKind::Split, community, &finding) });
        }
        let ground = self.ground(fit, finding, &steps, held_out)?;
        let finding = if let Ground::Split(finding) = ground { Some(finding) } else { None };
        sides.spread(history.inside.since(finding.map_or(start, |of| self.began(&of))));
        sides.spread(&history.inside);

        let parts = [false, true].map(|side| sides.members(side));
        let sizes = [parts[0].len(), parts[1].len()];
        let modular = self.modular_mixing(self.network.partition[sides.cluster].volume);
        let is_clear =
            || sides.border(ties(&history.inside, size)).mixing() <= ALL_TOGETHER[0].max(modular);
        let smallest = sizes[0].min(sizes[1]);
        let (stands, claims) = match ground {
            // Nobody has heard of a community that has had no record, so it cannot split.
            Ground::Split(_) => (
                smallest >= self.least_size() && community.record.is_some(),
                sizes.map(|size| size as f64),
            ),
            Ground::NewSide => (smallest >= self.min_size(), sides.border(older).volumes()),
            Ground::Apart => {
                (smallest >= self.min_size() && is_clear(), sides.border(older).volumes())
            }
        };
        // The id stays with the larger part of a split, and with the older part of a correction.
        let leavers = &parts[usize::from(claims[1] < claims[0])];
        let strength = fit.score().max(held_out.evidence(1.0));
        stands.then(|| Cut { strength, finding, leavers: leavers.clone() })
    }

    /// What the test for a split, a cut's `older` contacts by step, and the `held_out` ties among
    /// them make of it.
    fn ground(
        &self,
        fit: &Fit,
        finding: Option<Finding>,
        older: &[Border],
        held_out: Border,
    ) -> Option<Ground> {
        let is_new = fit.score() > self.scale.lower_bar(1.0)
            && fit.growth(older.iter().copied().sum()) >= SPLIT_GROWTH;
        match finding {
            Some(finding) if self.is_event(&finding) => Some(Ground::Split(finding)),
            _ if is_new => Some(Ground::NewSide),
            // While a split is being proven, a correction would hide it.
            Some(finding) if finding.score >= 0.0 && self.began(&finding) >= FIRST_STEPS => None,
            _ => self.is_apart(held_out).then_some(Ground::Apart),
        }
    }

    /// Whether ties that a cut was not fitted to prove it a border.
    fn is_apart(&self, held_out: Border) -> bool {
        held_out.mixing() <= APART
            && held_out.evidence(1.0) > self.scale.lower_bar(CORRECTION)
            && held_out.inside.iter().all(|&ties| ties >= LEAST_TIES)
    }
}

//! The border between two communities, slab by slab, as one of them sees it.

use super::{APART, Case, PREFERENCE, SUSPICION, TOGETHER, Verdict};
use crate::engine::graph::{ActorId, Contact};
use crate::engine::lifecycle::series::{Finding, LEAST_BEFORE, Scope, Series, Share, Shift};

/// The contacts between them must rise at least this many times.
const RISE: f64 = 2.5;

/// The contacts from the first community to the second.
pub struct Border<'a> {
    case: &'a Case<'a>,
    scope: Scope,
    /// As a share of those and the first one's inner contacts.
    crossing: Series,
    /// As a share of its contacts with all others.
    outward: Series,
    /// As a share of the feed's.
    traffic: Series,
    members: f64,
}

impl<'a> Border<'a> {
    pub fn new(case: &'a Case<'a>, members: &[ActorId], scope: Scope, ignored: &[ActorId]) -> Self {
        let (graph, mut crossing, mut outward) =
            (case.graph, Series::new(scope.depth), Series::new(scope.depth));
        let counts = |contact: &Contact| {
            !ignored.contains(&contact.actor) && !ignored.contains(&contact.peer)
        };
        graph.contacts(members, scope.depth).filter(counts).for_each(|contact| {
            let [inside, across] = case.pair.map(|cluster| case.home(contact.peer) == cluster);
            let (crossing, outward) = (&mut crossing.0[contact.age], &mut outward.0[contact.age]);
            crossing.hits += f64::from(across);
            crossing.trials += f64::from(across | (inside & contact.leads()));
            outward.hits += f64::from(across);
            outward.trials += f64::from(!inside);
        });
        Self {
            case,
            scope,
            traffic: crossing.of_feed(&graph.window),
            crossing,
            outward,
            members: members.len() as f64,
        }
    }

    pub fn verdict(&self) -> Verdict {
        let rises: Vec<_> = self
            .crossing
            .shifts(self.scope.least_before)
            .filter(|shift| self.rises(shift))
            .collect();
        let proven = rises
            .iter()
            .filter(|shift| shift.lasts() && self.mixing(shift.after) >= self.case.together());
        // A rise that has filled the window without being proven will not be.
        let is_news = |shift: &&Shift<'_>| shift.slabs < self.case.graph.window.length().max(3);
        match Finding::best(proven.map(|shift| self.finding(shift))) {
            Some(finding) if self.case.bar.is_cleared_by(&finding) => Verdict::Merged(finding),
            _ if self.has_passed() => Verdict::Passed,
            _ if rises
                .iter()
                .filter(is_news)
                .any(|shift| self.finding(shift).score >= SUSPICION) =>
            {
                Verdict::Rising
            }
            _ => Verdict::Steady,
        }
    }

    /// The contacts across, as a share of what one community would have.
    fn mixing(&self, crossing: Share) -> f64 {
        let [own, other] = [0, 1].map(|side| self.case.volume(side));
        crossing.hits / (crossing.hits + 2.0 * crossing.misses()).max(1.0) * (own + other) / other
    }

    fn rises(&self, shift: &Shift<'_>) -> bool {
        // It must have been a group, and not just what local moves made of a few stray links.
        let was_apart =
            shift.before.misses() >= 2.0 * self.members && self.mixing(shift.before) <= APART;
        if !was_apart || self.mixing(shift.after) < RISE * self.mixing(shift.before) {
            return false;
        }
        let (traffic, outward) =
            (self.traffic.shift(shift.slabs), self.outward.shift(shift.slabs).after);
        self.case.prefers(0, outward, PREFERENCE)
            && traffic.after.rate() > RISE * traffic.before.rate()
    }

    /// Both shares must have risen: one would if the first only grew busier, the other if it fell quiet.
    fn finding(&self, shift: &Shift<'_>) -> Finding {
        let finding = shift.finding();
        Finding { score: finding.score.min(self.traffic.shift(shift.slabs).surprise()), ..finding }
    }

    fn has_passed(&self) -> bool {
        let (newest, earlier) = (self.crossing.0[0], Series(self.crossing.0[1..].to_vec()));
        let is_over = newest.misses() >= self.members / 2.0 && self.mixing(newest) <= APART;
        let flurry = earlier
            .shifts(LEAST_BEFORE)
            .next()
            .filter(|flurry| self.mixing(flurry.after) >= TOGETHER);
        is_over && flurry.is_some_and(|flurry| self.case.bar.is_cleared_by(&flurry.finding()))
    }
}

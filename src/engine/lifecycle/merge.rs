//! The test for a merge: two communities that kept apart now link as freely as one.
//!
//! It reads only the smaller one's links, so a giant with many small neighbours costs nothing extra.

use foldhash::HashMap;

use super::hindsight::Hindsight;
use super::series::{Bar, Finding, LEAST_BEFORE, PERSISTENCE, Series, Share, Shift};
use crate::engine::graph::{ActorId, ClusterId, Contact, Graph};

/// They are together when at least this share of the expected contacts crosses.
const TOGETHER: f64 = 0.6;
/// They were apart when no more than this share did.
const APART: f64 = 0.3;
/// The contacts between them must rise at least this many times.
const RISE: f64 = 2.5;
/// The smaller must prefer the larger to its other neighbours this many times over.
const PREFERENCE: f64 = 2.0;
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

/// Tests two clusters over the newest `depth` slabs.
pub fn test(
    graph: &Graph,
    past: &Hindsight,
    mut pair: [ClusterId; 2],
    depth: usize,
    bar: Bar,
) -> Verdict {
    pair.sort_by_key(|&cluster| graph.partition[cluster].volume);
    let members = past.members(graph, pair[0]);
    let verdict = Border::new(graph, past, pair, &members, depth, &[]).verdict(bar);
    if matches!(verdict, Verdict::Steady) {
        return verdict;
    }
    let newest = graph.contacts(&members, PERSISTENCE);
    match &brokers(newest.filter(|contact| past.home(graph, contact.peer) == pair[1]))[..] {
        [] => verdict,
        brokers => Border::new(graph, past, pair, &members, depth, brokers).verdict(bar),
    }
}

/// The contacts from a smaller community to a larger one.
struct Border {
    /// As a share of those and the smaller one's inner contacts.
    crossing: Series,
    /// As a share of its contacts with all others.
    outward: Series,
    /// As a share of the feed's.
    traffic: Series,
    members: f64,
    /// Of the smaller, the larger and all the rest.
    volumes: [f64; 3],
    /// A change further back than this many slabs is no news.
    longest: usize,
}

impl Border {
    fn new(
        graph: &Graph,
        past: &Hindsight,
        pair: [ClusterId; 2],
        members: &[ActorId],
        depth: usize,
        ignored: &[ActorId],
    ) -> Self {
        let (mut crossing, mut outward) = (Series::new(depth), Series::new(depth));
        let counts = |contact: &Contact| {
            !ignored.contains(&contact.actor) && !ignored.contains(&contact.peer)
        };
        graph.contacts(members, depth).filter(counts).for_each(|contact| {
            let [inside, across] = pair.map(|cluster| past.home(graph, contact.peer) == cluster);
            let (crossing, outward) = (&mut crossing.0[contact.age], &mut outward.0[contact.age]);
            crossing.hits += f64::from(across);
            crossing.trials += f64::from(across | (inside & contact.leads()));
            outward.hits += f64::from(across);
            outward.trials += f64::from(!inside);
        });
        let [small, large] = pair.map(|cluster| graph.partition[cluster].volume as f64);
        Self {
            traffic: crossing.of_feed(&graph.window),
            crossing,
            outward,
            members: members.len() as f64,
            volumes: [small, large, graph.partition.volume as f64 - small - large],
            longest: graph.window.length().max(3) - 1,
        }
    }

    fn verdict(&self, bar: Bar) -> Verdict {
        let rises: Vec<_> =
            self.crossing.shifts(LEAST_BEFORE).filter(|shift| self.rises(shift)).collect();
        let proven =
            rises.iter().filter(|shift| shift.lasts() && self.mixing(shift.after) >= TOGETHER);
        match Finding::best(proven.map(|shift| self.finding(shift))) {
            Some(finding) if bar.is_cleared_by(&finding) => Verdict::Merged(finding),
            _ if self.has_passed(bar) => Verdict::Passed,
            _ if rises.iter().any(|shift| self.finding(shift).score >= SUSPICION) => {
                Verdict::Rising
            }
            _ => Verdict::Steady,
        }
    }

    /// The contacts across, as a share of what one community would have.
    fn mixing(&self, crossing: Share) -> f64 {
        let [small, large, _] = self.volumes;
        crossing.hits / (crossing.hits + 2.0 * crossing.misses()).max(1.0) * (small + large) / large
    }

    fn rises(&self, shift: &Shift<'_>) -> bool {
        // The smaller must have been a group, and not just what local moves made of a few stray links.
        let was_apart =
            shift.before.misses() >= 2.0 * self.members && self.mixing(shift.before) <= APART;
        if !was_apart
            || shift.slabs > self.longest
            || self.mixing(shift.after) < RISE * self.mixing(shift.before)
        {
            return false;
        }
        let (traffic, outward) =
            (self.traffic.shift(shift.slabs), self.outward.shift(shift.slabs).after);
        // Members who scatter write to this neighbour too, but no more than to the others.
        let [small, large, rest] = self.volumes;
        let is_preferred =
            outward.hits * rest >= PREFERENCE * outward.misses() * large || rest < small / 2.0;
        is_preferred && traffic.after.rate() > RISE * traffic.before.rate()
    }

    /// Both shares must have risen: one would if the smaller only grew busier, the other if it fell quiet.
    fn finding(&self, shift: &Shift<'_>) -> Finding {
        let finding = shift.finding();
        Finding { score: finding.score.min(self.traffic.shift(shift.slabs).surprise()), ..finding }
    }

    fn has_passed(&self, bar: Bar) -> bool {
        let (newest, earlier) = (self.crossing.0[0], Series(self.crossing.0[1..].to_vec()));
        let is_over = newest.misses() >= self.members / 2.0 && self.mixing(newest) <= APART;
        let flurry = earlier
            .shifts(LEAST_BEFORE)
            .next()
            .filter(|flurry| self.mixing(flurry.after) >= TOGETHER);
        is_over && flurry.is_some_and(|flurry| bar.is_cleared_by(&flurry.finding()))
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

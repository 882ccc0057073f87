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
    let ([small, large], partition) = (pair, &graph.partition);
    let (members, home) = (&past.members(graph, small), |actor| past.home(graph, actor));
    let mut contacts: Vec<_> = graph.contacts(members, depth).collect();
    let brokers = brokers(contacts.iter().filter(|contact| home(contact.peer) == large));
    contacts
        .retain(|contact| !brokers.contains(&contact.actor) && !brokers.contains(&contact.peer));

    let to = |cluster| contacts.iter().filter(move |contact| home(contact.peer) == cluster);
    let of_feed = Series::of_feed(&graph.window, depth, to(large).map(|contact| contact.age));
    let (mut crossing, mut outward) = (Series::new(depth), Series::new(depth));
    to(large).for_each(|contact| crossing.count(contact.age, true));
    to(small)
        .filter(|contact| contact.leads())
        .for_each(|contact| crossing.count(contact.age, false));
    for contact in contacts.iter().filter(|contact| home(contact.peer) != small) {
        outward.count(contact.age, home(contact.peer) == large);
    }

    let volumes = pair.map(|cluster| partition[cluster].volume as f64);
    let expected = volumes[1] / (volumes[0] + volumes[1]);
    let mixing =
        |share: Share| share.hits / (share.hits + 2.0 * share.misses()).max(1.0) / expected;
    let rises = |shift: &Shift| {
        let traffic = of_feed.shift(shift.slabs);
        shift.slabs < graph.window.length().max(3)
            && shift.before.misses() >= 2.0 * members.len() as f64
            && mixing(shift.before) <= APART
            && mixing(shift.after) >= RISE * mixing(shift.before)
            && traffic.after.rate() > RISE * traffic.before.rate()
    };
    // Members who scatter write to this neighbour too, but no more than to the others.
    let is_chosen = |shift: &Shift| {
        let (outward, rest) =
            (outward.shift(shift.slabs).after, partition.volume as f64 - volumes[0] - volumes[1]);
        outward.hits * rest >= PREFERENCE * outward.misses() * volumes[1] || rest < volumes[0] / 2.0
    };
    let finding = |shift: &Shift| {
        let score = shift.surprise().min(of_feed.shift(shift.slabs).surprise());
        Finding { slabs: shift.slabs, depth, score }
    };
    let has_passed = || {
        let flurry = Series(crossing.0[1..].to_vec()).shifts(LEAST_BEFORE).next();
        flurry.is_some_and(|flurry| {
            let finding = Finding { slabs: 1, depth, score: flurry.surprise() };
            let newest = crossing.0[0];
            mixing(flurry.after) >= TOGETHER
                && newest.misses() >= members.len() as f64 / 2.0
                && mixing(newest) <= APART
                && bar.is_cleared_by(&finding)
        })
    };

    let shifts: Vec<_> = crossing.shifts(LEAST_BEFORE).filter(rises).filter(is_chosen).collect();
    let proven = shifts.iter().filter(|shift| shift.lasts && mixing(shift.after) >= TOGETHER);
    match Finding::best(proven.map(finding)) {
        Some(finding) if bar.is_cleared_by(&finding) => Verdict::Merged(finding),
        _ if has_passed() => Verdict::Passed,
        _ if shifts.iter().any(|shift| finding(shift).score >= SUSPICION) => Verdict::Rising,
        _ => Verdict::Steady,
    }
}

/// The actors who each have over a third of the newest contacts across. What they alone do is no merge.
fn brokers<'a>(across: impl Iterator<Item = &'a Contact>) -> Vec<ActorId> {
    let mut counts = HashMap::<_, usize>::default();
    let mut total = 0;
    for contact in across.filter(|contact| contact.age < PERSISTENCE) {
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

//! The test for a grow or a shrink: the size has changed, and so has the number of links inside.
//!
//! Size alone would not do, since it also changes when local moves only think better of a border.

use foldhash::HashSet;

use super::series::{Finding, LEAST_BEFORE, Series};
use crate::engine::graph::{ActorId, Graph};
use crate::model::EventKind;

/// The size must change at least this many times over, and by at least this many members.
const FACTOR: f64 = 1.4;
const LEAST_MEMBERS: usize = 5;

/// Which of the two is worth a [`test`], given a community's size and its share of the feed, as
/// they were and as they are.
pub fn screen([was, is]: [usize; 2], [had, has]: [f64; 2]) -> Option<EventKind> {
    let large =
        was.abs_diff(is) >= LEAST_MEMBERS && was.max(is) as f64 >= FACTOR * was.min(is) as f64;
    // The share is taken over the whole window, so it lags.
    let (kind, agrees) = if is > was {
        (EventKind::Grow, has > 1.1 * had)
    } else {
        (EventKind::Shrink, had > 1.1 * has)
    };
    (large && agrees).then_some(kind)
}

/// Tests whether the contacts among `everyone`, past members and present, have risen or fallen too.
/// `changed` of them came or left.
pub fn test(
    graph: &Graph,
    kind: EventKind,
    everyone: &[ActorId],
    changed: usize,
    depth: usize,
) -> Option<Finding> {
    let group: HashSet<_> = everyone.iter().collect();
    let inner = graph
        .contacts(everyone, depth)
        .filter(|contact| contact.leads() && group.contains(&contact.peer));
    let mut series = Series::new(depth);
    inner.for_each(|contact| series.count(contact.age, true));
    let series = series.of_feed(&graph.window);
    Finding::best(series.shifts(LEAST_BEFORE).filter(|shift| shift.lasts()).filter_map(
        |mut shift| {
            // Its share of the feed also changes when the rest of the feed does.
            let (pace, more, fewer) = match kind {
                EventKind::Grow => (shift.pace(), &mut shift.after, shift.before),
                _ => (shift.pace().recip(), &mut shift.before, shift.after),
            };
            // Each of them was a member by virtue of one link, which proves nothing.
            more.hits = (more.hits - changed as f64).max(0.0);
            (pace >= FACTOR && more.rate() >= FACTOR * fewer.rate()).then(|| shift.finding())
        },
    ))
}

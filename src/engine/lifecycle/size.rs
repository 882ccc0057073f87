//! The test for a grow or a shrink: the size has changed, and so have the old members' links.
//!
//! Size alone would not do, since it also changes when local moves only think better of a border.

use foldhash::HashSet;

use super::series::{Finding, LEAST_BEFORE, Series};
use crate::engine::graph::{ActorId, Graph};
use crate::model::EventKind;

/// The size must change at least this many times over, and by at least this many members.
const FACTOR: f64 = 1.4;
const LEAST_MEMBERS: usize = 5;

/// Which of the two a change of size would be, if it is large enough for either.
pub fn kind(was: usize, is: usize) -> Option<EventKind> {
    let large =
        was.abs_diff(is) >= LEAST_MEMBERS && was.max(is) as f64 >= FACTOR * was.min(is) as f64;
    large.then_some(if is > was { EventKind::Grow } else { EventKind::Shrink })
}

/// Tests whether the actors who left stopped linking to the group, or those who came began to.
/// `larger` is the group at its larger size, and `changed` is the part of it that left or came.
pub fn test(
    graph: &Graph,
    kind: EventKind,
    larger: &[ActorId],
    changed: &[ActorId],
    depth: usize,
) -> Option<Finding> {
    let [group, movers] =
        [larger, changed].map(|actors| actors.iter().copied().collect::<HashSet<_>>());
    let contacts = graph.contacts(changed, depth).filter(|contact| group.contains(&contact.peer));
    let once = contacts.filter(|contact| contact.leads() || !movers.contains(&contact.peer));
    let series = Series::of_feed(&graph.window, depth, once.map(|contact| contact.age));
    Finding::best(series.shifts(LEAST_BEFORE).filter(|shift| shift.lasts).filter_map(
        |mut shift| {
            let (present, absent) = match kind {
                EventKind::Grow => (&mut shift.after, shift.before),
                _ => (&mut shift.before, shift.after),
            };
            // Each was in the group by virtue of one link, which proves nothing.
            present.hits = (present.hits - changed.len() as f64).max(0.0);
            (present.rate() > 3.0 * absent.rate()).then(|| Finding {
                slabs: shift.slabs,
                depth,
                score: shift.surprise(),
            })
        },
    ))
}

//! The tests for a dissolve, a form and a resume: a group's share of the feed falls to nothing, or
//! rises from it.

use super::series::{Finding, LEAST_BEFORE, PERSISTENCE, Series, Shift};
use crate::engine::graph::{ClusterId, Contact, Graph};
use crate::engine::knob;
use crate::engine::window::Window;

/// A group is absent when it has no more than this share of its contacts when present.
const ABSENT: f64 = 0.12;
/// A group has this many linked pairs for each member. A star or a chain has fewer than one.
const BREADTH: f64 = 1.2;

/// Whether the newest slabs have so few of a cluster's contacts that [`dissolve`] is worth running.
pub fn is_quiet(window: &Window, by_age: &[u32]) -> bool {
    let (mut own, mut feed) = ([0.0; 2], [0.0; 2]);
    for (age, (&count, slab)) in by_age.iter().zip(window.slabs()).enumerate() {
        own[usize::from(age >= PERSISTENCE)] += f64::from(count);
        feed[usize::from(age >= PERSISTENCE)] += slab.contacts as f64;
    }
    own[0] == 0.0 || own[0] * feed[1] < 2.5 * ABSENT * own[1] * feed[0]
}

/// Tests whether a cluster's members have stopped linking to each other.
pub fn dissolve(graph: &Graph, cluster: ClusterId, depth: usize) -> Option<Finding> {
    let group = Group::new(graph, cluster, depth);
    let falls = |shift: &Shift| {
        let pauses =
            group.series.0[shift.slabs..].split(|share| share.hits > 0.0 || share.trials == 0.0);
        shift.lasts
            && shift.after.rate() <= ABSENT * shift.before.rate()
            && pauses.map(<[_]>::len).max().is_none_or(|longest| shift.slabs > longest)
            && group.is_broad(|age| age >= shift.slabs)
    };
    Finding::best(group.series.shifts(LEAST_BEFORE).filter(falls).map(|mut shift| {
        shift.before.hits -= group.chosen;
        Finding { slabs: shift.slabs, depth, score: shift.surprise() }
    }))
}

/// Tests whether a cluster's members have only just begun to link to each other.
pub fn form(graph: &Graph, cluster: ClusterId) -> Option<Finding> {
    let group = Group::new(graph, cluster, graph.window.history());
    group.arrival(LEAST_BEFORE)
}

/// As [`form`], for the members of a community that has been absent for `depth` slabs.
pub fn resume(graph: &Graph, cluster: ClusterId, depth: usize) -> Option<Finding> {
    // This group was named in advance.
    Group { chosen: 0.0, ..Group::new(graph, cluster, depth) }.arrival(PERSISTENCE)
}

struct Group {
    members: usize,
    inner: Vec<Contact>,
    series: Series,
    /// Local moves put actors together because they are linked, so that many contacts prove nothing.
    chosen: f64,
}

impl Group {
    fn new(graph: &Graph, cluster: ClusterId, depth: usize) -> Self {
        let members = graph.members(cluster);
        let inside =
            |contact: &Contact| contact.leads() && graph.partition.of(contact.peer) == cluster;
        let mut inner: Vec<_> = graph.contacts(members, depth).filter(inside).collect();
        inner.sort_unstable_by_key(|contact| (contact.actor, contact.peer));
        let series = Series::of_feed(&graph.window, depth, inner.iter().map(|contact| contact.age));
        Self { members: members.len(), inner, series, chosen: members.len() as f64 - 1.0 }
    }

    fn is_broad(&self, ages: impl Fn(usize) -> bool) -> bool {
        let pairs = self.inner.chunk_by(|a, b| (a.actor, a.peer) == (b.actor, b.peer));
        let pairs = pairs.filter(|contacts| contacts.iter().any(|contact| ages(contact.age)));
        pairs.count() as f64 >= knob("BR", BREADTH) * self.members as f64
    }

    fn arrival(&self, least_before: usize) -> Option<Finding> {
        let rises = |shift: &Shift| {
            shift.lasts
                && shift.before.trials > 0.0
                && shift.before.rate() <= ABSENT * shift.after.rate()
                && self.is_broad(|age| age < shift.slabs)
        };
        Finding::best(self.series.shifts(least_before).filter(rises).map(|mut shift| {
            shift.after.hits =
                (shift.after.hits - self.chosen).max(shift.before.rate() * shift.after.trials);
            Finding { slabs: shift.slabs, depth: self.series.0.len(), score: shift.surprise() }
        }))
    }
}

//! The tests for a dissolve, a form and a resume: a group's share of the feed falls to nothing, or
//! rises from it.

use foldhash::HashSet;

use super::series::{Finding, LEAST_BEFORE, Scope, Series, Share, Shift};
use super::subgraph::Pulse;
use crate::engine::graph::{ActorId, Contact, Graph};

/// A group is absent when it has no more than this share of its contacts when present.
const ABSENT: f64 = 0.12;
/// Below this share of its usual contacts, a group is fading. Above it, one that was absent is back.
const FADING: f64 = 0.4;
/// Members who scatter keep no more than this share of their cohesion, chance included.
const SCATTERED: f64 = 0.6;
/// A group has this many linked pairs for each member. A star or a chain has fewer than one.
const BREADTH: f64 = 1.2;

/// Whether a community's `newest` contacts are so few that [`dissolve`] is worth running.
pub fn is_fading(usual: Pulse, newest: Pulse) -> bool {
    newest.presence() <= FADING * usual.presence()
        || newest.cohesion() <= SCATTERED * usual.cohesion()
}

/// Tests whether these actors have fallen silent, or now link to each other no more than to anyone.
pub fn dissolve(graph: &Graph, members: &[ActorId], scope: Scope) -> Option<Finding> {
    let group = Group::new(graph, members, scope.depth);
    let is_silent = |shift: &Shift| {
        let pauses =
            group.presence.0[shift.slabs..].split(|share| share.hits > 0.0 || share.trials == 0.0);
        // Its share would also fall if the rest of the feed grew.
        shift.after.rate() <= ABSENT * shift.before.rate()
            && shift.pace() <= FADING
            && pauses.map(<[_]>::len).max().is_none_or(|longest| shift.slabs > longest)
    };
    let is_scattered = |shift: &Shift| {
        let kept = |share: Share| 2.0 * share.hits / (share.trials + share.hits).max(1.0);
        let feed: u64 = graph.window.slabs().take(shift.slabs).map(|slab| slab.contacts).sum();
        let chance = (shift.after.trials + shift.after.hits) / (2 * feed).max(1) as f64;
        let (before, after) = (kept(shift.before), kept(shift.after));
        after <= SCATTERED * before && after - chance <= 2.0 * ABSENT * (before - chance)
    };
    let silent = group.presence.shifts(scope.least_before).filter(is_silent);
    let falls = silent.chain(group.cohesion.shifts(scope.least_before).filter(is_scattered));
    let finding = |mut shift: Shift<'_>| {
        shift.before.hits =
            (shift.before.hits - group.chosen).max(shift.after.rate() * shift.before.trials);
        shift.finding()
    };
    Finding::best(
        falls
            .filter(|shift| shift.lasts() && group.is_broad(|age| age >= shift.slabs))
            .map(finding),
    )
}

/// Tests whether these actors have only just begun to link to each other.
pub fn form(graph: &Graph, members: &[ActorId]) -> Option<Finding> {
    let group = Group::new(graph, members, graph.window.history());
    let rises = |shift: &Shift| {
        shift.lasts()
            && shift.slabs <= graph.window.length()
            && shift.before.trials > 0.0
            && shift.before.rate() <= ABSENT * shift.after.rate()
            && group.is_broad(|age| age < shift.slabs)
    };
    Finding::best(group.presence.shifts(LEAST_BEFORE).filter(rises).map(|mut shift| {
        shift.after.hits =
            (shift.after.hits - group.chosen).max(shift.before.rate() * shift.after.trials);
        shift.finding()
    }))
}

/// Tests whether the members of a community that fell silent `depth` slabs ago are back to a fair
/// part of the share of the feed that they `had`. They were named in advance, so nothing is discounted.
pub fn resume(graph: &Graph, members: &[ActorId], depth: usize, had: f64) -> Option<Finding> {
    let group = Group::new(graph, members, depth);
    let is_back = |shift: &Shift| {
        shift.lasts()
            && shift.after.rate() >= FADING * had
            && shift.before.rate() < shift.after.rate()
    };
    let best = group
        .presence
        .shifts(1)
        .filter(is_back)
        .max_by(|a, b| a.surprise().total_cmp(&b.surprise()))?;
    let score = best.after.surprise(best.before.rate().max(ABSENT * had / 4.0)) / best.dispersion();
    Some(Finding { slabs: best.slabs, depth, score })
}

struct Group {
    members: usize,
    /// The contacts among them.
    inner: Vec<Contact>,
    /// Those as a share of all of their contacts, and of the feed's.
    cohesion: Series,
    presence: Series,
    /// Local moves put actors together because they are linked, so that many contacts prove nothing.
    chosen: f64,
}

impl Group {
    fn new(graph: &Graph, members: &[ActorId], depth: usize) -> Self {
        let group: HashSet<_> = members.iter().copied().collect();
        let (mut inner, mut cohesion) = (Vec::new(), Series::new(depth));
        graph.contacts(members, depth).for_each(|contact| {
            if !group.contains(&contact.peer) {
                cohesion.count(contact.age, false);
            } else if contact.leads() {
                cohesion.count(contact.age, true);
                inner.push(contact);
            }
        });
        let cohesion = cohesion.without_thin(&graph.window);
        let presence = cohesion.of_feed(&graph.window);
        Self {
            members: members.len(),
            inner,
            cohesion,
            presence,
            chosen: members.len() as f64 - 1.0,
        }
    }

    fn is_broad(&self, ages: impl Fn(usize) -> bool) -> bool {
        let contacts = self.inner.iter().filter(|contact| ages(contact.age));
        let pairs: HashSet<_> = contacts.map(|contact| (contact.actor, contact.peer)).collect();
        pairs.len() as f64 >= BREADTH * self.members as f64
    }
}

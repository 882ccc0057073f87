//! What a tracker finds: matches between communities, and events.
//!
//! Timelines are the paths through the matches. Their number can double at every step, so they
//! are counted before they are listed.

use std::collections::BTreeMap;

use super::{Id, Series};
use crate::model::EventKind;

/// An earlier community that lives on in a later one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Match {
    /// The earlier.
    pub from: Id,
    /// The later.
    pub to: Id,
    /// Their similarity, by the tracker's measure.
    pub score: f64,
}

/// The matches, looked up from either end.
#[derive(Clone, Debug, PartialEq)]
pub struct Matches {
    leaving: Vec<Vec<Match>>,
    sources: Vec<Vec<Id>>,
}

impl Matches {
    /// Indexes matches that come in any order. A pair counts once.
    pub(super) fn new(series: &Series, mut all: Vec<Match>) -> Self {
        all.sort_by_key(|found| (found.from, found.to));
        all.dedup_by_key(|found| (found.from, found.to));
        let count = series.ids().len();
        let mut matches = Self { leaving: vec![vec![]; count], sources: vec![vec![]; count] };
        for found in all {
            matches.leaving[found.from].push(found);
            matches.sources[found.to].push(found.from);
        }
        matches
    }

    /// All of them, in order of their earlier and then their later community.
    pub fn iter(&self) -> impl Iterator<Item = Match> {
        self.leaving.iter().flatten().copied()
    }

    /// The earlier communities that match this one, in order.
    pub fn sources(&self, id: Id) -> &[Id] {
        &self.sources[id]
    }

    /// The later communities that match this one, in order.
    pub fn targets(&self, id: Id) -> impl ExactSizeIterator<Item = Id> {
        self.leaving[id].iter().map(|found| found.to)
    }

    /// The path from each community that has no source, along the best match at each step. Ties
    /// go to the larger overlap, and then to the lower id.
    pub(super) fn best_paths(&self, series: &Series) -> Vec<Vec<Id>> {
        let best = |leaving: &Vec<Match>| {
            leaving.iter().copied().reduce(|a, b| a.or_better(b, series)).map(|found| found.to)
        };
        let next: Vec<Option<Id>> = self.leaving.iter().map(best).collect();
        let origins = series.ids().filter(|&id| self.sources(id).is_empty());
        origins.map(|id| std::iter::successors(Some(id), |&id| next[id]).collect()).collect()
    }

    /// How many paths run from a community with no source to one with no target, up to `u64::MAX`.
    pub(super) fn count_paths(&self) -> u64 {
        let (mut reaching, mut paths) = (Vec::<u64>::new(), 0u64);
        for (sources, leaving) in self.sources.iter().zip(&self.leaving) {
            let here = sources.iter().map(|&id| reaching[id]).fold(0, u64::saturating_add).max(1);
            reaching.push(here);
            if leaving.is_empty() {
                paths = paths.saturating_add(here);
            }
        }
        paths
    }

    /// Those paths, in the order of Greene's own tool. Each community's targets share a step.
    pub(super) fn all_paths(&self, series: &Series) -> Vec<Vec<Id>> {
        let mut paths: Vec<Vec<Id>> = Vec::new();
        let mut ending_at: BTreeMap<Id, Vec<usize>> = BTreeMap::new();
        for step in 0..series.steps() {
            let (known, mut copies) = (paths.len(), Vec::new());
            for id in series.at(step) {
                let mut arriving: Vec<usize> =
                    self.sources(id).iter().flat_map(|from| &ending_at[from]).copied().collect();
                arriving.sort_unstable();
                if arriving.is_empty() {
                    paths.push(vec![id]);
                }
                // A path's first match extends it, and each further one branches off a copy.
                for number in arriving {
                    let path = &mut paths[number];
                    match path.split_last() {
                        Some((&last, history)) if series[last].step == step => {
                            copies.push([history, &[id]].concat());
                        }
                        _ => {
                            path.push(id);
                            ending_at.entry(id).or_default().push(number);
                        }
                    }
                }
            }
            paths.append(&mut copies);
            for (number, path) in paths.iter().enumerate().skip(known) {
                ending_at.entry(path[path.len() - 1]).or_default().push(number);
            }
        }
        paths
    }
}

impl Match {
    /// The one with the higher score, or else the larger overlap, or else `self`.
    pub(super) fn or_better(self, other: Self, series: &Series) -> Self {
        let rank = |found: Self| (found.score, series.overlap(found.from, found.to).shared);
        if rank(other) > rank(self) { other } else { self }
    }
}

/// A kind of event, in one tracker's vocabulary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind {
    /// What that tracker calls it.
    pub name: &'static str,
    /// The merge, split, dissolve or form that it is scored as, if any.
    pub scored_as: Option<EventKind>,
}

impl Kind {
    pub(super) const fn unscored(name: &'static str) -> Self {
        Self { name, scored_as: None }
    }

    pub(super) const fn scored(name: &'static str, kind: EventKind) -> Self {
        Self { name, scored_as: Some(kind) }
    }

    /// An event that shows in the snapshot of the communities `after` it.
    pub(super) fn event(self, series: &Series, before: &[Id], after: &[Id]) -> Event {
        Event {
            step: series[after[0]].step,
            before: before.into(),
            after: after.into(),
            kind: self,
        }
    }

    /// The end of a community, `wait` steps after it was seen, unless the series ends sooner.
    pub(super) fn ending(self, series: &Series, id: Id, wait: usize) -> Option<Event> {
        let step = series[id].step.saturating_add(wait);
        (step < series.steps()).then(|| Event { step, before: vec![id], after: vec![], kind: self })
    }
}

/// Something that a tracker says happened.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Event {
    /// The snapshot in which it shows, from 0.
    pub step: usize,
    /// The communities as they were.
    pub before: Vec<Id>,
    /// The communities as they became.
    pub after: Vec<Id>,
    /// What happened.
    pub kind: Kind,
}

/// All that one tracker finds in a series.
#[derive(Clone, Debug, PartialEq)]
pub struct Tracking {
    /// The matches.
    pub matches: Matches,
    /// The events, in order of step.
    pub events: Vec<Event>,
    /// One sequence of communities for each origin, in order of origin.
    pub sequences: Vec<Vec<Id>>,
    /// Whether the sequences are the tracker's own, and so are also its timelines.
    chained: bool,
}

impl Tracking {
    /// For a tracker whose timelines are all the paths through its matches.
    pub(super) fn of_graph(series: &Series, matches: Matches, events: Vec<Event>) -> Self {
        let sequences = matches.best_paths(series);
        Self { chained: false, ..Self::of_chains(sequences, matches, events) }
    }

    /// For a tracker that keeps sequences of its own.
    pub(super) fn of_chains(
        chains: Vec<Vec<Id>>,
        matches: Matches,
        mut events: Vec<Event>,
    ) -> Self {
        events.sort_unstable();
        events.dedup();
        Self { matches, events, sequences: chains, chained: true }
    }

    /// How many events it has of each name.
    pub fn event_counts(&self) -> BTreeMap<&'static str, usize> {
        let mut counts = BTreeMap::new();
        self.events.iter().for_each(|event| *counts.entry(event.kind.name).or_default() += 1);
        counts
    }

    /// How many timelines there are, up to `u64::MAX`.
    pub fn timeline_count(&self) -> u64 {
        if self.chained { self.sequences.len() as u64 } else { self.matches.count_paths() }
    }

    /// Whether listing all timelines would pass `cap` and add to the sequences.
    pub fn is_capped(&self, cap: u64) -> bool {
        self.timeline_count() > cap.max(self.sequences.len() as u64)
    }

    /// The timelines, or only the sequences if it [`is_capped`](Self::is_capped).
    pub fn timelines(&self, series: &Series, cap: u64) -> Vec<Vec<Id>> {
        if self.chained || self.is_capped(cap) {
            self.sequences.clone()
        } else {
            self.matches.all_paths(series)
        }
    }
}

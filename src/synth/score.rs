//! How well reported events match the planted ones.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use statrs::statistics::{Data, Median};

use super::{PlantedEvent, Truth};
use crate::model::{Event, EventKind, Name, Output, Timestamp};

/// The kinds of event that are planted and scored.
pub const JUDGED: [EventKind; 4] =
    [EventKind::Merge, EventKind::Split, EventKind::Dissolve, EventKind::Form];

/// Within how many steps a planted event must be reported.
const DEADLINE: i64 = 15;

/// An event as any tracker might report it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    /// What happened.
    pub kind: EventKind,
    /// When that was decided.
    pub time: Timestamp,
    /// The members after a merge or a form, and otherwise the members before.
    pub actors: BTreeSet<Name>,
}

impl Claim {
    /// Whether the actors of such a claim are the members after the event.
    pub fn names_the_result(kind: EventKind) -> bool {
        matches!(kind, EventKind::Merge | EventKind::Form)
    }
}

impl From<&Event> for Claim {
    fn from(event: &Event) -> Self {
        let side = if Self::names_the_result(event.kind) { &event.after } else { &event.before };
        let actors = side.iter().flat_map(|part| part.members.iter().cloned()).collect();
        Self { kind: event.kind, time: event.time, actors }
    }
}

/// Reported merges, splits, dissolves and forms, set against the planted ones.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Score {
    /// The harmonic mean of precision and recall; null if nothing was planted or reported.
    pub f1: Option<f64>,
    /// Planted events that were reported.
    pub found: usize,
    /// Planted events.
    pub planted: usize,
    /// Reports that match no planted event.
    #[serde(rename = "false")]
    pub false_alerts: usize,
    /// Steps from an event to its report, for each kind that was found. 0 is the event's own step.
    pub median_delay: BTreeMap<EventKind, f64>,
}

impl Score {
    /// `delays` has one for each planted event that was found.
    pub(super) fn new(
        planted: usize,
        delays: BTreeMap<EventKind, Vec<f64>>,
        false_alerts: usize,
    ) -> Self {
        let found = delays.values().map(Vec::len).sum();
        let total: usize = planted + found + false_alerts;
        Self {
            f1: (total > 0).then(|| 2.0 * found as f64 / total as f64),
            found,
            planted,
            false_alerts,
            median_delay: delays.into_iter().map(|(k, all)| (k, Data::new(all).median())).collect(),
        }
    }
}

impl Truth {
    /// Scores the events among an engine's outputs.
    pub fn score(&self, outputs: &[Output]) -> Score {
        self.score_claims(outputs.iter().filter_map(|output| match output {
            Output::Event(event) => Some(Claim::from(&**event)),
            _ => None,
        }))
    }

    /// A planted event is found by the earliest unused claim of its kind that comes within 15
    /// steps and whose actors have a Jaccard index of at least 0.5 with its own.
    pub fn score_claims(&self, claims: impl IntoIterator<Item = Claim>) -> Score {
        let mut unused: BTreeMap<(EventKind, i64), Vec<BTreeSet<Name>>> = BTreeMap::new();
        for Claim { kind, time, actors } in claims {
            let step = self.deciding_step(time);
            if JUDGED.contains(&kind) && step >= self.warm_up.into() {
                unused.entry((kind, step)).or_default().push(actors);
            }
        }
        let mut delays: BTreeMap<EventKind, Vec<f64>> = BTreeMap::new();
        for event in &self.events {
            let (actors, step) = (self.actors(event), i64::from(event.step));
            let mut timely = unused.range_mut((event.kind, step)..=(event.kind, step + DEADLINE));
            let decided = timely.find_map(|(&(_, decided), claims)| {
                claims.remove(claims.iter().position(|claimed| alike(claimed, &actors))?);
                Some(decided)
            });
            if let Some(decided) = decided {
                delays.entry(event.kind).or_default().push((decided - step) as f64);
            }
        }
        Score::new(self.events.len(), delays, unused.values().map(Vec::len).sum())
    }

    fn actors(&self, event: &PlantedEvent) -> BTreeSet<Name> {
        event.before.iter().chain(&event.after).flatten().map(|&a| self.names.of(a)).collect()
    }
}

fn alike(a: &BTreeSet<Name>, b: &BTreeSet<Name>) -> bool {
    let shared = a.intersection(b).count();
    2 * shared >= a.len() + b.len() - shared
}

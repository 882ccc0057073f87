//! What happens to generated lists, and how well reported events match it. The types are
//! `truth.json`, field for field.

use std::collections::BTreeMap;

use serde::Serialize;

use super::people::People;
use super::{DAY, YEAR};
use crate::model::{Event, EventKind, Output, Part};
use crate::synth::{JUDGED, Score};

/// The events behind a stream of lists. Times are Unix seconds.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ListTruth {
    /// Earlier alerts are not judged.
    pub judged_from: i64,
    /// At most one for each list.
    pub events: Vec<ListEvent>,
}

/// One change to one list, whose people's names begin with `listN-0` and `listN-1`. A merge or a
/// split is of those two halves.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ListEvent {
    /// What happened.
    #[serde(rename = "type")]
    pub kind: EventKind,
    /// The list's number.
    pub list: u32,
    /// When the first thread could show it,
    pub began: i64,
    /// and from when all do.
    pub complete: i64,
}

impl ListEvent {
    /// The right kind, within a year, about that list's people, and along the right cut.
    fn is_reported_by(&self, event: &Event) -> bool {
        let was = matches!(self.kind, EventKind::Merge | EventKind::Dissolve);
        let parts = if was { &event.before } else { &event.after };
        let count = |part: &Part, half: u32| {
            part.members.iter().filter(|name| People::home(name) == Some((self.list, half))).count()
        };
        let is_ours = |part: &Part| 2 * (count(part, 0) + count(part, 1)) > part.members.len();
        let leans = |part: &Part| count(part, 0) > count(part, 1);
        event.kind == self.kind
            && (self.began + 1..=self.complete + YEAR).contains(&event.time.seconds())
            && parts.iter().all(is_ours)
            && parts.windows(2).all(|pair| leans(&pair[0]) != leans(&pair[1]))
    }
}

impl ListTruth {
    pub(super) fn event_of(&self, list: u32) -> Option<&ListEvent> {
        self.events.iter().find(|event| event.list == list)
    }

    /// Scores the events among an engine's outputs. Delays are in days.
    pub fn score(&self, outputs: &[Output]) -> Score {
        let events = outputs.iter().filter_map(|output| match output {
            Output::Event(event) => Some(&**event),
            _ => None,
        });
        let is_judged =
            |of: &&Event| JUDGED.contains(&of.kind) && of.time.seconds() >= self.judged_from;
        let (mut unused, mut delays) =
            (events.filter(is_judged).collect::<Vec<_>>(), BTreeMap::<_, Vec<_>>::new());
        for real in &self.events {
            if let Some(place) = unused.iter().position(|event| real.is_reported_by(event)) {
                let days = (unused.remove(place).time.seconds() - real.began) / DAY;
                delays.entry(real.kind).or_default().push(days as f64);
            }
        }
        Score::new(self.events.len(), delays, unused.len())
    }
}

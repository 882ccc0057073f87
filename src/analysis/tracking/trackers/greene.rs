//! Greene, Doyle and Cunningham: each community matches every live front that is like it.

use super::{Rules, growth};
use crate::analysis::tracking::{Event, Id, Kind, Match, Matches, Measure, Series, Tracking};
use crate::model::EventKind;

const BIRTH: Kind = Kind::scored("birth", EventKind::Form);
const DEATH: Kind = Kind::scored("death", EventKind::Dissolve);
const MERGE: Kind = Kind::scored("merge", EventKind::Merge);
pub const SPLIT: Kind = Kind::scored("split", EventKind::Split);
const EXPANSION: Kind = Kind::unscored("expansion");
const CONTRACTION: Kind = Kind::unscored("contraction");
const CONTINUATION: Kind = Kind::unscored("continuation");

pub fn track(series: &Series, theta: f64, rules: &Rules) -> Tracking {
    let wait = if rules.death == 0 { series.steps() } else { rules.death.min(series.steps()) };
    let mut matches = Vec::new();
    for from in series.ids() {
        let step = series[from].step;
        let mut alike = (series
            .overlaps_among(from, series.within(step + 1..step + 1 + wait))
            .iter())
        .map(|&o| Match { from, to: o.other(), score: Measure::Jaccard.of(series, from, o) })
        .filter(|found| found.score > theta)
        .peekable();
        // Its matches replace a front, so only the first snapshot with any counts.
        let first = alike.peek().map(|found| series[found.to].step);
        matches.extend(alike.take_while(|found| Some(series[found.to].step) == first));
    }
    let matches = Matches::new(series, matches);
    let splits = |id| matches.targets(id).len() > 1;
    let mut events = events_but_splits(series, &matches, wait, rules, splits);
    for id in series.ids().filter(|&id| splits(id)) {
        events.push(SPLIT.event(series, &[id], &Vec::from_iter(matches.targets(id))));
    }
    Tracking::of_graph(series, matches, events)
}

/// Births, merges, one-to-one changes, and deaths `wait` steps after a last sighting.
pub fn events_but_splits(
    series: &Series,
    matches: &Matches,
    wait: usize,
    rules: &Rules,
    splits: impl Fn(Id) -> bool,
) -> Vec<Event> {
    let mut events = Vec::new();
    for id in series.ids() {
        match matches.sources(id) {
            [] => events.push(BIRTH.event(series, &[], &[id])),
            [_] => {}
            several => events.push(MERGE.event(series, several, &[id])),
        }
        if matches.targets(id).len() == 0 {
            events.extend(DEATH.ending(series, id, wait));
        }
    }
    for found in matches.iter().filter(|m| matches.sources(m.to).len() == 1 && !splits(m.from)) {
        let kind = match growth(series, found) {
            change if change > rules.growth => EXPANSION,
            change if change < -rules.growth => CONTRACTION,
            _ => CONTINUATION,
        };
        events.push(kind.event(series, &[found.from], &[found.to]));
    }
    events
}

//! Asur, Parthasarathy and Ucar: five events between consecutive snapshots.

use std::cmp::Reverse;

use crate::analysis::tracking::series::Overlap;
use crate::analysis::tracking::{Id, Kind, Match, Matches, Measure, Series, Tracking};
use crate::model::EventKind;

const CONTINUE: Kind = Kind::unscored("continue");
const MERGE: Kind = Kind::scored("merge", EventKind::Merge);
const SPLIT: Kind = Kind::scored("split", EventKind::Split);
const FORM: Kind = Kind::scored("form", EventKind::Form);
const DISSOLVE: Kind = Kind::scored("dissolve", EventKind::Dissolve);

pub fn track(series: &Series, kappa: f64) -> Tracking {
    let mut events = Vec::new();
    let scattered = |overlaps: &[Overlap]| overlaps.iter().all(|overlap| overlap.shared < 2);
    for id in series.ids() {
        let (previous, next) = (series.overlaps_previous(id), series.overlaps_next(id));
        if series[id].step > 0 && scattered(previous) {
            events.push(FORM.event(series, &[], &[id]));
        }
        if scattered(next) {
            events.extend(DISSOLVE.ending(series, id, 1));
        }
        for same in next.iter().filter(|&&next| Measure::Jaccard.of(series, id, next) == 1.0) {
            events.push(CONTINUE.event(series, &[id], &[same.other()]));
        }
        for pair in halves(series, id, previous, kappa) {
            events.push(MERGE.event(series, &pair, &[id]));
        }
        for pair in halves(series, id, next, kappa) {
            events.push(SPLIT.event(series, &[id], &pair));
        }
    }
    let mut matches = Vec::new();
    for event in &events {
        for &from in &event.before {
            let to = |&to| Match { from, to, score: Measure::Jaccard.between(series, from, to) };
            matches.extend(event.after.iter().map(to));
        }
    }
    Tracking::of_graph(series, Matches::new(series, matches), events)
}

/// The pairs of communities that lie mostly in `whole`, and together make up over κ of it.
fn halves(series: &Series, whole: Id, overlaps: &[Overlap], kappa: f64) -> Vec<[Id; 2]> {
    let mut parts = overlaps.to_vec();
    parts.retain(|part| 2 * part.shared as usize > series.size(part.other()));
    parts.sort_by_key(|part| Reverse(part.shared));
    let mut pairs = Vec::new();
    for (place, first) in parts.iter().enumerate() {
        let large_enough = |second: &&Overlap| {
            f64::from(first.shared + second.shared) / series.size(whole) as f64 > kappa
        };
        for second in parts[place + 1..].iter().take_while(large_enough) {
            let pair = [first.other().min(second.other()), first.other().max(second.other())];
            let union = series.union(&pair);
            let larger = union.len().max(series.size(whole));
            if series.holds(whole, &union) as f64 / larger as f64 > kappa {
                pairs.push(pair);
            }
        }
    }
    pairs
}

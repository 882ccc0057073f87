//! Bródka, Saganowski and Kazienko (GED): how much of each community is included in the other.

use std::cmp::Ordering::{Equal, Greater, Less};
use std::collections::BTreeSet;

use super::Rules;
use crate::analysis::tracking::{Kind, Match, Matches, Measure, Series, Tracking};
use crate::model::EventKind;

const CONTINUING: Kind = Kind::unscored("continuing");
const GROWING: Kind = Kind::unscored("growing");
const SHRINKING: Kind = Kind::unscored("shrinking");
const SPLITTING: Kind = Kind::scored("splitting", EventKind::Split);
const MERGING: Kind = Kind::scored("merging", EventKind::Merge);
const DISSOLVING: Kind = Kind::scored("dissolving", EventKind::Dissolve);
const FORMING: Kind = Kind::scored("forming", EventKind::Form);

pub fn track(series: &Series, alpha: f64, beta: f64, rules: &Rules) -> Tracking {
    let mut found = Vec::new();
    let mut has_past = vec![false; series.ids().len()];
    let mut has_future = has_past.clone();
    for from in series.ids() {
        for to in series.overlaps_next(from).iter().map(|overlap| overlap.other()) {
            let forward = Measure::InclusionForward.between(series, from, to);
            let backward = Measure::InclusionBackward.between(series, from, to);
            let sizes = series.size(from).cmp(&series.size(to));
            let kind = match (forward >= alpha, backward >= beta, sizes) {
                (true, true, Equal) => Some(CONTINUING),
                (true, true, Less) => Some(GROWING),
                (true, true, Greater) => Some(SHRINKING),
                (false, true, Greater | Equal) => Some(SPLITTING),
                (true, false, Less | Equal) => Some(MERGING),
                _ => None,
            };
            if kind.is_some() || forward.max(backward) >= rules.unrelated {
                (has_future[from], has_past[to]) = (true, true);
            }
            let score = (forward + backward) / 2.0;
            found.extend(kind.map(|kind| (Match { from, to, score }, kind)));
        }
    }

    let matches = Matches::new(series, found.iter().map(|found| found.0).collect());
    let mut events = Vec::new();
    let (mut splitting, mut merging) = (BTreeSet::new(), BTreeSet::new());
    for (Match { from, to, .. }, kind) in found {
        match kind {
            SPLITTING if matches.targets(from).len() > 1 => _ = splitting.insert(from),
            MERGING if matches.sources(to).len() > 1 => _ = merging.insert(to),
            SPLITTING => events.push(SHRINKING.event(series, &[from], &[to])),
            MERGING => events.push(GROWING.event(series, &[from], &[to])),
            _ => events.push(kind.event(series, &[from], &[to])),
        }
    }
    for id in splitting {
        events.push(SPLITTING.event(series, &[id], &Vec::from_iter(matches.targets(id))));
    }
    events.extend(merging.into_iter().map(|id| MERGING.event(series, matches.sources(id), &[id])));
    for id in series.ids() {
        if !has_past[id] && series[id].step > 0 {
            events.push(FORMING.event(series, &[], &[id]));
        }
        if !has_future[id] {
            events.extend(DISSOLVING.ending(series, id, 1));
        }
    }
    Tracking::of_graph(series, matches, events)
}

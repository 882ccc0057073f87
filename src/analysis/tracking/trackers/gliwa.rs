//! Gliwa, Saganowski, Zygmunt and others (SGCI): what becomes of groups that last.

use super::{Rules, growth};
use crate::analysis::tracking::{Kind, Match, Matches, Measure, Series, Tracking};
use crate::model::EventKind;

const ADDITION: Kind = Kind::unscored("addition");
const DELETION: Kind = Kind::unscored("deletion");
const SPLIT: Kind = Kind::scored("split", EventKind::Split);
const MERGE: Kind = Kind::scored("merge", EventKind::Merge);
const SPLIT_MERGE: Kind = Kind::unscored("split_merge");
const CONSTANCY: Kind = Kind::unscored("constancy");
const CHANGE_SIZE: Kind = Kind::unscored("change_size");
const DECAY: Kind = Kind::scored("decay", EventKind::Dissolve);

pub fn track(series: &Series, threshold: f64, rules: &Rules) -> Tracking {
    let size_ratio = |found: &Match| {
        let (from, to) = (series.size(found.from), series.size(found.to));
        from.max(to) as f64 / from.min(to) as f64
    };
    let mut found = Vec::new();
    for from in series.ids() {
        let scored = series.overlaps_next(from).iter().map(|&overlap| Match {
            from,
            to: overlap.other(),
            score: Measure::ModifiedJaccard.of(series, from, overlap),
        });
        found.extend(scored.filter(|m| m.score >= threshold && size_ratio(m) < rules.unmatchable));
    }
    keep_stable(series, &mut found, rules.stable);

    let (lopsided, even): (Vec<_>, _) = found.iter().partition(|m| size_ratio(m) >= rules.lopsided);
    let even = Matches::new(series, even);
    let (splits, merges) = (|id| even.targets(id).len() > 1, |id| even.sources(id).len() > 1);
    let between = |kind: Kind, found: Match| kind.event(series, &[found.from], &[found.to]);
    let mut events = Vec::new();
    for found in lopsided {
        events.push(between(if growth(series, found) > 0.0 { ADDITION } else { DELETION }, found));
    }
    for found in even.iter().filter(|found| splits(found.from) == merges(found.to)) {
        let steady = growth(series, found).abs() <= rules.constancy;
        let one_to_one = if steady { CONSTANCY } else { CHANGE_SIZE };
        events.push(between(if splits(found.from) { SPLIT_MERGE } else { one_to_one }, found));
    }
    let matches = Matches::new(series, found);
    for id in series.ids() {
        if splits(id) && !even.targets(id).all(merges) {
            events.push(SPLIT.event(series, &[id], &Vec::from_iter(even.targets(id))));
        }
        if merges(id) && !even.sources(id).iter().copied().all(splits) {
            events.push(MERGE.event(series, even.sources(id), &[id]));
        }
        if !matches.sources(id).is_empty() && matches.targets(id).len() == 0 {
            events.extend(DECAY.ending(series, id, 1));
        }
    }
    Tracking::of_graph(series, matches, events)
}

/// Keeps the matches that lie on a path through so many snapshots. They come in order of step.
fn keep_stable(series: &Series, matches: &mut Vec<Match>, steps: usize) {
    let mut past = vec![1; series.ids().len()];
    let mut future = past.clone();
    matches.iter().for_each(|m| past[m.to] = past[m.to].max(past[m.from] + 1));
    matches.iter().rev().for_each(|m| future[m.from] = future[m.from].max(future[m.to] + 1));
    matches.retain(|found| past[found.from] + future[found.to] >= steps);
}

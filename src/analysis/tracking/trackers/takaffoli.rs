//! Takaffoli, Sangi, Fagnan and Zaïane (MODEC): chains of one-to-one matches, across any gap.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::Progress;
use crate::analysis::tracking::assignment::heaviest_matching;
use crate::analysis::tracking::series::Overlap;
use crate::analysis::tracking::{Event, Id, Kind, Match, Matches, Measure, Series, Tracking};
use crate::model::EventKind;

const FORM: Kind = Kind::scored("form", EventKind::Form);
const DISSOLVE: Kind = Kind::scored("dissolve", EventKind::Dissolve);
const SURVIVE: Kind = Kind::unscored("survive");
const SPLIT: Kind = Kind::scored("split", EventKind::Split);
const MERGE: Kind = Kind::scored("merge", EventKind::Merge);

pub fn track(series: &Series, k: f64, progress: &Progress) -> Tracking {
    let (mut chains, mut matches) = (Vec::<Vec<Id>>::new(), Vec::new());
    let mut chain_of: Vec<Option<usize>> = vec![None; series.ids().len()];
    for step in 0..series.steps() {
        progress.set(step, series.steps());
        let mut extended = BTreeSet::new();
        for mut candidates in candidates_by_step(series, step, k).into_values().rev() {
            candidates.retain(|&(to, from, _)| {
                chain_of[to].is_none() && chain_of[from].is_some_and(|c| !extended.contains(&c))
            });
            for (to, from) in heaviest_matching(candidates) {
                let chain = chain_of[from].expect("earlier communities are in chains");
                chains[chain].push(to);
                chain_of[to] = Some(chain);
                extended.insert(chain);
                matches.push(Match { from, to, score: Measure::Modec.between(series, from, to) });
            }
        }
        for id in series.at(step) {
            chain_of[id].get_or_insert_with(|| {
                chains.push(vec![id]);
                chains.len() - 1
            });
        }
    }
    let events = chains.iter().flat_map(|chain| events(series, chain, k)).collect();
    Tracking::of_chains(chains, Matches::new(series, matches), events)
}

/// For each earlier step, the (later, earlier, weight) pairs that reach `k`.
fn candidates_by_step(
    series: &Series,
    step: usize,
    k: f64,
) -> BTreeMap<usize, Vec<(Id, Id, i128)>> {
    let mut candidates: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for to in series.at(step) {
        for &overlap in series.overlaps_earlier(to) {
            let (from, score) = (overlap.other(), Measure::Modec.of(series, to, overlap));
            if score >= k {
                // The score decides; then the larger overlap; then the lower lines.
                let weight = ((score * 2f64.powi(32)).round() as i128) << 72
                    | i128::from(overlap.shared) << 40;
                let lines = (series[from].line + series[to].line) as i128;
                candidates.entry(series[from].step).or_default().push((to, from, weight - lines));
            }
        }
    }
    candidates
}

fn events(series: &Series, chain: &[Id], k: f64) -> Vec<Event> {
    let mut events = vec![FORM.event(series, &[], &chain[..1])];
    events.extend(DISSOLVE.ending(series, chain[chain.len() - 1], 1));
    events.extend(chain.windows(2).map(|pair| SURVIVE.event(series, &pair[..1], &pair[1..])));
    // Splits and merges are sought as far as the chain's next and previous members.
    for (place, &id) in chain.iter().enumerate() {
        let step = series[id].step;
        let first = place.checked_sub(1).map_or(0, |place| series[chain[place]].step);
        let last = chain.get(place + 1).map_or(series.steps(), |&next| series[next].step);
        let by_step = |steps| {
            let overlaps = series.overlaps_among(id, series.within(steps));
            overlaps.chunk_by(|a, b| series[a.other()].step == series[b.other()].step)
        };
        let parts = |overlaps| parts(series, id, overlaps, k);
        if let Some(parts) = by_step(step + 1..last + 1).find_map(parts) {
            events.push(SPLIT.event(series, &[id], &parts));
        }
        if let Some(parts) = by_step(first..step).rev().find_map(parts) {
            events.push(MERGE.event(series, &parts, &[id]));
        }
    }
    events
}

/// One snapshot's communities with at least `k` of their actors in `whole`, if there are several
/// and they hold at least `k` of its actors.
fn parts(series: &Series, whole: Id, overlaps: &[Overlap], k: f64) -> Option<Vec<Id>> {
    let inside = |o: &&Overlap| f64::from(o.shared) / series.size(o.other()) as f64 >= k;
    let parts: Vec<Id> = overlaps.iter().filter(inside).map(|overlap| overlap.other()).collect();
    let covered = || series.holds(whole, &series.union(&parts)) as f64 / series.size(whole) as f64;
    (parts.len() >= 2 && covered() >= k).then_some(parts)
}

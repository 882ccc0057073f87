//! Tajeuna, Bouguessa and Wang: sequences whose members all have like transition vectors.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use rayon::prelude::*;

use super::Rules;
use super::greene::{SPLIT, events_but_splits};
use crate::analysis::Progress;
use crate::analysis::tracking::similarity::Transitions;
use crate::analysis::tracking::{Id, Match, Matches, Measure, Series, Tracking};

struct Sequences<'a> {
    series: &'a Series,
    all: Vec<Vec<Id>>,
    /// For each community, the sequences whose last member it is.
    ending_at: Vec<Vec<usize>>,
}

pub fn track(
    series: &Series,
    lambda: f64,
    theta: f64,
    rules: &Rules,
    progress: &Progress,
) -> Tracking {
    let ending_at = vec![Vec::new(); series.ids().len()];
    let mut sequences = Sequences { series, all: Vec::new(), ending_at };
    let (mut matches, mut splits) = (Vec::new(), BTreeSet::new());
    for step in (0..series.steps()).filter(|&step| !series.at(step).is_empty()) {
        progress.set(step, series.steps());
        let mut taken = BTreeSet::new();
        for (sequence, offers) in sequences.offers(step, lambda, theta) {
            let best = offers.iter().fold(offers[0], |best, &next| best.or_better(next, series));
            if offers.len() > 1 {
                splits.insert((best.from, Vec::from_iter(offers.iter().map(|offer| offer.to))));
            }
            sequences.ending_at[best.from].retain(|&other| other != sequence);
            sequences.extend(sequence, best.to);
            if taken.insert((best.from, best.to)) {
                matches.push(best);
            }
        }
        for id in series.at(step) {
            if sequences.ending_at[id].is_empty() {
                sequences.all.push(Vec::new());
                sequences.extend(sequences.all.len() - 1, id);
            }
        }
    }
    let matches = Matches::new(series, matches);
    let splitting: BTreeSet<Id> = splits.iter().map(|split| split.0).collect();
    let mut events = events_but_splits(series, &matches, 1, rules, |id| splitting.contains(&id));
    events.extend(splits.iter().map(|(id, parts)| SPLIT.event(series, &[*id], parts)));
    Tracking::of_chains(sequences.all, matches, events)
}

impl Sequences<'_> {
    fn extend(&mut self, sequence: usize, id: Id) {
        self.all[sequence].push(id);
        self.ending_at[id].push(sequence);
    }

    /// For each sequence, the communities of this step that qualify for it, in order.
    fn offers(&self, step: usize, lambda: f64, theta: f64) -> BTreeMap<usize, Vec<Match>> {
        let ids = self.series.at(step);
        let qualifying: Vec<_> = (ids.clone().into_par_iter())
            .map_init(
                || Transitions::of(self.series, ids.start),
                |vector, id| self.open_to(id, vector, lambda, theta),
            )
            .collect();
        let mut offers: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (sequence, offer) in qualifying.into_iter().flatten() {
            offers.entry(sequence).or_default().push(offer);
        }
        offers
    }

    /// The sequences whose last member has a Jaccard index above θ with this community, and whose
    /// every member has a mutual transition above λ.
    fn open_to(
        &self,
        to: Id,
        vector: &mut Transitions<'_>,
        lambda: f64,
        theta: f64,
    ) -> Vec<(usize, Match)> {
        vector.turn_to(to);
        // Sequences that have merged share members.
        let mut known: HashMap<Id, bool> = HashMap::default();
        let mut alike = |&id: &Id| *known.entry(id).or_insert_with(|| vector.exceeds(id, lambda));
        let mut open = Vec::new();
        for &overlap in self.series.overlaps_earlier(to) {
            let (from, mut score) = (overlap.other(), None);
            if Measure::Jaccard.of(self.series, to, overlap) <= theta {
                continue;
            }
            for &sequence in &self.ending_at[from] {
                if self.all[sequence].iter().all(&mut alike) {
                    let score = *score.get_or_insert_with(|| vector.mutual(from));
                    open.push((sequence, Match { from, to, score }));
                }
            }
        }
        open
    }
}

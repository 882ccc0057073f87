//! Runs trackers on the same communities, and judges them.

use anyhow::{Result, ensure};

use super::{
    Choice, Communities, Event, Id, Quality, Rules, Series, Thresholds, Tracker, Tracking,
};
use crate::analysis::Progress;
use crate::model::Output;
use crate::synth::{Claim, Score, Truth};

/// The most entries that a tracker's timelines may have, were each as long as the series.
const MAX_ENTRIES: u64 = 100_000_000;

/// What to compare, and how.
#[derive(Clone, Debug, PartialEq)]
pub struct Setup {
    /// The trackers, each once.
    pub trackers: Vec<Tracker>,
    /// Where their thresholds come from.
    pub threshold: Choice,
    /// Their other parameters.
    pub rules: Rules,
    /// The most timelines that are listed for one tracker.
    pub max_timelines: u64,
}

/// One tracker's part in a comparison.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// Which.
    pub tracker: Tracker,
    /// Its thresholds.
    pub thresholds: Vec<f64>,
    /// What it found.
    pub tracking: Tracking,
    /// Its evolving communities, in order of origin. Their number is the tracking quantity.
    pub evolving: Vec<(Id, Quality)>,
    /// Its events against planted ones, if those are known.
    pub score: Option<Score>,
}

impl Outcome {
    /// The quality of the sequence from this origin, if it follows one from there.
    pub fn quality(&self, origin: Id) -> Option<Quality> {
        let place = self.evolving.binary_search_by_key(&origin, |evolving| evolving.0).ok()?;
        Some(self.evolving[place].1)
    }

    /// The mean quality of its evolving communities.
    pub fn mean_quality(&self) -> Option<Quality> {
        Quality::mean(self.evolving.iter().map(|evolving| evolving.1))
    }

    /// The mean quality of those that start from these origins.
    pub fn mean_quality_from(&self, origins: &[Id]) -> Option<Quality> {
        Quality::mean(origins.iter().filter_map(|&origin| self.quality(origin)))
    }
}

/// The trackers' outcomes, side by side.
#[derive(Clone, Debug)]
pub struct Comparison {
    /// What they were given.
    pub communities: Communities,
    /// The same, indexed.
    pub series: Series,
    /// How they were run.
    pub setup: Setup,
    /// The thresholds and their fits.
    pub thresholds: Thresholds,
    /// One for each tracker.
    pub outcomes: Vec<Outcome>,
    /// The live engine's events against planted ones, if it ran.
    pub engine_score: Option<Score>,
}

impl Comparison {
    /// Fits the thresholds, runs the trackers, and measures their sequences.
    pub fn new(communities: Communities, mut setup: Setup) -> Result<Self> {
        let steps = communities.snapshots.len();
        ensure!(
            steps >= 2,
            "tracking takes two snapshots or more, and there is {}: give a shorter --step, or one \
             .comm file for each snapshot",
            if steps == 0 { "none" } else { "one" }
        );
        setup.max_timelines = setup.max_timelines.min(MAX_ENTRIES / steps as u64);
        let Setup { trackers, threshold, rules, .. } = &setup;
        let series = Series::new(
            &communities.snapshots,
            rules.min_size,
            &Progress::new("finding overlaps"),
        )?;
        let thresholds =
            Thresholds::new(*threshold, trackers, &series, &Progress::new("fitting thresholds"));
        let run = |&tracker: &Tracker| {
            let thresholds = thresholds.of(tracker);
            let progress = Progress::new(format!("tracking with {tracker}"));
            let tracking = tracker.track(&series, &thresholds, rules, &progress);
            drop(progress);
            let progress = Progress::new(format!("judging {tracker}"));
            let evolving = Quality::of_each(&series, &tracking.sequences, &progress);
            Outcome { tracker, thresholds, tracking, evolving, score: None }
        };
        let outcomes = trackers.iter().map(run).collect();
        Ok(Self { communities, series, setup, thresholds, outcomes, engine_score: None })
    }

    /// Why there is nothing to compare, if no tracker can follow anything, and what to try.
    pub fn why_empty(&self) -> Option<String> {
        let (series, size) = (&self.series, self.setup.rules.min_size);
        let why = if series.ids().is_empty() {
            format!("no snapshot has a community of {size} actors or more")
        } else if series.ids().all(|id| series.overlaps_later(id).is_empty()) {
            "no two communities of different snapshots share an actor".into()
        } else {
            return None;
        };
        let remedy = if self.communities.periods.is_empty() {
            "Check that each line is one community, and that an actor has one name in all files"
        } else {
            "Give more records, or a longer --step"
        };
        Some(format!("there is nothing to track, because {why}. {remedy}"))
    }

    /// What the reader must know before trusting the result.
    pub fn warnings(&self) -> Vec<String> {
        if let Some(why) = self.why_empty() {
            return vec![why];
        }
        let Self { series, setup: Setup { rules, max_timelines, .. }, .. } = self;
        let empty = Vec::from_iter((0..series.steps()).filter(|&step| series.at(step).is_empty()));
        let empty = empty.first().map(|first| {
            let (size, count, first) = (rules.min_size, empty.len(), first + 1);
            format!(
                "snapshots with no community of {size} actors or more: {count}, the first being \
                 number {first}"
            )
        });
        let unfitted = self.thresholds.fits.iter().filter_map(|(measure, fit)| {
            Some(format!("{} keeps its default threshold: {}", measure.title(), fit.mixture.err()?))
        });
        let capped = self.outcomes.iter().filter(|o| o.tracking.is_capped(*max_timelines));
        let capped = capped.map(|Outcome { tracker, .. }| {
            format!(
                "{tracker} has over {max_timelines} timelines, so its file lists only each \
                 origin's best sequence; see --max-timelines"
            )
        });
        empty.into_iter().chain(unfitted).chain(capped).collect()
    }

    /// How many trackers follow a sequence from this origin.
    pub fn followers(&self, origin: Id) -> usize {
        self.outcomes.iter().filter(|outcome| outcome.quality(origin).is_some()).count()
    }

    /// The origins that every tracker follows, on which the survey compares quality.
    pub fn common_origins(&self) -> Vec<Id> {
        self.series.ids().filter(|&id| self.followers(id) == self.outcomes.len()).collect()
    }

    /// The mean number of communities in a snapshot, and of actors in a community.
    pub fn mean_count_and_size(&self) -> (f64, Option<f64>) {
        let count = self.series.ids().len() as f64;
        let members: usize = self.series.ids().map(|id| self.series.size(id)).sum();
        (count / self.series.steps() as f64, (members > 0).then(|| members as f64 / count))
    }

    /// Scores each tracker's events, and the live engine's if given, against planted ones.
    ///
    /// An event counts as decided when the snapshot that shows it ends. Snapshots without times
    /// are taken to be the truth's steps.
    pub fn score(&mut self, truth: &Truth, engine: Option<&[Output]>) {
        let Self { communities, series, .. } = &*self;
        let claim = |event: &Event| {
            let kind = event.kind.scored_as?;
            let side = if Claim::names_the_result(kind) { &event.after } else { &event.before };
            let period = communities.periods.get(event.step);
            let time = period.map_or(truth.start(event.step as u32 + 1), |period| period.end);
            let name = |actor: u32| communities.names[actor as usize].clone();
            Some(Claim { kind, time, actors: series.union(side).into_iter().map(name).collect() })
        };
        let score = |o: &Outcome| truth.score_claims(o.tracking.events.iter().filter_map(claim));
        let scores: Vec<Score> = self.outcomes.iter().map(score).collect();
        self.outcomes.iter_mut().zip(scores).for_each(|(o, score)| o.score = Some(score));
        self.engine_score = engine.map(|outputs| truth.score(outputs));
    }

    /// Each score with the name of who earned it, the live engine last.
    pub fn scores(&self) -> impl Iterator<Item = (&'static str, &Score)> {
        let trackers = self.outcomes.iter().map(|o| (o.tracker.title(), &o.score));
        let all = trackers.chain([("eddyline", &self.engine_score)]);
        all.filter_map(|(name, score)| Some((name, score.as_ref()?)))
    }
}

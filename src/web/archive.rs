//! A whole view, packed for the page to read from disk. `assets/archive.js` unpacks it.
//!
//! Samples and moves are most of the bytes, so they are rows of integers and not the API's objects.

use serde::{Serialize, Serializer};

use super::Health;
use super::answers::{Lineage, Told};
use super::digest::{Choice, Packed};
use crate::model::{Name, Timestamp};
use crate::view::digest::Range;
use crate::view::{History, Move, Retention, Sample};

/// What `report.html` holds.
#[derive(Serialize)]
struct Archive<'a, F> {
    title: &'a str,
    health: &'a Health,
    feeds: Vec<F>,
}

pub(super) fn pack<'a>(
    title: &'a str,
    health: &'a Health,
    digest: Range,
    feeds: impl Iterator<Item = (Option<&'a Name>, &'a History)> + Clone,
) -> impl Serialize {
    let choice = Choice::new(digest, feeds.clone().map(|(_, history)| history));
    Archive {
        title,
        health,
        feeds: feeds.map(|(name, history)| feed(name, history, choice)).collect(),
    }
}

#[derive(Serialize)]
struct PackedFeed<'a, E, C, A, N> {
    feed: Option<&'a Name>,
    steps: Vec<i64>,
    numbers: Vec<u64>,
    retention: Retention,
    events: E,
    communities: C,
    actors: A,
    names: N,
    digests: Packed,
}

fn feed<'a>(feed: Option<&'a Name>, history: &'a History, choice: Choice) -> impl Serialize {
    let events = Rows(|| history.events().iter().map(|event| Told::new(event)));
    let communities = Rows(|| {
        history.communities().map(|(id, life)| {
            let samples = Rows(|| life.samples.iter().map(sample));
            (id, Lineage::new(life), &life.label, &life.about, &life.members, samples)
        })
    });
    let step = |step: &Move| (millis(step.time), step.community);
    let actors = Rows(move || {
        history.actors().map(move |(name, moves)| (name, Rows(move || moves.iter().map(step))))
    });
    let digests = Packed::new(feed, history, choice);
    let names = Rows(|| history.actors().filter_map(|(of, _)| Some((of, history.name(of)?))));
    let steps = history.steps().iter().copied().map(millis).collect();
    PackedFeed {
        feed,
        steps,
        numbers: history.numbers().iter().copied().collect(),
        retention: history.retention(),
        events,
        communities,
        actors,
        names,
        digests,
    }
}

/// Its time, its size, and its NA, SC and HI in thousandths.
fn sample(&Sample { time, size, measures }: &Sample) -> impl Serialize + use<> {
    let thousandths = |share: f64| (share * 1e3).round() as u32;
    let (sc, hi) = (measures.sc.map(thousandths), measures.hi.map(thousandths));
    (millis(time), size, thousandths(measures.na), sc, hi)
}

fn millis(time: Timestamp) -> i64 {
    time.micros().div_euclid(1_000)
}

/// A list that is made as it is written.
struct Rows<F>(F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for Rows<F> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.0())
    }
}

//! Choosing a step from the data.

use anyhow::Result;
use foldhash::HashSet;

use super::Source;
use crate::model::{Span, Timestamp};

const STEPS: [Span; 11] = [
    Span::Seconds(1),
    Span::Seconds(10),
    Span::Seconds(60),
    Span::Seconds(600),
    Span::Seconds(3_600),
    Span::Seconds(21_600),
    Span::DAY,
    Span::Seconds(604_800),
    Span::Months(1),
    Span::Months(3),
    Span::Months(12),
];
/// A step should show each active actor with this many others, on average,
const CONTACTS: f64 = 2.5;
/// and the file should have at most this many steps with traffic,
const MOST_STEPS: usize = 500;
/// but a step is not lengthened to leave fewer than this.
const FEWEST_STEPS: usize = 10;
const SAMPLE_SIZE: usize = 200_000;

/// What a step is chosen for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StepFor {
    /// The engine. It gathers evidence over any number of steps, so one longer than a day would only
    /// make its events later.
    Engine,
    /// Snapshots, each of which must be dense enough by itself.
    Snapshots,
}

/// The shortest round step that suits. Row order does not change the choice.
pub(super) fn choose(source: &Source, purpose: StepFor) -> Result<Span> {
    let mut sample = Sample::default();
    source.rows(|row| {
        let Ok(record) = row.record else { return Ok(()) };
        let feed = digest(0, record.feed.as_deref().unwrap_or_default());
        let actor = digest(feed, &record.source);
        for target in &record.targets {
            let target = digest(feed, target);
            sample.add(actor, target, record.time);
            sample.add(target, actor, record.time);
        }
        // Whoever is at the other end of these gains a contact too, but is not known here.
        for item in record.cites.iter().chain(&record.resource) {
            sample.add(actor, digest(feed, item), record.time);
            sample.add(actor, !digest(feed, item), record.time);
        }
        Ok(())
    })?;
    if sample.contacts.is_empty() {
        return Ok(Span::DAY);
    }
    let shapes = STEPS.map(|step| sample.shape(step));
    let chosen = shapes.windows(2).zip(STEPS).position(|(pair, step)| {
        let [(steps, contacts), (longer_steps, _)] = [pair[0], pair[1]];
        // Yearly data has as many steps at one second as at one year, which is the better name.
        let merges = longer_steps < steps;
        let suits = steps <= MOST_STEPS && contacts >= CONTACTS
            || purpose == StepFor::Engine && step.seconds() >= Span::DAY.seconds();
        merges && (suits || longer_steps < FEWEST_STEPS)
    });
    Ok(STEPS[chosen.unwrap_or(STEPS.len() - 1)])
}

/// Equal on every machine, so that the choice repeats.
fn digest(seed: u32, name: &str) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(seed);
    hasher.update(name.as_bytes());
    hasher.finalize().wrapping_mul(0x9e37_79b1)
}

/// Every contact of a share of the actors. The share halves whenever the sample is full.
#[derive(Default)]
struct Sample {
    contacts: HashSet<(u32, u32, Timestamp)>,
    halvings: u32,
}

impl Sample {
    fn add(&mut self, actor: u32, other: u32, time: Timestamp) {
        if actor.leading_zeros() >= self.halvings {
            self.contacts.insert((actor, other, time));
        }
        while self.contacts.len() > SAMPLE_SIZE {
            self.halvings += 1;
            self.contacts.retain(|(actor, ..)| actor.leading_zeros() >= self.halvings);
        }
    }

    /// The steps with traffic, and the mean contacts of an actor who is active in one.
    fn shape(&self, step: Span) -> (usize, f64) {
        let by_step =
            self.contacts.iter().map(|&(actor, other, at)| (step.index(at), actor, other));
        let mut contacts: Vec<_> = by_step.collect();
        contacts.sort_unstable();
        contacts.dedup();
        let steps = contacts.chunk_by(|a, b| a.0 == b.0).count();
        let nodes = contacts.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).count();
        // Citations may lead outside the file. An actor who is mostly alone in a step meets nobody.
        let has_company = (nodes as u64) << self.halvings >= 2 * steps as u64;
        (steps, if has_company { contacts.len() as f64 / nodes as f64 } else { 0.0 })
    }
}

//! Streams like those of mailing lists: threads, one-time askers, a few helpers who answer most
//! questions, lists of very unequal traffic, and changes that may take months.

mod people;
mod truth;

use people::People;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, Poisson};
use rand_pcg::Pcg64;
pub use truth::{ListEvent, ListTruth};

use super::PlanError;
use super::planted::EPOCH;
use super::score::JUDGED;
use crate::model::{EventKind, Record, Timestamp};

const DAY: i64 = 86_400;
const YEAR: i64 = 365 * DAY;
/// No change comes in the first two years, or in the last one.
const CALM_YEARS: [u32; 2] = [2, 1];
/// The mean number of replies in a thread,
const REPLIES: f64 = 2.7;
/// and in a long one, which is one in so many.
const LONG_THREAD: (f64, u32) = (20.0, 60);
/// The mean wait for a reply, in seconds.
const WAIT: f64 = 9.0 * 3_600.0;
/// The chance that a reply comes from somebody who is already in the thread.
const REJOINDER: f64 = 0.5;
/// The chance that a new helper in a thread comes from any list.
const VISITOR: f64 = 0.05;
/// A weekend's traffic, against a weekday's.
const WEEKEND: f64 = 0.4;

/// The shape of a stream of mailing lists.
#[derive(Clone, Debug, PartialEq, clap::Args)]
pub struct Lists {
    /// How many lists there are
    #[arg(long, default_value_t = Self::default().lists)]
    pub lists: u32,
    /// Replies a year on the quietest list
    #[arg(long, default_value_t = Self::default().quietest)]
    pub quietest: f64,
    /// Replies a year on the busiest list
    #[arg(long, default_value_t = Self::default().busiest)]
    pub busiest: f64,
    /// How many years there are; the first two and the last have no event
    #[arg(long, default_value_t = Self::default().years)]
    pub years: u32,
    /// How many lists merge, split, dissolve or form, in turn
    #[arg(long, default_value_t = Self::default().events)]
    pub events: u32,
    /// Over how many days each change is spread
    #[arg(long, default_value_t = Self::default().ramp)]
    pub ramp: u32,
    /// Picks one stream among all of this shape
    #[arg(long, default_value_t = Self::default().seed)]
    pub seed: u64,
}

impl Default for Lists {
    fn default() -> Self {
        Self { lists: 6, quietest: 300.0, busiest: 2_500.0, years: 4, events: 4, ramp: 0, seed: 1 }
    }
}

/// One stream in the making.
struct Archive {
    rng: Pcg64,
    /// Each list has two halves. While they are together, every thread draws on both.
    halves: Vec<[People; 2]>,
    records: Vec<Record<'static>>,
}

impl Lists {
    /// The stream in order of time, and what happens in it.
    pub fn generate(&self) -> Result<(Vec<Record<'static>>, ListTruth), PlanError> {
        self.validate()?;
        let mut rng = Pcg64::seed_from_u64(self.seed);
        let truth = self.plan(&mut rng);
        let halves =
            (0..self.lists).map(|list| [0, 1].map(|half| People::new(list, half))).collect();
        let mut archive = Archive { rng, halves, records: Vec::new() };
        for day in 0..i64::from(self.years) * 365 {
            archive.halves.iter_mut().flatten().for_each(|of| of.turn_over(&mut archive.rng));
            for list in 0..self.lists {
                let threads = self.threads_a_day(list) * if day % 7 < 5 { 1.0 } else { WEEKEND };
                let threads = Poisson::new(threads).map_or(0.0, |of| archive.rng.sample(of));
                for _ in 0..threads as u32 {
                    let time = EPOCH + day * DAY + archive.rng.random_range(0..DAY);
                    archive.open_thread(list, time, truth.event_of(list));
                }
            }
        }
        let end = Timestamp::from_seconds(EPOCH + i64::from(self.years) * YEAR);
        archive.records.retain(|record| record.time < end);
        archive.records.sort_by_key(|record| record.time);
        Ok((archive.records, truth))
    }

    fn validate(&self) -> Result<(), PlanError> {
        let replies = f64::from(self.lists) * f64::from(self.years) * self.busiest;
        PlanError::unless(&[
            ((1..=1_000).contains(&self.lists), "`lists` must be from 1 to 1000"),
            ((1..=100).contains(&self.years), "`years` must be from 1 to 100"),
            (
                0.0 < self.quietest && self.quietest <= self.busiest,
                "`quietest` must be above 0, and at most `busiest`",
            ),
            (self.events <= self.lists, "`events` must not be more than `lists`"),
            (
                self.events == 0 || self.years > CALM_YEARS.iter().sum(),
                "`events` need at least 4 `years`",
            ),
            (
                replies <= super::plan::MAX_SCALE,
                "`lists` times `years` times `busiest` must not pass 10 million",
            ),
        ])
    }

    fn plan(&self, rng: &mut Pcg64) -> ListTruth {
        let mut lists: Vec<_> = (0..self.lists).collect();
        lists.shuffle(rng);
        let judged_from = EPOCH + i64::from(CALM_YEARS[0]) * YEAR;
        let last = EPOCH + i64::from(self.years.saturating_sub(CALM_YEARS[1])) * YEAR
            - i64::from(self.ramp) * DAY;
        let events = JUDGED.into_iter().cycle().zip(lists).take(self.events as usize);
        let events = events.map(|(kind, list)| {
            let began = rng.random_range(judged_from..=last.max(judged_from));
            ListEvent { kind, list, began, complete: began + i64::from(self.ramp) * DAY }
        });
        ListTruth { judged_from, events: events.collect() }
    }

    /// On a weekday. Traffic falls by one factor from each list to the next.
    fn threads_a_day(&self, list: u32) -> f64 {
        let rank = f64::from(list) / f64::from(self.lists.max(2) - 1);
        let replies = self.busiest * libm::pow(self.quietest / self.busiest, rank);
        replies / REPLIES / (365.0 * (5.0 + 2.0 * WEEKEND) / 7.0)
    }
}

impl Archive {
    fn open_thread(&mut self, list: u32, time: i64, event: Option<&ListEvent>) {
        let changed =
            event.map(|of| (of.kind, time >= self.rng.random_range(of.began..=of.complete)));
        let half = match changed {
            Some((EventKind::Dissolve, true) | (EventKind::Form, false)) => return,
            Some((EventKind::Split, true) | (EventKind::Merge, false)) => {
                Some(self.rng.random_range(0..2))
            }
            _ => None,
        };
        let mean = if self.rng.random_ratio(1, LONG_THREAD.1) { LONG_THREAD.0 } else { REPLIES };
        let asker = self.people(list, half, People::asker);
        let mut posts = vec![(asker, time)];
        while posts.len() == 1 || !self.rng.random_bool(1.0 / mean) {
            let (target, target_time) = posts[posts.len() - 1].clone();
            let source = if posts.len() > 1 && self.rng.random_bool(REJOINDER) {
                posts[self.rng.random_range(0..posts.len() - 1)].0.clone()
            } else if half.is_none() && self.rng.random_bool(VISITOR) {
                let other = self.rng.random_range(0..self.halves.len() as u32);
                self.people(other, Some(0), People::helper)
            } else {
                self.people(list, half, People::helper)
            };
            let time = target_time + (WAIT * self.rng.sample::<f64, _>(Exp1)) as i64;
            posts.push((source.clone(), time));
            self.records.push(Record {
                target_time: Some(Timestamp::from_seconds(target_time)),
                ..Record::link(source, Timestamp::from_seconds(time), target)
            });
        }
    }

    /// Draws somebody from one `half` of a list, or from either.
    fn people(
        &mut self,
        list: u32,
        half: Option<usize>,
        draw: fn(&mut People, &mut Pcg64) -> String,
    ) -> String {
        let half = half.unwrap_or_else(|| self.rng.random_range(0..2));
        draw(&mut self.halves[list as usize][half], &mut self.rng)
    }
}

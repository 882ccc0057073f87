//! Contacts in a range, against those before it.

use std::collections::BTreeMap;

use serde::Serialize;

use super::range::later;
use crate::model::{CommunityId, Timestamp};
use crate::view::History;
use crate::view::pulse::Stretch;

/// What is usual goes by this many times the range's length: enough to even out a busy thread,
/// and for a month's digest still this year's habits.
const PAST_LENGTHS: i64 = 6;
/// How many times more the contacts of a mailing list vary than independent ones would.
const DISPERSION: f64 = 3.0;
/// A difference is remarked on if it is this many standard deviations,
const DEVIATIONS: f64 = 2.0;
/// and this many times over. In a large community, even a small one is beyond chance.
const RATIO: f64 = 1.25;
/// A community that took in or lost a group of this share of its size has no past to compare with.
const RESHAPING: f64 = 0.25;

/// How much went on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Activity {
    /// The contacts inside, if they are known.
    pub contacts: Option<u64>,
    /// What the past would lead one to expect in as long a time, if there is enough of it.
    pub usual: Option<f64>,
    /// How the two compare.
    pub trend: Option<Trend>,
}

/// Activity against the usual.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Trend {
    /// Clearly more.
    Busier,
    /// Clearly less.
    Quieter,
    /// No more different than chance would make it.
    Usual,
}

impl Trend {
    fn of(contacts: f64, usual: f64) -> Self {
        // The root of a count has a variance of a quarter, whatever its mean.
        let deviations = 2.0 * (contacts.sqrt() - usual.sqrt()) / DISPERSION.sqrt();
        if deviations > DEVIATIONS && contacts > RATIO * usual {
            Self::Busier
        } else if deviations < -DEVIATIONS && usual > RATIO * contacts {
            Self::Quieter
        } else {
            Self::Usual
        }
    }

    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Busier => "busier",
            Self::Quieter => "quieter",
            Self::Usual => "usual",
        }
    }
}

/// The stretches of a range and of its past.
pub(super) struct Gauge<'h> {
    now: &'h [Stretch],
    /// The unbroken run of known stretches that ends where the range starts.
    past: &'h [Stretch],
    /// The part of the range that the data cover: its start, and its length in seconds.
    from: Timestamp,
    length: i64,
    /// When each community last took in or lost a large group, up to the end of the range.
    reshaped: BTreeMap<CommunityId, Timestamp>,
}

impl<'h> Gauge<'h> {
    /// No stretch may straddle `from` or `to`.
    pub fn new(history: &'h History, from: Timestamp, to: Timestamp) -> Self {
        let all = history.pulses.stretches();
        let (earlier, now) = history.pulses.until(to).split_at(history.pulses.until(from).len());
        let from = all.first().map_or(from, |first| first.start.max(from));
        let length = all.last().map_or(0, |last| last.end.min(to).seconds() - from.seconds());
        let horizon = later(from, -PAST_LENGTHS * length);
        let unusable = earlier.iter().rposition(|of| of.course.is_none() || of.end <= horizon);
        let past = &earlier[unusable.map_or(0, |last| last + 1)..];
        Self { now, past, from, length, reshaped: reshaped(history, to) }
    }

    /// The activity of all communities together.
    pub fn whole(&self) -> Activity {
        self.measure(Timestamp::MIN, |activity| activity.iter().map(|of| of.1).sum())
    }

    /// The activity of one that was there throughout, from `since` on.
    pub fn of(&self, community: CommunityId, since: Timestamp) -> Activity {
        let since = self.reshaped.get(&community).map_or(since, |&time| time.max(since));
        self.measure(since, |activity| {
            let found = activity.binary_search_by_key(&community, |of| of.0);
            found.map_or(0, |place| activity[place].1)
        })
    }

    fn measure(&self, since: Timestamp, count: impl Fn(&[(CommunityId, u64)]) -> u64) -> Activity {
        let sum = |stretches: &[Stretch]| -> Option<u64> {
            stretches.iter().map(|stretch| Some(count(&stretch.course.as_ref()?.activity))).sum()
        };
        // Outside the data, nothing is known.
        let contacts = sum(self.now).filter(|_| self.length > 0);
        let past = &self.past[self.past.partition_point(|stretch| stretch.start < since)..];
        let lasted = past.first().map_or(0, |first| self.from.seconds() - first.start.seconds());
        let usual = sum(past).filter(|_| self.length > 0 && lasted >= self.length);
        let usual = usual.map(|sum| sum as f64 * self.length as f64 / lasted as f64);
        let trend = contacts.zip(usual).map(|(contacts, usual)| Trend::of(contacts as f64, usual));
        Activity { contacts, usual: usual.map(|usual| (usual * 10.0).round() / 10.0), trend }
    }
}

fn reshaped(history: &History, to: Timestamp) -> BTreeMap<CommunityId, Timestamp> {
    let mut latest = BTreeMap::new();
    for (_, life) in history.communities() {
        let mut sizes = life.samples.iter().map(|sample| sample.size).filter(|&size| size > 0);
        let fork = life.parent.zip(Some(life.since)).zip(sizes.clone().next());
        let join = life.heir().zip(life.ended()).zip(sizes.next_back());
        for ((kin, time), size) in fork.into_iter().chain(join) {
            if time <= to && f64::from(size) >= RESHAPING * f64::from(history.size_at(kin, time)) {
                latest.entry(kin).and_modify(|last| *last = time.max(*last)).or_insert(time);
            }
        }
    }
    latest
}

//! When digests are due, and how far a receiver has had them. It has no I/O, and is told the time.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::model::{Name, Span, Timestamp};
use crate::view::History;
use crate::view::digest::Range;

const WEEK: u32 = 604_800;
/// The Unix epoch was a Thursday, and weeks are to start on a Monday.
const TO_MONDAY: i64 = 4 * 86_400;
/// A digest waits this many seconds for its last step to close: two rounds of a feeder of blogs.
const GRACE: i64 = 3_600;
/// Or one part in this many of its period, if that is less.
const GRACE_PARTS: i64 = 10;
/// A digest takes in steps that closed too late for the last one, from up to this many periods
/// back. What is older is an archive being loaded, and no news.
const LATE_PERIODS: i64 = 4;
/// For how many feeds of a shard that is done. So many fit in the 4 KiB that brokers allow a mark.
const TRACKED_FEEDS: usize = 100;

/// Periods of the wall clock, in UTC.
#[derive(Clone, Copy, Debug)]
pub struct Schedule(pub Span);

/// How far one receiver has had one shard's digests. Times are Unix seconds, and feeds are keys.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// Every feed's digests up to here have been taken.
    pub until: i64,
    /// Whether the shard has a feed that the receiver wants.
    pub has_feeds: bool,
    /// The end of a round that is partly sent, and the last feed to be taken.
    round: Option<(i64, u64)>,
    /// Where each feed's data ended in its last digest.
    told: BTreeMap<u64, i64>,
}

impl Schedule {
    /// The start of the period that holds `time`.
    fn start(self, time: Timestamp) -> i64 {
        let is_weeks = matches!(self.0, Span::Seconds(length) if length.is_multiple_of(WEEK));
        let shift = if is_weeks { TO_MONDAY } else { 0 };
        let index = self.0.index(Timestamp::from_seconds(time.seconds() - shift));
        self.0.start(index).seconds() + shift
    }

    /// The mark of a new receiver, whose first digest is of the period that holds `now`.
    pub fn first_mark(self, now: Timestamp) -> Mark {
        Mark { until: self.start(now), ..Mark::default() }
    }

    /// The end of the digests that are due, if any are. However many periods were missed, they
    /// make one digest. A shard that has only been `held` for a moment may have input to read.
    pub fn due(self, mark: &Mark, held: Timestamp, now: Timestamp) -> Option<Timestamp> {
        let grace = GRACE.min(self.0.seconds() / GRACE_PARTS);
        let settled = Timestamp::from_seconds(now.seconds() - grace);
        let end = mark.round.map_or(self.start(settled), |(end, _)| end);
        (end > mark.until && held <= settled).then(|| Timestamp::from_seconds(end))
    }

    /// What a feed's digest is to cover, so that each step is in one digest.
    pub fn range(self, mark: &Mark, feed: u64, history: &History, to: Timestamp) -> Range {
        let (until, oldest) = (mark.until, mark.until - LATE_PERIODS * self.0.seconds());
        let from = match mark.told.get(&feed) {
            Some(&told) if told >= until => told.min(to.seconds() - 1),
            Some(&told) => {
                let untold = history.start_after(Timestamp::from_seconds(told.max(oldest)));
                untold.map_or(until, |start| start.seconds().min(until))
            }
            None => until,
        };
        Range { is_sequel: true, ..Range::between(Timestamp::from_seconds(from), to) }
    }
}

impl Mark {
    /// What stands for a feed. A round goes through them in rising order.
    pub fn key(feed: Option<&Name>) -> u64 {
        xxh3_64(feed.map_or(&[], |name| name.as_bytes()))
    }

    /// Whether a feed's digest of this round is still to be sent.
    pub fn awaits(&self, feed: u64) -> bool {
        self.round.is_none_or(|(_, last)| feed > last)
    }

    /// The receiver took a feed's digest of the round that ends at `end`. Its data ran to `told`.
    pub fn taken(&mut self, feed: u64, end: Timestamp, told: Timestamp) {
        self.round = Some((end.seconds(), feed));
        if self.told.len() < TRACKED_FEEDS || self.told.contains_key(&feed) {
            self.told.insert(feed, told.seconds());
        }
    }

    /// The round that ends at `end` is whole. The shard has these `feeds`, in rising order.
    pub fn finish(&mut self, end: Timestamp, feeds: &[u64]) {
        (self.until, self.round) = (end.seconds(), None);
        self.told.retain(|feed, _| feeds.binary_search(feed).is_ok());
    }
}

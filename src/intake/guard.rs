//! The guard against records from the future and jumps ahead in time.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::feeds::Feeds;
use crate::config::input::Input;
use crate::engine::Settings;
use crate::model::{Reason, Record, Span, Timestamp};
use crate::wire::{Fault, Origin, Rejected, binary};

/// A jump is believed once later messages give it this much support,
const ENOUGH_SUPPORT: u32 = 12;
/// of which a message from another source gives this much. One from its own source gives 1, since
/// a wrong clock agrees with itself.
const WITNESS: u32 = 4;
/// A jump is rejected once this many later records are dated well before it.
const ENOUGH_DISSENT: u64 = 3;
/// The most records and bytes that wait in one partition of one feed. Past either, the first
/// record is believed.
const MAX_HELD: usize = 1_000;
const MAX_HELD_BYTES: usize = 8 << 20;

/// Keeps one wrong clock from moving a feed's time.
///
/// A record *jumps* if it skips a whole step of its partition and feed, or is their first. It is
/// held until three later messages agree with it, or three records carry on before it. Records
/// that do not jump pass at once, so a rejected jump changes nothing for them.
#[derive(Debug, Serialize, Deserialize)]
pub struct Guard {
    step: Span,
    window: u32,
    max_skew: Span,
    feeds: Feeds<Vec<Lane>>,
    held: usize,
}

/// A record that had to wait.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Held {
    /// The record.
    #[serde(with = "binary")]
    pub record: Record<'static>,
    /// As it was read.
    pub text: Vec<u8>,
    /// Where it was read.
    pub origin: Origin,
}

/// What became of a record that did not pass at once.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// It may go on.
    Release(Held),
    /// It may not.
    Reject {
        /// What to publish.
        rejected: Rejected,
        /// The time that it claimed.
        time: Timestamp,
    },
}

impl Guard {
    /// A guard that has seen nothing.
    pub fn new(settings: &Settings, input: &Input) -> Self {
        let Settings { step, window, .. } = *settings;
        Self { step, window, max_skew: input.max_skew, feeds: Feeds::new(input.max_feeds), held: 0 }
    }

    /// Goes on under other limits.
    pub fn reconfigure(&mut self, input: &Input) {
        self.max_skew = input.max_skew;
        self.feeds.limit = input.max_feeds;
    }

    /// Judges the next record of a partition, which was read as `text` and existed by `sent`.
    ///
    /// Returns whether it passes now; if not, a verdict on it comes in this call or a later one.
    /// Verdicts are appended to `out`. They concern this partition and feed, and they come *after*
    /// a record that passes.
    #[inline]
    #[must_use]
    pub fn offer(
        &mut self,
        record: &Record<'_>,
        text: &[u8],
        origin: Origin,
        sent: Timestamp,
        out: &mut Vec<Verdict>,
    ) -> bool {
        if record.time <= sent
            && let Some(lanes) = self.feeds.get_mut(record.feed.as_deref())
            && let Some(lane) = lanes.iter().find(|lane| lane.partition == origin.partition())
            && record.time < lane.step_end
            && lane.waiting.is_empty()
        {
            return true;
        }
        self.examine(record, text, origin, sent, out).unwrap_or_else(|fault| {
            let rejected = Rejected::new(fault, text, origin);
            out.push(Verdict::Reject { rejected, time: record.time });
            false
        })
    }

    /// Releases the records of `feed` that no longer jump, now that its merged partitions have
    /// reached `time`. Without this, a thin partition would hold its records until they were late.
    pub fn follow(&mut self, feed: Option<&str>, time: Timestamp, out: &mut Vec<Verdict>) {
        let before = out.len();
        for lane in self.feeds.get_mut(feed).into_iter().flatten() {
            if !lane.waiting.is_empty() && time >= lane.step_end {
                lane.advance(self.step, time);
                lane.settle(self.step, None, out);
            }
        }
        self.held -= out.len() - before;
    }

    /// Decides on all that is held, because the stream has ended. Only a lone jump past the window
    /// is rejected.
    pub fn finish(&mut self, out: &mut Vec<Verdict>) {
        for lane in self.feeds.values_mut().flatten() {
            lane.settle(self.step, Some(self.window), out);
        }
        self.held = 0;
    }

    /// How many records are held.
    pub fn held(&self) -> usize {
        self.held
    }

    #[cold]
    fn examine(
        &mut self,
        record: &Record<'_>,
        text: &[u8],
        origin: Origin,
        sent: Timestamp,
        out: &mut Vec<Verdict>,
    ) -> Result<bool, Fault> {
        let feed = record.feed.as_deref();
        if record.time.seconds() - sent.seconds() > self.max_skew.seconds() {
            let detail = format!(
                "{} is in the future, by more than the `max_skew` of {}",
                record.time, self.max_skew
            );
            return Err(Fault::new(Reason::Future, detail).in_feed(feed));
        }
        let lanes = self.feeds.entry(feed, Vec::new)?;
        let partition = origin.partition();
        let place = lanes.binary_search_by_key(&partition, |lane| lane.partition);
        let place = place.inspect_err(|&gap| lanes.insert(gap, Lane::new(partition)));
        let lane = &mut lanes[place.unwrap_or_else(|gap| gap)];

        let step = self.step.index(record.time);
        let passes = !lane.jumps(step);
        if passes {
            lane.passed += u64::from(!lane.waiting.is_empty());
            lane.advance(self.step, record.time);
        } else {
            let held = Held { record: record.clone().into_owned(), text: text.into(), origin };
            lane.waiting.push_back(Waiting { held, step, passed: lane.passed });
            self.held += 1;
        }
        let before = out.len();
        lane.settle(self.step, None, out);
        self.held -= out.len() - before;
        Ok(passes)
    }
}

/// One partition of one feed.
#[derive(Debug, Serialize, Deserialize)]
struct Lane {
    partition: i32,
    /// The latest step believed, and its end.
    step: Option<i64>,
    step_end: Timestamp,
    /// The longest recent gap, in steps. A sparse stream may end on another such gap.
    stride: i64,
    /// Counts the records that passed while others waited.
    passed: u64,
    waiting: VecDeque<Waiting>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Waiting {
    held: Held,
    step: i64,
    /// The lane's count when it came.
    passed: u64,
}

impl Waiting {
    /// Whether both are rows of one message, such as a mail to several people.
    fn same_message(&self, other: &Self) -> bool {
        let (a, b) = (&self.held.record, &other.held.record);
        a.time == b.time && a.source == b.source
    }
}

impl Lane {
    fn new(partition: i32) -> Self {
        let (step_end, waiting) = (Timestamp::MIN, VecDeque::new());
        Self { partition, step: None, step_end, stride: 0, passed: 0, waiting }
    }

    fn jumps(&self, step: i64) -> bool {
        self.step.is_none_or(|believed| step > believed + 1)
    }

    fn advance(&mut self, span: Span, time: Timestamp) {
        if time >= self.step_end {
            let step = span.index(time);
            self.stride = (self.stride * 3 / 4).max(step - self.step.unwrap_or(step));
            (self.step, self.step_end) = (Some(step), span.start(step + 1));
        }
    }

    /// Gives verdicts, oldest first, as far as the evidence goes; or on all, given the window at
    /// the end of the stream.
    fn settle(&mut self, span: Span, ending: Option<u32>, out: &mut Vec<Verdict>) {
        while let Some(believed) = self.vote().or_else(|| self.last_word(ending?))
            && let Some(Waiting { held, .. }) = self.waiting.pop_front()
        {
            let time = held.record.time;
            if believed {
                self.advance(span, time);
                out.push(Verdict::Release(held));
            } else {
                let detail = format!("it jumps ahead to {time}, and no later records follow it");
                let fault = Fault::new(Reason::Jump, detail).in_feed(held.record.feed.as_deref());
                let rejected = Rejected::new(fault, &held.text, held.origin);
                out.push(Verdict::Reject { rejected, time });
            }
        }
    }

    /// Whether the first waiting record is believed, if the records after it have decided that.
    fn vote(&self) -> Option<bool> {
        let first = self.waiting.front()?;
        if !self.jumps(first.step) {
            return Some(true);
        }
        let (mut support, mut dissent) = (0, self.passed - first.passed);
        let (mut previous, mut bytes) = (first, 0);
        for later in self.waiting.iter().skip(1) {
            if dissent >= ENOUGH_DISSENT || support >= ENOUGH_SUPPORT {
                break;
            }
            if later.step < first.step - 1 {
                dissent += u64::from(!later.same_message(previous));
            } else if !later.same_message(previous) {
                let own = later.held.record.source == first.held.record.source;
                support += if own { 1 } else { WITNESS };
            }
            previous = later;
            bytes += later.held.text.len();
        }
        if dissent >= ENOUGH_DISSENT {
            Some(false)
        } else {
            let full = self.waiting.len() > MAX_HELD || bytes > MAX_HELD_BYTES;
            (support >= ENOUGH_SUPPORT || full).then_some(true)
        }
    }

    /// Whether the first waiting record is believed when no more will come.
    fn last_word(&self, window: u32) -> Option<bool> {
        let first = self.waiting.front()?;
        let mut later = self.waiting.iter().filter(|later| !later.same_message(first)).peekable();
        let alone = later.peek().is_none();
        let followed = later.any(|later| later.step >= first.step - 1);
        let reach = i64::from(window).max(2 * self.stride);
        let near = self.step.map_or(alone, |believed| first.step - believed <= reach);
        Some(near || (followed && self.passed == first.passed))
    }
}

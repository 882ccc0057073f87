//! One budget of memory for all feeds.
//!
//! While most of it is free, any feed may grow. After that only small ones may, so the largest are
//! refused first. When all of it is taken, feeds that have never settled make way.

use serde::{Deserialize, Serialize};

use super::feed::{Effects, Feed};
use super::{Intake, Limits};
use crate::engine::Engine;
use crate::model::{Name, Output, Reason, Timestamp};
use crate::wire::Fault;

/// One part in this many of the budget is kept for small feeds.
const RESERVE: u64 = 5;
/// A feed that has communities is small up to one part in this many,
const SMALL: u64 = 16;
/// and one that has none up to one in this many, which is enough to show its first.
const SMALL_AND_NEW: u64 = 256;
/// A feed that has not settled makes way for another such only if it is this many times the size,
/// or two would take turns to drop each other.
const LARGER: u64 = 2;
/// The most that one feed's records may take while they wait for a watermark: one part in this many.
const WAITING: u64 = 4;

/// The sum of the feeds' weights.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Meter {
    used: u64,
    /// Whether any feed may hold names and posts.
    pub has_details: bool,
    /// The feeds whose weights include outputs.
    #[serde(skip)]
    speakers: Vec<Name>,
}

impl Meter {
    /// Takes a feed's weight anew.
    #[inline]
    pub fn weigh(&mut self, feed: &mut Feed, limits: &Limits) {
        let bytes = feed.weight();
        self.used = self.used.saturating_sub(feed.bytes).saturating_add(bytes);
        feed.bytes = bytes;
        if !feed.is_settled {
            feed.is_settled = self.is_easy(0, limits) && feed.has_communities();
        }
    }

    /// Strikes out a feed that is gone.
    pub fn strike(&mut self, feed: &Feed) {
        self.used = self.used.saturating_sub(feed.bytes);
    }

    /// Whether `cost` more bytes leave the reserve untouched.
    #[inline]
    pub fn is_easy(&self, cost: u64, limits: &Limits) -> bool {
        self.used.saturating_add(cost) <= limits.budget - limits.budget / RESERVE
    }

    /// Whether a feed may keep so many bytes of records `waiting` for a watermark.
    pub fn may_wait(&self, waiting: u64, limits: &Limits) -> bool {
        let part = if self.is_easy(0, limits) { WAITING } else { SMALL_AND_NEW };
        waiting <= limits.budget / part && self.used <= limits.budget
    }
}

impl Intake {
    /// Roughly the bytes that the feeds hold.
    pub fn bytes(&self) -> u64 {
        self.meter.used
    }

    /// Says that the outputs so far have been taken away. Until then they count against their
    /// feeds, so call it at the same points in a replay as in the run, and before serializing.
    pub fn delivered(&mut self) {
        for name in std::mem::take(&mut self.meter.speakers) {
            if let Some(feed) = self.feeds.get_mut(&name) {
                feed.said = 0;
                self.meter.weigh(feed, &self.limits);
            }
        }
    }

    /// Does something to a feed's engine, and books what that adds.
    #[inline]
    pub(super) fn drive<T>(
        &mut self,
        place: usize,
        out: &mut Effects,
        act: impl FnOnce(&mut Engine, &mut Vec<Output>) -> T,
    ) -> T {
        let (feed, before) = (&mut self.feeds[place], out.outputs.len());
        let result = act(&mut feed.engine, &mut out.outputs);
        if out.outputs.len() > before {
            if feed.said == 0 {
                self.meter.speakers.push(feed.engine.feed().cloned().unwrap_or_default());
            }
            feed.said += out.outputs[before..].iter().map(Output::bytes).sum::<u64>();
        }
        self.meter.weigh(feed, &self.limits);
        result
    }

    /// Whether `cost` more bytes leave the reserve untouched, if need be once every feed has
    /// forgotten its names and posts. Those must never cost a link.
    #[inline]
    pub(super) fn eases(&mut self, cost: u64) -> bool {
        self.meter.is_easy(cost, &self.limits) || self.eases_without_details(cost)
    }

    #[cold]
    fn eases_without_details(&mut self, cost: u64) -> bool {
        if std::mem::take(&mut self.meter.has_details) {
            for feed in self.feeds.values_mut() {
                feed.engine.forget_details();
                self.meter.weigh(feed, &self.limits);
            }
        }
        self.meter.is_easy(cost, &self.limits)
    }

    /// Frees what can be spared before a feed that is not small is refused a record of this `time`
    /// and `cost`. Returns the feed's place.
    ///
    /// Larger feeds go first, if this one has communities: those that have not settled are dropped,
    /// and the others shed. Then its own window moves on, and it sheds too.
    #[cold]
    pub(super) fn give_way(
        &mut self,
        mut place: usize,
        time: Timestamp,
        cost: u64,
        out: &mut Effects,
    ) -> usize {
        let (feed, step) = (&self.feeds[place], Some(self.settings.step.index(time)));
        let (size, name) = (feed.bytes + cost, feed.engine.feed().cloned());
        if self.is_small(place, size) || self.meter.is_easy(cost, &self.limits) {
            return place;
        }
        if feed.has_communities() && feed.crowded_in < step {
            let larger = self.feeds.iter().filter(|(_, other)| other.bytes > size);
            let mut larger: Vec<_> =
                larger.map(|(name, other)| (other.bytes, name.clone())).collect();
            larger.sort_unstable();
            while let Some((_, other)) = larger.pop_if(|_| !self.meter.is_easy(cost, &self.limits))
            {
                match self.feeds.get_full(&other) {
                    Some((at, _, feed)) if feed.is_settled => {
                        self.drive(at, out, |engine, _| engine.shed())
                    }
                    Some((at, ..)) => self.drop_feed(at, false, out),
                    None => {}
                }
            }
            place = self.find(name.as_deref()).expect("a feed is not larger than itself");
            if self.meter.is_easy(cost, &self.limits) {
                return place;
            }
            self.feeds[place].crowded_in = step;
        }
        self.drive(place, out, |engine, outputs| {
            engine.pass_over(time, outputs);
            engine.shed();
        });
        place
    }

    /// Whether a feed of this `size` may draw on the reserve.
    fn is_small(&self, place: usize, size: u64) -> bool {
        size <= self.limits.budget
            / if self.feeds[place].has_communities() { SMALL } else { SMALL_AND_NEW }
    }

    /// Lets a feed of this `size` take `cost` more bytes, or says why not. Returns its place.
    #[cold]
    pub(super) fn make_room(
        &mut self,
        place: usize,
        size: u64,
        cost: u64,
        out: &mut Effects,
    ) -> Result<usize, Fault> {
        if self.eases(cost) {
            return Ok(place);
        }
        if !self.is_small(place, size + cost) {
            return Err(self.over_budget());
        }
        let name = self.feeds[place].engine.feed().cloned().unwrap_or_default();
        self.clear_room(Some(&name), size + cost, cost, out)?;
        Ok(self.feeds.get_index_of(&name).expect("a feed does not make way for itself"))
    }

    /// Drops the largest feeds that have not settled, until `cost` more bytes fit. They are for the
    /// `asker`, or a feed yet to be added, which will then be of this `size`.
    pub(super) fn clear_room(
        &mut self,
        asker: Option<&Name>,
        size: u64,
        cost: u64,
        out: &mut Effects,
    ) -> Result<(), Fault> {
        while !self.eases(cost) && self.meter.used.saturating_add(cost) > self.limits.budget {
            let is_settled = asker.is_some_and(|name| self.feeds[name].is_settled);
            let least = if is_settled { 0 } else { LARGER * size };
            let others = self.feeds.iter().enumerate().filter(|(_, (name, feed))| {
                !feed.is_settled && feed.bytes > least && Some(*name) != asker
            });
            let largest = others.max_by_key(|(_, (_, feed))| feed.bytes);
            let place = largest.ok_or_else(|| self.over_budget())?.0;
            self.drop_feed(place, false, out);
        }
        Ok(())
    }

    pub(super) fn over_budget(&self) -> Fault {
        let budget = bytesize::ByteSize(self.limits.budget);
        let detail = format!(
            "the feeds have nearly filled their part of the memory, {budget}, and the largest go \
             without first; give eddyline more memory, or raise `max_memory`"
        );
        Fault::new(Reason::OverLimit, detail)
    }
}

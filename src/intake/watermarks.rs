//! The way of a record through a feed whose producers send watermarks.

use super::Intake;
use super::clock::{Clock, MAX_PRODUCERS};
use super::feed::{Effects, Overdue};
use super::guard::{Held, Verdict};
use crate::model::{Name, Reason, Record, Timestamp, Watermark, spilled};
use crate::wire::{Fault, Origin};

/// The guard's partition for records that are already in their feed's order.
const MERGED: i32 = -1;

/// Waiting records keep their `about` while they take under one part in this many of their room.
const DESCRIBED_PART: u64 = 2;

impl Intake {
    /// Notes the producer of a watermark that was `sent` at some time. From now on, its feed waits
    /// for it.
    pub fn announce(
        &mut self,
        watermark: &Watermark,
        sent: Timestamp,
        out: &mut Effects,
    ) -> Result<(), Fault> {
        self.limits.check_skew(watermark.time, sent)?;
        let place = self.enter(watermark.feed.as_deref(), watermark.time, out)?;
        // A full feed still takes watermarks, which move its window on.
        let place = self.make_room(place, 0, spilled(&watermark.producer), out)?;
        let feed = &mut self.feeds[place];
        let has_room = feed.clock.get_or_insert_default().announce(&watermark.producer, sent);
        self.meter.weigh(feed, &self.limits);
        let detail = || format!("its feed already has {MAX_PRODUCERS} producers");
        if has_room { Ok(()) } else { Err(Fault::new(Reason::OverLimit, detail())) }
    }

    /// Takes a watermark that has been [announced](Self::announce), in its place among the records.
    pub fn follow(&mut self, watermark: &Watermark, sent: Timestamp, out: &mut Effects) {
        let Some(place) = self.find(watermark.feed.as_deref()) else { return };
        let feed = &mut self.feeds[place];
        let clock = feed.clock.get_or_insert_default();
        clock.hear(watermark, sent);
        feed.guard.take().for_each(|held| clock.push(&held.record, held.origin));
        // Producers that come and go with nothing to say leave no feed behind.
        if clock.limit().is_none() && clock.len() == 0 && feed.engine.stats().records == 0 {
            self.disown(watermark.feed.as_ref());
        }
        self.review(watermark.feed.as_deref(), sent, out);
    }

    /// Whether a feed has had a watermark. [`screen`](Self::screen) then passes its jumps.
    #[inline]
    pub fn has_watermarks(&self, feed: Option<&str>) -> bool {
        self.find(feed).is_some_and(|place| self.feeds[place].clock.is_some())
    }

    /// Whether [`tell_time`](Self::tell_time) would have any feed go on without a producer.
    pub fn is_overdue(&self, now: Timestamp, has_more: impl Fn(Option<&str>) -> bool) -> bool {
        !self.overdue_feeds(now, has_more).is_empty()
    }

    pub(super) fn wait_until(
        &mut self,
        now: Timestamp,
        has_more: impl Fn(Option<&str>) -> bool,
        out: &mut Effects,
    ) {
        self.overdue_feeds(now, has_more)
            .iter()
            .for_each(|feed| self.review(feed.as_deref(), now, out));
    }

    /// Lets every record go that waits for a watermark, because none will come.
    pub(super) fn dismiss_producers(&mut self, out: &mut Effects) {
        for feed in self.feeds_whose_clock(|_| true) {
            self.clock(feed.as_deref()).into_iter().for_each(Clock::dismiss);
            self.release(feed.as_deref(), out);
        }
    }

    fn overdue_feeds(
        &self,
        now: Timestamp,
        has_more: impl Fn(Option<&str>) -> bool,
    ) -> Vec<Option<Name>> {
        let (step, most) = (self.settings.step, self.limits.max_wait);
        let mut feeds =
            self.feeds_whose_clock(|clock| clock.overdue(now, step, most).next().is_some());
        feeds.retain(|feed| !has_more(feed.as_deref()));
        feeds
    }

    fn feeds_whose_clock(&self, test: impl Fn(&Clock) -> bool) -> Vec<Option<Name>> {
        let feeds = self.feeds.values().filter(|feed| feed.clock.as_deref().is_some_and(&test));
        feeds.map(|feed| feed.engine.feed().cloned()).collect()
    }

    fn clock(&mut self, feed: Option<&str>) -> Option<&mut Clock> {
        let place = self.find(feed)?;
        self.feeds[place].clock.as_deref_mut()
    }

    /// Takes a record now if the watermarks have passed it, or else has it wait.
    pub(super) fn push_in_turn(
        &mut self,
        place: usize,
        record: &Record<'_>,
        origin: Origin,
        out: &mut Effects,
    ) -> Result<(), Fault> {
        let feed = &mut self.feeds[place];
        let clock = feed.clock.get_or_insert_default();
        match clock.limit() {
            Some(limit) if record.time <= limit => self.push(place, record, out),
            Some(_) => {
                // `about` gets only the first part of the room, lest it end the wait early.
                match self.meter.may_wait(DESCRIBED_PART * clock.bytes(), &self.limits) {
                    true => clock.push(record, origin),
                    false => clock.push(&record.undescribed(), origin),
                }
                feed.is_active = true;
                self.release(record.feed.as_deref(), out);
                Ok(())
            }
            None => self.push_guarded(place, record, origin, out),
        }
    }

    /// Takes a record that no watermark vouches for.
    fn push_guarded(
        &mut self,
        place: usize,
        record: &Record<'_>,
        origin: Origin,
        out: &mut Effects,
    ) -> Result<(), Fault> {
        let mut verdicts = Vec::new();
        if self.feeds[place].guard.is_current(MERGED, record.time)
            || self.guard(place, MERGED, (record, &[], origin), &mut verdicts, out)?
        {
            self.push_believed(record, origin, out);
        }
        for verdict in verdicts {
            match verdict {
                Verdict::Release(held) => self.push_believed(&held.record, held.origin, out),
                Verdict::Reject { rejected, .. } => out.rejected.push(rejected),
            }
        }
        Ok(())
    }

    /// Takes a record that the guard has let through.
    fn push_believed(&mut self, record: &Record<'_>, origin: Origin, out: &mut Effects) {
        let place = self.enter(record.feed.as_deref(), record.time, out);
        if let Err(fault) = place.and_then(|place| self.push(place, record, out)) {
            out.reject(fault, record, &[], origin);
        }
    }

    /// Moves a feed on as far as its producers allow, without those that are overdue by `now`.
    fn review(&mut self, feed: Option<&str>, now: Timestamp, out: &mut Effects) {
        let (step, most) = (self.settings.step, self.limits.max_wait);
        let Some(clock) = self.clock(feed) else { return };
        let overdue = clock.review(now, step, most).into_iter();
        out.overdue
            .extend(overdue.map(|producer| Overdue { feed: feed.map(Name::from), producer }));
        let (limit, is_whole) = (clock.limit(), clock.is_whole());
        self.release(feed, out);
        if let (Some(limit), Some(place)) = (limit, self.find(feed)) {
            self.drive(place, out, |engine, outputs| match is_whole {
                true => engine.vouch(limit, outputs),
                false => engine.advance(limit, outputs),
            });
        }
    }

    /// Lets go of the records whose turn has come, and of the earliest others if memory is short.
    fn release(&mut self, name: Option<&str>, out: &mut Effects) {
        while let Some(place) = self.find(name) {
            let feed = &mut self.feeds[place];
            self.meter.weigh(feed, &self.limits);
            let Some(clock) = &mut feed.clock else { return };
            let limit = clock.limit();
            let until = limit.filter(|_| self.meter.may_wait(clock.bytes(), &self.limits));
            let Some(Held { record, origin, .. }) = clock.pop(until.unwrap_or(Timestamp::MAX))
            else {
                return;
            };
            self.meter.weigh(feed, &self.limits);
            let taken = match Some(record.time) <= limit {
                true => self.push(place, &record, out),
                false => self.push_guarded(place, &record, origin, out),
            };
            if let Err(fault) = taken {
                out.reject(fault, &record, &[], origin);
            }
        }
    }
}

//! All of a shard's state, and the two things that can be done to it: admit a batch, and waive the
//! wait for some lanes. Both go into the journal, and doing them again gives the same machine.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Halt;
use super::frame::{self, Frame};
use super::merge::{Feed, Load, Merge, Waiver};
use super::ports::Mark;
use super::publish::Said;
use super::reader::Batch;
use crate::config::Config;
use crate::engine::{Settings, Stats};
use crate::intake::{Guard, Held, Router, Verdict};
use crate::model::{Name, Record, Span, Timestamp};
use crate::wire::binary::{self, Corrupt};
use crate::wire::{Fault, Origin, Rejected, encode_record};

/// Which part of the input a shard reads.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    /// The input topic.
    pub input: String,
    /// How many partitions that has.
    pub partitions: u32,
    /// How many shards there are.
    pub shards: u32,
    /// This one's number.
    pub shard: u32,
}

impl Layout {
    /// The shard's input partitions.
    pub fn lanes(&self) -> impl Iterator<Item = i32> + use<> {
        (self.shard as i32..self.partitions as i32).step_by(self.shards as usize)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Machine {
    layout: Layout,
    /// The input settings that sway the guard and the router: `max_skew` and `max_feeds`.
    limits: (Span, usize),
    /// Each lane's partition, and the next offset to read there.
    positions: Vec<(i32, i64)>,
    /// By lane, the last record read.
    marks: BTreeMap<usize, Mark>,
    guard: Guard,
    merge: Merge,
    router: Router,
    /// How many outputs there have been.
    outputs: u64,
}

/// Totals that a replayed journal must arrive at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    links: u64,
    pub events: u64,
    pub community_ids: u64,
    outputs: u64,
}

/// An entry of the journal.
#[derive(Serialize, Deserialize)]
enum Entry {
    /// Its frames follow it.
    Batch {
        lane: usize,
        next: i64,
        mark: Option<Mark>,
        /// By their places, the texts of the records that the guard may yet quote.
        texts: BTreeMap<usize, Vec<u8>>,
    },
    Waiver(Waiver),
}

impl Machine {
    /// A machine with no lanes yet.
    pub fn new(config: &Config, layout: &Layout) -> Self {
        Self {
            layout: layout.clone(),
            limits: (config.input.max_skew, config.input.max_feeds),
            positions: Vec::new(),
            marks: BTreeMap::new(),
            guard: Guard::new(&config.engine, &config.input),
            merge: Merge::default(),
            router: Router::new(&config.engine, &config.input),
            outputs: 0,
        }
    }

    /// Goes on under the present settings. Returns whether they differ from the stored ones.
    pub fn reconfigure(&mut self, config: &Config, layout: &Layout) -> Result<bool, Halt> {
        let (was, now) = (self.settings(), &config.engine);
        Halt::unless_same("step", was.step, now.step)?;
        Halt::unless_same("window", was.window, now.window)?;
        Halt::unless_same("input", &self.layout.input, &layout.input)?;
        Halt::unless_same("shards", self.layout.shards, layout.shards)?;
        Halt::unless_same("shard", self.layout.shard, layout.shard)?;
        // A key's hash picks the same shard while the partitions are a multiple of the shards.
        let counts = [self.layout.partitions, layout.partitions];
        let keys_stay = counts.iter().all(|count| count.is_multiple_of(layout.shards));
        if counts[1] < counts[0] || (counts[1] > counts[0] && !keys_stay) {
            return Err(Halt::Repartitioned { was: counts[0], now: counts[1] });
        }
        let limits = (config.input.max_skew, config.input.max_feeds);
        let changed = was != now || self.limits != limits || self.layout != *layout;
        self.router.reconfigure(now, &config.input).map_err(Halt::corrupt)?;
        self.guard.reconfigure(&config.input);
        (self.layout, self.limits) = (layout.clone(), limits);
        Ok(changed)
    }

    /// Moves a lane, or adds the next one. This is not journaled, so a snapshot must follow.
    pub fn seek(&mut self, lane: usize, partition: i32, offset: i64) {
        self.positions.resize(self.positions.len().max(lane + 1), (partition, offset));
        if self.positions[lane] != (partition, offset) {
            self.positions[lane] = (partition, offset);
            self.marks.remove(&lane);
        }
        self.merge.widen(self.positions.len());
    }

    /// Takes a lane's next batch.
    pub fn admit(&mut self, lane: usize, batch: &Batch, said: &mut Said) {
        let (frames, next, mark) = (&batch.frames, batch.progress.next, batch.mark);
        self.marks.extend(mark.map(|mark| (lane, mark)));
        let held = self.take_batch(lane, &frames.bytes, |place| frames.text(place), next, said);
        let held = held.expect("the reader wrote these frames").into_iter();
        let texts = held.map(|place| (place, frames.text(place).into())).collect();
        Entry::Batch { lane, next, mark, texts }.put(&mut said.journal);
        frame::put_bytes(&frames.bytes, &mut said.journal);
    }

    /// Lets go of the waiting records that `waiver` covers. Returns whether there were any.
    pub fn waive(&mut self, waiver: Waiver, said: &mut Said) -> bool {
        let released = self.take_waiver(&waiver, said).expect("the reader wrote these records");
        if released {
            Entry::Waiver(waiver).put(&mut said.journal);
        }
        released
    }

    /// Does again what a journal records. It journals nothing itself.
    pub fn replay(&mut self, mut journal: &[u8], said: &mut Said) -> Result<(), Corrupt> {
        let lanes = self.positions.len();
        while !journal.is_empty() {
            let entry;
            (entry, journal) = postcard::take_from_bytes(journal).map_err(|_| Corrupt)?;
            match entry {
                Entry::Batch { lane, next, mark, texts } if lane < lanes && next >= 0 => {
                    self.marks.extend(mark.map(|mark| (lane, mark)));
                    let text = |place| texts.get(&place).map_or(&[][..], Vec::as_slice);
                    self.take_batch(lane, frame::take_bytes(&mut journal)?, text, next, said)?;
                }
                Entry::Waiver(of) if of.idle.len() == lanes && of.due.len() == lanes => {
                    self.take_waiver(&of, said)?;
                }
                _ => return Err(Corrupt),
            }
            said.rejected.clear();
        }
        Ok(())
    }

    /// The engines, to hand them what an older version has published.
    pub fn router_mut(&mut self) -> &mut Router {
        &mut self.router
    }

    /// Checks a machine that was read from storage.
    pub fn check(&self) -> Result<(), Halt> {
        let Layout { partitions, shards, shard, .. } = self.layout;
        let sound = shard < shards
            && partitions <= i32::MAX as u32
            && self.layout.lanes().eq(self.positions.iter().map(|&(partition, _)| partition))
            && self.positions.iter().all(|&(_, next)| next >= 0)
            && self.merge.is_sound(self.positions.len());
        if !sound {
            return Err(Halt::corrupt("its input partitions do not add up"));
        }
        self.settings().validate().map_err(Halt::corrupt)?;
        self.router.check().map_err(Halt::corrupt)
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn settings(&self) -> &Settings {
        self.router.settings()
    }

    pub fn positions(&self) -> &[(i32, i64)] {
        &self.positions
    }

    /// The last record read on a lane, if there has been any since it was last moved.
    pub fn mark(&self, lane: usize) -> Option<Mark> {
        self.marks.get(&lane).copied()
    }

    /// For each lane, its partition and its first offset that is neither used nor held by the guard.
    pub fn unused(&self) -> Vec<(i32, i64)> {
        let mut offsets = self.positions.clone();
        for (lane, offset) in self.merge.fronts() {
            offsets[lane].1 = offsets[lane].1.min(offset);
        }
        offsets
    }

    pub fn loads(&self) -> &[Load] {
        self.merge.loads()
    }

    /// How many records wait in the guard or the merge.
    pub fn held(&self) -> usize {
        self.guard.held() + self.loads().iter().map(|load| load.records).sum::<usize>()
    }

    /// Every feed and its engine's figures.
    pub fn feeds(&self) -> impl Iterator<Item = (Option<&Name>, Stats)> {
        self.router.engines().map(|(feed, engine)| (feed, engine.stats()))
    }

    pub fn totals(&self) -> Totals {
        let sum = |counter: fn(Stats) -> u64| {
            self.feeds().fold(0, |sum: u64, (_, stats)| sum.wrapping_add(counter(stats)))
        };
        Totals {
            links: sum(|stats| stats.links),
            events: sum(|stats| stats.events),
            community_ids: sum(|stats| stats.community_ids),
            outputs: self.outputs,
        }
    }

    /// Returns the places of the records that the guard did not pass at once.
    fn take_batch<'a>(
        &mut self,
        lane: usize,
        frames: &'a [u8],
        text: impl Fn(usize) -> &'a [u8],
        next: i64,
        said: &mut Said,
    ) -> Result<Vec<usize>, Corrupt> {
        let (partition, before) = (self.positions[lane].0, said.outputs.len());
        let (alone, mut held, mut verdicts) = (self.positions.len() == 1, Vec::new(), Vec::new());
        let mut engines = Engines { router: &mut self.router, positions: &self.positions, said };
        frame::for_each(frames, text, |place, frame, record, sent| {
            let origin = Origin::Kafka { partition, offset: frame.offset };
            let passes = self.guard.offer(record, frame.text, origin, sent, &mut verdicts);
            if !passes {
                held.push(place);
            }
            if passes && alone && verdicts.is_empty() {
                engines.push(record, frame.text, origin);
            } else if passes || verdicts.iter().any(|of| matches!(of, Verdict::Release(_))) {
                let mut feed = self.merge.feed(record.feed.as_deref());
                if passes {
                    feed.push(lane, record.time, frame);
                }
                engines.obey(&mut verdicts, &mut feed)?;
                while let Some(released) = feed.pop(None) {
                    engines.push_frame(released.lane, &released.frame)?;
                }
            } else {
                // A rejected record must not give its feed queues, or `max_feeds` would not bound them.
                for verdict in verdicts.drain(..) {
                    if let Verdict::Reject { rejected, .. } = verdict {
                        engines.said.rejected.push(rejected);
                    }
                }
            }
            Ok(())
        })?;
        self.positions[lane].1 = next;
        self.outputs = self.outputs.wrapping_add((said.outputs.len() - before) as u64);
        Ok(held)
    }

    fn take_waiver(&mut self, waiver: &Waiver, said: &mut Said) -> Result<bool, Corrupt> {
        let (before, mut verdicts, mut any) = (said.outputs.len(), Vec::new(), false);
        let mut engines = Engines { router: &mut self.router, positions: &self.positions, said };
        for name in self.merge.waiting_feeds() {
            let mut feed = self.merge.feed(name.as_deref());
            if waiver.max_span.is_some_and(|most| feed.span() > most) {
                continue;
            }
            while let Some(released) = feed.pop(Some(waiver)) {
                let time = engines.push_frame(released.lane, &released.frame)?;
                // Time now moves without some lane, whose held records may cease to be jumps.
                if self.guard.held() > 0 {
                    self.guard.follow(name.as_deref(), time, &mut verdicts);
                }
                engines.obey(&mut verdicts, &mut feed)?;
                any = true;
            }
            feed.shrink();
        }
        self.outputs = self.outputs.wrapping_add((said.outputs.len() - before) as u64);
        Ok(any)
    }
}

impl Entry {
    fn put(&self, journal: &mut Vec<u8>) {
        postcard::to_io(self, journal).expect("a vector takes any bytes");
    }
}

/// The last stage of a machine, borrowed apart from the others.
struct Engines<'m> {
    router: &'m mut Router,
    positions: &'m [(i32, i64)],
    said: &'m mut Said,
}

impl Engines<'_> {
    #[inline(always)]
    fn push(&mut self, record: &Record<'_>, text: &[u8], origin: Origin) {
        if let Err(fault) = self.router.push(record, &mut self.said.outputs) {
            self.reject(fault, record, text, origin);
        }
    }

    /// Returns the record's time.
    #[inline(always)]
    fn push_frame(&mut self, lane: usize, frame: &Frame<'_>) -> Result<Timestamp, Corrupt> {
        let Ok(record) = &binary::take(&mut &*frame.record) else { return Err(Corrupt) };
        let origin = Origin::Kafka { partition: self.positions[lane].0, offset: frame.offset };
        self.push(record, frame.text, origin);
        Ok(record.time)
    }

    #[cold]
    fn reject(&mut self, fault: Fault, record: &Record<'_>, text: &[u8], origin: Origin) {
        let mut text = text.to_vec();
        if text.is_empty() {
            encode_record(record, &mut text);
        }
        self.said.rejected.push(Rejected::new(fault, &text, origin));
    }

    /// Queues the records that the guard released, and notes those that it rejected.
    #[inline]
    fn obey(&mut self, verdicts: &mut Vec<Verdict>, feed: &mut Feed<'_>) -> Result<(), Corrupt> {
        if verdicts.is_empty() {
            return Ok(());
        }
        for verdict in verdicts.drain(..) {
            match verdict {
                Verdict::Reject { rejected, .. } => self.said.rejected.push(rejected),
                Verdict::Release(Held { record, text, origin }) => {
                    let Origin::Kafka { partition, offset } = origin else { return Err(Corrupt) };
                    let lane = self.positions.iter().position(|lane| lane.0 == partition);
                    let mut bytes = Vec::new();
                    binary::put(&record, &mut bytes);
                    let frame = Frame { offset, record: &bytes, text: &text };
                    feed.push(lane.ok_or(Corrupt)?, record.time, &frame);
                }
            }
        }
        Ok(())
    }
}

//! Decodes what a [`Source`] fetches, in batches, and ahead of the engines if asked to.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, TryRecvError, TrySendError, sync_channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Result, bail};

use super::frame::Frames;
use super::ports::{Fetched, Mark, Progress, Source};
use crate::config::input;
use crate::wire::{Decoder, Origin, Rejected};

/// How many batches of each lane wait for the engines. With that many waiting, reading stops.
const BATCHES_AHEAD: usize = 4;

/// Consecutive records of one lane.
#[derive(Debug, Default)]
pub struct Batch {
    /// Those that could be decoded.
    pub(super) frames: Frames,
    /// Those that could not.
    pub(super) rejected: Vec<Rejected>,
    /// The last of either kind.
    pub(super) mark: Option<Mark>,
    pub(super) records: u64,
    pub(super) progress: Progress,
}

/// Where a shard gets its batches.
pub trait Input {
    /// The lane's next batch, if it has any news. It does not wait.
    fn batch(&mut self, lane: usize) -> Result<Option<Batch>>;
}

/// Decodes on the caller's thread.
pub struct Reader<S> {
    source: S,
    decoder: Decoder,
    /// Each lane's partition, and its progress as last reported.
    lanes: Vec<(i32, Option<Progress>)>,
    /// The size of the last batch, which the next is likely to need.
    size: [usize; 3],
}

impl<S: Source> Reader<S> {
    /// Reads from a source that was opened at `positions`.
    pub fn new(source: S, positions: &[(i32, i64)], input: &input::Input) -> Self {
        let lanes = positions.iter().map(|&(partition, _)| (partition, None)).collect();
        Self { source, decoder: Decoder::new(input), lanes, size: [0; 3] }
    }
}

impl<S: Source> Input for Reader<S> {
    fn batch(&mut self, lane: usize) -> Result<Option<Batch>> {
        let (partition, reported) = &mut self.lanes[lane];
        let mut batch = Batch::default();
        batch.progress = self.source.read(lane, |Fetched { offset, sent, value: text }| {
            if batch.records == 0 {
                batch.frames.reserve(self.size);
            }
            batch.records += 1;
            match &self.decoder.decode(text) {
                Ok(record) => batch.frames.push(record, text, offset, sent),
                Err(fault) => {
                    let origin = Origin::Kafka { partition: *partition, offset };
                    batch.rejected.push(Rejected::new(fault.clone(), text, origin));
                    batch.mark = Some(Mark::new(offset, text));
                }
            }
        })?;
        if batch.records > 0 {
            self.size = batch.frames.size();
            let marks = batch.mark.into_iter().chain(batch.frames.mark());
            batch.mark = marks.max_by_key(|mark| mark.offset);
        }
        Ok((reported.replace(batch.progress) != Some(batch.progress)).then_some(batch))
    }
}

/// Reads and decodes on a thread of its own, a few batches ahead.
///
/// It unparks the thread that made it when there is a batch. Its source must likewise unpark the
/// thread that reads it when there are records.
pub struct Prefetch {
    lanes: Vec<Receiver<Batch>>,
    reader: Option<JoinHandle<Result<()>>>,
    done: Arc<AtomicBool>,
}

impl Prefetch {
    /// Starts the thread, which calls `open` for an input with this many lanes.
    pub fn start<I: Input>(
        lanes: usize,
        open: impl FnOnce() -> Result<I> + Send + 'static,
    ) -> Result<Self> {
        let (senders, lanes): (Vec<_>, _) = (0..lanes).map(|_| sync_channel(BATCHES_AHEAD)).unzip();
        let done = Arc::new(AtomicBool::new(false));
        let (stop, shard) = (Arc::clone(&done), thread::current());
        let reader = thread::Builder::new().name("decode".into()).spawn(move || {
            let mut input = open()?;
            let mut unsent: Vec<_> = senders.iter().map(|_| None).collect();
            while !stop.load(Ordering::Relaxed) {
                if forward(&mut input, &senders, &mut unsent)? {
                    shard.unpark();
                } else {
                    thread::park_timeout(Duration::from_secs(1));
                }
            }
            Ok(())
        })?;
        Ok(Self { lanes, reader: Some(reader), done })
    }
}

/// Sends one batch on each lane that has one and has room. Returns whether any was sent.
fn forward(
    input: &mut impl Input,
    senders: &[SyncSender<Batch>],
    unsent: &mut [Option<Batch>],
) -> Result<bool> {
    let mut sent = false;
    for (lane, (sender, unsent)) in senders.iter().zip(unsent).enumerate() {
        let batch = if unsent.is_some() { unsent.take() } else { input.batch(lane)? };
        let Some(batch) = batch else { continue };
        match sender.try_send(batch) {
            Ok(()) => sent = true,
            Err(TrySendError::Full(batch)) => *unsent = Some(batch),
            Err(TrySendError::Disconnected(_)) => {}
        }
    }
    Ok(sent)
}

impl Input for Prefetch {
    fn batch(&mut self, lane: usize) -> Result<Option<Batch>> {
        match self.lanes[lane].try_recv() {
            Ok(batch) => {
                self.reader.iter().for_each(|reader| reader.thread().unpark());
                Ok(Some(batch))
            }
            Err(TryRecvError::Empty) => Ok(None),
            Err(TryRecvError::Disconnected) => match self.reader.take().map(JoinHandle::join) {
                Some(Ok(Err(error))) => Err(error),
                _ => bail!("the thread that reads the input has ended"),
            },
        }
    }
}

impl Drop for Prefetch {
    /// Does not wait for the thread, since closing a consumer can hang while the brokers are away.
    fn drop(&mut self) {
        self.done.store(true, Ordering::Relaxed);
        self.reader.iter().for_each(|reader| reader.thread().unpark());
    }
}

//! Decides what each transaction writes to the state topic.

use anyhow::Result;

use super::format::{HEAD_KEY, Head, Manifest, PIECE_BYTES, Part, piece_key, record};
use super::{Saved, live_keys};
use crate::pipeline::machine::Totals;
use crate::pipeline::ports::{Log, StateRecord, Transaction};

/// A snapshot is due once the journal is this many times its size. So snapshots add a bounded share
/// to what is written, and a restore takes time in the size of the graph.
const JOURNAL_RATIO: usize = 2;
/// The same on a backlog, where each snapshot is soon out of date.
const BACKLOG_RATIO: usize = 4;
/// A journal shorter than this is never worth a snapshot.
const MIN_JOURNAL_BYTES: usize = 256 << 10;
/// What a piece costs besides its bytes: a head, a marker and a tombstone.
const PIECE_OVERHEAD: usize = 256;
/// The least of a snapshot that goes into one transaction.
const INSTALMENT_BYTES: usize = 4 * PIECE_BYTES;
/// The most of a hurried one, so that no size of graph outlasts a transaction's timeout.
const HURRIED_BYTES: usize = 16 * PIECE_BYTES;
/// The most tombstones in one transaction.
const MAX_TOMBSTONES: u64 = 2_000;

/// The state topic as it will be once the records given out so far commit.
#[derive(Debug, Default)]
pub struct Writer {
    manifest: Manifest,
    snapshot_bytes: usize,
    journal_bytes: usize,
    unfinished: Option<Snapshot>,
}

#[derive(Debug)]
struct Snapshot {
    bytes: Vec<u8>,
    written: usize,
    base: u64,
    from: i64,
    /// The bytes of journal that it replaces.
    replaces: usize,
}

impl Writer {
    /// Goes on from what was loaded.
    pub fn resume(saved: &Saved) -> Self {
        let Manifest { base, next, .. } = saved.manifest;
        let pieces = (next - base) as usize - saved.snapshot.len().div_ceil(PIECE_BYTES);
        Self {
            manifest: saved.manifest.clone(),
            snapshot_bytes: saved.snapshot.len(),
            journal_bytes: saved.journal.len() + pieces * PIECE_OVERHEAD,
            unfinished: None,
        }
    }

    /// Whether a restore would have anything to replay.
    pub fn has_journal(&self) -> bool {
        self.journal_bytes > 0
    }

    /// The size of the snapshot and the journal together, which the next snapshot will seldom pass.
    pub fn bytes(&self) -> usize {
        self.snapshot_bytes + self.journal_bytes
    }

    pub fn wants_snapshot(&self, backlog: bool) -> bool {
        let ratio = if backlog { BACKLOG_RATIO } else { JOURNAL_RATIO };
        self.unfinished.is_none()
            && self.journal_bytes > MIN_JOURNAL_BYTES.max(ratio * self.snapshot_bytes)
    }

    /// Whether a snapshot has been begun and not finished.
    pub fn is_mid_snapshot(&self) -> bool {
        self.unfinished.is_some()
    }

    /// Whether there is something to write even if the journal has nothing new.
    pub fn has_chores(&self) -> bool {
        self.unfinished.is_some() || self.manifest.swept < self.manifest.base
    }

    /// Starts on a snapshot of all that has been journaled. The state topic now ends at `from`.
    pub fn begin_snapshot(&mut self, bytes: Vec<u8>, from: i64) {
        let (base, replaces) = (self.manifest.next, self.journal_bytes);
        self.unfinished = Some(Snapshot { bytes, written: 0, base, from, replaces });
    }

    /// The records of the next transaction. With `hurry`, they hold more of the snapshot.
    pub fn records(&mut self, journal: &[u8], totals: Totals, hurry: bool) -> Vec<StateRecord> {
        let mut records = Vec::new();
        self.add_pieces(Part::Journal, journal, &mut records);
        self.journal_bytes += journal.len() + records.len() * PIECE_OVERHEAD;

        if let Some(mut snapshot) = self.unfinished.take() {
            // It must gain on the journal, however fast that grows.
            let most = if hurry { HURRIED_BYTES } else { INSTALMENT_BYTES.max(2 * journal.len()) };
            let rest = &snapshot.bytes[snapshot.written..];
            let instalment = &rest[..rest.len().min(most / PIECE_BYTES * PIECE_BYTES)];
            self.add_pieces(Part::Snapshot(snapshot.base), instalment, &mut records);
            snapshot.written += instalment.len();
            if snapshot.written < snapshot.bytes.len() {
                self.unfinished = Some(snapshot);
            } else {
                (self.manifest.base, self.manifest.from) = (snapshot.base, snapshot.from);
                self.snapshot_bytes = snapshot.bytes.len();
                self.journal_bytes -= snapshot.replaces;
            }
        }

        let Manifest { swept, base, .. } = self.manifest;
        self.manifest.swept = base.min(swept.saturating_add(MAX_TOMBSTONES));
        let tombstone = |number| StateRecord { key: piece_key(number), value: None };
        records.extend((swept..self.manifest.swept).map(tombstone));

        self.manifest.totals = totals;
        env!("CARGO_PKG_VERSION").clone_into(&mut self.manifest.writer);
        records.push(record(HEAD_KEY.into(), &Head::Saved(self.manifest.clone()), &[]));
        records
    }

    fn add_pieces(&mut self, part: Part, bytes: &[u8], records: &mut Vec<StateRecord>) {
        for piece in bytes.chunks(PIECE_BYTES) {
            records.push(record(piece_key(self.manifest.next), &part, piece));
            self.manifest.next += 1;
        }
    }
}

/// Discards a shard's state, whatever condition it is in, in one transaction with `also`. The next
/// start reads the input from the offsets in `also`.
pub fn reset(log: &mut impl Log, mut also: Transaction) -> Result<()> {
    also.state.extend(live_keys(log)?.into_iter().map(|key| StateRecord { key, value: None }));
    also.state.push(record(HEAD_KEY.into(), &Head::Reset { offsets: also.offsets.clone() }, &[]));
    log.commit(also)
}

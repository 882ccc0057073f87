//! What a feeder remembers from one run to the next.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, DirBuilder, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use super::key::Key;

/// Opening a ledger rewrites it once this many of its notes have been replaced.
const STALE_NOTES: usize = 10_000;

/// A set of keys, for what has been seen, and a map of notes, for cursors and the like.
///
/// On disk it is a file of JSON lines, one for each commit. A torn line is passed over, which only
/// makes its records go again. Several processes may append to one file.
#[derive(Debug, Default)]
pub struct Ledger {
    keys: BTreeSet<Key>,
    notes: BTreeMap<Key, String>,
    staged: Commit,
    disk: Option<Disk>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Commit {
    keys: Vec<Key>,
    notes: Vec<(Key, String)>,
}

#[derive(Debug)]
struct Disk {
    log: File,
    /// Holds how far the destination had grown at the last commit of any of its ledgers.
    extent: PathBuf,
    /// How far it had grown at the last commit of this process.
    reached: u64,
}

/// The folder that holds the ledgers of one destination.
#[derive(Debug)]
pub struct Shelf(PathBuf);

impl Shelf {
    /// Finds or makes the shelf of `destination`, under the folder `state`.
    ///
    /// `extent` says how many records the destination has ever held. If that has fallen, it was
    /// deleted and made again, and all its ledgers start afresh. So call this before sending.
    pub fn open(
        state: &Path,
        destination: &str,
        extent: impl FnOnce() -> anyhow::Result<u64>,
    ) -> anyhow::Result<Self> {
        let shelf = Self(state.join(Key::of([destination]).to_string()));
        let before = fs::read_to_string(shelf.extent()).ok().and_then(|text| text.parse().ok());
        if before > Some(extent()?) {
            tracing::warn!("the topic is not the one that was written before; sending everything");
            fs::remove_dir_all(&shelf.0)?;
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&shelf.0)?;
        Ok(shelf)
    }

    fn extent(&self) -> PathBuf {
        self.0.join("extent")
    }
}

impl Ledger {
    /// Opens the ledger called `name`. That reads all of it.
    pub fn open(shelf: &Shelf, name: &[&str]) -> anyhow::Result<Self> {
        let path = shelf.0.join(format!("{}.jsonl", Key::of(name)));
        let log = File::options().read(true).append(true).create(true).open(path)?;
        let alone = log.try_lock().is_ok();
        if !alone {
            log.lock_shared()?;
        }
        let mut ledger = Self::default();
        let mut notes = 0;
        for line in BufReader::new(&log).split(b'\n') {
            let commit: Commit = serde_json::from_slice(&line?).unwrap_or_default();
            notes += commit.notes.len();
            ledger.keys.extend(commit.keys);
            ledger.notes.extend(commit.notes);
        }
        if alone && notes - ledger.notes.len() > STALE_NOTES {
            log.set_len(0)?;
            let keys = ledger.keys.iter().copied().collect();
            append(&log, &Commit { keys, notes: ledger.notes.clone().into_iter().collect() })?;
        }
        log.lock_shared()?;
        ledger.disk = Some(Disk { log, extent: shelf.extent(), reached: 0 });
        Ok(ledger)
    }

    /// The same ledger, acting for this run as if nothing had been sent.
    pub fn forgetful(self) -> Self {
        Self { disk: self.disk, ..Self::default() }
    }

    pub(super) fn has(&self, key: Key) -> bool {
        self.keys.contains(&key)
    }

    /// Adds a key for this run only, and says whether it is new.
    pub(super) fn claim(&mut self, key: Key) -> bool {
        self.keys.insert(key)
    }

    /// Gives up a claim.
    pub(super) fn release(&mut self, key: Key) {
        self.keys.remove(&key);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// Makes a claimed key last, from the next commit.
    pub(super) fn keep(&mut self, key: Key) {
        self.staged.keys.push(key);
    }

    /// Adds a key that lasts from the next commit, and says whether it is new.
    pub(super) fn add(&mut self, key: Key) -> bool {
        let new = self.claim(key);
        self.staged.keys.extend(new.then_some(key));
        new
    }

    pub(super) fn note(&self, key: Key) -> Option<&str> {
        self.notes.get(&key).map(String::as_str)
    }

    /// Sets a note, which lasts from the next commit.
    pub(super) fn set_note(&mut self, key: Key, text: &str) {
        if self.note(key) != Some(text) {
            self.notes.insert(key, text.to_owned());
            self.staged.notes.push((key, text.to_owned()));
        }
    }

    /// Hands over the notes that start with `prefix`, without it, to one who keeps them from now on.
    pub(super) fn take_notes(&mut self, prefix: &str) -> impl Iterator<Item = String> {
        let taken = self.notes.extract_if(.., move |_, text| text.starts_with(prefix));
        taken.map(|(_, mut text)| text.split_off(prefix.len()))
    }

    /// Sets a note for later runs alone, from the next commit.
    pub(super) fn leave_note(&mut self, note: impl FnOnce() -> (Key, String)) {
        self.staged.notes.extend(self.disk.is_some().then(note));
    }

    /// Writes what was kept and noted. Call it only when the records behind that are delivered.
    pub(super) fn commit(&mut self, extent: impl FnOnce() -> Option<u64>) -> anyhow::Result<()> {
        const UNWRITABLE: &str = "cannot write to the state folder";
        let commit = std::mem::take(&mut self.staged);
        let Some(disk) = &mut self.disk else { return Ok(()) };
        if commit.keys.is_empty() && commit.notes.is_empty() {
            return Ok(());
        }
        if let Some(extent) = extent() {
            ensure!(
                extent >= std::mem::replace(&mut disk.reached, extent),
                "the topic was deleted and made again; start the feeder again to send everything"
            );
            fs::write(&disk.extent, extent.to_string()).context(UNWRITABLE)?;
        }
        append(&disk.log, &commit).context(UNWRITABLE)
    }
}

fn append(mut log: &File, commit: &Commit) -> io::Result<()> {
    // The line break comes first, to end a line that a crash left torn.
    let mut line = b"\n".to_vec();
    serde_json::to_writer(&mut line, commit)?;
    log.write_all(&line)?;
    log.sync_data()
}

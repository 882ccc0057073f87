//! What a feeder remembers from one run to the next.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, DirBuilder, File};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use super::key::Key;

/// Opening a ledger rewrites it once this many of its notes and dossiers have been replaced.
const STALE_NOTES: usize = 10_000;

/// A set of keys, for what has been seen; a map of notes, for cursors and the like; and dossiers,
/// for what has been learnt, which it stores but does not hold.
///
/// On disk it is a file of JSON lines, one for each commit. A torn line is passed over, which only
/// makes its records go again. Several processes may append to one file.
#[derive(Debug, Default)]
pub struct Ledger {
    keys: BTreeSet<Key>,
    notes: BTreeMap<Key, String>,
    /// Those that were read from disk and not yet handed over.
    dossiers: BTreeMap<Key, String>,
    staged: Commit,
    disk: Option<Disk>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Commit {
    keys: Vec<Key>,
    notes: Vec<(Key, String)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    dossiers: Vec<(Key, String)>,
}

#[derive(Debug)]
struct Disk {
    log: File,
    /// Where in the log the dossiers start that may not have been read.
    unread: u64,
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
        let (mut log, alone) = lock(&path)?;
        let (mut ledger, mut written) = (Self::default(), 0);
        let mut unread = read(&log, 0, |commit| {
            written += commit.notes.len() + commit.dossiers.len();
            ledger.keys.extend(commit.keys);
            ledger.notes.extend(commit.notes);
            ledger.dossiers.extend(commit.dossiers);
        })?;
        if alone && written - ledger.notes.len() - ledger.dossiers.len() > STALE_NOTES {
            log = ledger.rewrite(&path)?;
            unread = log.metadata()?.len();
        }
        log.lock_shared()?;
        ledger.disk = Some(Disk { log, unread, extent: shelf.extent(), reached: 0 });
        Ok(ledger)
    }

    /// Replaces the file by one with a single commit. A crash leaves the one or the other.
    fn rewrite(&self, path: &Path) -> io::Result<File> {
        let draft = path.with_extension("new");
        let log = open_log(&draft)?;
        log.set_len(0)?;
        log.lock_shared()?;
        let [notes, dossiers] =
            [&self.notes, &self.dossiers].map(|map| map.clone().into_iter().collect());
        append(&log, &Commit { keys: self.keys.iter().copied().collect(), notes, dossiers })?;
        fs::rename(&draft, path)?;
        File::open(path.parent().unwrap_or(path))?.sync_all()?;
        Ok(log)
    }

    /// The same ledger, acting for this run as if nothing had been sent.
    pub fn forgetful(self) -> Self {
        Self { disk: self.disk, dossiers: self.dossiers, ..Self::default() }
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

    /// Hands over the dossiers on disk: at first all, and then those that have been written since,
    /// by any process. Some may come twice.
    pub(super) fn take_dossiers(&mut self) -> io::Result<impl Iterator<Item = String> + use<>> {
        if let Some(disk) = &mut self.disk {
            disk.unread =
                read(&disk.log, disk.unread, |commit| self.dossiers.extend(commit.dossiers))?;
        }
        Ok(std::mem::take(&mut self.dossiers).into_values())
    }

    /// Stores a dossier, from the next commit.
    pub(super) fn put_dossier(&mut self, dossier: impl FnOnce() -> (Key, String)) {
        self.staged.dossiers.extend(self.disk.is_some().then(dossier));
    }

    /// Writes what was kept and noted. Call it only when the records behind that are delivered.
    pub(super) fn commit(&mut self, extent: impl FnOnce() -> Option<u64>) -> anyhow::Result<()> {
        const UNWRITABLE: &str = "cannot write to the state folder";
        let commit = std::mem::take(&mut self.staged);
        let Some(disk) = &mut self.disk else { return Ok(()) };
        if commit.keys.is_empty() && commit.notes.is_empty() && commit.dossiers.is_empty() {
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

fn open_log(path: &Path) -> io::Result<File> {
    File::options().read(true).append(true).create(true).open(path)
}

/// Opens and locks a ledger's file, and says whether no other process has it open.
fn lock(path: &Path) -> io::Result<(File, bool)> {
    loop {
        let log = open_log(path)?;
        let alone = log.try_lock().is_ok();
        if !alone {
            log.lock_shared()?;
        }
        // The process that held the lock may have replaced the file.
        if log.metadata()?.ino() == fs::metadata(path)?.ino() {
            return Ok((log, alone));
        }
    }
}

/// Calls `each` on the commits from byte `start` on, and returns where the last whole one ends.
fn read(mut log: &File, start: u64, mut each: impl FnMut(Commit)) -> io::Result<u64> {
    log.seek(SeekFrom::Start(start))?;
    let (mut at, mut end) = (start, start);
    for line in BufReader::new(log).split(b'\n') {
        let line = line?;
        at += line.len() as u64;
        if let Ok(commit) = serde_json::from_slice(&line) {
            each(commit);
            end = at;
        }
        at += 1;
    }
    Ok(end)
}

fn append(mut log: &File, commit: &Commit) -> io::Result<()> {
    // The line break comes first, to end a line that a crash left torn.
    let mut line = b"\n".to_vec();
    serde_json::to_writer(&mut line, commit)?;
    log.write_all(&line)?;
    log.sync_data()
}

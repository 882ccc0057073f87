//! The communities of each snapshot, as a detector found them or as files list them.

use std::fs::{self, File};
use std::io::{BufWriter, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytes;
use foldhash::HashMap;
use rayon::prelude::*;

use super::Member;
use super::comm::{CommError, escape, parse_comm};
use crate::analysis::detectors::{Algorithm, Tuning};
use crate::analysis::{Links, Progress, Snapshot};
use crate::model::{Name, Timestamp};

/// The largest `.comm` file that is read, in bytes.
const MAX_FILE: u64 = 1 << 30;

/// The input of the trackers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Communities {
    /// The actors' names.
    pub names: Vec<Name>,
    /// For each snapshot, each community's members.
    pub snapshots: Vec<Vec<Vec<Member>>>,
    /// The time that each snapshot covers. Empty if that is not known.
    pub periods: Vec<Range<Timestamp>>,
}

impl Communities {
    /// Runs a detector on each step that has links.
    pub fn detect(links: &Links, detector: Algorithm, tuning: &Tuning) -> Result<Self> {
        let snapshots = links.snapshots();
        let (progress, done) = (Progress::new("finding communities"), AtomicUsize::new(0));
        let detect = |snapshot: &Snapshot| {
            let cover = (detector.detect(&snapshot.graph, tuning, &Progress::silent()))
                .with_context(|| format!("in the snapshot of {}", snapshot.start))?;
            progress.set(done.fetch_add(1, Ordering::Relaxed) + 1, snapshots.len());
            Ok(Member::of_cover(snapshot, &cover))
        };
        let period = |snapshot: &Snapshot| {
            snapshot.start..links.step.start(links.step.index(snapshot.start) + 1)
        };
        Ok(Self {
            names: links.actors.clone(),
            snapshots: snapshots.par_iter().map(detect).collect::<Result<_>>()?,
            periods: snapshots.iter().map(period).collect(),
        })
    }

    /// Takes the text of one `.comm` file for each snapshot. An error comes with its snapshot.
    pub fn parse<'a>(texts: impl IntoIterator<Item = &'a str>) -> Result<Self, (usize, CommError)> {
        let (mut names, mut snapshots) = (Vec::new(), Vec::new());
        let mut actors: HashMap<&str, u32> = HashMap::default();
        let mut member = |name: &'a str| {
            let actor = *actors.entry(name).or_insert_with(|| {
                names.push(Name::from(name));
                names.len() as u32 - 1
            });
            Member { actor, degree: 0 }
        };
        for (step, text) in texts.into_iter().enumerate() {
            let lines = parse_comm(text).map_err(|error| (step, error))?.into_iter();
            snapshots.push(lines.map(|line| line.into_iter().map(&mut member).collect()).collect());
        }
        Ok(Self { names, snapshots, periods: Vec::new() })
    }

    /// Reads one `.comm` file for each snapshot.
    pub fn read(files: &[PathBuf]) -> Result<Self> {
        let context = |file: &Path| format!("cannot read the communities in {}", file.display());
        let read = |file: &PathBuf| read_text(file).with_context(|| context(file));
        let texts: Vec<String> = files.iter().map(read).collect::<Result<_>>()?;
        let found = Self::parse(texts.iter().map(String::as_str))
            .or_else(|(step, error)| Err(error).with_context(|| context(&files[step])))?;
        ensure!(!found.names.is_empty(), "none of the files has a community");
        Ok(found)
    }

    /// The files in `folder` that are named as [`write`](Self::write) names its own.
    pub fn files_in(folder: &Path) -> Vec<PathBuf> {
        let numbered = |entry: &fs::DirEntry| {
            let name = entry.file_name();
            let number = name.to_str().and_then(|name| name.strip_suffix(".comm"));
            number.is_some_and(|n| n.len() >= 3 && n.bytes().all(|b| b.is_ascii_digit()))
        };
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries.filter(numbered).map(|entry| entry.path()).collect()
    }

    /// Writes `001.comm` and so on.
    pub fn write(&self, folder: &Path) -> std::io::Result<()> {
        fs::create_dir_all(folder)?;
        let width = self.snapshots.len().to_string().len().max(3);
        for (number, communities) in (1..).zip(&self.snapshots) {
            let mut file =
                BufWriter::new(File::create(folder.join(format!("{number:0width$}.comm")))?);
            for members in communities {
                let words = members.iter().map(|member| escape(&self.names[member.actor as usize]));
                writeln!(file, "{}", Vec::from_iter(words).join(" "))?;
            }
            file.flush()?;
        }
        Ok(())
    }
}

fn read_text(file: &Path) -> Result<String> {
    let mut text = String::new();
    DecodeReaderBytes::new(File::open(file)?).take(MAX_FILE + 1).read_to_string(&mut text)?;
    anyhow::ensure!(text.len() as u64 <= MAX_FILE, "it is over the limit of 1 GiB");
    anyhow::ensure!(!text.contains('\0'), "it is not text in UTF-8");
    Ok(text)
}

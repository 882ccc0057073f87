//! Outputs that replace an earlier run's only once they are whole.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::files::replay::cannot_write;

/// The name is fixed, so that the next run clears what a killed one left.
const ASIDE: &str = ".eddyline-unfinished";

/// A folder within `--out` to write to. Dropping it discards what it holds.
pub struct Draft<'a> {
    out: &'a Path,
    pub folder: PathBuf,
}

impl<'a> Draft<'a> {
    pub fn new(out: &'a Path) -> Result<Self> {
        let folder = out.join(ASIDE);
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).with_context(|| cannot_write(out))?;
        Ok(Self { out, folder })
    }

    /// Removes the `stale` files, and moves the new ones into `--out`.
    pub fn publish(self, stale: &[PathBuf]) -> Result<()> {
        for file in stale.iter().filter(|file| file.exists()) {
            fs::remove_file(file).with_context(|| cannot_write(file))?;
        }
        move_all(&self.folder, self.out).with_context(|| cannot_write(self.out))
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

fn move_all(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)?.collect::<io::Result<Vec<_>>>()? {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() { move_all(&from, &to) } else { fs::rename(from, to) }?;
    }
    Ok(())
}

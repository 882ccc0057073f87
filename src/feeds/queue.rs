//! Holds a round's entries on disk, and gives them back in time order.

use std::io;

use anyhow::Context;
use indicatif::ProgressBar;

use crate::files::Sorter;
use crate::model::Timestamp;

#[derive(Default)]
pub struct Queue {
    sorter: Sorter,
    pushed: u64,
    /// It waits for the draining, so that no caller can take it for a fault of one source and go on.
    failure: Option<io::Error>,
}

impl Queue {
    pub fn push(&mut self, time: Timestamp, entry: &[u8]) {
        self.pushed += 1;
        if self.failure.is_none() {
            self.failure = self.sorter.push(time, self.pushed, entry).err();
        }
    }

    /// Calls `each` on every entry, oldest first; at equal times, in the order pushed.
    pub fn drain(self, mut each: impl FnMut(&[u8]) -> anyhow::Result<()>) -> anyhow::Result<()> {
        const FAILED: &str = "cannot sort in a temporary file (TMPDIR says where)";
        let merge = self.failure.map_or_else(|| self.sorter.finish(&ProgressBar::hidden()), Err);
        let mut merge = merge.context(FAILED)?;
        while let Some((_, entry)) = merge.next().context(FAILED)? {
            each(entry)?;
        }
        Ok(())
    }
}

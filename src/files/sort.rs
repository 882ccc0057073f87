//! A stable sort of rows by time, on disk: sorted runs of bounded size, then one merge.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};

use bytemuck::{Pod, Zeroable};
use indicatif::{ProgressBar, ProgressBarIter};

use crate::model::Timestamp;

/// The memory that one run takes.
const RUN_BYTES: usize = 32 << 20;
const BUFFER_BYTES: usize = 64 << 10;

/// What precedes a row's text in a run. It has the line, so sorting by this is stable.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
struct Head {
    micros: i64,
    line: u64,
    length: usize,
}

/// Takes rows in any order.
#[derive(Default)]
pub(crate) struct Sorter {
    /// The rows of the open run, each with where it starts in `texts`.
    heads: Vec<(Head, usize)>,
    texts: Vec<u8>,
    runs: Vec<File>,
}

impl Sorter {
    pub fn push(&mut self, time: Timestamp, line: u64, text: &[u8]) -> io::Result<()> {
        let head = Head { micros: time.micros(), line, length: text.len() };
        self.heads.push((head, self.texts.len()));
        self.texts.extend_from_slice(text);
        if self.texts.len() + size_of_val(&*self.heads) >= RUN_BYTES {
            self.spill()
        } else {
            Ok(())
        }
    }

    /// The rows in order. `progress` follows the reading of them.
    pub fn finish(mut self, progress: &ProgressBar) -> io::Result<Merge> {
        self.spill()?;
        progress.reset();
        progress.set_length(0);
        let mut merge = Merge { runs: Vec::new(), heads: BinaryHeap::new(), text: Vec::new() };
        for mut run in self.runs {
            progress.inc_length(run.stream_position()?);
            run.rewind()?;
            merge.runs.push(BufReader::with_capacity(BUFFER_BYTES, progress.wrap_read(run)));
            merge.read_head(merge.runs.len() - 1)?;
        }
        Ok(merge)
    }

    fn spill(&mut self) -> io::Result<()> {
        self.heads.sort_unstable();
        let mut run = BufWriter::with_capacity(BUFFER_BYTES, tempfile::tempfile()?);
        for (head, start) in self.heads.drain(..) {
            run.write_all(bytemuck::bytes_of(&head))?;
            run.write_all(&self.texts[start..start + head.length])?;
        }
        self.texts.clear();
        self.runs.push(run.into_inner()?);
        Ok(())
    }
}

/// Gives rows in order.
pub(crate) struct Merge {
    runs: Vec<BufReader<ProgressBarIter<File>>>,
    /// The next row of each run that has one.
    heads: BinaryHeap<Reverse<(Head, usize)>>,
    text: Vec<u8>,
}

impl Merge {
    /// The line and text of the next row.
    pub fn next(&mut self) -> io::Result<Option<(u64, &[u8])>> {
        let Some(Reverse((head, run))) = self.heads.pop() else { return Ok(None) };
        self.text.resize(head.length, 0);
        self.runs[run].read_exact(&mut self.text)?;
        self.read_head(run)?;
        Ok(Some((head.line, &self.text)))
    }

    fn read_head(&mut self, run: usize) -> io::Result<()> {
        if !self.runs[run].fill_buf()?.is_empty() {
            let mut head = Head::default();
            self.runs[run].read_exact(bytemuck::bytes_of_mut(&mut head))?;
            self.heads.push(Reverse((head, run)));
        }
        Ok(())
    }
}

//! A stream of bytes as blocks of whole lines, in bounded memory.

use std::io::{self, ErrorKind, Read};

use memchr::{memchr, memrchr};

/// Small enough to stay in the processor's cache beside the engine's own data.
const READ_BYTES: usize = 64 << 10;

/// Blocks in which every line, the last of the stream too, ends with a line feed.
pub(super) struct Blocks<R> {
    reader: R,
    /// Whether lines end with a lone carriage return.
    old_mac: bool,
    /// A line is cut short somewhere past this length.
    max_line: usize,
    buffer: Vec<u8>,
    filled: usize,
}

impl<R: Read> Blocks<R> {
    pub fn new(reader: R, old_mac: bool, max_line: usize) -> Self {
        Self { reader, old_mac, max_line, buffer: Vec::new(), filled: 0 }
    }

    /// Drops the first `used` bytes of the last block, and returns the rest of it with at least one
    /// more line; or, at the end of the stream, with `true`.
    pub fn next(&mut self, used: usize) -> io::Result<(&[u8], bool)> {
        self.buffer.copy_within(used..self.filled, 0);
        self.filled -= used;
        let line_start = memrchr(b'\n', &self.buffer[..self.filled]).map_or(0, |at| at + 1);
        loop {
            self.filled =
                self.filled.min(line_start.saturating_add(self.max_line).saturating_add(2));
            let old = self.filled;
            if self.fill()? == 0 {
                if old > line_start {
                    self.buffer[old] = b'\n';
                    self.filled += 1;
                }
                return Ok((&self.buffer[..self.filled], true));
            }
            if let Some(at) = memrchr(b'\n', &self.buffer[old..self.filled]) {
                return Ok((&self.buffer[..=old + at], false));
            }
        }
    }

    fn fill(&mut self) -> io::Result<usize> {
        let end = self.filled + READ_BYTES;
        if self.buffer.len() < end {
            self.buffer.resize(end, 0);
        }
        let room = &mut self.buffer[self.filled..end];
        let count = loop {
            match self.reader.read(room) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                result => break result?,
            }
        };
        if self.old_mac {
            room[..count].iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        }
        self.filled += count;
        Ok(count)
    }
}

/// The first line of `block` without its end, and its length with it.
pub(super) fn first_line(block: &[u8]) -> (&[u8], usize) {
    let end = memchr(b'\n', block).unwrap_or(block.len());
    (without_return(&block[..end]), (end + 1).min(block.len()))
}

pub(super) fn without_return(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r").unwrap_or(line)
}

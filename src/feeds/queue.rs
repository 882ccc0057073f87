//! Holds a round's records, on disk if they are many, and gives them back in time order.

use std::io::{self, BufReader, BufWriter, Read, Write};

use tempfile::SpooledTempFile;

use crate::model::Timestamp;

const IN_MEMORY: usize = 16 << 20;

/// Costs 16 bytes of memory for each entry, whatever its size.
pub struct Queue {
    spool: BufWriter<SpooledTempFile>,
    places: Vec<(Timestamp, u64)>,
    length: u64,
}

impl Default for Queue {
    fn default() -> Self {
        let spool = BufWriter::with_capacity(1 << 16, SpooledTempFile::new(IN_MEMORY));
        Self { spool, places: Vec::new(), length: 0 }
    }
}

impl Queue {
    pub fn push(&mut self, time: Timestamp, entry: &[u8]) -> io::Result<()> {
        self.places.push((time, self.length));
        self.length += 4 + entry.len() as u64;
        self.spool.write_all(&(entry.len() as u32).to_le_bytes())?;
        self.spool.write_all(entry)
    }

    /// Calls `each` on every entry, oldest first; at equal times, in the order pushed.
    pub fn drain(
        mut self,
        mut each: impl FnMut(&[u8]) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        self.places.sort_unstable();
        // A small buffer serves input that is nearly in order, and wastes little on the rest.
        let spool = self.spool.into_inner().map_err(io::IntoInnerError::into_error)?;
        let mut spool = BufReader::with_capacity(2 << 10, spool);
        let (mut at, mut entry, mut length) = (self.length, Vec::new(), [0; 4]);
        for (_, place) in self.places {
            spool.seek_relative(place as i64 - at as i64)?;
            spool.read_exact(&mut length)?;
            entry.resize(u32::from_le_bytes(length) as usize, 0);
            spool.read_exact(&mut entry)?;
            at = place + 4 + entry.len() as u64;
            each(&entry)?;
        }
        Ok(())
    }
}

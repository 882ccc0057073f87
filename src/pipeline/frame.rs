//! A decoded record as bytes: its form in a batch and in the journal.

use crate::model::{Record, Timestamp};
use crate::wire::binary::{self, Corrupt};

/// One input record.
#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    pub offset: i64,
    /// By how many microseconds it is dated after it was sent, if it is.
    pub early: u64,
    /// The record, in [`binary`] form.
    pub record: &'a [u8],
    /// The record as it came, to quote if it is rejected. It may have been left out.
    pub text: &'a [u8],
}

impl<'a> Frame<'a> {
    #[inline(always)]
    pub fn put(&self, out: &mut Vec<u8>) {
        put_number(self.offset as u64, out);
        put_number(self.early, out);
        put_bytes(self.record, out);
        put_bytes(self.text, out);
    }

    /// Takes one off the front of `bytes`.
    #[inline(always)]
    pub fn take(bytes: &mut &'a [u8]) -> Result<Self, Corrupt> {
        Ok(Self {
            offset: i64::try_from(take_number(bytes)?).map_err(|_| Corrupt)?,
            early: take_number(bytes)?,
            record: take_bytes(bytes)?,
            text: take_bytes(bytes)?,
        })
    }

    #[inline(always)]
    pub fn decode(&self) -> Result<Record<'a>, Corrupt> {
        binary::take(&mut &*self.record)
    }

    /// A time by which a record dated `time` existed.
    #[inline(always)]
    pub fn sent(&self, time: Timestamp) -> Timestamp {
        Timestamp::from_micros(time.micros().saturating_sub_unsigned(self.early))
    }
}

/// Appends bytes after their length.
#[inline]
pub fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    put_number(bytes.len() as u64, out);
    out.extend_from_slice(bytes);
}

/// Takes what [`put_bytes`] appended.
#[inline]
pub fn take_bytes<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8], Corrupt> {
    let length = usize::try_from(take_number(bytes)?).map_err(|_| Corrupt)?;
    bytes.split_off(..length).ok_or(Corrupt)
}

/// Seven bits to a byte, lowest first; the top bit says that more follow.
#[inline]
fn put_number(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

#[inline]
fn take_number(bytes: &mut &[u8]) -> Result<u64, Corrupt> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first().ok_or(Corrupt)?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(number);
        }
    }
    Err(Corrupt)
}

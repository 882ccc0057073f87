//! The one reader of dates, as people, spreadsheets, mailers and blog engines write them.
//!
//! A date is read only if it has one meaning. Otherwise the [`Doubt`] says what is unclear.

mod meaning;
mod names;
mod parts;
mod zones;

use jiff::civil::DateTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

use self::parts::Parts;
use crate::model::Timestamp;

/// The Unix seconds in which a mail or a post can have been written. The first second of 1970 is a
/// clock that was never set, and from 2200 on, the year is a slip or of another calendar.
const CREDIBLE: std::ops::Range<i64> = 1..7_258_118_400;

/// Why a text gives no time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each has its message")]
pub enum Doubt {
    #[error("is not a date")]
    NoDate,
    #[error("is ambiguous: the day or the month may come first")]
    Order,
    #[error("is ambiguous: its month's name stands for more than one month")]
    Month,
    #[error("has a zone that is unknown or ambiguous, in place of an offset such as +0100")]
    Zone,
}

/// How to take a date in numbers that does not start with its year.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    DayFirst,
    MonthFirst,
    /// In doubt even as `25/03/2026`, or a column of such dates would be read only in part.
    Unset,
    /// Each date stands alone, and is read if only one order fits it.
    Evident,
}

/// The second at which a mail or a post was written, if `text` tells it beyond doubt.
pub fn parse(text: &str) -> Option<Timestamp> {
    written(text).ok()
}

/// As [`parse`], with the cause of a failure.
pub fn written(text: &str) -> Result<Timestamp, Doubt> {
    let seconds = read(text.trim_ascii(), Order::Evident)?.div_euclid(1_000_000);
    CREDIBLE.contains(&seconds).then(|| Timestamp::from_seconds(seconds)).ok_or(Doubt::NoDate)
}

/// Reads a date with an optional time of day and zone, as microseconds since the Unix epoch.
pub(super) fn read(text: &str, order: Order) -> Result<i64, Doubt> {
    if let Some(micros) = iso(text) {
        return Ok(micros);
    }
    let mut parts = Parts::default();
    parts.take_in(text).ok_or(Doubt::NoDate)?;
    parts.micros(order)
}

/// Reads exactly `2026-03-02T09:15:00Z`, the usual spelling, several times faster than [`iso`].
#[inline]
pub(super) fn plain_utc(text: &str) -> Option<i64> {
    const SHAPE: &[u8; 20] = b"0000-00-00T00:00:00Z";
    let bytes: &[u8; 20] = text.as_bytes().try_into().ok()?;
    let fits = |(&byte, &shape): (&u8, &u8)| byte ^ shape <= if shape == b'0' { 9 } else { 0 };
    if !bytes.iter().zip(SHAPE).all(fits) {
        return None;
    }
    let pair = |at: usize| ((bytes[at] - b'0') * 10 + (bytes[at + 1] - b'0')) as i8;
    let year = i16::from(pair(0)) * 100 + i16::from(pair(2));
    micros(
        DateTime::new(year, pair(5), pair(8), pair(11), pair(14), pair(17), 0).ok()?,
        Offset::UTC,
    )
}

/// Reads ISO 8601, and so RFC 3339. With no zone it is UTC.
pub(super) fn iso(text: &str) -> Option<i64> {
    // A failure to parse costs more than reading a mail's whole date.
    text.as_bytes().first_chunk::<4>().filter(|year| year.iter().all(u8::is_ascii_digit))?;
    let pieces = Pieces::parse(text).ok()?;
    let time = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    match (pieces.to_numeric_offset(), pieces.time_zone_annotation()) {
        (None, Some(_)) => None,
        (offset, _) => micros(time, offset.unwrap_or(Offset::UTC)),
    }
}

pub(super) fn micros(time: DateTime, offset: Offset) -> Option<i64> {
    offset.to_timestamp(time).ok().map(|time| time.as_microsecond())
}

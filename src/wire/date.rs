//! Dates as people and spreadsheets write them. All results are microseconds since the Unix epoch.

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::rfc2822;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use smallvec::SmallVec;

use super::decode::Flaw;
use crate::config::input::TimeFormat;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// Reads a date with an optional time of day and zone.
pub(super) fn read(text: &str, format: &TimeFormat) -> Result<i64, Flaw> {
    if let Some(micros) = iso(text) {
        return Ok(micros);
    }
    let clock_at = text.find(':').map_or(text.len(), |colon| {
        text[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len()
    });
    let (day, clock) = text.split_at(clock_at);
    match time_of_day(clock) {
        Some((time, offset)) => micros(date(day, format)?.to_datetime(time), offset),
        None => rfc2822::parse(text).ok().map(|mail| mail.timestamp().as_microsecond()),
    }
    .ok_or(Flaw::NoTime)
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

/// Reads `2026/3/2`, `2.3.2026`, `3/2/26`, `2-Mar-26`, `Monday, March 2nd, 2026` and the like.
fn date(text: &str, format: &TimeFormat) -> Result<Date, Flaw> {
    let words = text.split(|c: char| !c.is_alphanumeric());
    let words = words.filter(|word| !word.is_empty() && named(&WEEKDAYS, word).is_none());
    let [first, second, third] = words.take(4).collect::<SmallVec<[_; 4]>>()[..] else {
        return Err(Flaw::NoTime);
    };
    let third = third.strip_suffix('T').unwrap_or(third);
    let (day_first, month_first) = ([third, second, first], [third, first, second]);
    let order = match format {
        _ if month_named(first).is_some() => month_first,
        _ if first.len() == 4 && first.parse::<u16>().is_ok() => [first, second, third],
        _ if month_named(second).is_some() => day_first,
        TimeFormat::DayFirst => day_first,
        TimeFormat::MonthFirst => month_first,
        // Nobody who writes dots puts the month first.
        _ if text.contains('.') => day_first,
        _ if civil(day_first).or(civil(month_first)).is_some() => return Err(Flaw::AmbiguousDate),
        _ => return Err(Flaw::NoTime),
    };
    civil(order).ok_or(Flaw::NoTime)
}

fn civil([year, month, day]: [&str; 3]) -> Option<Date> {
    let year = match (year.len(), year.parse().ok()?) {
        (2, year @ ..69) => 2000 + year,
        (2, year) => 1900 + year,
        (4, year) => year,
        _ => return None,
    };
    let month = month_named(month).or_else(|| month.parse().ok())?;
    let day = ["st", "nd", "rd", "th"].iter().find_map(|end| day.strip_suffix(end)).unwrap_or(day);
    Date::new(year, month, day.parse().ok()?).ok()
}

/// The month, from 1, that `word` names in English, in full or by three letters or more.
pub fn month_named(word: &str) -> Option<i8> {
    named(&MONTHS, word)
}

/// The place, from 1, of the name that starts with `word`, if that has three letters or more.
fn named(names: &[&str], word: &str) -> Option<i8> {
    let starts = |name: &str| name.get(..word.len()).is_some_and(|s| s.eq_ignore_ascii_case(word));
    (1..).zip(names).find(|(_, name)| word.len() >= 3 && starts(name)).map(|(place, _)| place)
}

/// Reads `9:15`, `9:15:07 PM`, `09:15:07.25 +0100`, `09:15 UTC` and the like. No text is midnight.
fn time_of_day(text: &str) -> Option<(Time, Offset)> {
    if text.is_empty() {
        return Some((Time::midnight(), Offset::UTC));
    }
    let end = text.find(|c: char| !matches!(c, '0'..='9' | ':' | '.' | ',')).unwrap_or(text.len());
    let (hour, minutes) = text[..end].split_once(':')?;
    let rest = text[end..].trim_start().to_ascii_uppercase();
    let (hour, zone) = match (hour.parse::<u8>().ok()?, rest.split_at_checked(2)) {
        (hour @ 1..=12, Some(("AM", zone))) => (hour % 12, zone),
        (hour @ 1..=12, Some(("PM", zone))) => (hour % 12 + 12, zone),
        (hour, _) => (hour, rest.as_str()),
    };
    let zone = zone.trim_start().trim_start_matches("UTC").trim_start_matches("GMT");
    let iso = format!("1970-01-01T{hour:02}:{minutes}{zone}");
    let pieces = Pieces::parse(&iso).ok().filter(|p| p.time_zone_annotation().is_none())?;
    Some((pieces.time()?, pieces.to_numeric_offset().unwrap_or(Offset::UTC)))
}

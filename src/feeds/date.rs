//! Dates as mailers and blog engines really write them.

use jiff::civil::DateTime;
use jiff::tz::Offset;
use smallvec::SmallVec;

use crate::model::Timestamp;
use crate::wire::month_named;

/// Zones and their hours from UTC. RFC 5322 (4.3) reads any that it does not list as UTC; these are
/// its own, and the common ones that have one meaning.
#[rustfmt::skip]
const ZONES: [(&str, i32); 22] = [
    ("est", -5), ("edt", -4), ("cst", -6), ("cdt", -5), ("mst", -7), ("mdt", -6), ("pst", -8),
    ("pdt", -7), ("cet", 1), ("cest", 2), ("met", 1), ("mest", 2), ("mez", 1), ("mesz", 2),
    ("eet", 2), ("eest", 3), ("jst", 9), ("kst", 9), ("aest", 10), ("aedt", 11), ("nzst", 12),
    ("nzdt", 13),
];

/// The instant that `text` names, if it names just one, after 1970 began and before 2200.
///
/// It reads RFC 5322 with its obsolete forms, `asctime`, RFC 3339, and any date that starts with
/// its year or spells its month in English. With no zone, it is UTC.
pub fn parse(text: &str) -> Option<Timestamp> {
    let mut parts = Parts::default();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        rest = match first {
            '0'..='9' => parts.number(rest)?,
            '+' | '-' if parts.clock.is_some() => parts.offset(first, &rest[1..])?,
            '(' => rest.split_once(')').map_or("", |(_, after)| after),
            _ if first.is_alphabetic() => parts.word(rest),
            _ => &rest[first.len_utf8()..],
        };
    }
    parts.instant()
}

#[derive(Default)]
struct Parts<'t> {
    /// The numbers outside the clock and the offset.
    numbers: SmallVec<[&'t str; 3]>,
    month: Option<i8>,
    clock: Option<[i8; 3]>,
    afternoon: Option<bool>,
    offset: Option<i32>,
    zone: i32,
}

fn leading(text: &str, wanted: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !wanted(c)).unwrap_or(text.len()))
}

/// Each step reads the token that `text` starts with, and returns what follows it.
impl<'t> Parts<'t> {
    fn number(&mut self, text: &'t str) -> Option<&'t str> {
        let (digits, rest) = leading(text, |c| c.is_ascii_digit());
        if !rest.starts_with(':') {
            self.numbers.push(digits);
            return (self.numbers.len() <= 3).then_some(rest);
        }
        let (clock, rest) = leading(text, |c| c.is_ascii_digit() || c == ':' || c == '.');
        let mut fields = clock.split([':', '.']).map(|field| field.parse().ok());
        let clock = [fields.next()??, fields.next()??, fields.next().unwrap_or(Some(0))?];
        self.clock.replace(clock).is_none().then_some(rest)
    }

    fn offset(&mut self, sign: char, text: &'t str) -> Option<&'t str> {
        let (digits, rest) = leading(text, |c| c.is_ascii_digit() || c == ':');
        let (hours, minutes) = match digits.len() {
            0 => return Some(rest),
            1 | 2 => (digits, "0"),
            length => digits.split_once(':').unwrap_or(digits.split_at(length - 2)),
        };
        let hours: i32 = hours.parse().ok().filter(|hours| (0..24).contains(hours))?;
        let minutes: i32 = minutes.parse().ok().filter(|minutes| (0..60).contains(minutes))?;
        let seconds = hours * 3_600 + minutes * 60;
        self.offset.get_or_insert(if sign == '-' { -seconds } else { seconds });
        Some(rest)
    }

    fn word(&mut self, text: &'t str) -> &'t str {
        let (word, rest) = leading(text, char::is_alphabetic);
        let is = |name: &str| name.eq_ignore_ascii_case(word);
        if let Some(month) = month_named(word) {
            self.month = Some(month);
        } else if is("am") || is("pm") {
            self.afternoon = Some(is("pm"));
        } else if let Some((_, hours)) =
            self.clock.and_then(|_| ZONES.iter().find(|zone| is(zone.0)))
        {
            self.zone = hours * 3_600;
        }
        rest
    }

    fn instant(self) -> Option<Timestamp> {
        let (year, month, day) = match (self.month, self.numbers.as_slice()) {
            (Some(month), [year, day]) if year.len() == 4 => (year, month, day),
            (Some(month), [day, year]) => (year, month, day),
            (None, [year, month, day]) if year.len() == 4 => (year, month.parse().ok()?, day),
            _ => return None,
        };
        let year = match (year.parse::<i16>().ok()?, year.len()) {
            (year @ 0..50, ..=2) => year + 2000,
            (year, ..=3) => year + 1900,
            (year, _) => year,
        };
        let [hour, minute, second] = self.clock.unwrap_or_default();
        let hour = match self.afternoon {
            Some(afternoon) if hour <= 12 => hour % 12 + 12 * i8::from(afternoon),
            _ => hour,
        };
        let second = if second == 60 { 59 } else { second };
        let local = DateTime::new(year, month, day.parse().ok()?, hour, minute, second, 0).ok()?;
        let offset = Offset::from_seconds(self.offset.unwrap_or(self.zone)).ok()?;
        let time = offset.to_timestamp(local).ok()?;
        (time.as_second() > 0 && year < 2200).then(|| time.into())
    }
}

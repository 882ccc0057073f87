//! The instant that a date's parts add up to.

use jiff::civil::{Date, Time};
use jiff::tz::Offset;

use super::parts::{Parts, Side, Word};
use super::{Doubt, Order, names};

/// A year of two digits lies in the hundred years from this one, as POSIX has it.
const FIRST_SHORT_YEAR: i16 = 1969;

impl Parts<'_> {
    /// Microseconds since the Unix epoch. With no clock it is midnight, and with no zone, UTC.
    pub fn micros(&self, order: Order) -> Result<i64, Doubt> {
        let (date, month) = match self.numbers[..] {
            [first, second] => {
                let month = self.month_word().ok_or(Doubt::NoDate)?;
                (self.spelt(month, first, second)?, Some(month))
            }
            [first, second, third] => (self.numeric([first, second, third], order)?, None),
            _ => return Err(Doubt::NoDate),
        };
        let offset = Offset::from_seconds(self.offset.or(self.zone).unwrap_or(0)).ok();
        let local = date.to_datetime(self.time_of_day(month)?);
        offset.and_then(|offset| super::micros(local, offset)).ok_or(Doubt::NoDate)
    }

    /// Which word is the month. Its place tells, and not its spelling, for `mar` is a Tuesday too:
    /// it is the longest between the day and the year, or failing any, the last before them.
    fn month_word(&self) -> Option<usize> {
        let words = self.words.iter().enumerate();
        let between = words.clone().filter(|(_, it)| it.place == 1 && it.side == Side::Apart);
        let before = || words.clone().rfind(|(_, word)| word.place == 0);
        Some(between.max_by_key(|(_, word)| word.text.len()).or_else(before)?.0)
    }

    fn words_but(&self, month: Option<usize>) -> impl Iterator<Item = &Word<'_>> + Clone {
        self.words.iter().enumerate().filter(move |&(at, _)| Some(at) != month).map(|(_, it)| it)
    }

    /// Reads `2-Mar-26`, `March 2nd, 2026`, `2026. márc. 2.` and the like.
    fn spelt(&self, month: usize, first: &str, second: &str) -> Result<Date, Doubt> {
        let Word { text, place, .. } = self.words[month];
        let (year, day) =
            if first.len() == 4 && place == 1 { (first, second) } else { (second, first) };
        let year = match year.len() {
            // Mailers with the millennium bug counted from 1900 (RFC 5322, 4.3).
            3 => year.parse().ok().map(|years: i16| 1900 + years),
            // Others wrote 2002 as 2. Without a clock, that is more likely a list of days.
            1 if self.clock.is_some() => year.parse().ok().map(|years: i16| 2000 + years),
            _ => full_year(year),
        };
        let (year, day) = year.zip(day.parse().ok()).ok_or(Doubt::NoDate)?;
        let others = self.words_but(Some(month)).map(|word| word.text);
        names::date_named(text, others, |month| Date::new(year, month, day).ok())
    }

    /// Reads `2026/3/2`, `2.3.2026`, `3/2/26`, `2026年3月2日` and the like.
    fn numeric(&self, [first, second, third]: [&str; 3], order: Order) -> Result<Date, Doubt> {
        let mut among = self.words.iter().filter(|word| matches!(word.place, 1 | 2)).peekable();
        let worded = among.peek().is_some();
        if worded && !among.any(|word| names::is_month_sign(word.text)) {
            return Err(Doubt::NoDate);
        }
        let civil = |month: &str, day: &str, year| {
            Date::new(full_year(year)?, month.parse().ok()?, day.parse().ok()?).ok()
        };
        if first.len() == 4 {
            return civil(second, third, first).ok_or(Doubt::NoDate);
        }
        let (day_first, month_first) = (civil(second, first, third), civil(first, second, third));
        let either = day_first.or(month_first).ok_or(Doubt::NoDate)?;
        let date = match order {
            // The year may be the first of the three.
            _ if third.len() < 4 && (worded || order == Order::Evident) => {
                return Err(Doubt::Order);
            }
            _ if worded => day_first,
            Order::DayFirst => day_first,
            Order::MonthFirst => month_first,
            // Nobody who writes dots puts the month first.
            _ if self.dotted => day_first,
            Order::Evident if month_first.is_none_or(|date| date == either) => Some(either),
            Order::Evident | Order::Unset => return Err(Doubt::Order),
        };
        date.ok_or(Doubt::NoDate)
    }

    /// The clock, as the words beside it would have it read.
    fn time_of_day(&self, month: Option<usize>) -> Result<Time, Doubt> {
        let Some(clock) = self.clock else { return Ok(Time::midnight()) };
        let mut afternoon = self.afternoon;
        for word in self.words_but(month) {
            if word.side != Side::Apart
                && let Some(half) = names::afternoon(word.text)
            {
                afternoon.get_or_insert(half);
            } else if word.side == Side::After
                && self.offset.is_none()
                && !names::is_weekday(word.text)
            {
                return Err(Doubt::Zone);
            }
        }
        match (afternoon, clock.hour()) {
            (Some(afternoon), hour @ ..=12) => {
                let hour = hour % 12 + 12 * i8::from(afternoon);
                clock.with().hour(hour).build().map_err(|_| Doubt::NoDate)
            }
            _ => Ok(clock),
        }
    }
}

fn full_year(digits: &str) -> Option<i16> {
    let year: i16 = digits.parse().ok()?;
    match digits.len() {
        2 => Some(FIRST_SHORT_YEAR + (year - FIRST_SHORT_YEAR).rem_euclid(100)),
        4 => Some(year),
        _ => None,
    }
}

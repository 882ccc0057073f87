//! A date's text, taken apart into numbers, words, a clock and a zone.

use jiff::civil::Time;
use smallvec::SmallVec;

use super::names::is_letter;
use super::zones::zone;

/// No date has more words than this, beside its zone. Prose does.
const MOST_WORDS: usize = 8;
/// Words that follow a time of day and add nothing to it.
const O_CLOCK: [&str; 4] = ["h", "hrs", "uhr", "uur"];
const ORDINAL_ENDINGS: [&str; 4] = ["st", "nd", "rd", "th"];
/// From here on are the scripts of China, Japan and Korea, which put no space after `14日`.
const UNSPACED: char = '\u{2e80}';

#[derive(Default)]
pub struct Parts<'t> {
    /// The numbers outside the clock and the offset. There are three at most.
    pub numbers: SmallVec<&'t str, 3>,
    /// Whether a dot follows the first of those.
    pub dotted: bool,
    /// The words, but for a zone, `am` and `pm`.
    pub words: SmallVec<Word<'t>, 4>,
    pub clock: Option<Time>,
    pub afternoon: Option<bool>,
    /// Seconds from UTC, as a number and by a zone's name.
    pub offset: Option<i32>,
    pub zone: Option<i32>,
    /// Whether the clock has come, and no day or month since.
    trailing: bool,
}

#[derive(Clone, Copy)]
pub struct Word<'t> {
    pub text: &'t str,
    /// How many numbers come before it.
    pub place: usize,
    pub side: Side,
}

/// Where a word stands to the clock, when no day or month lies between them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Apart,
    JustBefore,
    After,
}

#[inline]
fn digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// The number that `text` starts with after a `mark`, and what follows it.
#[inline]
fn digits_after<'t>(marks: &[u8], text: &'t str) -> Option<(&'t str, &'t str)> {
    match text.as_bytes() {
        [mark, b'0'..=b'9', ..] if marks.contains(mark) => Some(digits(&text[1..])),
        _ => None,
    }
}

fn letters(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c| !is_letter(c)).unwrap_or(text.len()))
}

/// Whether `text` starts with `pm`, `p.m.` or `p. m.` and not their morning twins, and the rest.
fn meridiem(text: &str) -> Option<(bool, &str)> {
    let rest = text.strip_prefix(['a', 'A', 'p', 'P'])?;
    let rest = rest.strip_prefix('.').map_or(rest, str::trim_start).strip_prefix(['m', 'M'])?;
    (!rest.starts_with(is_letter)).then_some((text.starts_with(['p', 'P']), rest))
}

/// Each step reads the token that `text` starts with, and returns what follows it.
impl<'t> Parts<'t> {
    /// Takes in the parts of `text`, unless it has too many or an impossible one.
    pub fn take_in(&mut self, text: &'t str) -> Option<()> {
        let mut rest = text;
        let spaced = |rest: &str| text[..text.len() - rest.len()].ends_with(char::is_whitespace);
        while let Some(first) = rest.chars().next() {
            let after = &rest[first.len_utf8()..];
            rest = match first {
                ' ' | ',' => after,
                '0'..='9' => self.number(rest)?,
                '+' => self.offset(1, after)?,
                '-' | '−' if self.trailing || (self.clock.is_some() && spaced(rest)) => {
                    self.offset(-1, after)?
                }
                // Until the zone is known, it may be what the brackets hold.
                '(' if self.offset.or(self.zone).is_some() => {
                    after.split_once(')').map_or("", |(_, after)| after)
                }
                _ if is_letter(first) => self.word(rest)?,
                _ => after,
            };
        }
        Some(())
    }

    fn number(&mut self, text: &'t str) -> Option<&'t str> {
        let (number, rest) = digits(text);
        if let Some((minute, rest)) = digits_after(b":", rest).filter(|_| number.len() <= 2) {
            return self.clock(number, minute, rest);
        }
        match self.numbers.len() {
            0 => self.dotted = rest.starts_with('.'),
            3 => return None,
            _ => {}
        }
        self.numbers.push(number);
        // In `Mar 2 09:15:00 2026 IST`, the zone comes after the year.
        self.trailing &= self.numbers.len() == 2 && number.len() == 4;
        match rest.chars().next().filter(|&next| is_letter(next)) {
            Some(sign @ UNSPACED..) => {
                let (sign, rest) = rest.split_at(sign.len_utf8());
                self.add_word(sign).map(|()| rest)
            }
            Some(_) => {
                let (ending, after) = letters(rest);
                let ordinal = ORDINAL_ENDINGS.iter().any(|it| it.eq_ignore_ascii_case(ending));
                Some(if ordinal { after } else { rest })
            }
            None => Some(rest),
        }
    }

    fn clock(&mut self, hour: &str, minute: &str, rest: &'t str) -> Option<&'t str> {
        let (mut second, mut nanos, mut rest) = (0, 0, rest);
        if let Some((seconds, after)) = digits_after(b":", rest) {
            let (fraction, after) = digits_after(b".,", after).unwrap_or(("", after));
            let places = fraction.bytes().zip((0..9).rev());
            nanos = places.map(|(digit, place)| i32::from(digit - b'0') * 10_i32.pow(place)).sum();
            (second, rest) = (seconds.parse().ok()?, after);
        }
        // Unix time has no leap second.
        let second = if second == 60 { 59 } else { second };
        let time = Time::new(hour.parse().ok()?, minute.parse().ok()?, second, nanos).ok()?;
        if let Some(word) = self.words.last_mut().filter(|word| word.place == self.numbers.len()) {
            word.side = Side::JustBefore;
        }
        self.trailing = true;
        self.clock.replace(time).is_none().then_some(rest)
    }

    fn offset(&mut self, sign: i32, text: &'t str) -> Option<&'t str> {
        let (number, rest) = digits(text);
        let ((hours, minutes), rest) = match (number.len(), digits_after(b":", rest)) {
            (0, _) => return Some(rest),
            (_, Some((minutes, rest))) => ((number, minutes), rest),
            (1 | 2, None) => ((number, "0"), rest),
            (length, None) => (number.split_at(length - 2), rest),
        };
        let hours: i32 = hours.parse().ok().filter(|&hours| hours < 24)?;
        let minutes: i32 = minutes.parse().ok().filter(|&minutes| minutes < 60)?;
        self.offset.get_or_insert(sign * (hours * 3_600 + minutes * 60));
        Some(rest)
    }

    fn word(&mut self, text: &'t str) -> Option<&'t str> {
        let (word, rest) = letters(text);
        // `am` and `met` may be other words, before the date.
        if self.clock.is_none() && self.numbers.len() < 2 {
            self.add_word(word)?;
        } else if let Some((afternoon, rest)) = meridiem(text) {
            self.afternoon = Some(afternoon);
            return Some(rest);
        } else if let Some(zone) = zone(word) {
            self.zone.get_or_insert(zone);
        } else if !O_CLOCK.iter().any(|idle| idle.eq_ignore_ascii_case(word)) {
            self.add_word(word)?;
        }
        Some(rest)
    }

    fn add_word(&mut self, text: &'t str) -> Option<()> {
        let side = if self.trailing { Side::After } else { Side::Apart };
        self.words.push(Word { text, place: self.numbers.len(), side });
        (self.words.len() <= MOST_WORDS).then_some(())
    }
}

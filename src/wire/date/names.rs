//! What the words of a date mean, by the GNU C Library's locales.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::LazyLock;

use jiff::civil::Date;
use pure_rust_locales::POSIX::LC_TIME as ENGLISH;
use pure_rust_locales::{Locale, locale_match};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::Doubt;

/// The library cannot list its locales. These are the national languages that write the Gregorian
/// calendar, with a second country where that has other names.
#[rustfmt::skip]
const LANGUAGES: &[Locale] = {
    use Locale::*;
    &[
        POSIX, af_ZA, ar_DZ, ar_EG, ar_JO, ar_MA, az_AZ, be_BY, bg_BG, bn_BD, bs_BA, ca_ES, cs_CZ,
        cy_GB, da_DK, de_AT, de_DE, el_GR, eo, es_ES, es_PE, et_EE, eu_ES, fa_IR, fi_FI, fil_PH,
        fo_FO, fr_FR, ga_IE, gl_ES, gu_IN, he_IL, hi_IN, hr_HR, hu_HU, hy_AM, id_ID, is_IS, it_IT,
        ja_JP, ka_GE, kk_KZ, kn_IN, ko_KR, lb_LU, lt_LT, lv_LV, mk_MK, ml_IN, mr_IN, ms_MY, mt_MT,
        nb_NO, ne_NP, nl_NL, nn_NO, pl_PL, pt_BR, pt_PT, ro_RO, ru_RU, sk_SK, sl_SI, sq_AL, sr_RS,
        sr_RS_latin, sv_SE, sw_KE, ta_IN, te_IN, th_TH, tr_TR, uk_UA, ur_PK, uz_UZ, vi_VN, zh_CN,
        zh_TW,
    ]
};

/// Writers cut names short as they please, but fewer letters than this could be any word.
const SHORTEST_CUT: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Meaning {
    /// From 1.
    Month(i8),
    /// From 0, for Sunday.
    Weekday(i8),
    /// The word for "month", where months go by number: the `月` of `4月`.
    MonthSign,
    /// Whether it is after noon.
    HalfDay(bool),
}

/// What a word means in one language.
#[derive(Clone, Copy)]
struct Sense {
    language: Locale,
    meaning: Meaning,
    /// Whether the word is the language's own name or abbreviation, and not just the start of one.
    whole: bool,
}

/// Every name, folded. A date in English never needs it.
static NAMES: LazyLock<BTreeMap<String, Vec<Sense>>> = LazyLock::new(|| {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for &language in LANGUAGES {
        for (name, meaning) in names_in(language) {
            let meaning = match meaning {
                Meaning::Month(_) if name.contains(char::is_numeric) => Meaning::MonthSign,
                meaning => meaning,
            };
            let name = fold(name.trim_matches(|c| !is_letter(c)));
            all.entry(name).or_default().push(Sense { language, meaning, whole: true });
        }
    }
    all
});

fn names_in(language: Locale) -> impl Iterator<Item = (&'static str, Meaning)> {
    let months = [
        locale_match!(language => LC_TIME::MON),
        locale_match!(language => LC_TIME::ABMON),
        locale_match!(language => LC_TIME::ALT_MON).unwrap_or_default(),
        locale_match!(language => LC_TIME::AB_ALT_MON).unwrap_or_default(),
    ];
    let days = [locale_match!(language => LC_TIME::DAY), locale_match!(language => LC_TIME::ABDAY)];
    let halves = locale_match!(language => LC_TIME::AM_PM);
    let months = months.map(|names| names.iter().copied().zip((1..).map(Meaning::Month)));
    let days = days.map(|names| names.iter().copied().zip((0..).map(Meaning::Weekday)));
    let halves = halves.iter().copied().zip([false, true].map(Meaning::HalfDay));
    months.into_iter().flatten().chain(days.into_iter().flatten()).chain(halves)
}

/// Whether `c` can be part of a word.
#[inline]
pub fn is_letter(c: char) -> bool {
    c.is_ascii_alphabetic() || (!c.is_ascii() && (c.is_alphabetic() || is_combining_mark(c)))
}

/// A word without the differences of case and accents, which writers drop at will. In capitals,
/// Turkish's two `i`s are one, and so are Greek's two `s`s.
fn fold(word: &str) -> String {
    let accent = |c: &char| ('\u{300}'..='\u{36f}').contains(c);
    word.nfd().filter(|c| !accent(c)).flat_map(char::to_uppercase).collect()
}

fn senses(word: &str) -> Vec<Sense> {
    let word = fold(word);
    let may_be_cut = word.chars().count() >= SHORTEST_CUT;
    let names = NAMES.range::<str, _>((Bound::Included(word.as_str()), Bound::Unbounded));
    let names = names.take_while(|(name, _)| name.starts_with(&word));
    let mut found = Vec::new();
    for (name, senses) in names {
        let whole = *name == word;
        if !(whole || may_be_cut) {
            break;
        }
        found.extend(senses.iter().map(|&sense| Sense { whole, ..sense }));
    }
    found
}

/// The place, from 0, of the English name that `word` is or begins.
fn english(names: &[&str], word: &str) -> Option<usize> {
    let word = word.as_bytes();
    let begins = |name: &&str| {
        let start = name.as_bytes().get(..word.len());
        start.is_some_and(|start| start.iter().zip(word).all(|(a, b)| a.eq_ignore_ascii_case(b)))
    };
    names.iter().position(begins).filter(|_| word.len() >= SHORTEST_CUT)
}

/// The date whose month is `word`. `in_month` gives the date that a month would make it, and
/// `others` are the rest of its words.
///
/// `listopad` is November in Polish and October in Croatian. So the languages are ranked: first
/// one in which another word is the date's weekday, then one that has such a weekday at all. Among
/// equals, a whole weekday is ahead of a cut one, or with none, a whole month. The best must agree.
pub fn date_named<'t>(
    word: &str,
    others: impl Iterator<Item = &'t str> + Clone,
    in_month: impl Fn(i8) -> Option<Date>,
) -> Result<Date, Doubt> {
    if let Some(month) = english(ENGLISH::MON, word)
        && others.clone().all(|other| english(ENGLISH::DAY, other).is_some())
    {
        return in_month(month as i8 + 1).ok_or(Doubt::NoDate);
    }
    let others: Vec<_> = others.flat_map(senses).collect();
    let reading = |Sense { language, meaning, whole }| {
        let Meaning::Month(month) = meaning else { return None };
        let date = in_month(month);
        let weekdays = others.iter().filter(|other| other.language == language);
        let fits = weekdays.filter_map(|other| match other.meaning {
            Meaning::Weekday(day) => {
                let agrees = date.is_some_and(|it| it.weekday().to_sunday_zero_offset() == day);
                Some((agrees, other.whole))
            }
            _ => None,
        });
        let fit = fits.max();
        Some(((fit, whole && fit.is_none()), date))
    };
    let readings: Vec<_> = senses(word).into_iter().filter_map(reading).collect();
    let &(rank, date) = readings.iter().max().ok_or(Doubt::NoDate)?;
    if readings.iter().any(|rival| rival.0 == rank && rival.1 != date) {
        return Err(Doubt::Month);
    }
    date.ok_or(Doubt::NoDate)
}

/// Whether `word` says that the number beside it is a month.
pub fn is_month_sign(word: &str) -> bool {
    senses(word).iter().any(|sense| sense.whole && sense.meaning == Meaning::MonthSign)
}

/// Whether `word` is a weekday in any language.
pub fn is_weekday(word: &str) -> bool {
    english(ENGLISH::DAY, word).is_some()
        || senses(word).iter().any(|it| it.whole && matches!(it.meaning, Meaning::Weekday(_)))
}

/// Whether `word` says that it is after noon, if it names a half of the day and nothing else.
pub fn afternoon(word: &str) -> Option<bool> {
    let mut meanings = senses(word).into_iter().filter(|it| it.whole).map(|it| it.meaning);
    match meanings.next()? {
        half @ Meaning::HalfDay(afternoon) if meanings.all(|it| it == half) => Some(afternoon),
        _ => None,
    }
}

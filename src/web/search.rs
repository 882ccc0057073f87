//! Matches names as people type them. `assets/search.js` does the same for a report.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// What a browser's address bar, or a link to a mailbox, puts before a name.
const PREFIXES: [&str; 4] = ["https://", "http://", "mailto:", "www."];

/// How well a name matches, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Match {
    /// Letter for letter.
    Exact,
    /// But for case, accents and the trimmings of an address.
    Whole,
    Part,
}

/// The text that is sought.
pub(super) struct Search<'a> {
    typed: &'a str,
    folded: String,
}

impl<'a> Search<'a> {
    pub fn new(text: &'a str) -> Self {
        let typed = text.trim();
        Self { typed, folded: fold(bare(typed)) }
    }

    pub fn matches(&self, name: &str) -> Option<Match> {
        // Most names are ASCII, and need no copy.
        let folded = if name.is_ascii() { Cow::from(name) } else { fold(name).into() };
        let sought = self.folded.as_bytes();
        let is_sought =
            |part: &[u8]| part.iter().zip(sought).all(|(a, b)| a.to_ascii_uppercase() == *b);
        if !sought.is_empty() && !folded.as_bytes().windows(sought.len()).any(is_sought) {
            None
        } else if name == self.typed {
            Some(Match::Exact)
        } else if bare(&folded).len() == sought.len() {
            Some(Match::Whole)
        } else {
            Some(Match::Part)
        }
    }
}

/// Without the trimmings of an address, unless that is all that it has.
fn bare(text: &str) -> &str {
    let rest =
        PREFIXES.iter().fold(text, |rest, prefix| match rest.split_at_checked(prefix.len()) {
            Some((start, after)) if start.eq_ignore_ascii_case(prefix) => after,
            _ => rest,
        });
    Some(rest.trim_end_matches('/')).filter(|rest| !rest.is_empty()).unwrap_or(text)
}

/// In capitals and without accents. Capitals, since σ and ς have one, and so have i and ı.
fn fold(text: &str) -> String {
    let unstruck = |letter| match letter {
        'Ø' => 'O',
        'Ł' => 'L',
        'Đ' => 'D',
        _ => letter,
    };
    let letters = text.nfkd().filter(|letter| !('\u{300}'..='\u{36f}').contains(letter));
    letters.flat_map(char::to_uppercase).map(unstruck).collect()
}

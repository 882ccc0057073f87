//! Greene's `.comm` format: one community on each line, as the names of its actors.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

/// What spreadsheets and other programs put between names, in place of spaces.
const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];
const QUOTE: char = '"';
const COMMENT: char = '#';
/// How many lines titles, headers and totals may take.
const HEADING_LINES: usize = 4;

/// A `.comm` file that can be read in more than one way.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CommError {
    /// Both spaces and another delimiter part the names of a line.
    #[error(
        "line {0} has both spaces and a comma, semicolon, tab or bar between names; \
         use one of them, and keep the others out of names"
    )]
    MixedDelimiters(usize),
    /// Words stand above or below lines of numbers.
    #[error(
        "line {0} has words where the other lines have numbers; \
         if it is a title, a header or a total, remove it or start it with #"
    )]
    Heading(usize),
}

/// The names on each line that has any. Lines that start with `#` are comments.
pub fn parse_comm(text: &str) -> Result<Vec<Vec<&str>>, CommError> {
    let mut lines = Vec::new();
    for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
        if !line.trim_start().trim_start_matches(QUOTE).starts_with(COMMENT) {
            lines.push((number, names(line).ok_or(CommError::MixedDelimiters(number))?));
        }
    }
    lines.retain(|(_, names)| !names.is_empty());
    let numbers = |names: &[&str]| names.iter().filter(|name| name.parse::<i64>().is_ok()).count();
    let with_words = lines.iter().filter(|(_, names)| numbers(names) < names.len()).count();
    if with_words <= HEADING_LINES && with_words < lines.len() {
        let mut ends = lines.first().into_iter().chain(lines.last());
        if let Some((number, _)) = ends.find(|(_, names)| 2 * numbers(names) <= names.len()) {
            return Err(CommError::Heading(*number));
        }
    }
    Ok(lines.into_iter().map(|(_, names)| names).collect())
}

fn names(line: &str) -> Option<Vec<&str>> {
    let padding = |c: char| c.is_whitespace() || c == QUOTE;
    let fields = line.split(DELIMITERS).filter(|field| !field.trim_matches(padding).is_empty());
    let mut names = Vec::new();
    let mut count = 0;
    for field in fields {
        names.extend(field.split(padding).filter(|name| !name.is_empty()).map(without_point));
        count += 1;
    }
    (count <= 1 || count == names.len()).then_some(names)
}

/// A table with rows of unequal length is often saved with `12.0` for `12`.
fn without_point(name: &str) -> &str {
    let whole = |(number, zeros): &(&str, &str)| {
        number.parse::<i64>().is_ok() && zeros.bytes().all(|digit| digit == b'0')
    };
    name.split_once('.').filter(whole).map_or(name, |(number, _)| number)
}

/// A name as one word of a line: what would part, end or alter it is percent-encoded.
pub(super) fn escape(name: &str) -> Cow<'_, str> {
    let reserved = |c: char| {
        c.is_whitespace()
            || c.is_control()
            || (c == '.' && without_point(name) != name)
            || DELIMITERS.contains(&c)
            || [QUOTE, COMMENT, '%', '\u{feff}'].contains(&c)
    };
    if !name.contains(reserved) {
        return name.into();
    }
    let mut word = String::new();
    for c in name.chars() {
        if reserved(c) {
            word.extend(
                c.encode_utf8(&mut [0; 4]).bytes().map(percent_encoding::percent_encode_byte),
            );
        } else {
            word.push(c);
        }
    }
    word.into()
}

/// A shell lists `t10.comm` before `t2.comm`. Files in that alphabetical order, whose names differ
/// only in a whole number, are put in order of number. Any other order is taken as meant.
pub fn glob_order_by_number(files: &mut [PathBuf]) {
    let words = |file: &Path| file.to_string_lossy().replace(|c: char| c.is_ascii_digit(), "");
    let numbers = |file: &PathBuf| -> Vec<Option<u128>> {
        let name = file.to_string_lossy();
        name.split(|c: char| !c.is_ascii_digit()).map(|digits| digits.parse().ok()).collect()
    };
    // Some locales sort as if there were no punctuation.
    let bare = |file: &PathBuf| file.to_string_lossy().replace(|c: char| !c.is_alphanumeric(), "");
    let alphabetical = files.is_sorted() || files.is_sorted_by_key(bare);
    if alphabetical && files.windows(2).all(|pair| words(&pair[0]) == words(&pair[1])) {
        files.sort_by_cached_key(numbers);
    }
}

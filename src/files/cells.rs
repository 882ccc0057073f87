//! The cells of one row of a table.

use memchr::memchr;
use smallvec::SmallVec;

use crate::model::Text;
use crate::wire::{Field, whole_number};

/// How R, databases and spreadsheets write an empty cell.
const GAPS: [&str; 7] = ["NA", "N/A", "n/a", "#N/A", "NULL", "null", "\\N"];

/// What may stand between the cells of CSV.
pub(super) const SEPARATORS: [u8; 4] = *b",;\t|";
/// As a separator, this stands for any run of spaces and tabs.
pub(super) const BLANKS: u8 = b' ';

pub(super) const STRAY_QUOTE: &str = "a quoted cell does not end with its quote";

pub(super) type Cells<'t> = SmallVec<Text<'t>, 8>;

/// What a cell says, without the habits of the programs that write tables.
#[inline]
pub(super) fn meaning(field: Field, cell: &str) -> &str {
    let is_name = matches!(field, Field::Source | Field::Target | Field::Feed);
    if !is_name && cell.len() <= 4 && GAPS.contains(&cell) {
        ""
    } else if cell.ends_with(".0") {
        whole_number(cell).unwrap_or(cell)
    } else {
        cell
    }
}

/// Whether `line` is a comment of SNAP's or KONECT's kind. One such as `#rust bo 17` is not, since
/// a name may begin with the mark.
pub(super) fn is_comment(line: &str) -> bool {
    let ends_mark = |c: char| !c.is_alphanumeric();
    line.trim_start()
        .strip_prefix(COMMENT_MARKS)
        .is_some_and(|rest| rest.chars().next().is_none_or(ends_mark))
}

pub(super) const COMMENT_MARKS: [char; 2] = ['#', '%'];

/// The trimmed cells of `row`, unless its quotes are broken.
pub(super) fn cells_of(row: &str, separator: u8) -> Option<Cells<'_>> {
    let mut cells = Cells::new();
    split(row, separator, &mut cells).map(|()| cells)
}

/// Appends the trimmed cells of `row`, or returns `None` if its quotes are broken.
#[inline]
pub(super) fn split<'t>(row: &'t str, separator: u8, cells: &mut Cells<'t>) -> Option<()> {
    if separator == BLANKS {
        return split_at_blanks(row, cells);
    }
    let mut rest = row;
    loop {
        let end = match rest.trim_start_matches(' ').strip_prefix('"') {
            None => {
                let end = rest.bytes().position(|byte| byte == separator).unwrap_or(rest.len());
                cells.push(trimmed(&rest[..end]).into());
                end
            }
            Some(quoted) => {
                let (cell, after) = unquote(quoted)?;
                cells.push(cell);
                rest = after.trim_start_matches(' ');
                0
            }
        };
        match rest.as_bytes().get(end) {
            None => return Some(()),
            Some(&byte) if byte == separator => rest = &rest[end + 1..],
            Some(_) => return None,
        }
    }
}

fn split_at_blanks<'t>(row: &'t str, cells: &mut Cells<'t>) -> Option<()> {
    let mut rest = row.trim_ascii();
    while !rest.is_empty() {
        let (cell, after) = match rest.strip_prefix('"') {
            Some(quoted) => unquote(quoted)?,
            None => {
                let end = rest.bytes().position(|byte| byte.is_ascii_whitespace());
                let (cell, after) = rest.split_at(end.unwrap_or(rest.len()));
                (cell.into(), after)
            }
        };
        cells.push(cell);
        rest = after.trim_ascii_start();
        if rest.len() == after.len() && !rest.is_empty() {
            return None;
        }
    }
    Some(())
}

/// A quoted cell and what follows it, in text that starts after the opening quote.
#[inline]
fn unquote(quoted: &str) -> Option<(Text<'_>, &str)> {
    let (inside, after) = quoted.split_at(quoted_length(quoted.as_bytes())?);
    let inside = trimmed(inside);
    let cell =
        if inside.contains('"') { inside.replace("\"\"", "\"").into() } else { inside.into() };
    Some((cell, &after[1..]))
}

#[inline]
fn trimmed(cell: &str) -> &str {
    match cell.as_bytes() {
        [b'!'..=b'~', .., b'!'..=b'~'] => cell,
        _ => cell.trim(),
    }
}

/// The distance to the closing quote, in text that starts after the opening one.
pub(super) fn quoted_length(bytes: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += memchr(b'"', &bytes[at..])?;
        if bytes.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

/// Rewrites a number that has a decimal comma or grouped digits, such as `1.200,5` or `1 200`.
///
/// A lone point is always the decimal mark. `1,200` is left to be rejected, unless semicolons
/// separate the cells, as they do where the comma is the decimal mark.
pub(super) fn plain_number(cell: &str, separator: u8) -> Option<String> {
    const MARKS: [char; 5] = ['.', ',', ' ', '\u{a0}', '\u{202f}'];
    let last_at = cell.rfind(MARKS)?;
    let marks: SmallVec<_, 4> = cell.matches(MARKS).collect();
    let (whole, fraction) = match marks[..] {
        ["."] => return None,
        [","] if separator != b';' && cell.len() == last_at + 4 => return None,
        [","] => cell.split_at(last_at),
        [first, .., last @ ("." | ",")] if first != last => cell.split_at(last_at),
        _ => (cell, ".0"),
    };
    let groups: SmallVec<_, 4> = whole.split(marks[0]).collect();
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let sound = whole_number(groups[0]).is_some()
        && groups[1..].iter().all(|group| group.len() == 3 && is_digits(group))
        && is_digits(&fraction[1..]);
    sound.then(|| format!("{}.{}", groups.concat(), &fraction[1..]))
}

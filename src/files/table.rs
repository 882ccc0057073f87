//! Rows of a table: CSV as in RFC 4180, with any of the usual separators.
//!
//! Cells borrow from the reader's block, and a quote that never closes costs one line, not the
//! rest of the file. The `csv` crate offers neither.

use anyhow::{Context, Result, bail};
use memchr::{memchr_iter, memchr2};

use super::Row;
use super::blocks::{first_line, without_return};
use super::cells::{Cells, meaning, plain_number, quoted_length, split};
use crate::config::input::Fields;
use crate::model::Reason;
use crate::wire::{Decoder, Fault, Field};

const SEPARATORS: [u8; 4] = *b",;\t|";
const STRAY_QUOTE: &str = "a quoted cell does not end with its quote";

/// What a header says about the rows under it.
#[derive(Clone, Debug)]
pub(super) struct Table {
    separator: u8,
    columns: Vec<Option<Field>>,
}

impl Table {
    /// Reads `line` as a header, if it names the source and its time.
    pub fn from_header(line: &str, fields: &Fields) -> Result<Option<Self>> {
        let names = Field::ALL.map(|field| field.name(fields));
        let needed = [Field::Source, Field::SourceTime].map(|field| field as usize);
        Ok(header(line, &names, &needed)?.map(|(separator, places)| {
            let columns = places.into_iter().map(|place| Some(Field::ALL[place?])).collect();
            Self { separator, columns }
        }))
    }

    /// What the likeliest header among `lines` lacks, and how to name its columns.
    pub fn why_no_header<'t>(lines: impl Iterator<Item = &'t str>, fields: &Fields) -> String {
        let needed = [("source", &fields.source), ("source_time", &fields.source_time)];
        let missing = |cells: &Cells<'_>| {
            let has = |name: &str| cells.iter().any(|cell| plain(cell) == plain(name));
            Vec::from_iter(needed.into_iter().filter(|(_, name)| !has(name)))
        };
        let rows = lines.filter(|line| !line.trim().is_empty()).flat_map(|line| {
            SEPARATORS.into_iter().filter_map(move |separator| {
                let mut cells = Cells::new();
                split(line, separator, &mut cells).map(|_| (line, cells))
            })
        });
        let likeliest = rows.min_by_key(|(_, cells)| (missing(cells).len(), cells.len() < 2));
        let (line, cells) = likeliest.unwrap_or_default();
        let names = Vec::from_iter(missing(&cells).iter().map(|(_, name)| format!("`{name}`")));
        let keys = missing(&cells).into_iter().map(|(key, _)| format!("\n{key} = \"COLUMN\""));
        format!(
            "its CSV header has no column {}; the header found is {:?}. To use other names, give \
             --config a file with:\n[input.fields]{}",
            names.join(" or "),
            &line[..line.floor_char_boundary(200)],
            String::from_iter(keys)
        )
    }

    /// Reads the rows of `block`, counting `line` on, and returns how many bytes they took. Unless
    /// it is the `last`, it leaves a row whose quotes may close in the next block.
    pub fn read(
        &self,
        (block, last): (&[u8], bool),
        decoder: &Decoder,
        line: &mut u64,
        each: &mut impl FnMut(Row<'_, '_>) -> Result<()>,
    ) -> Result<usize> {
        let limit = decoder.input().max_record_bytes;
        let mut rest = block;
        while let Some(stop) = memchr2(b'\n', b'"', rest) {
            let (mut end, mut lines) = (stop, 1);
            if rest[stop] == b'"' {
                end = match self.row_end(&rest[..rest.len().min(limit.saturating_add(2))]) {
                    Ending::At(end) => end,
                    Ending::Open if !last && rest.len() <= limit => break,
                    Ending::Open | Ending::Broken => first_line(rest).1 - 1,
                };
                lines += memchr_iter(b'\n', &rest[..end]).count() as u64;
            }
            self.decode(without_return(&rest[..end]), *line, decoder, each)?;
            *line += lines;
            rest = &rest[end + 1..];
        }
        Ok(block.len() - rest.len())
    }

    /// Calls `each` on the row that is written as `text`, unless it is blank.
    #[inline]
    pub fn decode(
        &self,
        text: &[u8],
        line: u64,
        decoder: &Decoder,
        each: &mut impl FnMut(Row<'_, '_>) -> Result<()>,
    ) -> Result<()> {
        let mut cells = Cells::new();
        if let Err(fault) = decoder.checked_text(text).and_then(|row| self.cells(row, &mut cells)) {
            return each(Row { record: Err(&fault), text, line });
        }
        if cells.iter().all(|cell| cell.is_empty()) {
            return Ok(());
        }
        let values = self.columns.iter().zip(&cells);
        let values = values.filter_map(|(&field, cell)| Some((field?, meaning(field?, cell))));
        each(Row { record: decoder.decode_cells(values).as_ref(), text, line })
    }

    #[inline]
    fn cells<'t>(&self, row: &'t str, cells: &mut Cells<'t>) -> Result<(), Fault> {
        let malformed = |detail| Err(Fault::new(Reason::Malformed, detail));
        if split(row, self.separator, cells).is_none() {
            return malformed(STRAY_QUOTE);
        }
        if cells.iter().skip(self.columns.len()).any(|cell| !cell.is_empty()) {
            return malformed(
                "it has more cells than the header; quote cells that hold the separator",
            );
        }
        if self.separator != b',' || row.contains('"') {
            for (field, cell) in self.columns.iter().zip(cells) {
                if matches!(field, Some(Field::Weight | Field::SourceTime | Field::TargetTime))
                    && let Some(number) = plain_number(cell, self.separator)
                {
                    *cell = number.into();
                }
            }
        }
        Ok(())
    }

    /// Finds the line feed that ends the first row of `bytes`, which may quote others.
    fn row_end(&self, bytes: &[u8]) -> Ending {
        let (mut at, mut cell_start) = (0, true);
        while let Some(&byte) = bytes.get(at) {
            at += 1;
            match byte {
                b'\n' => return Ending::At(at - 1),
                b'"' if cell_start => {
                    let Some(length) = quoted_length(&bytes[at..]) else { break };
                    at += length + 1;
                    let next = bytes[at..].iter().find(|&&byte| byte != b' ');
                    if next.is_some_and(|next| ![self.separator, b'\r', b'\n'].contains(next)) {
                        return Ending::Broken;
                    }
                }
                b' ' => {}
                _ => cell_start = byte == self.separator,
            }
        }
        Ending::Open
    }
}

/// The named columns of a small table whose cells hold no line ends, with each row's line number.
/// It may be saved in any of the ways that a table of records may.
pub fn columns_of<const N: usize>(text: &str, names: [&str; N]) -> Result<Vec<(u64, [String; N])>> {
    let mut lines = (1..).zip(text.lines());
    let all: Vec<_> = (0..N).collect();
    let (separator, places) =
        lines
            .find_map(|(_, line)| header(line, &names, &all).transpose())
            .with_context(|| format!("it has no header with the columns {}", names.join(", ")))??;
    let mut rows = Vec::new();
    for (number, line) in lines {
        let mut cells = Cells::new();
        split(line, separator, &mut cells)
            .with_context(|| format!("line {number}: {STRAY_QUOTE}"))?;
        let mut row = [const { String::new() }; N];
        for (place, cell) in places.iter().zip(cells).filter_map(|(p, cell)| Some(((*p)?, cell))) {
            row[place] = cell.into_owned();
        }
        if row.iter().any(|cell| !cell.is_empty()) {
            rows.push((number, row));
        }
    }
    Ok(rows)
}

/// A column's name, without what spreadsheets and people vary.
fn plain(name: &str) -> String {
    name.trim_start_matches('#').to_lowercase().replace([' ', '_', '-'], "")
}

/// The separator of `line` and each column's place in `names`, if it has all the `needed` places.
fn header(
    line: &str,
    names: &[&str],
    needed: &[usize],
) -> Result<Option<(u8, Vec<Option<usize>>)>> {
    let plain_names: Vec<_> = names.iter().map(|name| plain(name)).collect();
    for separator in SEPARATORS {
        let mut cells = Cells::new();
        if split(line, separator, &mut cells).is_none() {
            continue;
        }
        let place = |cell: String| plain_names.iter().position(|name| *name == cell);
        let places: Vec<_> = cells.iter().map(|cell| place(plain(cell))).collect();
        let count = |place| places.iter().filter(|&&column| column == Some(place)).count();
        if needed.iter().all(|&place| count(place) > 0) {
            if let Some(twice) = (0..names.len()).find(|&place| count(place) > 1) {
                bail!("the header has two columns named `{}`", names[twice]);
            }
            return Ok(Some((separator, places)));
        }
    }
    Ok(None)
}

enum Ending {
    At(usize),
    /// A quote has not closed yet.
    Open,
    /// Text follows a closing quote, so the opening one was a stray.
    Broken,
}

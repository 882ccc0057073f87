//! CSV files that are safe to open in a spreadsheet.

use std::fmt::Write as _;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::wire::is_formula;

/// One value of a row. Text, numbers and options of them convert with `into`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    /// Text, which gains a leading `'` if a spreadsheet would run it as a formula.
    Text(&'a str),
    /// A whole number.
    Integer(i64),
    /// A number, written with as many digits as it takes to read it back.
    Real(f64),
    /// No value.
    Empty,
}

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl From<i64> for Cell<'_> {
    fn from(number: i64) -> Self {
        Self::Integer(number)
    }
}

impl From<u32> for Cell<'_> {
    fn from(number: u32) -> Self {
        Self::Integer(number.into())
    }
}

impl From<usize> for Cell<'_> {
    fn from(number: usize) -> Self {
        Self::Integer(number as i64)
    }
}

impl From<f64> for Cell<'_> {
    fn from(number: f64) -> Self {
        Self::Real(number)
    }
}

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, Into::into)
    }
}

/// A CSV file being written. Call [`finish`](Self::finish), or a failed write may go unseen.
#[derive(Debug)]
pub struct Table {
    path: PathBuf,
    writer: csv::Writer<File>,
    field: String,
}

impl Table {
    /// Creates the file, and writes its header.
    pub fn create(path: &Path, header: &[&str]) -> anyhow::Result<Self> {
        let writer = csv::Writer::from_path(path).with_context(|| cannot_write(path))?;
        let mut table = Self { path: path.to_owned(), writer, field: String::new() };
        table.row(header.iter().map(|&name| name.into()))?;
        Ok(table)
    }

    /// Writes a row, which must be as long as the header.
    pub fn row<'a>(&mut self, cells: impl IntoIterator<Item = Cell<'a>>) -> anyhow::Result<()> {
        for cell in cells {
            self.field.clear();
            match cell {
                Cell::Text(text) if is_formula(text) => write!(self.field, "'{text}")?,
                Cell::Text(text) => self.field.push_str(text),
                Cell::Integer(number) => self.field.push_str(itoa::Buffer::new().format(number)),
                Cell::Real(number) => write!(self.field, "{number}")?,
                Cell::Empty => {}
            }
            self.writer.write_field(&self.field).with_context(|| cannot_write(&self.path))?;
        }
        self.writer.write_record(None::<&[u8]>).with_context(|| cannot_write(&self.path))
    }

    /// Writes out what is buffered.
    pub fn finish(mut self) -> anyhow::Result<()> {
        self.writer.flush().with_context(|| cannot_write(&self.path))
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

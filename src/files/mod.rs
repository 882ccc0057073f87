//! Records from files: JSON lines or CSV, gzipped or not, or standard input.

use std::path::Path;

use anyhow::Result;

use crate::config::input::Input;
use crate::model::{Record, Span};
use crate::wire::{Fault, Origin, Rejected};

/// One row of a file. It borrows from the reader, so it lasts for one call.
#[derive(Clone, Copy, Debug)]
pub struct Row<'r, 't> {
    /// What it holds, or what is wrong with it.
    pub record: Result<&'r Record<'t>, &'r Fault>,
    /// As it was read, without its line end.
    pub text: &'t [u8],
    /// Its line, counted from 1.
    pub line: u64,
}

impl Row<'_, '_> {
    /// Its rejection for `fault`.
    pub fn rejected(&self, fault: &Fault) -> Rejected {
        Rejected::new(fault.clone(), self.text, Origin::Line(self.line))
    }
}

/// A file of records that can be read any number of times. An error from `each` ends a reading.
#[derive(Debug)]
pub struct Source {}

impl Source {
    /// Opens `path`, or standard input for `-`, and works out how it is written.
    pub fn open(_path: &Path, _input: &Input) -> Result<Self> {
        Ok(Self {})
    }

    /// Calls `each` on every row, in the file's order.
    pub fn rows(&self, _each: impl FnMut(Row<'_, '_>) -> Result<()>) -> Result<()> {
        anyhow::bail!("not built yet")
    }

    /// Calls `each` once on every row, with the records stably sorted by time.
    pub fn sorted(&self, each: impl FnMut(Row<'_, '_>) -> Result<()>) -> Result<()> {
        self.rows(each)
    }

    /// Reads a file whose times are free labels, such as places, in the file's order. Each time in
    /// a record is a number of seconds, which is its label's place in the list that is returned.
    pub fn labelled(
        _path: &Path,
        _input: &Input,
        _each: impl FnMut(Row<'_, '_>) -> Result<()>,
    ) -> Result<Vec<String>> {
        anyhow::bail!("not built yet")
    }

    /// A step that suits the data.
    pub fn choose_step(&self) -> Result<Span> {
        anyhow::bail!("not built yet")
    }
}

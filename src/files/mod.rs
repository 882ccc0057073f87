//! Records from files: JSON lines or tables, gzipped or not, or standard input.

mod blocks;
mod cells;
mod columns;
mod header;
mod layout;
mod messages;
mod order;
pub mod replay;
mod sort;
mod source;
mod step;
mod table;
mod text;
mod times;
pub mod watch;

pub use header::columns_of;
pub(crate) use messages::{Gatherer, Rows, join};
pub(crate) use sort::Sorter;
pub use source::Source;
pub use step::StepFor;
pub use text::open_text;

use crate::model::Record;
use crate::wire::{Fault, Origin, Rejected};

/// One row of a file. It borrows from the reader, so it lasts for one call.
#[derive(Clone, Copy, Debug)]
pub struct Row<'r, 't> {
    /// What it holds, or what is wrong with it.
    pub record: Result<&'r Record<'t>, &'r Fault>,
    /// As it was read, without its line end.
    pub text: &'r [u8],
    /// Its line, counted from 1.
    pub line: u64,
}

impl Row<'_, '_> {
    /// Its rejection for `fault`.
    pub fn rejected(&self, fault: &Fault) -> Rejected {
        Rejected::new(fault.clone(), self.text, Origin::Line(self.line))
    }
}

/// Ends a reading early, as an error that [`was_stopped`] takes back.
#[derive(Debug, thiserror::Error)]
#[error("the reading was stopped")]
struct Stop;

fn was_stopped(reading: anyhow::Result<()>) -> anyhow::Result<bool> {
    match reading {
        Err(error) if error.is::<Stop>() => Ok(true),
        other => other.map(|()| false),
    }
}

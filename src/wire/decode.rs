//! One JSON object into one record.

use super::Fault;
use crate::config::input::Input;
use crate::model::{Reason, Record};

/// Turns JSON into records that borrow from it.
#[derive(Clone, Debug)]
pub struct Decoder {}

impl Decoder {
    /// A decoder with these field names, limits and time format.
    pub fn new(_input: &Input) -> Self {
        Self {}
    }

    /// Reads one JSON object.
    pub fn decode<'a>(&self, _json: &'a [u8]) -> Result<Record<'a>, Fault> {
        Err(Fault::new(Reason::Malformed, "not built yet"))
    }
}

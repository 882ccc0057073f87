//! What a spreadsheet would make of a cell.

/// Whether it would run this text as a formula. A negative whole number is harmless, and must still
/// join with the input that it came from.
pub fn is_formula(text: &str) -> bool {
    let negative = text.starts_with('-') && text.parse::<i64>().is_ok();
    !negative
        && (text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']))
}

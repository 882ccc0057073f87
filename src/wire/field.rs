//! The schema of an input record.

use schemars::JsonSchema;

/// An input record under the default field names. It needs at least one of `target`, `cites`,
/// `resource` and `id`. Other fields are ignored.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only describes the format; the decoder builds a `Record`")]
pub struct InputRecord {
    /// The graph that it belongs to.
    feed: Option<Identifier>,
    /// Makes it citable. A repeat within the window is dropped.
    id: Option<Identifier>,
    /// Who wrote it.
    source: Identifier,
    /// When.
    source_time: Time,
    /// The actors that it cites or is addressed to. One string may hold several, as in `bo@x; cy@y`.
    target: Option<Identifiers>,
    /// When the targets wrote what is cited. By default, and at the latest, `source_time`.
    target_time: Option<Time>,
    /// The ids of the items that it cites.
    cites: Option<Identifiers>,
    /// Where the source appeared. It is linked to the latest few others there.
    resource: Option<Identifier>,
    /// How many repeats it counts as. By default 1.
    #[schemars(extend("exclusiveMinimum" = 0))]
    weight: Option<f64>,
}

/// A name. An integer is the same name as its digits.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "as `InputRecord`")]
enum Identifier {
    Text(String),
    Integer(i64),
}

/// One name or several.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "as `InputRecord`")]
enum Identifiers {
    One(Identifier),
    Several(Vec<Identifier>),
}

/// RFC 3339, a date, or Unix seconds, milliseconds or microseconds.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "as `InputRecord`")]
pub(super) enum Time {
    Text(String),
    Number(f64),
}

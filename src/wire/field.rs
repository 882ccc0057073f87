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
    /// What it says of itself, for labels and alerts. It never changes who is linked.
    about: Option<Details>,
}

/// An `about`. If it is no object, or a part of it is no string, that is ignored.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "as `InputRecord`")]
enum Details {
    Read {
        /// How the source is shown. The first 128 bytes are kept.
        name: Option<String>,
        /// The list, blog or room. The first 128 bytes are kept.
        channel: Option<String>,
        /// The subject or title. The first 256 bytes are kept.
        title: Option<String>,
        /// Where it can be read: an `http` or `https` URL of up to 512 bytes.
        url: Option<String>,
    },
    Ignored(serde_json::Value),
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

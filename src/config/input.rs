//! The `[input]` settings.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, de};

use crate::model::Span;

/// How records are read.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Input {
    /// How times are written.
    pub time_format: TimeFormat,
    /// How far after it was sent a record may be dated.
    pub max_skew: Span,
    /// The longest record.
    pub max_record_bytes: usize,
    /// The longest actor, id, resource or feed.
    pub max_name_bytes: usize,
    /// The most targets and citations in one record.
    pub max_targets: usize,
    /// The most feeds in one file or shard.
    pub max_feeds: usize,
    /// What the fields are called.
    pub fields: Fields,
}

impl Default for Input {
    fn default() -> Self {
        Self {
            time_format: TimeFormat::Auto,
            max_skew: Span::Seconds(3_600),
            max_record_bytes: 1 << 20,
            max_name_bytes: 2_048,
            max_targets: 10_000,
            max_feeds: 10_000,
            fields: Fields::default(),
        }
    }
}

/// The key or column that holds each field of a record.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[expect(missing_docs, reason = "each is named after the field that it maps")]
pub struct Fields {
    pub source: String,
    pub source_time: String,
    pub target: String,
    pub target_time: String,
    pub cites: String,
    pub resource: String,
    pub weight: String,
    pub feed: String,
    pub id: String,
}

impl Default for Fields {
    fn default() -> Self {
        Self {
            source: "source".into(),
            source_time: "source_time".into(),
            target: "target".into(),
            target_time: "target_time".into(),
            cites: "cites".into(),
            resource: "resource".into(),
            weight: "weight".into(),
            feed: "feed".into(),
            id: "id".into(),
        }
    }
}

/// How times are written. RFC 3339 is read under every format.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum TimeFormat {
    /// Any spelling that has one meaning. The size of a number gives its unit.
    #[default]
    Auto,
    /// As `Auto`, and 01/02/2026 is in February.
    DayFirst,
    /// As `Auto`, and 01/02/2026 is in January.
    MonthFirst,
    /// Numbers are Unix seconds.
    Seconds,
    /// Numbers are Unix milliseconds.
    Milliseconds,
    /// Numbers are Unix microseconds.
    Microseconds,
    /// Numbers are years.
    Year,
    /// Numbers are days since 30 December 1899, as spreadsheets count them.
    Spreadsheet,
    /// A `strptime` pattern.
    Pattern(String),
}

const FORMATS: [(&str, TimeFormat); 8] = [
    ("auto", TimeFormat::Auto),
    ("day-first", TimeFormat::DayFirst),
    ("month-first", TimeFormat::MonthFirst),
    ("seconds", TimeFormat::Seconds),
    ("milliseconds", TimeFormat::Milliseconds),
    ("microseconds", TimeFormat::Microseconds),
    ("year", TimeFormat::Year),
    ("spreadsheet", TimeFormat::Spreadsheet),
];

impl FromStr for TimeFormat {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match FORMATS.into_iter().find(|(name, _)| *name == text) {
            Some((_, format)) => Ok(format),
            None if text.contains('%') => Ok(Self::Pattern(text.into())),
            None => Err(format!(
                "`{text}` is not a time format: use {}, or a pattern such as %Y%m%d",
                FORMATS.map(|(name, _)| name).join(", ")
            )),
        }
    }
}

impl fmt::Display for TimeFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Pattern(pattern) => pattern,
            _ => FORMATS.iter().find(|(_, format)| format == self).map_or("", |named| named.0),
        })
    }
}

impl<'de> Deserialize<'de> for TimeFormat {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?.parse().map_err(de::Error::custom)
    }
}

//! The fields of an input record, and the keys or columns that hold them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, de};

use crate::model::Detail;

/// A field of an input record. The schema of input says what each holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is named after its key")]
pub enum Field {
    Feed,
    Id,
    Source,
    SourceTime,
    Target,
    TargetTime,
    Cites,
    Resource,
    Weight,
    Name,
    Channel,
    Title,
    Url,
}

impl Field {
    /// Every field but those of `about`, in the order of their discriminants, which is how they
    /// are usually written.
    pub const ALL: [Self; 9] = [
        Self::Feed,
        Self::Id,
        Self::Source,
        Self::SourceTime,
        Self::Target,
        Self::TargetTime,
        Self::Cites,
        Self::Resource,
        Self::Weight,
    ];

    /// The fields of `about`, each with the detail that it holds.
    pub const ABOUT: [(Self, Detail); 4] = [
        (Self::Name, Detail::Name),
        (Self::Channel, Detail::Channel),
        (Self::Title, Detail::Title),
        (Self::Url, Detail::Url),
    ];

    /// Every field that a column can hold.
    fn of_columns() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().chain(Self::ABOUT.map(|(field, _)| field))
    }

    /// The detail that it holds, if it is of `about`.
    #[inline(always)]
    pub fn detail(self) -> Option<Detail> {
        (self as usize).checked_sub(Self::ALL.len()).map(|place| Self::ABOUT[place].1)
    }

    /// What it is called by default.
    pub fn key(self) -> &'static str {
        match self {
            Self::Feed => "feed",
            Self::Id => "id",
            Self::Source => "source",
            Self::SourceTime => "source_time",
            Self::Target => "target",
            Self::TargetTime => "target_time",
            Self::Cites => "cites",
            Self::Resource => "resource",
            Self::Weight => "weight",
            Self::Name => Detail::Name.key(),
            Self::Channel => Detail::Channel.key(),
            Self::Title => Detail::Title.key(),
            Self::Url => Detail::Url.key(),
        }
    }

    /// What it is called under `fields`.
    pub fn name(self, fields: &Fields) -> &str {
        match self {
            Self::Feed => &fields.feed,
            Self::Id => &fields.id,
            Self::Source => &fields.source,
            Self::SourceTime => &fields.source_time,
            Self::Target => &fields.target,
            Self::TargetTime => &fields.target_time,
            Self::Cites => &fields.cites,
            Self::Resource => &fields.resource,
            Self::Weight => &fields.weight,
            Self::Name | Self::Channel | Self::Title | Self::Url => {
                self.detail().and_then(|detail| fields.mapped(detail)).unwrap_or(self.key())
            }
        }
    }

    /// Whether it may hold a list.
    pub fn is_list(self) -> bool {
        matches!(self, Self::Target | Self::Cites)
    }

    /// Whether it names actors.
    pub fn is_actor(self) -> bool {
        matches!(self, Self::Source | Self::Target)
    }

    pub(crate) const fn bit(self) -> u16 {
        1 << self as u16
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
    pub name: Option<String>,
    pub channel: Option<String>,
    pub title: Option<String>,
    pub url: Option<String>,
}

impl Fields {
    /// The key or column that is named for a detail. Without one, JSON has it only under `about`.
    pub fn mapped(&self, detail: Detail) -> Option<&str> {
        [&self.name, &self.channel, &self.title, &self.url][detail as usize].as_deref()
    }

    /// The detail that is mapped to this key.
    #[inline]
    pub fn detail_at(&self, key: &str) -> Option<Detail> {
        Detail::ALL.into_iter().find(|&detail| self.mapped(detail) == Some(key))
    }
}

impl Default for Fields {
    fn default() -> Self {
        let [feed, id, source, source_time, target, target_time, cites, resource, weight] =
            Field::ALL.map(|field| field.key().into());
        let [name, channel, title, url] = Default::default();
        Self {
            source,
            source_time,
            target,
            target_time,
            cites,
            resource,
            weight,
            feed,
            id,
            name,
            channel,
            title,
            url,
        }
    }
}

/// The field in each column of a table, or none for a column that is skipped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Columns(pub Vec<Option<Field>>);

impl Columns {
    /// Says why rows with these columns would be no records. A list may take any number of
    /// columns, and the source's time two that are side by side: a date and a time of day.
    pub fn check(&self) -> Result<(), String> {
        let count = |field| self.0.iter().filter(|&&column| column == Some(field)).count();
        let is_paired = self.0.windows(2).any(|pair| pair == [Some(Field::SourceTime); 2]);
        let most = |field| if field == Field::SourceTime && is_paired { 2 } else { 1 };
        let is_repeated = |&field: &Field| !field.is_list() && count(field) > most(field);
        if let Some(field) = [Field::Source, Field::SourceTime].into_iter().find(|&f| count(f) == 0)
        {
            Err(format!("no column is `{}`", field.key()))
        } else if let Some(field) = Field::of_columns().find(is_repeated) {
            Err(format!("too many columns are `{}`", field.key()))
        } else {
            Ok(())
        }
    }
}

impl FromStr for Columns {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let column = |name| match Field::of_columns().find(|field| field.key() == name) {
            None if name != "-" => Err(format!(
                "`{name}` is not a field: use {}, or - to skip a column",
                Field::of_columns().map(Field::key).collect::<Vec<_>>().join(", ")
            )),
            field => Ok(field),
        };
        let columns = Self(text.split(',').map(str::trim).map(column).collect::<Result<_, _>>()?);
        columns.check().map(|()| columns)
    }
}

impl fmt::Display for Columns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.0.iter().map(|column| column.map_or("-", Field::key)).collect();
        f.write_str(&names.join(","))
    }
}

impl<'de> Deserialize<'de> for Columns {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?.parse().map_err(de::Error::custom)
    }
}

//! An engine as it is stored. The stored types are apart from the live ones, which may change
//! freely.

mod adopt;
mod meaning;
mod migrate;
mod restore;
mod save;
mod v1;
mod v2;

pub use adopt::Published;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Engine, Settings};
use crate::model::Name;

/// Format 1 began with the optional name of the feed, whose tag is 0 or 1. So one tag tells the
/// formats apart.
#[derive(Deserialize)]
enum Stored {
    Unnamed(Box<v1::Engine>),
    Named(Name, Box<v1::Engine>),
    Second(Box<v2::Engine>),
}

impl Serialize for Engine {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_newtype_variant("Stored", 2, "Second", &save::engine(self))
    }
}

impl<'de> Deserialize<'de> for Engine {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let engine = match Stored::deserialize(from)? {
            Stored::Unnamed(engine) => migrate::engine(None, *engine),
            Stored::Named(feed, engine) => migrate::engine(Some(feed), *engine),
            Stored::Second(engine) => restore::engine(*engine),
        };
        engine.map_err(de::Error::custom)
    }
}

/// [`Settings`] in their stored form, for `#[serde(with)]`.
pub mod stored_settings {
    use super::{Deserialize, Deserializer, Serialize, Serializer, Settings, v1, v2};

    /// Writes them.
    pub fn serialize<S: Serializer>(settings: &Settings, to: S) -> Result<S::Ok, S::Error> {
        v2::Settings::from(settings).serialize(to)
    }

    /// Reads them.
    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Settings, D::Error> {
        v2::Settings::deserialize(from).map(Settings::from)
    }

    /// Reads those of format 1.
    pub fn first<'de, D: Deserializer<'de>>(from: D) -> Result<Settings, D::Error> {
        v1::Settings::deserialize(from).map(Settings::from)
    }
}

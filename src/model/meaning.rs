//! What communities talk about.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Name, name_bytes, spilled};

/// What sets a community apart from the others, the most telling first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Theme {
    /// The lists, blogs or rooms that it writes in.
    pub channels: Vec<Name>,
    /// Words from its titles.
    pub words: Vec<Name>,
}

/// A thread or a post.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Thread {
    /// Its title or subject.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// Where it can be read: an `http` or `https` URL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

impl Theme {
    /// Roughly the bytes that it holds.
    pub fn bytes(&self) -> u64 {
        name_bytes(&self.channels) + name_bytes(&self.words)
    }
}

impl Thread {
    /// Roughly the bytes that it takes.
    pub fn bytes(&self) -> u64 {
        size_of::<Self>() as u64 + text_bytes(&self.title) + text_bytes(&self.url)
    }
}

pub(super) fn text_bytes(text: &Option<String>) -> u64 {
    text.as_ref().map_or(0, String::len) as u64
}

/// The bytes of a map from actors to how they are shown, whose nodes are about half full.
pub(super) fn shown_bytes(names: &BTreeMap<Name, Name>) -> u64 {
    let entry = 2 * size_of::<(Name, Name)>() as u64;
    names.iter().map(|(actor, name)| entry + spilled(actor) + spilled(name)).sum()
}

//! What communities talk about.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Name;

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

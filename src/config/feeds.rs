//! The `[feeds]` settings.

use serde::Deserialize;

/// How mail and blogs are fetched.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Feeds {}

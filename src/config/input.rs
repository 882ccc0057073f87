//! The `[input]` settings.

use serde::Deserialize;

/// How records are read.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Input {}

//! The `[web]` settings.

use serde::Deserialize;

/// Where the page is served.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Web {}

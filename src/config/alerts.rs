//! The `[alerts]` settings.

use serde::Deserialize;

/// Who is told of which events.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Alerts {}

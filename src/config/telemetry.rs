//! The `[telemetry]` settings.

use serde::Deserialize;

/// Metrics and logs.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Telemetry {}

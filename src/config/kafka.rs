//! The `[kafka]` settings.

use serde::Deserialize;

/// Where the service reads and writes.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Kafka {}

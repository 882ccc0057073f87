//! Typed settings. Flags override `EDDYLINE_*` variables, which override the file.

pub mod alerts;
pub mod feeds;
pub mod input;
pub mod kafka;
mod secret;
pub mod telemetry;
pub mod web;

use std::path::Path;

use anyhow::Context;
pub use secret::Secret;
use serde::Deserialize;

/// Every setting, in the sections of `config/eddyline.toml`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Steps, the window and the tests.
    pub engine: crate::engine::Settings,
    /// How records are read.
    pub input: input::Input,
    /// Where the service reads and writes.
    pub kafka: kafka::Kafka,
    /// Where the page is served.
    pub web: web::Web,
    /// Metrics and logs.
    pub telemetry: telemetry::Telemetry,
    /// Who is told of which events.
    pub alerts: alerts::Alerts,
    /// How mail and blogs are fetched.
    pub feeds: feeds::Feeds,
}

impl Config {
    /// Reads the file, if there is one, over the defaults.
    pub fn load(file: Option<&Path>) -> anyhow::Result<Self> {
        let Some(file) = file else { return Ok(Self::default()) };
        let context = || format!("cannot read the settings in {}", file.display());
        toml::from_str(&std::fs::read_to_string(file).with_context(context)?).with_context(context)
    }
}

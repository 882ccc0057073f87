//! Log lines, as text or JSON, on stderr.

use std::io::{IsTerminal, stderr};

use anyhow::Context;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

use crate::config::telemetry::{LogFormat, Telemetry};

/// Starts logging. Call it once.
///
/// Only this crate's lines pass: libraries log URLs and IMAP commands, secrets included.
pub fn init_logs(settings: &Telemetry) -> anyhow::Result<()> {
    let level: LevelFilter = settings.log.parse().ok().with_context(|| {
        format!("`{}` is not a log level: use off, error, warn, info or debug", settings.log)
    })?;
    let lines = fmt::layer().with_writer(stderr).with_target(false);
    let lines = match settings.log_format {
        LogFormat::Text => lines.with_ansi(stderr().is_terminal()).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    Ok(tracing_subscriber::registry().with(lines).with(ours).try_init()?)
}

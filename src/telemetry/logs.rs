//! Log lines, as text or JSON, on stderr.

use std::io::{IsTerminal, stderr};

use anyhow::{Context, anyhow};
use tracing_subscriber::EnvFilter;

use crate::config::telemetry::{LogFormat, Telemetry};

/// HTTP clients log the URLs that they call, and a webhook's URL is a secret.
const NEVER: [&str; 3] = ["reqwest=off", "hyper=off", "hyper_util=off"];

/// Starts logging. Call it once.
pub fn init_logs(settings: &Telemetry) -> anyhow::Result<()> {
    let filter = EnvFilter::try_new(format!("{},{}", settings.log, NEVER.join(",")))
        .with_context(|| format!("`{}` is not a log filter; try `info`", settings.log))?;
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr);
    match settings.log_format {
        LogFormat::Text => logs.with_target(false).with_ansi(stderr().is_terminal()).try_init(),
        LogFormat::Json => logs.json().flatten_event(true).try_init(),
    }
    .map_err(|error| anyhow!(error))
}

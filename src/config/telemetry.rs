//! The `[telemetry]` settings.

use std::net::{Ipv4Addr, SocketAddr};

use serde::Deserialize;

/// Metrics and logs.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Telemetry {
    /// Where `/metrics`, `/healthz` and `/readyz` are served.
    pub listen: SocketAddr,
    /// How log lines are written to stderr.
    pub log_format: LogFormat,
    /// The least level to log: `off`, `error`, `warn`, `info` or `debug`.
    pub log: String,
}

impl Default for Telemetry {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 9464).into(),
            log_format: LogFormat::Text,
            log: "info".into(),
        }
    }
}

/// The form of a log line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum LogFormat {
    /// For people.
    Text,
    /// One JSON object on each line.
    Json,
}

/// The flags that override these settings.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct TelemetryFlags {
    /// Where to serve /metrics, /healthz and /readyz [default: 127.0.0.1:9464]
    #[arg(long, env = "EDDYLINE_METRICS_LISTEN", value_name = "ADDRESS")]
    metrics_listen: Option<SocketAddr>,
    /// How to write log lines [default: text]
    #[arg(long, env = "EDDYLINE_LOG_FORMAT", value_name = "FORMAT")]
    log_format: Option<LogFormat>,
    /// The least level to log: off, error, warn, info or debug [default: info]
    #[arg(long, env = "EDDYLINE_LOG", value_name = "LEVEL")]
    log: Option<String>,
}

impl TelemetryFlags {
    /// Overrides each setting whose flag was given.
    pub fn apply(self, settings: &mut Telemetry) {
        settings.listen = self.metrics_listen.unwrap_or(settings.listen);
        settings.log_format = self.log_format.unwrap_or(settings.log_format);
        if let Some(log) = self.log {
            settings.log = log;
        }
    }
}

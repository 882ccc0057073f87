//! What happens to alerts on their way to one receiver.

use std::fmt::Display;
use std::time::Duration;

use prometheus::{IntCounter, IntGauge};
use tracing::{error, info, warn};

use super::metrics::Metrics;

/// Reports on one receiver of alerts.
pub struct Receiver {
    name: String,
    sent: IntCounter,
    failed: IntCounter,
    refused: IntCounter,
    dropped: IntCounter,
    failing: IntGauge,
}

impl Receiver {
    pub(super) fn new(metrics: &Metrics, name: &str) -> Self {
        let outcome = |outcome| metrics.deliveries.with_label_values(&[name, outcome]);
        Self {
            name: name.into(),
            sent: outcome("sent"),
            failed: outcome("failed"),
            refused: outcome("refused"),
            dropped: outcome("dropped"),
            failing: metrics.failing.with_label_values(&[name]),
        }
    }

    /// The receiver took the alert.
    pub fn sent(&self, event: &str) {
        self.sent.inc();
        self.failing.set(0);
        info!(receiver = self.name, event, "alert sent");
    }

    /// The receiver could not be reached, or was in trouble.
    pub fn failed(&self, event: &str, cause: impl Display, retry_in: Duration) {
        self.failed.inc();
        self.failing.set(1);
        warn!(receiver = self.name, event, %cause, ?retry_in, "alert not delivered");
    }

    /// The receiver said no, and is likely to until a person acts.
    pub fn refused(&self, event: &str, cause: impl Display, retry_in: Duration) {
        self.refused.inc();
        self.failing.set(1);
        error!(receiver = self.name, event, %cause, ?retry_in, "alert refused");
    }

    /// Something on the events topic will never be sent.
    pub fn dropped(&self, cause: impl Display) {
        self.dropped.inc();
        error!(receiver = self.name, %cause, "alert dropped");
    }
}

//! What happens to alerts on their way to one receiver.

use std::fmt::Display;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use prometheus::{IntCounter, IntGauge};
use tracing::{error, info, warn};

use super::metrics::Metrics;

/// How often a receiver that stays cut off from its events says so.
const REMINDER: Duration = Duration::from_secs(60);

/// Reports on one receiver of alerts.
pub struct Receiver {
    name: String,
    sent: IntCounter,
    failed: IntCounter,
    refused: IntCounter,
    dropped: IntCounter,
    failing: IntGauge,
    /// When it last said that it is cut off, if it still is.
    cut_off: Mutex<Option<Instant>>,
    /// The same for its digests.
    digests_waiting: Mutex<Option<Instant>>,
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
            cut_off: Mutex::default(),
            digests_waiting: Mutex::default(),
        }
    }

    /// The receiver took the alert.
    pub fn sent(&self, event: &str) {
        self.sent.inc();
        self.failing.set(0);
        info!(receiver = self.name, event, "alert sent");
    }

    /// The receiver took once more some alerts that are still active.
    pub fn repeated(&self) {
        self.failing.set(0);
    }

    /// The receiver's events cannot be read from Kafka.
    pub fn cut_off(&self, cause: impl Display) {
        self.failing.set(1);
        let mut said = self.cut_off.lock().expect("no holder panics");
        if said.is_none_or(|at| at.elapsed() > REMINDER) {
            *said = Some(Instant::now());
            error!(receiver = self.name, %cause, "alerts wait, since the events cannot be read");
        }
    }

    /// The receiver's events can be read.
    pub fn reading(&self) {
        if self.cut_off.lock().expect("no holder panics").take().is_some() {
            self.failing.set(0);
            info!(receiver = self.name, "the events can be read again");
        }
    }

    /// The receiver's digests wait for this cause, or with none no longer do.
    pub fn digests_wait(&self, cause: Option<String>) {
        self.failing.set(cause.is_some().into());
        let mut said = self.digests_waiting.lock().expect("no holder panics");
        match cause {
            Some(cause) if said.is_none_or(|at| at.elapsed() > REMINDER) => {
                *said = Some(Instant::now());
                error!(receiver = self.name, %cause, "digests wait, since Kafka does not keep their progress");
            }
            None if said.take().is_some() => info!(receiver = self.name, "digests go on"),
            _ => {}
        }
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

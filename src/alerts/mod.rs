//! Rules that choose events, and the receivers that they go to.
//!
//! A [`Dispatcher`] holds no queue. Its queue is the events topic, and its place there moves only
//! past what its receiver has taken.

mod endpoint;
mod message;
mod rules;

use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, ensure};
use endpoint::{Endpoint, Failure};
use message::Alert;
use reqwest::StatusCode;

use crate::config::alerts::{Alerts, Receiver};
use crate::model::{Event, Timestamp};
use crate::telemetry::{self, Telemetry};

const FIRST_RETRY: Duration = Duration::from_millis(500);
const SLOWEST_RETRY: Duration = Duration::from_secs(30);
/// How many members of each community are left in an event that was too large for its receiver.
const FEW_MEMBERS: usize = 10;

type Link = dyn Fn(&Event) -> String + Send + Sync;

/// Delivers the events that one receiver's rules choose. It blocks, so it needs a thread of its own.
pub struct Dispatcher {
    name: String,
    service: String,
    settings: Receiver,
    endpoint: Endpoint,
    link: Arc<Link>,
    report: telemetry::Receiver,
}

/// The service is stopping, and the alert has not been delivered.
#[derive(Debug, PartialEq, Eq)]
pub struct Interrupted;

impl Dispatcher {
    /// One for each receiver, with its settings checked and its secrets read.
    ///
    /// `service` is the service's name, and `link` gives an event's address on the page.
    pub fn all(
        alerts: &Alerts,
        service: &str,
        link: impl Fn(&Event) -> String + Send + Sync + 'static,
        telemetry: &Telemetry,
    ) -> anyhow::Result<Vec<Self>> {
        let link: Arc<Link> = Arc::new(link);
        let new = |name: &str, settings: &Receiver| {
            let legal = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
            ensure!(
                (1..=64).contains(&name.len()) && name.chars().all(legal),
                "a receiver's name must be 1 to 64 letters, digits, dashes or underscores"
            );
            rules::validate(&settings.rules)?;
            Ok(Self {
                name: name.into(),
                service: service.into(),
                settings: settings.clone(),
                endpoint: Endpoint::new(settings)?,
                link: link.clone(),
                report: telemetry.receiver(name),
            })
        };
        let each = alerts.iter();
        each.map(|(name, one)| new(name, one).with_context(|| format!("in [alerts.{name}]")))
            .collect()
    }

    /// The receiver's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether a new receiver wants the events from before its time.
    pub fn wants_backlog(&self) -> bool {
        self.settings.backlog
    }

    /// Kafka deleted this many offsets of the events topic before their turn came.
    pub fn missed(&self, offsets: i64) {
        self.report.dropped(format_args!("Kafka deleted {offsets} unread offsets of the topic"));
    }

    /// Deals with one record of the events topic, which was written at `published`.
    ///
    /// If the rules choose it, this tries until the receiver takes it, or `stop`'s sender is dropped.
    /// It calls `waiting` after each attempt that fails.
    pub fn dispatch(
        &self,
        record: &[u8],
        published: Timestamp,
        stop: &mpsc::Receiver<()>,
        waiting: impl FnMut(),
    ) -> Result<(), Interrupted> {
        match serde_json::from_slice(record) {
            Ok(event) if rules::choose(&self.settings.rules, &event, published) => {
                return self.deliver(event, stop, waiting);
            }
            Ok(_) => {}
            Err(_) => self.report.dropped("a record on the events topic is not an event"),
        }
        Ok(())
    }

    fn deliver(
        &self,
        mut event: Event,
        stop: &mpsc::Receiver<()>,
        mut waiting: impl FnMut(),
    ) -> Result<(), Interrupted> {
        let link = (self.link)(&event);
        let mut backoff = FIRST_RETRY;
        loop {
            let alert = Alert { event: &event, service: &self.service, link: &link };
            let body = alert.body(self.settings.kind, jiff::Timestamp::now());
            let Err(failure) = self.endpoint.post(&alert.key(), &body) else {
                self.report.sent(&event.id);
                return Ok(());
            };
            let pause = backoff.max(failure.retry_after());
            if failure.is_refusal() {
                self.report.refused(&event.id, &failure, pause);
            } else {
                self.report.failed(&event.id, &failure, pause);
            }
            if let Failure::Status { status: StatusCode::PAYLOAD_TOO_LARGE, .. } = failure {
                let parts = event.before.iter_mut().chain(&mut event.after);
                parts.for_each(|part| part.members.truncate(FEW_MEMBERS));
                event.evidence.ties.clear();
            }
            waiting();
            if stop.recv_timeout(pause) != Err(mpsc::RecvTimeoutError::Timeout) {
                return Err(Interrupted);
            }
            backoff = (backoff * 2).min(SLOWEST_RETRY);
        }
    }
}

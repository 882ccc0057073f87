//! Server-sent events.
//!
//! A stream keeps only its place in the view, and reads on when its client has taken what it was
//! sent. A client that stalls therefore holds one small batch, and misses only what leaves the
//! history meanwhile.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::sse::{self, KeepAlive};
use axum::response::{IntoResponse, Sse};
use futures::{Stream, StreamExt, stream};
use percent_encoding::{percent_decode_str, utf8_percent_encode};
use tokio::sync::watch;
use tokio::time::{MissedTickBehavior, interval, sleep};
use tokio_stream::wrappers::IntervalStream;

use super::answers::Told;
use super::api::Params;
use super::{COMPONENT, Service};
use crate::model::{Event, Name};
use crate::view::View;

/// How often a page hears of the service, and so the most often that it asks for anything.
const STATUS_PERIOD: Duration = Duration::from_secs(1);
/// The least time between two looks at the view, however often it changes.
const REST: Duration = Duration::from_millis(50);
/// The most events of one feed that a stream holds.
const BATCH: usize = 256;

/// The status, every second.
pub(super) async fn status(State(service): State<Service>, params: Params) -> impl IntoResponse {
    let mut ticks = interval(STATUS_PERIOD);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let message = move |_| sse::Event::default().json_data(service.status(&params));
    respond(IntervalStream::new(ticks).map(message))
}

/// Each event as it is committed.
pub(super) async fn events(
    State(service): State<Service>,
    headers: HeaderMap,
    params: Params,
) -> impl IntoResponse {
    let mut cursor = Cursor::new(service.view, params);
    cursor.seen.extend(headers.get("last-event-id").and_then(|id| read_id(id.to_str().ok()?)));
    let batches = stream::unfold(cursor, |mut cursor| async {
        let batch = cursor.next_batch().await?;
        Some((stream::iter(batch), cursor))
    });
    let message =
        |event: Arc<Event>| sse::Event::default().id(write_id(&event)).json_data(Told::new(&event));
    respond(batches.flatten().map(message))
}

fn respond(
    messages: impl Stream<Item = Result<sse::Event, axum::Error>> + Send + 'static,
) -> impl IntoResponse {
    let greeting = stream::iter([Ok(sse::Event::default().retry(STATUS_PERIOD))]);
    // Without this header, nginx holds messages back until its buffer is full.
    let unbuffered = [("x-accel-buffering", "no")];
    (unbuffered, Sse::new(greeting.chain(messages)).keep_alive(KeepAlive::default()))
}

/// `SEQ`, or `SEQ/FEED`: a place that means the same to every replica and after a restart.
fn write_id(event: &Event) -> String {
    match &event.feed {
        Some(feed) => format!("{}/{}", event.seq, utf8_percent_encode(feed, COMPONENT)),
        None => event.seq.to_string(),
    }
}

fn read_id(id: &str) -> Option<(Option<Name>, u64)> {
    let (seq, feed) = id.split_once('/').map_or((id, None), |(seq, feed)| (seq, Some(feed)));
    Some((feed.map(|feed| percent_decode_str(feed).decode_utf8_lossy().into()), seq.parse().ok()?))
}

/// One client's place among the events.
struct Cursor {
    view: View,
    params: Params,
    revisions: watch::Receiver<u64>,
    /// The last `seq` looked at, for each feed.
    seen: BTreeMap<Option<Name>, u64>,
}

impl Cursor {
    fn new(view: View, params: Params) -> Self {
        let feeds = params.held(&view).into_iter();
        let seen = feeds
            .map(|feed| (feed.name().cloned(), params.after.unwrap_or(feed.read().last_seq())))
            .collect();
        Self { revisions: view.revisions(), view, params, seen }
    }

    /// Waits for events that it has not seen, and gives those that pass the filters.
    async fn next_batch(&mut self) -> Option<Vec<Arc<Event>>> {
        loop {
            self.revisions.mark_unchanged();
            let (mut batch, mut has_moved) = (Vec::new(), false);
            for feed in self.params.held(&self.view) {
                let history = feed.read();
                let start = self.params.after.unwrap_or(history.restored_seq());
                let seen = self.seen.entry(feed.name().cloned()).or_insert(start);
                for event in history.events_after(*seen).take(BATCH) {
                    (*seen, has_moved) = (event.seq, true);
                    batch.extend(self.params.admits(event, &history).then(|| Arc::clone(event)));
                }
            }
            if has_moved {
                return Some(batch);
            }
            sleep(REST).await;
            self.revisions.changed().await.ok()?;
        }
    }
}

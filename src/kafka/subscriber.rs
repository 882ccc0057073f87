//! Hands committed events to the receivers of alerts.
//!
//! Each receiver has its own thread and consumer group, so one that is down holds up only itself.
//! An offset is committed after its alert is delivered: a crash can repeat an alert, not lose it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{self, TryRecvError};
use std::time::{Duration, Instant};

use anyhow::Context as _;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::OwnedMessage;
use rdkafka::{Message, Offset, TopicPartitionList};

use super::client::{self, Context};
use super::cluster::{Cluster, PATIENCE};
use crate::alerts::{Dispatcher, Interrupted};
use crate::config::kafka::Kafka;
use crate::model::Timestamp;

const POLL: Duration = Duration::from_millis(100);
/// How long a consumer may go without a poll and stay in its group: the most that Kafka allows.
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(86_400);
/// How long a stop waits for requests in flight, and for brokers that may be down.
const GRACE: Duration = Duration::from_secs(2);

/// The receivers' threads. Dropping this stops them.
pub struct Subscribers {
    stops: Vec<mpsc::Sender<()>>,
    /// Disconnects when the last thread has ended.
    ended: mpsc::Receiver<()>,
}

impl Subscribers {
    /// Starts to deliver. The events topic must exist. Every event that is published after this
    /// returns reaches every receiver, a new one too, even if the process dies at once. After an
    /// error it may be called again.
    pub fn start(kafka: &Kafka, dispatchers: &[Arc<Dispatcher>]) -> anyhow::Result<Self> {
        let (running, ended) = mpsc::channel();
        let mut stops = Vec::new();
        for dispatcher in dispatchers {
            let name = dispatcher.name().to_owned();
            let subscriber = Subscriber::new(kafka, Arc::clone(dispatcher))
                .with_context(|| format!("cannot read events for the receiver {name}"))?;
            let ((stop, stopped), running) = (mpsc::channel(), running.clone());
            stops.push(stop);
            std::thread::Builder::new().name(format!("alerts-{name}")).spawn(move || {
                subscriber.run(&stopped);
                drop(running);
            })?;
        }
        Ok(Self { stops, ended })
    }
}

impl Drop for Subscribers {
    fn drop(&mut self) {
        self.stops.clear();
        let _ = self.ended.recv_timeout(GRACE);
    }
}

/// What was polled and not yet dealt with. The position may be saved only while it has no message.
#[derive(Default)]
struct Inbox {
    messages: VecDeque<OwnedMessage>,
    /// A partition has stopped, since its place is no longer on the topic.
    adrift: bool,
}

impl Inbox {
    fn poll(&mut self, consumer: &BaseConsumer<Context>) {
        match consumer.poll(POLL) {
            Some(Ok(message)) => self.messages.push_back(message.detach()),
            Some(Err(KafkaError::MessageConsumption(RDKafkaErrorCode::AutoOffsetReset))) => {
                self.adrift = true;
            }
            // The client logs other errors through its context, and recovers by itself.
            _ => {}
        }
    }
}

struct Subscriber {
    consumer: BaseConsumer<Context>,
    dispatcher: Arc<Dispatcher>,
}

impl Subscriber {
    fn new(kafka: &Kafka, dispatcher: Arc<Dispatcher>) -> anyhow::Result<Self> {
        let topic = kafka.topic("events");
        let partitions = Cluster::new(kafka)?.partitions(&topic)?;
        let partitions = partitions.with_context(|| format!("there is no topic {topic}"))?;
        let defaults = [
            ("session.timeout.ms", "6000"),
            ("heartbeat.interval.ms", "1000"),
            ("queued.max.messages.kbytes", "4096"),
        ];
        let consumer = client::settings(kafka, &defaults)?
            .set("group.id", format!("{}.alerts.{}", kafka.name, dispatcher.name()))
            .set("max.poll.interval.ms", MAX_POLL_INTERVAL.as_millis().to_string())
            .create_with_context(Context::default())?;
        let subscriber = Self { consumer, dispatcher };
        // For a moment, a new topic has no leader and a new cluster no coordinator.
        let deadline = Instant::now() + PATIENCE;
        while let Err(error) = subscriber.mark_start(&topic, partitions as i32) {
            if Instant::now() > deadline {
                return Err(client::failure("find its place", error));
            }
            std::thread::sleep(POLL);
        }
        subscriber.consumer.subscribe(&[&topic])?;
        Ok(subscriber)
    }

    /// Gives a new receiver its first offsets, and tells an old one what it has missed.
    fn mark_start(&self, topic: &str, partitions: i32) -> Result<(), KafkaError> {
        // The ends are read first. If no replica has marked a start after that, none that knows
        // this receiver had published before it.
        let mut all = TopicPartitionList::new();
        let mut ranges = Vec::new();
        for partition in 0..partitions {
            all.add_partition(topic, partition);
            ranges.push(self.consumer.fetch_watermarks(topic, partition, PATIENCE)?);
        }
        let (receiver, backlog) = (self.dispatcher.name(), self.dispatcher.wants_backlog());
        let mut starts = TopicPartitionList::new();
        for place in self.consumer.committed_offsets(all, PATIENCE)?.elements() {
            place.error()?;
            let partition = place.partition();
            let (first, end) = ranges[partition as usize];
            let start = match place.offset() {
                Offset::Offset(next) if next >= first => continue,
                Offset::Offset(next) => {
                    self.dispatcher.missed(first - next);
                    first
                }
                _ if !backlog && end > first => {
                    tracing::warn!(
                        receiver,
                        partition,
                        "this receiver is new, or Kafka has expired its progress: it skips up to \
                         {} earlier events, since `backlog` is false",
                        end - first
                    );
                    end
                }
                _ => {
                    tracing::info!(receiver, partition, backlog, "a new receiver of alerts");
                    first
                }
            };
            starts.add_partition_offset(topic, partition, Offset::Offset(start))?;
        }
        if starts.count() == 0 {
            return Ok(());
        }
        match self.consumer.commit(&starts, CommitMode::Sync) {
            // The group has members, so another replica has done this.
            Err(KafkaError::ConsumerCommit(RDKafkaErrorCode::UnknownMemberId)) => Ok(()),
            other => other,
        }
    }

    fn run(self, stop: &mpsc::Receiver<()>) {
        let mut saved = TopicPartitionList::new();
        let (mut inbox, mut failing) = (Inbox::default(), false);
        while stop.try_recv() == Err(TryRecvError::Empty) {
            inbox.poll(&self.consumer);
            if self.deliver(&mut inbox, stop).is_err() {
                return;
            }
            let mut outcome = self.save_position(&mut saved);
            if inbox.adrift && outcome.is_ok() {
                outcome = self.resume();
                inbox.adrift = outcome.is_err();
            }
            if let (Err(cause), false) = (&outcome, failing) {
                let receiver = self.dispatcher.name();
                tracing::warn!(receiver, %cause, "progress was not saved; trying again");
            }
            failing = outcome.is_err();
        }
    }

    /// Empties the inbox. While the receiver is down it polls just often enough to stay in the
    /// group, since Kafka expires the offsets of a group that is empty.
    fn deliver(&self, inbox: &mut Inbox, stop: &mpsc::Receiver<()>) -> Result<(), Interrupted> {
        let mut polled = Instant::now();
        while let Some(message) = inbox.messages.pop_front() {
            let millis = message.timestamp().to_millis().unwrap_or_default();
            let published = Timestamp::from_micros(millis.saturating_mul(1000));
            let record = message.payload().unwrap_or_default();
            self.dispatcher.dispatch(record, published, stop, || {
                if polled.elapsed() > MAX_POLL_INTERVAL / 2 {
                    inbox.poll(&self.consumer);
                    polled = Instant::now();
                }
            })?;
        }
        Ok(())
    }

    /// Goes on from the oldest event wherever the saved place is no longer on the topic, and
    /// reports what was deleted unread.
    fn resume(&self) -> Result<(), KafkaError> {
        let (mut starts, mut missed) = (TopicPartitionList::new(), 0);
        for place in self.consumer.committed(PATIENCE)?.elements() {
            place.error()?;
            let (topic, partition) = (place.topic(), place.partition());
            let (first, end) = self.consumer.fetch_watermarks(topic, partition, PATIENCE)?;
            let next = match place.offset() {
                Offset::Offset(next) if next <= end => next,
                // The progress has expired, or the topic was made anew.
                _ => first,
            };
            missed += (first - next).max(0);
            starts.add_partition_offset(topic, partition, Offset::Offset(next.max(first)))?;
        }
        if starts.count() == 0 {
            return Ok(());
        }
        self.consumer.commit(&starts, CommitMode::Sync)?;
        if missed > 0 {
            self.dispatcher.missed(missed);
        }
        // A partition that has lost its place is stopped, and cannot seek.
        self.consumer.assign(&starts)
    }

    /// The position also steps over the markers of transactions. A marker that was left unread
    /// would show as lag, and once it expired, as a lost alert.
    fn save_position(&self, saved: &mut TopicPartitionList) -> Result<(), KafkaError> {
        let mut position = self.consumer.position()?.to_topic_map();
        position.retain(|_, offset| matches!(offset, Offset::Offset(_)));
        if position.is_empty() || position == saved.to_topic_map() {
            return Ok(());
        }
        let position = TopicPartitionList::from_topic_map(&position)?;
        self.consumer.commit(&position, CommitMode::Sync)?;
        *saved = position;
        Ok(())
    }
}

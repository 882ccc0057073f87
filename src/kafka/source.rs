//! The [`Source`] port: a shard's input partitions, on a consumer of their own.

use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{Offset, TopicPartitionList};

use super::client;
use super::queue::{Item, Queue};
use crate::config::kafka::Kafka;
use crate::model::Timestamp;
use crate::pipeline::ports::{Fetched, Progress, Source};

/// Each partition has its own queue, so these bound what is fetched ahead of a slow shard.
const DEFAULTS: [(&str, &str); 5] = [
    ("queued.min.messages", "50000"),
    ("queued.max.messages.kbytes", "4096"),
    ("max.partition.fetch.bytes", "1048576"),
    // A partition whose queue was full is not fetched for this long: by default, a second.
    ("fetch.queue.backoff.ms", "5"),
    // A broker has one fetch at a time, so this is how long an idle partition can delay a busy one.
    ("fetch.wait.max.ms", "100"),
];

pub struct Partitions {
    lanes: Vec<Lane>,
    consumer: Rc<BaseConsumer<client::Context>>,
}

struct Lane {
    partition: i32,
    queue: Queue,
    progress: Progress,
    /// The broker had no more to give. An open transaction can keep that short of the end.
    drained: bool,
}

impl Partitions {
    /// Starts to fetch each partition from its offset. Arrivals unpark the calling thread.
    pub fn open(kafka: &Kafka, positions: &[(i32, i64)]) -> Result<Self> {
        let consumer = Rc::new(client::reader(kafka, client::settings(kafka, &DEFAULTS)?)?);
        let (mut lanes, mut assignment) = (Vec::new(), TopicPartitionList::new());
        for &(partition, next) in positions {
            assignment.add_partition_offset(&kafka.input, partition, Offset::Offset(next))?;
            let queue = Queue::split(&consumer, &kafka.input, partition)?;
            let progress = Progress { next, end: next, at_end: false };
            lanes.push(Lane { partition, queue, progress, drained: false });
        }
        consumer.assign(&assignment)?;
        Ok(Self { lanes, consumer })
    }
}

impl Source for Partitions {
    fn read(&mut self, lane: usize, mut each: impl FnMut(Fetched<'_>)) -> Result<Progress> {
        if lane == 0 {
            // The client's own queue has only logs and errors that it recovers from.
            while self.consumer.poll(Duration::ZERO).is_some() {}
        }
        let Lane { partition, queue, progress, drained } = &mut self.lanes[lane];
        let (now, mut failure) = (Timestamp::from(jiff::Timestamp::now()), None);
        queue.take(|item| match item {
            Item::Record { offset, millis, value } => {
                (progress.next, *drained) = (offset + 1, false);
                let stamp = Timestamp::from_micros(millis.saturating_mul(1000));
                each(Fetched {
                    offset,
                    sent: if millis > 0 { stamp.min(now) } else { now },
                    value,
                });
            }
            Item::End(offset) => (progress.next, *drained) = (progress.next.max(offset), true),
            Item::Error(code) => failure = Some(code),
        });
        if let Some(code) = failure {
            let error = anyhow!("cannot read partition {partition} of the input: {code}");
            return Err(client::halt_if_refused(Some(code), error));
        }
        if let Some(end) = queue.end() {
            progress.next = progress.next.max(queue.position().unwrap_or(0));
            progress.end = end.max(progress.next);
            progress.at_end = *drained || progress.next >= end;
        }
        Ok(*progress)
    }
}

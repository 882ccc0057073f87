//! The [`Log`] and [`StateLog`] ports: a shard's transactions, and its state read back.

use std::ops::Range;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow, bail};
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerGroupMetadata};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::util::Timeout;
use rdkafka::{Message, Offset, TopicPartitionList};

use super::client::{self, Context};
use super::cluster::{Cluster, PATIENCE};
use crate::config::kafka::Kafka;
use crate::pipeline::ports::{Log, StateLog, StateRecord, Transaction};
use crate::wire::Topic;

/// How long a read may get nowhere. An open transaction can hold it up for a minute.
const STALL: Duration = Duration::from_secs(75);

/// librdkafka sends a partition nothing more while this many of its *records* are on their way, and
/// spins if another batch is ready meanwhile. So we begin no batch until it could be sent.
const MAX_IN_FLIGHT: i32 = 5;
/// What fits in one batch, and what a record takes there besides its key and value. The second also
/// keeps a batch within its limit of 10,000 records.
const BATCH_BYTES: usize = 950_000;
const RECORD_OVERHEAD: usize = 100;

/// Reads one partition of a compacted topic, up to an offset.
pub struct Replayer<'a> {
    cluster: &'a Cluster,
    consumer: BaseConsumer<Context>,
    topic: String,
    partition: i32,
}

impl<'a> Replayer<'a> {
    /// A reader that disturbs nobody.
    pub fn new(kafka: &Kafka, cluster: &'a Cluster, topic: String, partition: i32) -> Result<Self> {
        // However the user tunes the fetching of input, a restore must not dawdle.
        let mut settings = client::settings(kafka, &[])?;
        settings.set("fetch.min.bytes", "1").set("fetch.wait.max.ms", "10");
        settings.set("fetch.queue.backoff.ms", "5").set("max.partition.fetch.bytes", "8388608");
        Ok(Self { cluster, consumer: client::reader(kafka, settings)?, topic, partition })
    }
}

impl StateLog for Replayer<'_> {
    fn state_end(&mut self) -> Result<i64> {
        Ok(self.cluster.offsets(&self.topic, self.partition)?.1)
    }

    fn read_state(
        &mut self,
        range: Range<i64>,
        mut each: impl FnMut(i64, StateRecord),
    ) -> Result<()> {
        let Self { topic, partition, consumer, .. } = &*self;
        let mut next = range.start.max(self.cluster.offsets(topic, *partition)?.0);
        if next >= range.end {
            return Ok(());
        }
        // Compaction may have removed any offset, so the end is known only by reaching a later
        // record or the committed end. That end proves nothing until it is past the range.
        let mut moved = Instant::now();
        while consumer.fetch_watermarks(topic, *partition, PATIENCE)?.1 < range.end {
            if moved.elapsed() > STALL {
                bail!("a transaction on {topic} stays open");
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        let mut assignment = TopicPartitionList::new();
        assignment.add_partition_offset(topic, *partition, Offset::Offset(next))?;
        consumer.assign(&assignment)?;
        while next < range.end {
            match consumer.poll(Duration::from_millis(100)) {
                Some(Ok(message)) => {
                    (next, moved) = (message.offset() + 1, Instant::now());
                    if message.offset() < range.end {
                        let key = message.key().unwrap_or_default().into();
                        let value = message.payload().map(Into::into);
                        each(message.offset(), StateRecord { key, value });
                    }
                }
                Some(Err(KafkaError::PartitionEOF(_))) => break,
                Some(Err(error)) if client::is_refusal(error.rdkafka_error_code()) => {
                    return Err(failure(&format!("read {topic}"), error));
                }
                _ if moved.elapsed() > STALL => bail!("cannot read {topic} past offset {next}"),
                _ => {}
            }
        }
        Ok(consumer.unassign()?)
    }
}

/// Tells another thread how long a commit has been under way.
#[derive(Debug, Default)]
pub struct Stopwatch(Mutex<Option<Instant>>);

impl Stopwatch {
    /// The time so far, which is zero between commits.
    pub fn read(&self) -> Duration {
        self.0.lock().expect("no holder panics").map_or(Duration::ZERO, |began| began.elapsed())
    }

    fn set(&self, began: Option<Instant>) {
        *self.0.lock().expect("no holder panics") = began;
    }
}

/// A shard's transactional producer.
pub struct ShardLog<'a> {
    producer: BaseProducer<Context>,
    state: Replayer<'a>,
    /// The group's name, with no member or generation. The transactional id does the fencing, so a
    /// rebalance of other shards need not abort this one's transaction.
    group: ConsumerGroupMetadata,
    input: String,
    outputs: [String; Topic::ALL.len()],
    stopwatch: Option<&'a Stopwatch>,
}

impl<'a> ShardLog<'a> {
    /// Fences the shard's last writer, and aborts whatever that left open.
    pub fn open(kafka: &Kafka, cluster: &'a Cluster, shard: u32) -> Result<Self> {
        let state = Replayer::new(kafka, cluster, kafka.topic("state"), shard as i32)?;
        let defaults = [("retry.backoff.ms", "10")];
        let producer: BaseProducer<Context> = client::settings(kafka, &defaults)?
            .set("transactional.id", format!("{}.shard-{shard}", kafka.name))
            .create_with_context(Context::default())?;
        producer.init_transactions(PATIENCE).map_err(|error| failure("take the shard", error))?;
        Ok(Self {
            producer,
            group: state.consumer.group_metadata().context("the consumer has no group")?,
            state,
            input: kafka.input.clone(),
            outputs: Topic::ALL.map(|topic| kafka.topic(topic.as_str())),
            stopwatch: None,
        })
    }

    /// Runs `stopwatch` during each commit.
    pub fn timed_by(self, stopwatch: &'a Stopwatch) -> Self {
        Self { stopwatch: Some(stopwatch), ..self }
    }

    fn write(&self, transaction: Transaction) -> KafkaResult<()> {
        self.producer.begin_transaction()?;
        let outputs = transaction.messages.iter().map(|message| {
            (&self.outputs[message.topic as usize], None, message.key.as_ref(), &message.value)
        });
        let state = transaction.state.iter().map(|record| {
            (&self.state.topic, Some(self.state.partition), Some(&record.key), &record.value)
        });
        let mut batch = 0;
        for (topic, partition, key, value) in outputs.chain(state) {
            let bytes = RECORD_OVERHEAD + key.into_iter().chain(value).map(Vec::len).sum::<usize>();
            batch += bytes;
            if batch > BATCH_BYTES {
                self.await_deliveries(MAX_IN_FLIGHT - 1)?;
                batch = bytes;
            }
            self.send(BaseRecord {
                partition,
                key,
                payload: value.as_ref(),
                ..BaseRecord::to(topic)
            })?;
        }
        let mut offsets = TopicPartitionList::new();
        for (partition, offset) in transaction.offsets {
            offsets.add_partition_offset(&self.input, partition, Offset::Offset(offset))?;
        }
        // `Never` means the time that the transaction has left.
        self.producer.send_offsets_to_transaction(&offsets, &self.group, Timeout::Never)?;
        // A commit would flush by itself, but in steps of 100 ms.
        self.await_deliveries(0)?;
        self.producer.commit_transaction(Timeout::Never)
    }

    fn send(&self, mut record: BaseRecord<'_, Vec<u8>, Vec<u8>>) -> KafkaResult<()> {
        loop {
            match self.producer.send(record) {
                Err((KafkaError::MessageProduction(RDKafkaErrorCode::QueueFull), refused)) => {
                    record = refused;
                    self.await_deliveries(0)?;
                }
                sent => return sent.map_err(|(error, _)| error),
            }
        }
    }

    /// Waits until at most `most` records are on their way.
    fn await_deliveries(&self, most: i32) -> KafkaResult<()> {
        loop {
            let before = self.producer.in_flight_count();
            self.producer.context().take_undelivered().map_or(Ok(()), Err)?;
            if before <= most {
                return Ok(());
            }
            // A poll with a timeout would spin through its last millisecond.
            self.producer.poll(Duration::ZERO);
            if self.producer.in_flight_count() == before {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
    }
}

impl StateLog for ShardLog<'_> {
    fn state_end(&mut self) -> Result<i64> {
        self.state.state_end()
    }

    fn read_state(&mut self, range: Range<i64>, each: impl FnMut(i64, StateRecord)) -> Result<()> {
        self.state.read_state(range, each)
    }
}

impl Log for ShardLog<'_> {
    fn input_range(&mut self, partition: i32) -> Result<Range<i64>> {
        let (first, end) = self.state.cluster.offsets(&self.input, partition)?;
        Ok(first..end)
    }

    fn has_offsets(&mut self, partitions: &[i32]) -> Result<bool> {
        let mut list = TopicPartitionList::new();
        partitions.iter().for_each(|&partition| _ = list.add_partition(&self.input, partition));
        let found = self.state.consumer.committed_offsets(list, PATIENCE);
        let found = found.map_err(|error| failure("read the group's offsets", error))?;
        Ok(found.elements().iter().any(|at| matches!(at.offset(), Offset::Offset(_))))
    }

    fn commit(&mut self, transaction: Transaction) -> Result<()> {
        while self.state.consumer.poll(Duration::ZERO).is_some() {}
        self.stopwatch.inspect(|stopwatch| stopwatch.set(Some(Instant::now())));
        let written = self.write(transaction);
        self.stopwatch.inspect(|stopwatch| stopwatch.set(None));
        // There is no abort: the next `open` does that, and also settles a commit in doubt.
        written.map_err(|error| {
            let cause = self.producer.context().take_undelivered();
            failure("commit", cause.unwrap_or(error))
        })
    }
}

fn failure(job: &str, error: KafkaError) -> anyhow::Error {
    client::halt_if_refused(error.rdkafka_error_code(), anyhow!("cannot {job}: {error}"))
}

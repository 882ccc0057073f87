//! Looks topics up, and creates them.

use std::time::{Duration, Instant};

use anyhow::{Context as _, anyhow, bail};
use futures::executor::block_on;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, ResourceSpecifier, TopicReplication};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};

use super::client::{self, Context};
use crate::config::kafka::Kafka;
use crate::pipeline::Halt;

/// How long the brokers have to answer one request.
pub const PATIENCE: Duration = Duration::from_secs(10);

/// A topic to create.
#[derive(Clone, Debug)]
pub struct Topic {
    /// Its full name.
    pub name: String,
    /// How many partitions it gets.
    pub partitions: u32,
    /// Its settings, where they differ from the brokers' defaults.
    pub settings: &'static [(&'static str, &'static str)],
}

/// The brokers gave no answer. Waiting may help.
#[derive(Debug, thiserror::Error)]
#[error(
    "no answer from Kafka at {brokers} ({cause}). Check that a broker is running there, that \
     --brokers is right, and that [kafka.client] has the TLS and SASL options that it needs"
)]
pub struct Unreachable {
    brokers: String,
    cause: String,
}

/// A connection for questions about topics. Every call blocks, for a few seconds at most.
pub struct Cluster {
    kafka: Kafka,
    probe: BaseConsumer<Context>,
}

impl Cluster {
    /// Checks the settings. The first question makes the connection.
    pub fn new(kafka: &Kafka) -> anyhow::Result<Self> {
        let mut settings = client::settings(kafka, &[])?;
        // This client reads no records, and must see the true end of a partition.
        settings.set("isolation.level", "read_uncommitted");
        Ok(Self { kafka: kafka.clone(), probe: settings.create_with_context(Context::default())? })
    }

    /// How many partitions a topic has, if it exists.
    pub fn partitions(&self, topic: &str) -> anyhow::Result<Option<u32>> {
        self.partitions_within(topic, PATIENCE)
    }

    /// The same, unless the brokers take longer than `limit` to say.
    pub fn partitions_within(&self, topic: &str, limit: Duration) -> anyhow::Result<Option<u32>> {
        let metadata = self.answer(self.probe.fetch_metadata(Some(topic), limit))?;
        let Some(found) = metadata.topics().first() else { return Ok(None) };
        match found.error().map(RDKafkaErrorCode::from) {
            None => Ok(Some(found.partitions().len() as u32).filter(|&count| count > 0)),
            Some(
                RDKafkaErrorCode::UnknownTopicOrPartition | RDKafkaErrorCode::LeaderNotAvailable,
            ) => Ok(None),
            Some(code) => {
                let error = anyhow!("cannot look up the topic {topic}: {code}");
                Err(client::halt_if_refused(Some(code), error))
            }
        }
    }

    /// The first offset of a partition, and the one after its last, open transactions included.
    pub fn offsets(&self, topic: &str, partition: i32) -> anyhow::Result<(i64, i64)> {
        self.answer(self.probe.fetch_watermarks(topic, partition, PATIENCE))
    }

    /// Creates a topic unless it exists, and returns how many partitions it has.
    pub fn ensure(&self, topic: &Topic) -> anyhow::Result<u32> {
        let name = &topic.name;
        if let Some(partitions) = self.partitions(name)? {
            return Ok(partitions);
        }
        let copies = TopicReplication::Fixed(self.kafka.replication.map_or(-1, i32::from));
        let mut new = NewTopic::new(name, topic.partitions as i32, copies);
        new.config.extend(topic.settings);
        let results = block_on(self.admin()?.create_topics([&new], &admin_options()));
        match self.answer(results)?.pop() {
            Some(Ok(_)) => tracing::info!(topic = name, "created a topic"),
            Some(Err((_, RDKafkaErrorCode::TopicAlreadyExists))) | None => {}
            Some(Err((_, code))) => bail!(Halt::Setup(format!(
                "cannot create the topic {name}: {code}. Check `replication` and the right to \
                 create topics, or create it yourself with the settings {:?}",
                topic.settings
            ))),
        }
        // Brokers learn of a new topic a moment after the controller does.
        let deadline = Instant::now() + PATIENCE;
        while Instant::now() < deadline {
            if let Some(partitions) = self.partitions(name)? {
                return Ok(partitions);
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        Err(self.unreachable(format!("the new topic {name} has not appeared")))
    }

    /// One of a topic's settings, or none if the brokers answer without it, as they do when they
    /// deny the request.
    pub fn setting(&self, topic: &str, key: &str) -> anyhow::Result<Option<String>> {
        let resource = ResourceSpecifier::Topic(topic);
        let results = block_on(self.admin()?.describe_configs([&resource], &admin_options()));
        let mut results =
            results.map_err(|error| anyhow!("cannot read {key} of {topic}: {error}"))?;
        Ok(results.pop().and_then(|result| result.ok()?.get(key)?.value.clone()))
    }

    /// How many members a consumer group has.
    pub fn members(&self, group: &str) -> anyhow::Result<usize> {
        let groups = self.answer(self.probe.fetch_group_list(Some(group), PATIENCE))?;
        let busy =
            groups.groups().iter().filter(|group| !matches!(group.state(), "Empty" | "Dead"));
        Ok(busy.map(|group| group.members().len()).sum())
    }

    fn admin(&self) -> anyhow::Result<AdminClient<Context>> {
        let admin = client::settings(&self.kafka, &[])?.create_with_context(Context::default());
        admin.context("cannot make a Kafka client")
    }

    fn answer<T>(&self, result: Result<T, KafkaError>) -> anyhow::Result<T> {
        // The cause of a failure is among the client's events, which must be drained in any case.
        while self.probe.poll(Duration::from_millis(result.is_err().into())).is_some() {}
        result.map_err(|error| {
            self.unreachable(self.probe.context().trouble().unwrap_or_else(|| error.to_string()))
        })
    }

    fn unreachable(&self, cause: String) -> anyhow::Error {
        anyhow!(Unreachable { brokers: self.kafka.brokers.clone(), cause })
    }
}

fn admin_options() -> AdminOptions {
    AdminOptions::new().request_timeout(Some(PATIENCE)).operation_timeout(Some(PATIENCE))
}

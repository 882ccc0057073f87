//! Looks at the saved state, and discards it.

use std::collections::BTreeSet;

use anyhow::{Context as _, Result, ensure};

use super::cluster::Cluster;
use super::log::{ShardLog, Vigil};
use super::replayer::{self, Replayer};
use super::topics;
use crate::config::kafka::Kafka;
use crate::pipeline::ports::Log;
use crate::pipeline::state::{self, Starts, live_keys};
use crate::pipeline::{Layout, Summary};
use crate::wire::{Message, Topic};

/// Where the input is read from after a reset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Start {
    /// All that the topic still holds; its events are published again
    Earliest,
    /// Only what arrives from now on
    Latest,
}

/// Each shard's state, or why it cannot be restored. A running service is not disturbed.
pub fn inspect(kafka: &Kafka) -> Result<Vec<Result<Option<Summary>>>> {
    let (cluster, topic) = (Cluster::new(kafka)?, kafka.topic("state"));
    let shards = cluster.partitions(&topic)?;
    let shards = shards.with_context(|| format!("there is no topic {topic}; is --name right?"))?;
    Ok((0..shards).map(|shard| replayer::inspect(kafka, &cluster, shard)).collect())
}

/// Discards every shard's state, and with it the communities and memberships that it published.
/// Returns the number of shards.
pub fn reset(kafka: &Kafka, start: Start) -> Result<u32> {
    let cluster = Cluster::new(kafka)?;
    let partitions = topics::input_partitions(kafka, cluster.partitions(&kafka.input)?)?;
    ensure!(
        cluster.members(&kafka.name)? == 0,
        "the group {} still has members. Stop every replica, and allow some seconds for any that \
         was killed to be missed",
        kafka.name
    );
    let shards = topics::prepare(kafka, &cluster, partitions)?;
    // Fencing every shard first ends their transactions, which would hold up the reading below.
    let vigil = Vigil::default();
    let logs = (0..shards).map(|shard| ShardLog::open(kafka, &cluster, shard, &vigil));
    let mut logs = logs.collect::<Result<Vec<_>>>()?;
    logs.iter_mut().try_for_each(state::begin_reset)?;
    state::withdraw(&mut logs[0], tombstones(kafka, &cluster)?)?;
    for (shard, log) in (0..).zip(&mut logs) {
        let layout = Layout { input: kafka.input.clone(), partitions, shards, shard };
        let mut starts = Starts::default();
        for partition in 0..partitions as i32 {
            if layout.owns(partition) {
                let held = log.input_range(partition)?;
                starts.input.push((
                    partition,
                    if start == Start::Earliest { held.start } else { held.end },
                ));
            } else {
                starts.strays.push((partition, log.strays_range(partition)?.end));
            }
        }
        state::finish_reset(log, starts)?;
    }
    Ok(shards)
}

/// A tombstone for every key of the compacted outputs. Ids begin again at 1, so none may linger.
fn tombstones(kafka: &Kafka, cluster: &Cluster) -> Result<Vec<Message>> {
    let mut messages = Vec::new();
    for topic in Topic::ALL.into_iter().filter(|topic| topic.is_compacted()) {
        let (name, mut keys) = (kafka.topic(topic.as_str()), BTreeSet::new());
        for partition in 0..cluster.partitions(&name)?.unwrap_or(0) as i32 {
            keys.extend(live_keys(&mut Replayer::new(kafka, cluster, name.clone(), partition)?)?);
        }
        messages.extend(keys.into_iter().map(|key| Message {
            topic,
            key: Some(key),
            value: None,
            headers: Vec::new(),
        }));
    }
    Ok(messages)
}

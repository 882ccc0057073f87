//! What `/healthz` and `/readyz` answer.

use std::time::{Duration, Instant};

/// Well past the longest call that may block, a transaction's commit.
const STALL: Duration = Duration::from_secs(300);

/// Why a probe fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unwell {
    /// The main loop no longer comes round.
    #[error("the main loop has been stuck for {0} seconds")]
    Stalled(u64),
    /// The process was asked to stop.
    #[error("stopping")]
    Stopping,
    /// Kafka does not answer.
    #[error("Kafka does not answer")]
    NoBroker,
    /// The consumer group has not dealt out its shards yet.
    #[error("waiting to join the consumer group")]
    Starting,
    /// This shard's state is being read.
    #[error("restoring shard {0}")]
    Restoring(u32),
}

#[derive(Default)]
pub(super) struct Health {
    pub beat: Option<Instant>,
    /// Whether Kafka answered when last asked.
    pub broker: Option<bool>,
    pub joined: bool,
    pub stopping: bool,
}

impl Health {
    /// A restart cannot mend an absent broker, so only a stall counts here.
    pub fn alive(&self, now: Instant) -> Result<(), Unwell> {
        match self.beat.map(|beat| now.duration_since(beat)) {
            Some(silence) if silence > STALL && self.broker != Some(false) => {
                Err(Unwell::Stalled(silence.as_secs()))
            }
            _ => Ok(()),
        }
    }

    pub fn ready(&self, now: Instant, restoring: Option<u32>) -> Result<(), Unwell> {
        self.alive(now)?;
        let faults = [
            self.stopping.then_some(Unwell::Stopping),
            (self.broker == Some(false)).then_some(Unwell::NoBroker),
            (!self.joined).then_some(Unwell::Starting),
            restoring.map(Unwell::Restoring),
        ];
        faults.into_iter().flatten().next().map_or(Ok(()), Err)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stuck_loop_is_dead_unless_it_waits_for_kafka() {
        let start = Instant::now();
        let mut health = Health { beat: Some(start), ..Health::default() };
        assert_eq!(health.alive(start + STALL), Ok(()));
        assert_eq!(health.alive(start + 2 * STALL), Err(Unwell::Stalled(600)));
        health.broker = Some(false);
        assert_eq!(health.alive(start + 2 * STALL), Ok(()));
    }
}

//! The service: waits for Kafka, makes its topics, and runs the shards that fall to it.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::cluster::{Cluster, Unreachable};
use super::group::Member;
use super::subscriber::Subscribers;
use super::topics;
use super::worker::Workers;
use crate::alerts::Dispatcher;
use crate::config::Config;
use crate::pipeline::{Audience, Halt};
use crate::telemetry::Telemetry;

/// How soon a thread that has nothing to do notices a stop.
const POLL: Duration = Duration::from_millis(200);
/// How often the brokers are asked whether they are there.
const PROBE_PACE: Duration = Duration::from_secs(2);
/// A broker that takes longer to answer, or to commit, makes the service unready.
const SLOW: Duration = Duration::from_secs(5);
/// How long a stop waits for commits and snapshots. Docker kills after 10 s.
const STOP_DEADLINE: Duration = Duration::from_secs(8);

/// How a replica comes by its shards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ownership {
    /// The consumer group deals them out.
    Group,
    /// It takes the one shard of a cluster that is its own, and whose topics are ready.
    Sole,
}

/// A running service.
pub struct Service {
    shared: Arc<Shared>,
    /// Disconnects when the service's thread has ended.
    ended: mpsc::Receiver<()>,
}

/// What the service's threads have in common.
pub(super) struct Shared {
    pub config: Config,
    pub cluster: Cluster,
    pub audience: Audience,
    pub telemetry: Telemetry,
    /// How many partitions the input topic had when last asked.
    pub partitions: AtomicU32,
    pub stop: CancellationToken,
    failure: Mutex<Option<anyhow::Error>>,
}

impl Service {
    /// Checks the settings, and starts on a thread of its own. It runs until `stop` is cancelled,
    /// and cancels that itself if it cannot go on.
    pub fn start(
        config: Config,
        ownership: Ownership,
        audience: Audience,
        alerts: Vec<Dispatcher>,
        telemetry: Telemetry,
        stop: CancellationToken,
    ) -> Result<Self> {
        config.kafka.validate()?;
        let (cluster, partitions) = (Cluster::new(&config.kafka)?, AtomicU32::new(0));
        let failure = Mutex::new(None);
        let shared =
            Arc::new(Shared { config, cluster, audience, telemetry, partitions, stop, failure });
        let ((running, ended), service) = (mpsc::channel(), Arc::clone(&shared));
        thread::Builder::new().name("group".into()).spawn(move || {
            let _guard = service.stop.clone().drop_guard();
            if let Err(error) = service.run(ownership, alerts) {
                service.halt(error);
            }
            drop(running);
        })?;
        Ok(Self { shared, ended })
    }

    /// Stops, and returns the reason if the service had given up. It waits only so long for Kafka:
    /// whatever was not committed is done again after the next start.
    pub fn stop(self) -> Result<()> {
        self.shared.telemetry.stopping();
        self.shared.stop.cancel();
        if self.ended.recv_timeout(STOP_DEADLINE) == Err(mpsc::RecvTimeoutError::Timeout) {
            tracing::warn!(
                "Kafka did not answer in time; the next start resumes from the last commit"
            );
        }
        self.shared.failure.lock().expect("no holder panics").take().map_or(Ok(()), Err)
    }
}

impl Shared {
    /// Stops the service for a reason. The first is the one reported.
    pub fn halt(&self, error: anyhow::Error) {
        self.failure.lock().expect("no holder panics").get_or_insert(error);
        self.stop.cancel();
    }

    fn run(self: &Arc<Self>, ownership: Ownership, alerts: Vec<Dispatcher>) -> Result<()> {
        let shards = if ownership == Ownership::Sole { Some(1) } else { self.prepare()? };
        let Some(shards) = shards else { return Ok(()) };
        let kafka = &self.config.kafka;
        let alerts: Vec<_> = alerts.into_iter().map(Arc::new).collect();
        let Some(_subscribers) = self.wait_for(|_| Subscribers::start(kafka, &alerts))? else {
            return Ok(());
        };
        let workers = Arc::new(Mutex::new(Workers::new(Arc::clone(self), shards)));
        let lock = || workers.lock().expect("no holder panics");
        let member = match ownership {
            Ownership::Group => Some(Member::join(kafka, workers.clone(), self.telemetry.clone())?),
            Ownership::Sole => {
                lock().start(0);
                self.telemetry.joined();
                None
            }
        };
        let (watcher, watched) = (Arc::clone(self), Arc::clone(&workers));
        thread::Builder::new().name("probe".into()).spawn(move || watcher.watch(&watched))?;

        while !self.stop.is_cancelled() {
            self.telemetry.beat();
            match &member {
                Some(member) => member.poll(POLL).unwrap_or_else(|error| self.halt(error)),
                None => thread::sleep(POLL),
            }
        }
        // The shards are saved before the member leaves, which is when others are given them.
        lock().finish();
        Ok(())
    }

    /// Waits for the brokers and the input topic, and makes the other topics. Returns the number
    /// of shards, unless it was stopped first.
    fn prepare(&self) -> Result<Option<u32>> {
        let (kafka, cluster) = (&self.config.kafka, &self.cluster);
        self.wait_for(|found| {
            let partitions = topics::input_partitions(kafka, found)?;
            topics::check_not_lost(kafka, cluster)?;
            topics::prepare(kafka, cluster, partitions)
        })
    }

    /// Tries `job` whenever the brokers answer, until it succeeds, needs a person, or the service
    /// is stopped. It is told how many partitions the input topic has.
    fn wait_for<T>(&self, job: impl Fn(Option<u32>) -> Result<T>) -> Result<Option<T>> {
        let mut complained = None::<Instant>;
        while !self.stop.is_cancelled() {
            let attempt = self.probe().and_then(|found| {
                self.telemetry.broker_up();
                job(found)
            });
            match attempt {
                Ok(done) => return Ok(Some(done)),
                Err(error) if error.is::<Halt>() => return Err(error),
                Err(error) if error.is::<Unreachable>() => self.telemetry.broker_down(error),
                Err(error) => {
                    if complained.is_none_or(|at| at.elapsed() > Duration::from_secs(60)) {
                        tracing::warn!("{error:#}. Waiting for it");
                        complained = Some(Instant::now());
                    }
                }
            }
            self.pause(PROBE_PACE / 4);
        }
        Ok(None)
    }

    /// Keeps `/readyz` true to how Kafka is answering, even while there is nothing to commit.
    fn watch(&self, workers: &Mutex<Workers>) {
        while !self.stop.is_cancelled() {
            let answer = self.probe();
            let commit = workers.lock().expect("no holder panics").longest_commit();
            match answer {
                Err(error) => self.telemetry.broker_down(error),
                Ok(_) if commit > SLOW => {
                    self.telemetry.broker_down(format_args!("a commit has taken {commit:.0?}"));
                }
                Ok(_) => self.telemetry.broker_up(),
            }
            self.pause(PROBE_PACE);
        }
    }

    fn probe(&self) -> Result<Option<u32>> {
        let partitions = self.cluster.partitions_within(&self.config.kafka.input, SLOW)?;
        self.partitions.store(partitions.unwrap_or(0), Ordering::Relaxed);
        Ok(partitions)
    }

    fn pause(&self, time: Duration) {
        let began = Instant::now();
        while began.elapsed() < time && !self.stop.is_cancelled() {
            thread::sleep(POLL);
        }
    }
}

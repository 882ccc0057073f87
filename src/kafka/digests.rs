//! Sends each shard's digests from the replica that holds it.
//!
//! Each receiver has a thread, and a mark for each shard. A mark is saved after a delivery, so a
//! crash can repeat a digest, and cannot lose it. Marks are the offsets of a group with no members,
//! on the partitions of the state topic, so they need no topic of their own and outlast a reset.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::Result;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::{Offset, TopicPartitionList};

use super::client::{self, Context};
use super::cluster::PATIENCE;
use crate::alerts::{Dispatcher, Mark, Schedule};
use crate::config::Config;
use crate::model::Timestamp;
use crate::view::digest::{Digest, Range};
use crate::view::{Feed, History};

/// How often a thread looks at the clock, and a shard says which feeds it has.
const GLANCE: Duration = Duration::from_millis(500);
/// How often marks are saved in any case. Kafka expires those that are left alone for a week.
const RENEWAL: Duration = Duration::from_secs(3_600);
/// The pause after Kafka has failed.
const RETRY: Duration = Duration::from_secs(5);
/// How long a stop waits for a request in flight, and for its mark.
const GRACE: Duration = Duration::from_secs(2);

/// The shards that this replica has restored and is working on.
#[derive(Clone, Default)]
pub(super) struct Holdings(Arc<Mutex<BTreeMap<u32, Holding>>>);

#[derive(Clone)]
struct Holding {
    /// When the shard was restored. It tells one tenure from another.
    since: Timestamp,
    feeds: Vec<Arc<Feed>>,
}

/// A shard's entry in the [`Holdings`], until this is dropped.
pub(super) struct Tenure {
    holdings: Holdings,
    shard: u32,
    since: Timestamp,
    told: Option<Instant>,
}

impl Holdings {
    pub fn tenure(&self, shard: u32) -> Tenure {
        Tenure { holdings: self.clone(), shard, since: now(), told: None }
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<u32, Holding>> {
        self.0.lock().expect("no holder panics")
    }

    fn is_held(&self, shard: u32, since: Timestamp) -> bool {
        self.lock().get(&shard).is_some_and(|holding| holding.since == since)
    }
}

impl Tenure {
    /// Says which feeds the shard has, unless that was done a moment ago.
    pub fn tell(&mut self, feeds: impl FnOnce() -> Vec<Arc<Feed>>) {
        if self.told.is_none_or(|told| told.elapsed() > GLANCE) {
            let holding = Holding { since: self.since, feeds: feeds() };
            self.holdings.lock().insert(self.shard, holding);
            self.told = Some(Instant::now());
        }
    }
}

impl Drop for Tenure {
    fn drop(&mut self) {
        self.holdings.lock().remove(&self.shard);
    }
}

/// The threads of the receivers that get digests. Dropping this stops them.
pub(super) struct Digests {
    stops: Vec<mpsc::Sender<()>>,
    /// Disconnects when the last thread has ended.
    ended: mpsc::Receiver<()>,
}

impl Digests {
    pub fn start(
        config: &Config,
        shards: u32,
        holdings: &Holdings,
        dispatchers: &[Arc<Dispatcher>],
    ) -> Result<Self> {
        let ((running, ended), mut stops) = (mpsc::channel::<()>(), Vec::new());
        for dispatcher in dispatchers {
            let Some(schedule) = dispatcher.schedule() else { continue };
            let group = format!("{}.digests.{}", config.kafka.name, dispatcher.name());
            let mut settings = client::settings(&config.kafka, &[])?;
            settings.set("group.id", &group).remove("group.instance.id");
            let consumer = settings.create_with_context(Context::default())?;
            let (stop, stopped) = mpsc::channel();
            let mut courier = Courier {
                marks: Marks { consumer, topic: config.kafka.topic("state"), shards },
                page: config.web.public_url.as_ref().map(ToString::to_string).unwrap_or_default(),
                dispatcher: Arc::clone(dispatcher),
                holdings: holdings.clone(),
                known: BTreeMap::new(),
                stop: stopped,
                schedule,
                group,
            };
            let running = running.clone();
            stops.push(stop);
            std::thread::Builder::new().name(format!("digests-{}", dispatcher.name())).spawn(
                move || {
                    courier.run();
                    drop(running);
                },
            )?;
        }
        Ok(Self { stops, ended })
    }
}

impl Drop for Digests {
    fn drop(&mut self) {
        self.stops.clear();
        let _ = self.ended.recv_timeout(GRACE);
    }
}

/// One receiver's marks in Kafka.
struct Marks {
    consumer: BaseConsumer<Context>,
    topic: String,
    shards: u32,
}

impl Marks {
    /// Those of every shard that has one.
    fn load(&self) -> Result<BTreeMap<u32, Mark>> {
        let mut all = TopicPartitionList::new();
        (0..self.shards).for_each(|shard| _ = all.add_partition(&self.topic, shard as i32));
        let mut marks = BTreeMap::new();
        for place in self.consumer.committed_offsets(all, PATIENCE)?.elements() {
            place.error()?;
            let mark = serde_json::from_str(place.metadata()).ok();
            marks.extend(mark.map(|mark| (place.partition() as u32, mark)));
        }
        Ok(marks)
    }

    /// The offset is only for people to read. As a time it lies past the end, so it shows no lag.
    fn save(&self, shard: u32, mark: &Mark) -> Result<()> {
        let mut list = TopicPartitionList::new();
        let mut place = list.add_partition(&self.topic, shard as i32);
        place.set_offset(Offset::Offset(mark.until))?;
        place.set_metadata(serde_json::to_string(mark)?);
        Ok(self.consumer.commit(&list, CommitMode::Sync)?)
    }
}

/// One receiver's thread.
struct Courier {
    dispatcher: Arc<Dispatcher>,
    schedule: Schedule,
    page: String,
    group: String,
    marks: Marks,
    holdings: Holdings,
    known: BTreeMap<u32, Progress>,
    stop: mpsc::Receiver<()>,
}

/// A shard's mark during one tenure.
struct Progress {
    since: Timestamp,
    mark: Mark,
    /// What Kafka last took, and when.
    saved: Option<(Mark, Instant)>,
}

impl Progress {
    /// Saves the mark, if it has changed or is due for renewal.
    fn save(&mut self, shard: u32, marks: &Marks) -> Result<()> {
        if self.saved.as_ref().is_none_or(|(mark, at)| *mark != self.mark || at.elapsed() > RENEWAL)
        {
            marks.save(shard, &self.mark)?;
            self.saved = Some((self.mark.clone(), Instant::now()));
        }
        Ok(())
    }
}

impl Courier {
    fn run(&mut self) {
        let mut is_failing = false;
        let pause = |is_failing| if is_failing { RETRY } else { GLANCE };
        while self.stop.recv_timeout(pause(is_failing)) == Err(RecvTimeoutError::Timeout) {
            while self.marks.consumer.poll(Duration::ZERO).is_some() {}
            let held = self.holdings.lock().clone();
            self.known.retain(|shard, of| held.get(shard).is_some_and(|now| now.since == of.since));
            let outcome = held.iter().try_for_each(|(&shard, holding)| self.serve(shard, holding));
            if is_failing || outcome.is_err() {
                let explain =
                    |error| format!("{error} (it needs the ACL Read on the group {})", self.group);
                self.dispatcher.digests_wait(outcome.as_ref().err().map(explain));
            }
            is_failing = outcome.is_err();
        }
    }

    /// Sends what is due of one shard.
    fn serve(&mut self, shard: u32, holding: &Holding) -> Result<()> {
        let Self { dispatcher, schedule, marks, holdings, known, .. } = self;
        // Another shard's delivery may have taken hours, and the mark is then another replica's.
        if !holdings.is_held(shard, holding.since) {
            return Ok(());
        }
        let wanted = holding.feeds.iter().filter(|feed| dispatcher.wants_digest_of(feed.name()));
        let feeds: BTreeMap<_, _> = wanted.map(|feed| (Mark::key(feed.name()), feed)).collect();
        let own = match known.entry(shard) {
            Entry::Occupied(own) => own.into_mut(),
            Entry::Vacant(place) => {
                let first = || schedule.first_mark(dispatcher.created().into());
                let mark = marks.load()?.remove(&shard).unwrap_or_else(first);
                place.insert(Progress { since: holding.since, mark, saved: None })
            }
        };
        own.mark.has_feeds = !feeds.is_empty();
        own.save(shard, marks)?;
        let Some(end) = schedule.due(&own.mark, holding.since, now()) else { return Ok(()) };

        let mut round: Vec<_> = feeds.iter().map(|(&key, &feed)| (key, Some(feed))).collect();
        // A service that has no feed at all still gives one sign of life.
        if shard == 0 && round.is_empty() && marks.load()?.values().all(|mark| !mark.has_feeds) {
            round.push((Mark::key(None), None));
        }
        round.retain(|&(key, _)| own.mark.awaits(key));
        for (key, feed) in round {
            let own = known.get(&shard).expect("it stays during the round");
            let digest = match feed.map(|feed| (feed.name(), feed.read())) {
                Some((name, history)) => {
                    Digest::new(name, &history, schedule.range(&own.mark, key, &history, end))
                }
                None => {
                    let range = Range::between(Timestamp::from_seconds(own.mark.until), end);
                    Digest::new(None, &History::default(), range)
                }
            };
            let go_on = || {
                // A receiver may be down for longer than Kafka keeps a mark. A failure here is
                // met again, and reported, after the delivery.
                let held =
                    known.iter_mut().filter(|(shard, of)| holdings.is_held(**shard, of.since));
                held.for_each(|(&shard, of)| _ = of.save(shard, marks));
                holdings.is_held(shard, holding.since)
            };
            if dispatcher.send_digest((&digest, end), &self.page, &self.stop, go_on).is_err() {
                return Ok(());
            }
            let own = known.get_mut(&shard).expect("it stays during the round");
            own.mark.taken(key, end, digest.latest.unwrap_or(digest.from).min(digest.to));
            own.save(shard, marks)?;
        }
        let own = known.get_mut(&shard).expect("it stays during the round");
        own.mark.finish(end, &Vec::from_iter(feeds.into_keys()));
        own.save(shard, marks)
    }
}

fn now() -> Timestamp {
    jiff::Timestamp::now().into()
}

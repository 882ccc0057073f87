//! Turns the three forms of record into plain links.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_128;

use crate::model::{Name, Record, Timestamp};

/// How many of a resource's latest other users an appearance is linked to. Linking to all would
/// grow with the square of their number.
pub const CO_APPEARANCES: usize = 5;

/// One actor citing, or writing to, another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link<'a> {
    /// Who cites.
    pub source: &'a str,
    /// When.
    pub source_time: Timestamp,
    /// Who is cited.
    pub target: &'a str,
    /// When the target wrote what is cited. Never after `source_time`.
    pub target_time: Timestamp,
    /// How many repeats it counts as.
    pub weight: f32,
}

/// Stands for an id or a resource, which may be long. At 128 bits, two never meet by chance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key(pub u64, pub u64);

impl Key {
    #[inline]
    fn of(text: &str) -> Self {
        let hash = xxh3_128(text.as_bytes());
        Self(hash as u64, (hash >> 64) as u64)
    }
}

/// An actor at some time.
#[derive(Clone, Debug)]
pub(super) struct Act {
    pub actor: Name,
    pub time: Timestamp,
}

impl Act {
    fn of(record: &Record<'_>) -> Self {
        Self { actor: Name::new(&record.source), time: record.time }
    }
}

type Items = IndexMap<Key, Act, RandomState>;
type Waiting = HashMap<Key, SmallVec<[(Act, f32); 1]>>;

/// Remembers items and resources, so that later records can be linked to their actors.
#[derive(Debug, Default)]
pub struct Resolver {
    /// In order of arrival, so that recent items lie together in memory.
    pub(super) items: Items,
    /// Citations that came before their item, with their weights, by its id.
    pub(super) waiting: Waiting,
    /// Each resource's latest distinct users, oldest first.
    pub(super) users: HashMap<Key, Vec<Act>>,
    unresolved: u64,
}

impl Resolver {
    pub(super) fn new(items: Items, waiting: Waiting, users: HashMap<Key, Vec<Act>>) -> Self {
        Self { items, users, unresolved: count(&waiting), waiting }
    }

    /// Whether a record with this one's id has been resolved, and not yet forgotten.
    #[inline]
    pub fn repeats(&self, record: &Record<'_>) -> bool {
        record.id.as_deref().is_some_and(|id| self.items.contains_key(&Key::of(id)))
    }

    /// Emits the record's links, and those of earlier citations that were waiting for it. The record
    /// must not be a [repeat](Self::repeats).
    #[inline]
    pub fn resolve(&mut self, record: &Record<'_>, mut emit: impl FnMut(Link<'_>)) {
        for target in &record.targets {
            emit(link(record, target, record.target_time.unwrap_or(record.time)));
        }
        if !record.cites.is_empty() {
            self.cite(record, &mut emit);
        }
        if let Some(resource) = &record.resource {
            self.appear(record, resource, &mut emit);
        }
        if let Some(id) = &record.id {
            self.register(record, Key::of(id), &mut emit);
        }
    }

    fn cite(&mut self, record: &Record<'_>, emit: &mut impl FnMut(Link<'_>)) {
        for id in record.cites.iter().map(|id| Key::of(id)) {
            if let Some(item) = self.items.get(&id) {
                emit(link(record, &item.actor, item.time));
            } else {
                self.waiting.entry(id).or_default().push((Act::of(record), record.weight));
                self.unresolved += 1;
            }
        }
    }

    fn appear(&mut self, record: &Record<'_>, resource: &str, emit: &mut impl FnMut(Link<'_>)) {
        let users = self.users.entry(Key::of(resource)).or_default();
        users.retain(|user| user.actor != record.source);
        users.drain(..users.len().saturating_sub(CO_APPEARANCES));
        users.iter().for_each(|user| emit(link(record, &user.actor, user.time)));
        users.push(Act::of(record));
    }

    fn register(&mut self, record: &Record<'_>, id: Key, emit: &mut impl FnMut(Link<'_>)) {
        self.items.insert(id, Act::of(record));
        for (citer, weight) in self.waiting.remove(&id).unwrap_or_default() {
            self.unresolved -= 1;
            emit(Link {
                source: &citer.actor,
                source_time: citer.time,
                target: &record.source,
                target_time: record.time.min(citer.time),
                weight,
            });
        }
    }

    /// How many citations are waiting for their item.
    pub fn unresolved(&self) -> u64 {
        self.unresolved
    }

    /// How many items, resources and waiting citations it holds.
    pub fn held(&self) -> u64 {
        (self.items.len() + self.users.len()) as u64 + self.unresolved
    }

    /// Forgets all that happened before `horizon`, and returns how many waiting citations that
    /// gave up. Takes time in all that it holds.
    pub fn forget(&mut self, horizon: Timestamp) -> u64 {
        self.items.retain(|_, item| item.time >= horizon);
        self.users.retain(|_, users| {
            users.retain(|user| user.time >= horizon);
            !users.is_empty()
        });
        self.waiting.retain(|_, citations| {
            citations.retain(|(citer, _)| citer.time >= horizon);
            !citations.is_empty()
        });
        let waiting = count(&self.waiting);
        std::mem::replace(&mut self.unresolved, waiting) - waiting
    }
}

fn count(waiting: &Waiting) -> u64 {
    waiting.values().map(|citations| citations.len() as u64).sum()
}

#[inline]
fn link<'a>(record: &'a Record<'_>, target: &'a str, target_time: Timestamp) -> Link<'a> {
    Link {
        source: &record.source,
        source_time: record.time,
        target,
        target_time: target_time.min(record.time),
        weight: record.weight,
    }
}

//! Messages that are written as several rows under one id, such as a row for each recipient.
//!
//! Rows are of one message if they have the same feed, id, source and time. Any other row with that
//! id is a repeat, and is left for the engine to drop.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_128;

use crate::model::{Record, Timestamp};
use crate::wire::{Field, encode_content};

/// The most memory that rows of one instant take while they wait for the rest of their messages:
/// as much as one run of a sort. Only coarse dates in a huge file reach it.
const HELD_BYTES: u64 = 32 << 20;

/// Stands for a message or its links. At 64 bits, two never meet by chance within one instant.
fn digest(parts: impl Hash) -> u64 {
    FixedState::default().hash_one(parts)
}

#[inline]
fn message_of(record: &Record<'_>) -> Option<u64> {
    Some(digest((record.id.as_ref()?, &record.feed, &record.source, record.time.micros())))
}

/// Watches rows that come in time order for a message that has several. It holds no row, so a file
/// that has no such message costs next to nothing.
#[derive(Default)]
pub(super) struct Lookout {
    instant: Timestamp,
    /// The links in the first row of each recent message.
    links: HashMap<u64, u64>,
}

impl Lookout {
    /// So many messages are kept past their instant, which spares clearing the table at every row.
    const KEPT: usize = 256;

    /// Whether `record` may add to an earlier row.
    #[inline]
    pub fn continues(&mut self, record: &Record<'_>) -> bool {
        let Some(message) = message_of(record) else { return false };
        let is_later = std::mem::replace(&mut self.instant, record.time) != record.time;
        if is_later && self.links.len() > Self::KEPT {
            self.links.clear();
            self.links.shrink_to(2 * Self::KEPT);
        }
        let links = digest((
            &record.targets,
            record.target_time.map(Timestamp::micros),
            &record.cites,
            &record.resource,
        ));
        *self.links.entry(message).or_insert(links) != links
    }
}

/// The rows of one message, each with what its reader wants back.
pub(crate) type Rows<T> = SmallVec<(Record<'static>, T), 1>;

/// Takes rows in time order, and gives messages in the order of their first rows.
pub(crate) struct Gatherer<T> {
    held: VecDeque<(Rows<T>, u64)>,
    /// Where each held message is, counted from the first that there ever was.
    places: HashMap<u64, usize>,
    given: usize,
    bytes: u64,
    instant: Timestamp,
}

impl<T> Gatherer<T> {
    pub fn new() -> Self {
        let (held, places) = Default::default();
        Self { held, places, given: 0, bytes: 0, instant: Timestamp::MIN }
    }

    /// Whether `record` can go on at once, without being pushed.
    #[inline]
    pub fn lets_by(&self, record: &Record<'_>) -> bool {
        record.id.is_none() && self.held.is_empty()
    }

    /// Takes a row, whose `tag` holds so many bytes.
    pub fn push(&mut self, record: Record<'static>, tag: T, bytes: usize) {
        let bytes = record.bytes() + (size_of::<T>() + bytes) as u64;
        (self.instant, self.bytes) = (record.time, self.bytes + bytes);
        let next = self.given + self.held.len();
        match message_of(&record).map(|message| self.places.entry(message)) {
            Some(Entry::Occupied(place)) => {
                let (rows, weight) = &mut self.held[place.get() - self.given];
                rows.push((record, tag));
                return *weight += bytes;
            }
            Some(Entry::Vacant(place)) => _ = place.insert(next),
            None => {}
        }
        self.held.push_back((SmallVec::from([(record, tag)]), bytes));
    }

    /// The next message, if no more rows can be added to it.
    pub fn pop(&mut self) -> Option<Rows<T>> {
        let (first, _) = &self.held.front()?.0[0];
        let may_grow = first.id.is_some() && first.time == self.instant && self.bytes <= HELD_BYTES;
        if may_grow { None } else { self.pop_any() }
    }

    /// The next message, now that its instant or the file has ended.
    pub fn pop_any(&mut self) -> Option<Rows<T>> {
        let (rows, bytes) = self.held.pop_front()?;
        if let Some(message) = message_of(&rows[0].0) {
            self.places.remove(&message);
        }
        (self.given, self.bytes) = (self.given + 1, self.bytes - bytes);
        Some(rows)
    }
}

/// What the rows of one message come to.
pub(crate) struct Joined<T> {
    pub parts: Rows<T>,
    pub repeats: Vec<(Record<'static>, T)>,
}

/// Joins the `rows` of one message into as few records as can hold them, each with the tag of its
/// first row. Links that have gone out before, in the rows `sent`, are left out.
///
/// One record bears the message's id. Rows with another weight, target time or resource, or past
/// `max_links`, need another, whose id is made of its content. A row that adds nothing is a true
/// repeat, and is returned apart.
pub(crate) fn join<T>(sent: &[Record<'_>], rows: Rows<T>, max_links: usize) -> Joined<T> {
    if sent.is_empty() && rows.len() == 1 {
        return Joined { parts: rows, repeats: Vec::new() };
    }
    let mut known = Known::default();
    sent.iter().for_each(|record| _ = known.news(record));
    let (mut parts, mut repeats) = (Rows::<T>::new(), Vec::new());
    let mut open = HashMap::<u64, usize>::default();
    for (row, tag) in rows {
        let news = known.news(&row);
        let links = |record: &Record<'_>| record.targets.len() + record.cites.len();
        let is_first = sent.is_empty() && parts.is_empty();
        if !is_first && links(&news) == 0 && news.resource.is_none() {
            repeats.push((row, tag));
            continue;
        }
        let kind = digest((news.weight.to_bits(), news.target_time.map(Timestamp::micros)));
        match open.get(&kind).map(|&at| &mut parts[at].0) {
            Some(part) if news.resource.is_none() && links(part) + links(&news) <= max_links => {
                part.targets.extend(news.targets);
                part.cites.extend(news.cites);
            }
            _ => {
                open.insert(kind, parts.len());
                parts.push((news, tag));
            }
        }
    }
    for (part, _) in parts.iter_mut().skip(usize::from(sent.is_empty())) {
        let mut content = Vec::new();
        encode_content(part, &mut content);
        part.id = Some(format!("part:{:032x}", xxh3_128(&content)).into());
    }
    Joined { parts, repeats }
}

/// The links of a message so far.
#[derive(Default)]
struct Known(HashSet<u64>);

impl Known {
    /// `row` without the links that earlier rows had. They are all known from now on.
    fn news<'t>(&mut self, row: &Record<'t>) -> Record<'t> {
        let mut added = Vec::new();
        let mut is_new = |field: Field, name: &str| {
            // A paper may cite one author's work of two years.
            let time = row.target_time.filter(|_| field == Field::Target).map(Timestamp::micros);
            let link = digest((field as u8, name, time));
            added.push(link);
            !self.0.contains(&link)
        };
        let mut news = row.clone();
        news.targets.retain(|name| is_new(Field::Target, name));
        news.cites.retain(|name| is_new(Field::Cites, name));
        news.resource.take_if(|name| !is_new(Field::Resource, name));
        self.0.extend(added);
        news
    }
}

//! One value for each feed, up to a limit.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::model::{Name, Reason};
use crate::wire::Fault;

/// Values by feed, in the order in which the feeds first came.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Feeds<T> {
    entries: Vec<(Option<Name>, T)>,
    pub limit: usize,
    /// Places in `entries`, by name; the unnamed feed has the empty one. Filled on first use.
    #[serde(skip)]
    places: HashMap<Name, usize>,
}

impl<T> Feeds<T> {
    pub fn new(limit: usize) -> Self {
        Self { entries: Vec::new(), limit, places: HashMap::default() }
    }

    /// The value of `feed`, made by `new` if there is none and there is room.
    #[inline]
    pub fn entry(&mut self, feed: Option<&str>, new: impl FnOnce() -> T) -> Result<&mut T, Fault> {
        let place = match self.place(feed) {
            Some(place) => place,
            None => self.add(feed, new)?,
        };
        Ok(&mut self.entries[place].1)
    }

    pub fn get_mut(&mut self, feed: Option<&str>) -> Option<&mut T> {
        self.place(feed).map(|place| &mut self.entries[place].1)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Option<&Name>, &T)> {
        self.entries.iter().map(|(feed, value)| (feed.as_ref(), value))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.entries.iter_mut().map(|(_, value)| value)
    }

    #[inline]
    fn place(&mut self, feed: Option<&str>) -> Option<usize> {
        match (feed, self.entries.first()) {
            (None, Some((None, _))) => Some(0),
            _ => self.look_up(feed.unwrap_or_default()),
        }
    }

    fn look_up(&mut self, name: &str) -> Option<usize> {
        for (place, (feed, _)) in self.entries.iter().enumerate().skip(self.places.len()) {
            self.places.insert(feed.clone().unwrap_or_default(), place);
        }
        self.places.get(name).copied()
    }

    #[cold]
    fn add(&mut self, feed: Option<&str>, new: impl FnOnce() -> T) -> Result<usize, Fault> {
        if self.entries.len() >= self.limit {
            let detail = format!("there are already {} feeds; raise `max_feeds`", self.limit);
            return Err(Fault::new(Reason::OverLimit, detail).in_feed(feed));
        }
        self.entries.push((feed.map(Name::from), new()));
        Ok(self.entries.len() - 1)
    }
}

//! A list of contacts in order of step.

use std::ops::{Deref, Range};

use prefetch_index::prefetch_index;
use smallvec::SmallVec;

use crate::engine::cluster::ClusterId;
use crate::engine::graph::{ActorId, Step};

/// A pair's first link after a lull.
#[derive(Clone, Copy, Debug)]
pub struct Contact {
    /// When it came.
    pub step: Step,
    /// A member, and its peer.
    pub actors: [ActorId; 2],
    /// The peer's cluster at the time.
    pub other: ClusterId,
    /// Whether both had been placed by other links.
    pub held_out: bool,
}

impl Contact {
    /// Its actors, the same way round for each of their contacts.
    pub fn pair(&self) -> [ActorId; 2] {
        let [a, b] = self.actors;
        [a.min(b), a.max(b)]
    }
}

/// Contacts, oldest first. They can be counted by step without being read.
#[derive(Debug, Default)]
pub struct Contacts {
    list: Vec<Contact>,
    /// Each step that has any, and the place of its first.
    starts: SmallVec<(Step, u32), 2>,
    /// The last of those steps.
    newest: Step,
}

impl Contacts {
    pub const NONE: Self = Self { list: Vec::new(), starts: SmallVec::new(), newest: 0 };

    /// Adds one that is no older than the last.
    #[inline]
    pub fn push(&mut self, contact: Contact) {
        if self.list.is_empty() || self.newest != contact.step {
            self.starts.push((contact.step, self.list.len() as u32));
            self.newest = contact.step;
        }
        self.list.push(contact);
        // The next few come one by one, each after many other ledgers' turns.
        prefetch_index(&self.list, self.list.len() + 3);
    }

    /// Asks ahead for the memory of the index, and of up to `count` of the newest.
    #[inline]
    pub fn prefetch(&self, count: usize) {
        const LINE: usize = 64;
        for back in (0..count.min(self.list.len())).step_by(LINE / size_of::<Contact>()) {
            prefetch_index(&self.list, self.list.len() - 1 - back);
        }
        for back in (0..count.min(self.starts.len())).step_by(LINE / size_of::<(Step, u32)>()) {
            prefetch_index(&self.starts, self.starts.len() - 1 - back);
        }
    }

    /// How many are older than `step`.
    #[inline]
    pub fn before(&self, step: Step) -> usize {
        let later = self.starts.get(self.starts.partition_point(|start| start.0 < step));
        later.map_or(self.list.len(), |start| start.1 as usize)
    }

    /// The step of the one at this place.
    #[inline]
    pub fn step_at(&self, place: usize) -> Step {
        self.starts[self.starts.partition_point(|start| start.1 as usize <= place) - 1].0
    }

    /// The step in which the newest `count` begin, if there are so many.
    pub fn start_of_newest(&self, count: usize) -> Option<Step> {
        self.list.len().checked_sub(count).map(|first| self.step_at(first))
    }

    /// Those in some steps.
    #[inline]
    pub fn during(&self, steps: Range<Step>) -> &[Contact] {
        &self.list[self.before(steps.start)..self.before(steps.end.max(steps.start))]
    }

    /// Those from `step` on.
    #[inline]
    pub fn since(&self, step: Step) -> &[Contact] {
        &self.list[self.before(step)..]
    }

    /// Forgets those before `horizon`.
    pub fn expire(&mut self, horizon: Step) {
        let count = self.before(horizon);
        self.list.drain(..count);
        self.starts.retain(|start| start.0 >= horizon);
        self.starts.iter_mut().for_each(|start| start.1 -= count as u32);
        if self.list.capacity() > 4 * self.list.len() {
            self.list.shrink_to(2 * self.list.len());
        }
    }

    /// Takes out those from `step` on.
    pub fn split_off(&mut self, step: Step) -> Vec<Contact> {
        let newer = self.list.split_off(self.before(step));
        self.starts.truncate(self.starts.partition_point(|start| start.0 < step));
        self.newest = self.starts.last().map_or(0, |start| start.0);
        newer
    }
}

impl Deref for Contacts {
    type Target = [Contact];

    #[inline]
    fn deref(&self) -> &[Contact] {
        &self.list
    }
}

impl Extend<Contact> for Contacts {
    fn extend<I: IntoIterator<Item = Contact>>(&mut self, contacts: I) {
        let contacts = contacts.into_iter();
        self.list.reserve(contacts.size_hint().0);
        contacts.for_each(|contact| self.push(contact));
    }
}

impl FromIterator<Contact> for Contacts {
    fn from_iter<I: IntoIterator<Item = Contact>>(contacts: I) -> Self {
        let mut all = Self::default();
        all.extend(contacts);
        all
    }
}

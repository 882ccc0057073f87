//! Actors in reusable slots, each with the ends of its links.

use std::hash::BuildHasher;
use std::ops::{Index, IndexMut};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use prefetch_index::prefetch_index;
use serde::{Deserialize, Serialize};

use crate::model::Name;

const ENDS_PER_LINE: usize = 64 / size_of::<End>();

/// An actor's slot. It is given to another once the actor is forgotten.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct ActorId(pub u32);

impl ActorId {
    /// Its place in arrays by actor.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// One end of a link, kept by the actor at that end. The other actor keeps its mirror image.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct End {
    /// The actor at the other end.
    pub peer: ActorId,
    /// The weight, under the flags.
    pub bits: u16,
    /// The low byte of its slab's number.
    pub slab: u8,
    /// The low byte of the step of the (actor, step) node at this end.
    pub step: u8,
}

impl End {
    /// The largest weight, and the mask that selects a weight.
    pub const WEIGHT: u16 = (1 << 13) - 1;
    /// This end is the source.
    pub const SOURCE: u16 = 1 << 13;
    /// It is a link of the temporal graph, and not just more weight for one.
    pub const DISTINCT: u16 = 1 << 14;
    /// It is the pair's first link in its step. Only contacts count as evidence.
    pub const CONTACT: u16 = 1 << 15;

    /// Its weight in modularity.
    #[inline]
    pub fn weight(self) -> u32 {
        (self.bits & Self::WEIGHT).into()
    }

    /// Whether it has all of these flags.
    #[inline]
    pub fn is(self, flags: u16) -> bool {
        self.bits & flags == flags
    }

    /// How many slabs older it is than slab `now`.
    #[inline]
    pub fn age(self, now: u64) -> usize {
        (now as u8).wrapping_sub(self.slab).into()
    }
}

/// An actor and its temporal nodes. It fills one cache line.
#[derive(Debug, Default, Serialize, Deserialize)]
#[repr(align(64))]
pub struct Actor {
    /// Its name.
    pub name: Name,
    /// The ends of its links, oldest slab first.
    pub ends: Vec<End>,
    /// How many of those have left the window.
    pub expired: u32,
    /// The weight of the rest.
    pub strength: u32,
    /// How many actors it has been linked to in the open slab.
    pub fresh: u16,
    /// The most a step in any recent slab, fading with time.
    pub busiest: u16,
    /// How much weight may turn against its cluster before a move could pay.
    pub slack: i32,
}

impl Actor {
    /// The ends of its links in the window.
    #[inline]
    pub fn live(&self) -> &[End] {
        &self.ends[self.expired as usize..]
    }

    /// Asks ahead for the memory of its newest links, or of all that are `live`.
    #[inline]
    pub fn prefetch(&self, live: bool) {
        let lines = if live { (self.live().len() / ENDS_PER_LINE + 2).min(8) } else { 2 };
        for line in 0..lines {
            prefetch_index(&self.ends, self.ends.len().saturating_sub(1 + line * ENDS_PER_LINE));
        }
    }
}

/// Every actor, by slot and by name.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(from = "Stored")]
pub struct Actors {
    slots: Vec<Actor>,
    free: Vec<ActorId>,
    #[serde(skip)]
    by_name: HashTable<ActorId>,
    #[serde(skip)]
    hasher: RandomState,
}

#[derive(Deserialize)]
struct Stored {
    slots: Vec<Actor>,
    free: Vec<ActorId>,
}

impl From<Stored> for Actors {
    fn from(Stored { slots, free }: Stored) -> Self {
        let hasher = RandomState::default();
        let hash = |id: &ActorId| hasher.hash_one(slots[id.index()].name.as_str());
        let vacant: foldhash::HashSet<_> = free.iter().collect();
        let mut by_name = HashTable::with_capacity(slots.len());
        for id in (0..slots.len() as u32).map(ActorId).filter(|id| !vacant.contains(id)) {
            by_name.insert_unique(hash(&id), id, hash);
        }
        Self { slots, free, by_name, hasher }
    }
}

impl Actors {
    /// How many actors there are.
    pub fn len(&self) -> usize {
        self.by_name.len()
    }

    /// Every slot, vacant ones too. A vacant slot has no links.
    pub fn ids(&self) -> impl Iterator<Item = ActorId> + use<> {
        (0..self.slots.len() as u32).map(ActorId)
    }

    /// How many slots there are.
    pub fn slots(&self) -> usize {
        self.slots.len()
    }

    /// Asks ahead for an actor's memory.
    #[inline]
    pub fn prefetch(&self, id: ActorId) {
        prefetch_index(&self.slots, id.index());
    }

    /// The hash by which a name is found. It differs between processes, and must sway nothing.
    #[inline]
    pub fn hash(&self, name: &str) -> u64 {
        self.hasher.hash_one(name)
    }

    /// The actor that most likely has this hash, without the cache miss of comparing names.
    #[inline]
    pub fn guess(&self, hash: u64) -> Option<ActorId> {
        self.by_name.find(hash, |_| true).copied()
    }

    /// The actor of this name.
    pub fn find(&self, name: &str) -> Option<ActorId> {
        self.by_name.find(self.hash(name), |&id| self[id].name == name).copied()
    }

    /// The actor of this name, added if it is new.
    pub fn intern(&mut self, name: &str) -> ActorId {
        self.find(name).unwrap_or_else(|| {
            let id = self.free.pop().unwrap_or_else(|| {
                self.slots.push(Actor::default());
                ActorId(self.slots.len() as u32 - 1)
            });
            self[id].name = Name::new(name);
            let hash = |id: &ActorId| self.hasher.hash_one(self.slots[id.index()].name.as_str());
            self.by_name.insert_unique(hash(&id), id, hash);
            id
        })
    }

    /// Frees a slot, unless it is vacant already. No link may lead to it.
    pub fn forget(&mut self, id: ActorId) {
        if let Ok(entry) = self.by_name.find_entry(self.hash(&self[id].name), |&other| other == id)
        {
            entry.remove();
            self[id] = Actor::default();
            self.free.push(id);
        }
    }

    /// Whether every slot is either named or free, and every index is in range.
    pub fn is_sound(&self) -> bool {
        let known = |id: ActorId| id.index() < self.slots.len();
        self.free.len() + self.len() == self.slots.len()
            && self.free.iter().all(|&id| known(id) && self[id].ends.is_empty())
            && self.slots.iter().all(|actor| {
                actor.expired as usize <= actor.ends.len()
                    && actor.ends.iter().all(|end| known(end.peer))
            })
    }
}

impl Index<ActorId> for Actors {
    type Output = Actor;

    #[inline]
    fn index(&self, id: ActorId) -> &Actor {
        &self.slots[id.index()]
    }
}

impl IndexMut<ActorId> for Actors {
    #[inline]
    fn index_mut(&mut self, id: ActorId) -> &mut Actor {
        &mut self.slots[id.index()]
    }
}

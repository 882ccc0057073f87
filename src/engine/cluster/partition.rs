//! Which cluster each actor is in, and the volumes that modularity needs.

use std::ops::{Index, IndexMut};

use prefetch_index::prefetch_index;
use smallvec::SmallVec;

use crate::engine::graph::{ActorId, Step};

/// A cluster's slot. Unlike a community's id, it is reused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClusterId(pub u32);

impl ClusterId {
    /// Where an actor with no weight sits. It has no members and no volume.
    pub const NOWHERE: Self = Self(0);

    /// Its place in arrays by cluster.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Where an actor sits.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Seat {
    /// Its cluster.
    pub cluster: ClusterId,
    /// Its place among the members.
    pub place: u32,
}

/// A set of actors that local moves have put together.
#[derive(Debug, Default)]
pub struct Cluster {
    /// In no particular order, but always the same one.
    pub members: SmallVec<ActorId, 4>,
    /// The sum of their strengths.
    pub volume: u64,
    /// The number of the link at which its memory begins.
    pub memory_from: u64,
    /// The last step in which it gained weight, or a member came or went.
    pub changed: Step,
}

/// A partition of the actors that have weight.
#[derive(Debug)]
pub struct Partition {
    seats: Vec<Seat>,
    clusters: Vec<Cluster>,
    /// The slots that may be used again. The last is used first.
    pub free: Vec<ClusterId>,
    /// The actors that have changed cluster in the open step, some of them more than once.
    pub moved: Vec<ActorId>,
    /// The sum of all strengths.
    pub volume: u64,
}

impl Default for Partition {
    fn default() -> Self {
        Self::new(vec![Cluster::default()], 0)
    }
}

impl Partition {
    /// The partition into these clusters, of which the first is [`ClusterId::NOWHERE`], for this
    /// many actor slots.
    pub fn new(clusters: Vec<Cluster>, actors: usize) -> Self {
        let mut seats = vec![Seat::default(); actors];
        for (cluster, of) in (0..).map(ClusterId).zip(&clusters) {
            for (place, actor) in (0..).zip(&of.members) {
                seats.get_mut(actor.index()).into_iter().for_each(|s| *s = Seat { cluster, place });
            }
        }
        let volume = clusters.iter().map(|cluster| cluster.volume).sum();
        Self { seats, clusters, free: Vec::new(), moved: Vec::new(), volume }
    }

    /// Where an actor sits.
    #[inline]
    pub fn seat(&self, actor: ActorId) -> Seat {
        self.seats[actor.index()]
    }

    /// An actor's cluster.
    #[inline]
    pub fn of(&self, actor: ActorId) -> ClusterId {
        self.seat(actor).cluster
    }

    /// Asks ahead for the memory of an actor's seat.
    #[inline]
    pub fn prefetch(&self, actor: ActorId) {
        prefetch_index(&self.seats, actor.index());
    }

    /// Asks ahead for the memory of a cluster.
    #[inline]
    pub fn prefetch_cluster(&self, cluster: ClusterId) {
        prefetch_index(&self.clusters, cluster.index());
    }

    /// How many cluster slots there are.
    pub fn slots(&self) -> usize {
        self.clusters.len()
    }

    /// Every cluster slot, empty ones too.
    pub fn ids(&self) -> impl Iterator<Item = ClusterId> + use<> {
        (1..self.clusters.len() as u32).map(ClusterId)
    }

    /// Makes room for this many actor slots.
    pub fn grow(&mut self, actors: usize) {
        self.seats.resize(actors, Seat::default());
    }

    /// An empty cluster, whose memory begins at the link of this number.
    pub fn found(&mut self, memory_from: u64) -> ClusterId {
        let id = self.free.pop().unwrap_or_else(|| {
            self.clusters.push(Cluster::default());
            ClusterId(self.clusters.len() as u32 - 1)
        });
        self[id].memory_from = memory_from;
        id
    }

    /// Moves an actor of some `strength`, in constant time.
    pub fn reseat(&mut self, actor: ActorId, strength: u32, to: ClusterId, now: Step) {
        let Seat { cluster: from, place } = std::mem::take(&mut self.seats[actor.index()]);
        if from != ClusterId::NOWHERE {
            self.weigh(from, -i64::from(strength));
            let cluster = &mut self.clusters[from.index()];
            cluster.changed = now;
            cluster.members.swap_remove(place as usize);
            if let Some(last) = cluster.members.get(place as usize) {
                self.seats[last.index()].place = place;
            }
        }
        if to != ClusterId::NOWHERE {
            self.weigh(to, strength.into());
            let cluster = &mut self.clusters[to.index()];
            cluster.changed = now;
            self.seats[actor.index()] = Seat { cluster: to, place: cluster.members.len() as u32 };
            cluster.members.push(actor);
        }
        self.moved.push(actor);
    }

    /// Records a change in the strength of one of a cluster's members.
    #[inline]
    pub fn weigh(&mut self, cluster: ClusterId, change: i64) {
        self[cluster].volume = self[cluster].volume.wrapping_add_signed(change);
        self.volume = self.volume.wrapping_add_signed(change);
    }

    /// Lets the slots of empty clusters be used again, unless they are still `needed`.
    pub fn recycle(&mut self, needed: impl Fn(ClusterId) -> bool) {
        self.free.clear();
        for (index, cluster) in self.clusters.iter_mut().enumerate().skip(1).rev() {
            if cluster.members.is_empty() && !needed(ClusterId(index as u32)) {
                *cluster = Cluster::default();
                self.free.push(ClusterId(index as u32));
            }
        }
    }

    /// Whether seats and members agree.
    pub fn is_sound(&self) -> bool {
        let seated = |id: ClusterId| {
            let mut members = (0..).zip(&self[id].members);
            members
                .all(|(place, a)| self.seats.get(a.index()) == Some(&Seat { cluster: id, place }))
        };
        let is_empty = |id: ClusterId| {
            self.clusters.get(id.index()).is_some_and(|cluster| cluster.members.is_empty())
        };
        is_empty(ClusterId::NOWHERE)
            && self.ids().all(seated)
            && self.free.iter().all(|&id| id != ClusterId::NOWHERE && is_empty(id))
            && self.free.is_sorted_by(|a, b| a > b)
            && self.moved.iter().all(|actor| actor.index() < self.seats.len())
    }
}

impl Index<ClusterId> for Partition {
    type Output = Cluster;

    #[inline]
    fn index(&self, id: ClusterId) -> &Cluster {
        &self.clusters[id.index()]
    }
}

impl IndexMut<ClusterId> for Partition {
    #[inline]
    fn index_mut(&mut self, id: ClusterId) -> &mut Cluster {
        &mut self.clusters[id.index()]
    }
}

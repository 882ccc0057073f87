//! Which cluster each actor is in, and the running totals that modularity needs.

use std::ops::Index;

use prefetch_index::prefetch_index;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::actors::ActorId;
use crate::engine::modularity::Objective;

/// A cluster's slot. Unlike a community's id, it is reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seat {
    /// Its cluster.
    pub cluster: ClusterId,
    /// Its place among the members.
    pub place: u32,
}

impl Seat {
    const NONE: Self = Self { cluster: ClusterId::NOWHERE, place: 0 };
}

/// A set of actors that local moves have put together.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Cluster {
    /// In no particular order, but always the same one.
    pub members: SmallVec<[ActorId; 4]>,
    /// The sum of their strengths.
    pub volume: u64,
    /// Whether a link or a member has come or gone since the flag was last taken.
    changed: bool,
    /// Whether local moves must leave its members where they are.
    pub pinned: bool,
    /// Whether it began as one actor, in the open slab. No community can be attached to it yet, so
    /// its slot is free as soon as it is empty.
    passing: bool,
}

/// A partition of the actors that have weight in the window.
#[derive(Debug, Serialize, Deserialize)]
pub struct Partition {
    seats: Vec<Seat>,
    clusters: Vec<Cluster>,
    free: Vec<ClusterId>,
    /// The sum of all strengths.
    pub volume: u64,
    /// The part of that which stays within clusters.
    pub inside: u64,
}

impl Default for Partition {
    fn default() -> Self {
        Self {
            seats: Vec::new(),
            clusters: vec![Cluster::default()],
            free: Vec::new(),
            volume: 0,
            inside: 0,
        }
    }
}

impl Partition {
    /// Where an actor sits.
    #[inline]
    pub fn seat(&self, actor: ActorId) -> Seat {
        self.seats[actor.index()]
    }

    /// Asks ahead for the memory of an actor's seat.
    #[inline]
    pub fn prefetch(&self, actor: ActorId) {
        prefetch_index(&self.seats, actor.index());
    }

    /// Asks ahead for the memory of an actor's cluster.
    #[inline]
    pub fn prefetch_cluster_of(&self, actor: ActorId) {
        prefetch_index(&self.clusters, self.of(actor).index());
    }

    /// An actor's cluster.
    #[inline]
    pub fn of(&self, actor: ActorId) -> ClusterId {
        self.seat(actor).cluster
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
        self.seats.resize(actors, Seat::NONE);
    }

    /// An empty cluster.
    pub fn found(&mut self) -> ClusterId {
        self.free.pop().unwrap_or_else(|| {
            self.clusters.push(Cluster::default());
            ClusterId(self.clusters.len() as u32 - 1)
        })
    }

    /// An empty cluster, for an actor on its own.
    pub fn found_for_one(&mut self) -> ClusterId {
        let id = self.found();
        self.clusters[id.index()].passing = true;
        id
    }

    /// Moves an actor, in constant time. The caller keeps [`inside`](Self::inside) right.
    pub fn reseat(&mut self, actor: ActorId, strength: u32, to: ClusterId) {
        let Seat { cluster: from, place } =
            std::mem::replace(&mut self.seats[actor.index()], Seat::NONE);
        if from != ClusterId::NOWHERE {
            self.weigh(from, -i64::from(strength));
            let members = &mut self.clusters[from.index()].members;
            members.swap_remove(place as usize);
            if let Some(last) = members.get(place as usize) {
                self.seats[last.index()].place = place;
            } else if members.is_empty() && std::mem::take(&mut self.clusters[from.index()].passing)
            {
                self.free.push(from);
            }
        }
        if to != ClusterId::NOWHERE {
            self.weigh(to, strength.into());
            let members = &mut self.clusters[to.index()].members;
            self.seats[actor.index()] = Seat { cluster: to, place: members.len() as u32 };
            members.push(actor);
        }
    }

    /// Records a change in the strength of one of a cluster's members.
    #[inline]
    pub fn weigh(&mut self, cluster: ClusterId, change: i64) {
        let cluster = &mut self.clusters[cluster.index()];
        cluster.volume = cluster.volume.wrapping_add_signed(change);
        cluster.changed = true;
        self.volume = self.volume.wrapping_add_signed(change);
    }

    /// Pins or unpins a cluster, and says whether it was pinned.
    pub fn pin(&mut self, cluster: ClusterId, pinned: bool) -> bool {
        std::mem::replace(&mut self.clusters[cluster.index()].pinned, pinned)
    }

    /// Whether a cluster has changed since this was last asked.
    pub fn take_changed(&mut self, cluster: ClusterId) -> bool {
        std::mem::take(&mut self.clusters[cluster.index()].changed)
    }

    /// Lets the slots of empty clusters be used again. Nothing may refer to them any more.
    pub fn recycle(&mut self) {
        self.free.clear();
        for (index, cluster) in self.clusters.iter_mut().enumerate().skip(1).rev() {
            cluster.passing = false;
            if cluster.members.is_empty() {
                *cluster = Cluster::default();
                self.free.push(ClusterId(index as u32));
            }
        }
    }

    fn squared_volumes(&self) -> u128 {
        self.clusters.iter().map(|cluster| u128::from(cluster.volume).pow(2)).sum()
    }

    /// Its modularity, in time that follows the number of clusters.
    pub fn modularity(&self, objective: Objective) -> f64 {
        objective.modularity(self.inside, self.squared_volumes())
    }

    /// The share of links that would fall inside clusters if they were drawn at random.
    pub fn chance(&self) -> f64 {
        self.squared_volumes() as f64 / (self.volume.max(1) as f64).powi(2)
    }

    /// Whether seats and members agree, for this many actor slots.
    pub fn is_sound(&self, actors: usize) -> bool {
        let seated = |(actor, seat): (usize, &Seat)| {
            let member = self
                .clusters
                .get(seat.cluster.index())
                .and_then(|c| c.members.get(seat.place as usize));
            *seat == Seat::NONE || member == Some(&ActorId(actor as u32))
        };
        let members: usize = self.clusters.iter().map(|cluster| cluster.members.len()).sum();
        self.seats.len() == actors
            && self.clusters.first().is_some_and(|nowhere| nowhere.members.is_empty())
            && self.seats.iter().enumerate().all(seated)
            && self.seats.iter().filter(|&&seat| seat != Seat::NONE).count() == members
            && self
                .free
                .iter()
                .all(|id| self.clusters.get(id.index()).is_some_and(|c| c.members.is_empty()))
    }
}

impl Index<ClusterId> for Partition {
    type Output = Cluster;

    #[inline]
    fn index(&self, id: ClusterId) -> &Cluster {
        &self.clusters[id.index()]
    }
}

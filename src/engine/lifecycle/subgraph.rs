//! One cluster's links, copied out in the form that a survey reads many times.

use serde::{Deserialize, Serialize};

use crate::engine::graph::{ClusterId, End, Graph};
use crate::engine::window::Window;

/// A link that a member of the cluster has.
#[derive(Clone, Copy, Debug, Default)]
pub struct Edge {
    /// The member's place.
    pub from: u32,
    /// The other member's place or, on the border, the other cluster.
    pub to: u32,
    pub weight: u16,
    pub age: u8,
    pub contact: bool,
}

impl Edge {
    /// Whether it is a contact of the newest `depth` slabs.
    pub fn is_contact_within(&self, depth: usize) -> bool {
        self.contact & (usize::from(self.age) < depth)
    }
}

/// A cluster's contacts over some slabs.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Pulse {
    pub inner: u32,
    pub outer: u32,
    /// The whole feed's.
    pub feed: u64,
}

impl Pulse {
    /// The share of the feed's contacts that lie inside the cluster.
    pub fn presence(self) -> f64 {
        f64::from(self.inner) / self.feed.max(1) as f64
    }

    /// The share of the members' contacts that they have with each other.
    pub fn cohesion(self) -> f64 {
        f64::from(self.inner) / (f64::from(self.inner) + f64::from(self.outer) / 2.0).max(1.0)
    }
}

/// A cluster's links. Its buffers are used again and again.
#[derive(Debug, Default)]
pub struct Subgraph {
    /// Each end with its member's place.
    ends: Vec<(u32, End)>,
    inner: Vec<Edge>,
    border: Vec<Edge>,
    lengths: [usize; 2],
}

impl Subgraph {
    /// Copies out the links of the newest `depth` slabs, in time that follows their number.
    pub fn gather(&mut self, graph: &Graph, cluster: ClusterId, depth: usize) {
        let now = graph.window.number();
        // First the ends, and then their peers' seats: a loop with no branch can wait for many at once.
        self.ends.clear();
        for (from, id) in
            (0..).zip(graph.warmed(graph.members(cluster), depth >= graph.window.length()))
        {
            let ends = graph.actors[id].ends.iter().rev().take_while(|end| end.age(now) < depth);
            for &end in ends {
                graph.partition.prefetch(end.peer);
                self.ends.push((from, end));
            }
        }
        if self.inner.len() < self.ends.len() {
            self.inner.resize(self.ends.len(), Edge::default());
            self.border.resize(self.ends.len(), Edge::default());
        }
        let (mut inner, mut border) = (0, 0);
        for &(from, end) in &self.ends {
            let seat = graph.partition.seat(end.peer);
            let (weight, age, contact) =
                (end.weight() as u16, end.age(now) as u8, end.is(End::CONTACT));
            // Which list a link belongs in cannot be predicted, so write to both and keep one.
            self.inner[inner] = Edge { from, to: seat.place, weight, age, contact };
            self.border[border] = Edge { from, to: seat.cluster.0, weight, age, contact };
            inner += usize::from((seat.cluster == cluster) & (from < seat.place));
            border += usize::from(seat.cluster != cluster);
        }
        self.lengths = [inner, border];
    }

    /// Counts the contacts of the newest `depth` slabs, which it must hold.
    pub fn pulse(&self, window: &Window, depth: usize) -> Pulse {
        let count = |edges: &[Edge]| {
            edges.iter().filter(|edge| edge.is_contact_within(depth)).count() as u32
        };
        let feed = window.slabs().take(depth).map(|slab| slab.contacts).sum();
        Pulse { inner: count(self.inner()), outer: count(self.border()), feed }
    }

    /// The links between members, each once.
    pub fn inner(&self) -> &[Edge] {
        &self.inner[..self.lengths[0]]
    }

    /// The links to other clusters.
    pub fn border(&self) -> &[Edge] {
        &self.border[..self.lengths[1]]
    }
}

//! What the tests read: each cluster's contacts, as they arrived.
//!
//! A partition flatters the links that it was fitted to. So a contact is filed under the clusters
//! that its actors were in before it came, and stays there whatever moves follow.

mod contacts;
mod ledger;

use std::ops::{Index, IndexMut};

pub use contacts::{Contact, Contacts};
pub use ledger::Ledger;

use super::cluster::{Arrival, ClusterId, Network};
use super::graph::{ActorId, Step, Timeline};
use super::parameters::MOST_VOLATILITY;

/// Every cluster's ledger.
#[derive(Debug, Default)]
pub struct Evidence {
    /// By cluster. Slots past the end are empty.
    pub ledgers: Vec<Ledger>,
}

static EMPTY: Ledger =
    Ledger { inside: Contacts::NONE, outside: Contacts::NONE, from: 0, filed: 0 };

impl Evidence {
    /// Files a contact.
    #[inline]
    pub fn file(&mut self, [a, b]: [ActorId; 2], arrival: Arrival, step: Step) {
        let Arrival { clusters: [home, other], held_out } = arrival;
        let contact = Contact { step, actors: [a, b], other, held_out };
        if home == other {
            let ledger = &mut self[home];
            ledger.inside.push(contact);
            ledger.filed += 1;
        } else {
            self[home].outside.push(contact);
            self[other].outside.push(Contact { actors: [b, a], other: home, ..contact });
        }
    }

    /// Asks ahead for the memory of a cluster's ledger.
    #[inline]
    pub fn prefetch(&self, cluster: ClusterId) {
        prefetch_index::prefetch_index(&self.ledgers, cluster.index());
    }

    /// Empties a cluster's ledger.
    pub fn clear(&mut self, cluster: ClusterId) {
        self.ledgers.get_mut(cluster.index()).into_iter().for_each(|of| *of = Ledger::default());
    }

    /// Makes a cluster's ledger anew from its members' links, as far back as step `from`.
    pub fn rebuild(&mut self, network: &Network, cluster: ClusterId, from: Step) {
        self[cluster] = Ledger::gather(network, cluster, from);
    }

    /// The median of some clusters' [`Ledger::volatility`].
    pub fn volatility(
        &self,
        timeline: &Timeline,
        clusters: impl Iterator<Item = ClusterId>,
    ) -> f64 {
        let mut all: Vec<_> = clusters.map(|cluster| self[cluster].volatility(timeline)).collect();
        all.sort_by(f64::total_cmp);
        all.get(all.len().saturating_sub(1) / 2).map_or(1.0, |of| of.min(MOST_VOLATILITY))
    }

    /// Whether all that it refers to exists in this network.
    pub fn is_sound(&self, network: &Network) -> bool {
        let Network { graph, partition, .. } = network;
        let timeline = &graph.timeline;
        let end = timeline.end();
        let is_sound = |contacts: &[Contact]| {
            contacts.is_sorted_by_key(|contact| contact.step)
                && contacts.iter().all(|Contact { step, actors, other, .. }| {
                    (timeline.horizon..end).contains(step)
                        && actors.iter().all(|actor| actor.index() < graph.actors.slots())
                        && other.index() < partition.slots()
                })
        };
        self.ledgers.len() <= partition.slots()
            && self.ledgers.iter().all(|ledger| {
                ledger.from <= end && is_sound(&ledger.inside) && is_sound(&ledger.outside)
            })
    }
}

impl Index<ClusterId> for Evidence {
    type Output = Ledger;

    fn index(&self, id: ClusterId) -> &Ledger {
        self.ledgers.get(id.index()).unwrap_or(&EMPTY)
    }
}

impl IndexMut<ClusterId> for Evidence {
    #[inline]
    fn index_mut(&mut self, id: ClusterId) -> &mut Ledger {
        if self.ledgers.len() <= id.index() {
            self.ledgers.resize_with(id.index() + 1, Ledger::default);
        }
        &mut self.ledgers[id.index()]
    }
}

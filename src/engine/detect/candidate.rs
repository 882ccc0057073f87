//! A candidate is a cluster with no id. Most are threads, and join a neighbour. One becomes a
//! community when contacts that were not used to find it fall inside it.

use super::ties::ties;
use super::{Detectors, Proposal};
use crate::engine::cluster::ClusterId;
use crate::engine::evidence::Ledger;
use crate::engine::modularity::Tally;
use crate::engine::parameters::{
    CORRECTION, FOLD_CONTACTS, FOLD_MIXING, FOLD_SHARE, FORETOLD_EVIDENCE, THREAD_DAYS,
};

impl Detectors<'_> {
    /// Whether a candidate is worth a look: it has just changed, or has just stopped growing.
    pub(super) fn is_due(&self, cluster: ClusterId) -> bool {
        let quiet = self.now() - self.network.partition[cluster].changed;
        !self.network.members(cluster).is_empty() && (quiet == 0 || quiet == self.thread_steps())
    }

    /// For how many steps a candidate may be quiet, and still be growing.
    fn thread_steps(&self) -> u32 {
        (THREAD_DAYS / self.scale.days) as u32
    }

    pub(super) fn candidate(&self, cluster: ClusterId, tally: &mut Tally) -> Option<Proposal> {
        let has_stopped =
            self.now() - self.network.partition[cluster].changed >= self.thread_steps();
        let size = self.network.members(cluster).len();
        if let Some(into) = self.neighbour(cluster, has_stopped, tally) {
            Some(Proposal::Join { into, finding: None })
        } else if size >= self.min_size()
            && self.outlasts_a_thread(cluster)
            && self.is_borne_out(cluster)
        {
            Some(Proposal::Promote)
        } else {
            let lapses = has_stopped || size < self.min_size();
            (lapses && self.register.get(cluster).is_some()).then_some(Proposal::Lapse)
        }
    }

    /// The cluster that a candidate mixes with most, of those with which it has no border.
    fn neighbour(&self, id: ClusterId, has_stopped: bool, tally: &mut Tally) -> Option<ClusterId> {
        let partition = &self.network.partition;
        let (size, ledger) = (partition[id].members.len(), Ledger::gather(self.network, id, 0));
        tally.reset(partition.slots());
        let outside = ties(&ledger.outside, size).filter(|tie| tie.other != ClusterId::NOWHERE);
        outside.for_each(|tie| tally.add(tie.other.0, 1));
        let outside = tally.iter().map(|(_, count)| count).sum::<u64>() as f64;
        if outside == 0.0 {
            return None;
        }
        let inside = ties(&ledger.inside, size).count() as f64;
        // Any strangers are held together by a tree, so only the ties beyond one count.
        let cycles = (inside + 1.0 - size as f64).max(0.0);
        let ties_per_weight = (2.0 * inside + outside) / partition[id].volume as f64;

        let open_border = |(other, across): (u32, u64)| {
            let (other, across) = (ClusterId(other), across as f64);
            let volume = partition[other].volume;
            let mixing =
                |own_ends: f64| across / own_ends + across / (volume as f64 * ties_per_weight);
            let (fitted, beyond_tree) =
                (mixing(2.0 * inside + outside), mixing(2.0 * cycles + across));
            let modularity_gains = across >= (2.0 * cycles + outside) * self.modular_mixing(volume);
            let is_no_mere_visit = if self.is_established(other) {
                has_stopped || across >= FOLD_CONTACTS.max(FOLD_SHARE * inside)
            } else {
                across >= FOLD_CONTACTS || fitted >= FOLD_MIXING
            };
            (beyond_tree >= FOLD_MIXING && modularity_gains && is_no_mere_visit)
                .then_some((fitted, other))
        };
        let closest = tally.iter().filter_map(open_border).max_by(|a, b| a.0.total_cmp(&b.0));
        closest.map(|(_, other)| other)
    }

    /// Whether a cluster has been a community for longer than a thread lasts.
    fn is_established(&self, cluster: ClusterId) -> bool {
        let community = self.register.proven(cluster);
        community.is_some_and(|of| of.watched + self.thread_steps() <= self.now())
    }

    /// Whether its contacts span more time than a thread, so far as this feed has threads. In a
    /// young feed, most of its age is enough.
    fn outlasts_a_thread(&self, cluster: ClusterId) -> bool {
        let contacts = &self.evidence[cluster].inside;
        let span = contacts.first().zip(contacts.last()).map_or(0, |(a, b)| b.step + 1 - a.step);
        let thread = f64::from(self.thread_steps()) * self.threads();
        f64::from(span) >= thread || 2 * span > self.now()
    }

    /// Whether enough contacts have fallen inside it, between members who were placed by others.
    fn is_borne_out(&self, cluster: ClusterId) -> bool {
        let is_member = |actor| self.network.partition.of(actor) == cluster;
        let contacts: Vec<_> = self.evidence[cluster].reunions().collect();
        let daily = contacts.chunk_by(|a, b| a.0.step == b.0.step).map(|contacts| {
            let foretold = contacts
                .iter()
                .filter(|(of, _)| of.held_out && of.actors.map(is_member) == [true; 2]);
            let worth = foretold
                .map(|&(_, is_reunion)| if is_reunion { 1.0 } else { 1.0 - self.threads() });
            self.scale.damp(FORETOLD_EVIDENCE * worth.sum::<f64>(), 1.0)
        });
        daily.sum::<f64>() / self.scale.dispersion > self.scale.lower_bar(CORRECTION)
    }

    /// How far the feed's contacts come in threads, from 0 to 1.
    fn threads(&self) -> f64 {
        (self.scale.dispersion - 1.0).min(1.0)
    }
}

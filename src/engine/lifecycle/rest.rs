//! Decides when a silence is a dissolve.
//!
//! Mostly that is as soon as the test has proven it. But a community that has paused before, or that
//! falls silent together with many others, is given time. Meanwhile it rests: its members stay put.

use serde::{Deserialize, Serialize};

use super::series::Finding;
use super::{Review, presence};
use crate::engine::graph::ClusterId;
use crate::engine::window::MEMORY;
use crate::model::{EventKind, Evidence};

/// How many slabs of silence are allowed when half of the communities or more share it.
const LULL: u64 = 7;
/// A longer pause than this many slabs is no rhythm.
const LONGEST_PAUSE: u64 = 24;

/// A silence that has not been announced.
#[derive(Debug, Serialize, Deserialize)]
pub struct Rest {
    /// The slab in which it began.
    pub began: u64,
    /// How many slabs it may last.
    patience: u64,
    /// The latest finding that cleared the bar.
    pub proof: Option<(Finding, Evidence)>,
}

/// A community's habit of pausing.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Rhythm {
    /// Its longest pause, in slabs.
    pause: u64,
    /// The slab in which it last came back.
    returned: u64,
}

impl Rhythm {
    /// The habit shown by a pause from slab `began` to slab `returned`.
    pub fn after(habit: Option<Self>, began: u64, returned: u64) -> Option<Self> {
        let pause = returned.saturating_sub(began).max(habit.map_or(0, |habit| habit.pause));
        (pause <= LONGEST_PAUSE).then_some(Self { pause, returned })
    }

    /// How many slabs a silence that began in this slab may last. A habit is lost in time.
    fn patience(self, began: u64) -> u64 {
        if began.saturating_sub(self.returned) <= MEMORY as u64 {
            self.pause + self.pause / 2 + 1
        } else {
            0
        }
    }
}

impl Review<'_> {
    /// Tests a fading community, and says whether it seems to be dissolving, proven or not. If so,
    /// what is left of it in the window is no guide to its shape.
    pub(super) fn try_dissolve(&mut self, cluster: ClusterId) -> bool {
        let members = self.past.members(self.graph, cluster);
        let findings = self
            .scopes(&[cluster], false)
            .filter_map(|scope| presence::dissolve(self.graph, &members, scope));
        let Some(finding) = Finding::best(findings).filter(|_| members.len() >= self.min_size())
        else {
            return false;
        };
        let proven = self.bar().is_cleared_by(&finding);
        let proof =
            proven.then(|| (finding, self.evidence(EventKind::Dissolve, &[&members], &finding)));
        let began = self.began(&finding);
        let Some(entry) = self.register.get_mut(cluster) else { return false };
        let patience = entry.rhythm.map_or(0, |rhythm| rhythm.patience(began));
        if proven || patience > 0 {
            let rest =
                entry.rest.get_or_insert_with(|| Box::new(Rest { began, patience, proof: None }));
            rest.proof = proof.or(rest.proof.take());
            self.graph.pin(cluster, true);
        }
        true
    }

    /// Ends a community's rest, because its links are back.
    pub(super) fn rouse(&mut self, cluster: ClusterId) {
        let now = self.now();
        if let Some(entry) = self.register.get_mut(cluster)
            && let Some(rest) = entry.rest.take()
        {
            (entry.rhythm, entry.epoch, entry.roster) =
                (Rhythm::after(entry.rhythm, rest.began, now), Some(now), None);
            self.graph.pin(cluster, false);
        }
    }

    /// Dissolves the communities that have rested for too long.
    pub(super) fn end_rests(&mut self) {
        let mut resting = self.register.clusters();
        resting.retain(|&cluster| self.is_resting(cluster));
        // It may be a holiday, or the fault of one of the feed's sources.
        let least =
            if resting.len() > 1 && 2 * resting.len() >= self.register.len() { LULL } else { 0 };
        let now = self.now();
        for cluster in resting {
            let is_over = |rest: &mut Box<Rest>| now + 1 - rest.began >= rest.patience.max(least);
            if let Some(rest) =
                self.register.get_mut(cluster).and_then(|entry| entry.rest.take_if(is_over))
            {
                self.graph.pin(cluster, false);
                self.dissolve(cluster, *rest);
            }
        }
    }

    pub(super) fn is_resting(&self, cluster: ClusterId) -> bool {
        self.register.get(cluster).is_some_and(|entry| entry.rest.is_some())
    }
}

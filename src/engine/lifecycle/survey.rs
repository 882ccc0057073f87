//! Looks over the newest links of each community: is it merging, dissolving or splitting?
//!
//! This runs at every slab, so it reads little and only screens. The tests read the whole history.

use super::bisect::Bisection;
use super::merge::{self, Verdict};
use super::series::{Finding, PERSISTENCE};
use super::subgraph::Subgraph;
use super::{Review, presence, split};
use crate::engine::graph::{ActorId, ClusterId};
use crate::engine::modularity::{Frontier, Tally};

/// The clusters still to be looked at, and the buffers for looking.
#[derive(Default)]
pub struct Survey {
    pub queue: Frontier,
    pub subgraph: Subgraph,
    pub bisection: Bisection,
    pub tally: Tally,
    /// How many clusters have been cut. A bound on this ends any cycle of cuts and joins.
    pub cuts: usize,
    /// The communities that seem to have dissolved.
    silent: Vec<(ClusterId, Finding)>,
}

impl Review<'_> {
    pub(super) fn survey(&mut self) {
        let mut survey = Survey::default();
        for cluster in self.graph.partition.ids() {
            // Silence changes nothing in the graph, so a community is looked at regardless.
            if self.graph.partition.take_changed(cluster) || self.register.get(cluster).is_some() {
                survey.queue.push(cluster.0);
            }
        }
        while let Some(cluster) = survey.queue.pop().map(ClusterId) {
            let due = self.is_due(cluster);
            let busy =
                self.graph.members(cluster).is_empty() || self.watch(cluster, due, &mut survey);
            if due && !busy {
                self.regroup(cluster, &mut survey);
            }
        }
        survey.silent.retain(|&(cluster, _)| self.register.get(cluster).is_some());
        // When most communities fall silent at once, the feed is at fault, or it is a holiday.
        if survey.silent.len() <= (self.register.len() / 2).max(1) {
            survey.silent.iter().for_each(|(cluster, finding)| self.dissolve(*cluster, finding));
        }
    }

    /// Gathers a cluster's links, over the `whole` window if asked, and says whether they show an event.
    fn watch(&mut self, cluster: ClusterId, whole: bool, survey: &mut Survey) -> bool {
        let (window, members) = (&self.graph.window, self.graph.members(cluster).len());
        let usual = self.register.get(cluster).map(|entry| entry.usual);
        let reach = usual
            .filter(|_| members >= 2 * self.min_size())
            .and_then(|usual| split::reach(window, members, usual));
        let depth = if whole { window.length() } else { reach.unwrap_or(PERSISTENCE) };
        survey.subgraph.gather(self.graph, cluster, depth);
        let Some(usual) = usual else { return false };

        let newest = survey.subgraph.pulse(window, PERSISTENCE);
        match self.try_merge(cluster, newest.inner, survey) {
            Verdict::Merged(_) | Verdict::Passed => return true,
            // A small community that is merging into a large one loses its inner links too.
            Verdict::Steady
                if presence::is_fading(usual, newest) && self.try_dissolve(cluster, survey) =>
            {
                return true;
            }
            _ => {}
        }
        reach.is_some_and(|reach| {
            split::screen(
                &mut survey.bisection,
                members,
                survey.subgraph.inner(),
                reach,
                self.seed(cluster),
            ) && self.try_split(cluster, survey) == Some(true)
        })
    }

    /// Tests each larger neighbour that has lately had many of a community's contacts.
    fn try_merge(&mut self, cluster: ClusterId, inner: u32, survey: &mut Survey) -> Verdict {
        survey.tally.reset(self.graph.partition.slots());
        for edge in
            survey.subgraph.border().iter().filter(|edge| edge.is_contact_within(PERSISTENCE))
        {
            survey.tally.add(edge.to, 1);
        }
        let mut verdict = Verdict::Steady;
        for (other, across) in survey.tally.iter().map(|(other, across)| (ClusterId(other), across))
        {
            let volume = |cluster| self.graph.partition[cluster].volume;
            if across >= 3.max(u64::from(inner) / 3) && volume(other) >= volume(cluster) {
                match self.judge([cluster, other]) {
                    Verdict::Merged(finding) => {
                        survey.queue.push(self.merge([cluster, other], &finding).0);
                        return Verdict::Merged(finding);
                    }
                    Verdict::Rising => verdict = Verdict::Rising,
                    // One day's flurry must not hold them together for a whole window.
                    Verdict::Passed => {
                        self.sever([cluster, other], 1..=1);
                        verdict = Verdict::Passed;
                    }
                    Verdict::Steady => {}
                }
            }
        }
        verdict
    }

    /// What the merge test says of two clusters. Only communities can merge.
    pub(super) fn judge(&self, pair: [ClusterId; 2]) -> Verdict {
        if pair.iter().any(|&cluster| self.register.get(cluster).is_none()) {
            return Verdict::Steady;
        }
        merge::test(
            self.graph,
            &self.past,
            pair,
            self.depth(pair[0]).min(self.depth(pair[1])),
            self.bar(),
        )
    }

    /// Says whether a community seems to be dissolving, proven or not. If so, what is left of it in
    /// the window is no guide to its shape.
    fn try_dissolve(&self, cluster: ClusterId, survey: &mut Survey) -> bool {
        let finding = presence::dissolve(
            self.graph,
            &self.past.members(self.graph, cluster),
            self.depth(cluster),
        );
        let proven = finding.filter(|finding| self.bar().is_cleared_by(finding));
        survey.silent.extend(proven.map(|finding| (cluster, finding)));
        finding.is_some()
    }

    /// Tests the cut that the survey holds. If the links have changed along it, says whether that
    /// was proof enough, and the community has split.
    pub(super) fn try_split(&mut self, cluster: ClusterId, survey: &mut Survey) -> Option<bool> {
        let (members, depth) = (self.graph.members(cluster).len(), self.depth(cluster));
        let mut history = Subgraph::default();
        history.gather(self.graph, cluster, depth);
        let finding =
            split::test(&mut survey.bisection, members, history.inner(), depth, self.min_size())?;
        let proven = self.bar().is_cleared_by(&finding);
        if proven {
            self.split(cluster, &self.sides(cluster, &survey.bisection)[0], &finding);
        }
        Some(proven)
    }

    /// A cluster's members on each side of a cut, the fewer first. Those with no links go with the rest.
    pub(super) fn sides(&self, cluster: ClusterId, bisection: &Bisection) -> [Vec<ActorId>; 2] {
        let [negative, positive] = bisection.sizes();
        let mut sides = [Vec::new(), Vec::new()];
        for (place, &id) in (0..).zip(self.graph.members(cluster)) {
            sides[usize::from(bisection.side(place) != Some(positive < negative))].push(id);
        }
        sides
    }

    /// Differs from slab to slab, so that a cut missed once is found the next time.
    pub(super) fn seed(&self, cluster: ClusterId) -> u64 {
        self.now() << 32 | u64::from(cluster.0)
    }
}

//! Looks over the newest links of each community: is it merging, dissolving or splitting?
//!
//! This runs at every slab, so it reads little and only screens. The tests read the whole history.

use super::bisect::Bisection;
use super::merge::{self, Verdict};
use super::series::{Appetite, PERSISTENCE};
use super::subgraph::Subgraph;
use super::{Review, presence, split};
use crate::engine::graph::{ActorId, ClusterId, Graph};
use crate::engine::modularity::{Frontier, Tally};

/// The clusters still to be looked at, and the buffers for looking.
#[derive(Default)]
pub struct Survey {
    pub queue: Frontier,
    pub subgraph: Subgraph,
    pub bisection: Bisection,
    pub tally: Tally,
    /// How many clusters have been cut. A bound on this ends any cycle of cuts and joins.
    cuts: usize,
}

impl Survey {
    /// Counts a cut, and says whether there is room for it.
    pub fn may_cut(&mut self, graph: &Graph) -> bool {
        self.cuts += 1;
        self.cuts <= graph.actors.len()
    }
}

/// What the split test says of a cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parting {
    /// The links across it are as they were.
    Steady,
    /// They have fallen, but that is not yet proven.
    Falling,
    /// The community has split along it.
    Split,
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
            if !self.watch(cluster, due, &mut survey)
                && due
                && !self.graph.members(cluster).is_empty()
            {
                self.regroup(cluster, &mut survey);
            }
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
        let fading = presence::is_fading(usual, newest);
        if self.is_resting(cluster) && fading {
            self.try_dissolve(cluster);
            return true;
        }
        self.rouse(cluster);
        match self.try_merge(cluster, newest.inner, fading, survey) {
            Verdict::Merged(_) | Verdict::Passed => return true,
            // A community that is merging loses inner links too.
            Verdict::Steady if fading && self.try_dissolve(cluster) => return true,
            _ => {}
        }
        let (seed, Survey { bisection, subgraph, .. }) = (self.seed(cluster), &mut *survey);
        reach.is_some_and(|reach| split::screen(bisection, members, subgraph.inner(), reach, seed))
            && self.try_split(cluster, Appetite::Low, survey) == Parting::Split
    }

    /// Tests each neighbour that has lately had many of a community's contacts. A smaller one does
    /// that for itself, unless this one is `fading` or has only just merged.
    fn try_merge(
        &mut self,
        cluster: ClusterId,
        inner: u32,
        fading: bool,
        survey: &mut Survey,
    ) -> Verdict {
        let any = fading || self.has_just_had_event(cluster);
        survey.tally.reset(self.graph.partition.slots());
        for edge in
            survey.subgraph.border().iter().filter(|edge| edge.is_contact_within(PERSISTENCE))
        {
            survey.tally.add(edge.to, 1);
        }
        let mut verdict = Verdict::Steady;
        for (other, across) in survey.tally.iter().map(|(other, across)| (ClusterId(other), across))
        {
            let pair = [cluster, other];
            if across >= 3.max(u64::from(inner) / 5) && (any || self.by_volume(pair) == pair) {
                match self.judge(pair, Appetite::Low) {
                    Verdict::Merged(finding) => {
                        survey.queue.push(self.merge(pair, &finding).0);
                        return Verdict::Merged(finding);
                    }
                    Verdict::Rising => verdict = Verdict::Rising,
                    // One day's flurry must not hold them together for a whole window.
                    Verdict::Passed => {
                        self.sever(pair, 1..=1);
                        verdict = Verdict::Passed;
                    }
                    Verdict::Steady => {}
                }
            }
        }
        verdict
    }

    /// The smaller first.
    pub(super) fn by_volume(&self, mut pair: [ClusterId; 2]) -> [ClusterId; 2] {
        pair.sort_by_key(|&cluster| self.graph.partition[cluster].volume);
        pair
    }

    /// What the merge test says of two clusters, from the links of the first. Only communities can merge.
    pub(super) fn judge(&self, pair: [ClusterId; 2], appetite: Appetite) -> Verdict {
        if pair
            .iter()
            .any(|&cluster| self.register.get(cluster).is_none() || self.is_resting(cluster))
        {
            return Verdict::Steady;
        }
        let case =
            merge::Case { graph: self.graph, past: &self.past, pair, appetite, bar: self.bar() };
        let [first, second] =
            pair.map(|cluster| self.register.get(cluster).and_then(|entry| entry.parent));
        self.scopes(&pair, first.is_some() && first == second)
            .map(|scope| case.test(scope))
            .max_by_key(Verdict::rank)
            .unwrap_or(Verdict::Steady)
    }

    /// Tests the cut that the survey holds, and splits the community if it is proven.
    pub(super) fn try_split(
        &mut self,
        cluster: ClusterId,
        appetite: Appetite,
        survey: &mut Survey,
    ) -> Parting {
        let (members, mut history, mut parting) =
            (self.graph.members(cluster).len(), Subgraph::default(), Parting::Steady);
        let merged = self.register.get(cluster).is_some_and(|entry| entry.merged);
        for scope in self.scopes(&[cluster], merged) {
            history.gather(self.graph, cluster, scope.depth);
            match split::test(
                &mut survey.bisection,
                members,
                history.inner(),
                scope,
                appetite,
                self.min_size(),
            ) {
                Some(finding) if self.bar().is_cleared_by(&finding) => {
                    let parts =
                        self.split(cluster, &self.sides(cluster, &survey.bisection)[0], &finding);
                    // It may have come apart in more than two.
                    if survey.may_cut(self.graph) {
                        parts.into_iter().for_each(|part| survey.queue.push(part.0));
                    }
                    return Parting::Split;
                }
                Some(_) => parting = Parting::Falling,
                None => {}
            }
        }
        parting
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

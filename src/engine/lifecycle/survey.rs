//! Looks over each cluster that changed: is it dissolving, joining another, or coming apart?
//!
//! This is also where whole groups move, as in Leiden's aggregation and refinement.

use super::bisect::Bisection;
use super::merge::{self, Verdict};
use super::series::{Finding, PERSISTENCE};
use super::subgraph::Subgraph;
use super::{Review, presence, split};
use crate::engine::graph::{ActorId, ClusterId, UNIT};
use crate::engine::knob;
use crate::engine::modularity::{Frontier, Tally};

/// A cluster is searched for a weak cut once in this many slabs, or sooner if its members change.
const REFINE_EVERY: u64 = 4;

#[derive(Default)]
struct Survey {
    queue: Frontier,
    subgraph: Subgraph,
    bisection: Bisection,
    tally: Tally,
    /// The cluster's inner contacts in each slab of the window.
    by_age: Vec<u32>,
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
            if !self.graph.members(cluster).is_empty() {
                self.inspect(cluster, &mut survey);
            }
        }
        survey.silent.retain(|&(cluster, _)| self.register.get(cluster).is_some());
        // When most communities fall silent at once, the feed is at fault, or it is a holiday.
        if survey.silent.len() <= (self.register.len() / 2).max(1) {
            survey.silent.iter().for_each(|(cluster, finding)| self.dissolve(*cluster, finding));
        }
    }

    fn inspect(&mut self, cluster: ClusterId, survey: &mut Survey) {
        let window = &self.graph.window;
        survey.subgraph.gather(self.graph, cluster, window.length());
        survey.by_age.clear();
        survey.by_age.resize(window.length(), 0);
        for edge in survey.subgraph.inner() {
            survey.by_age[usize::from(edge.age)] += u32::from(edge.contact);
        }
        let mut outer = vec![0; window.length()];
        for edge in survey.subgraph.border() {
            outer[usize::from(edge.age)] += u32::from(edge.contact);
        }
        let published = self.register.get(cluster).is_some();
        let verdict = if published { self.try_merge(cluster, survey) } else { Verdict::Steady };
        if matches!(verdict, Verdict::Merged(_)) {
            return;
        }
        // A small community that is merging into a large one loses its inner links too.
        if published
            && matches!(verdict, Verdict::Steady)
            && presence::is_fading(&self.graph.window, &survey.by_age, &outer)
        {
            match presence::dissolve(
                self.graph,
                &self.past.members(self.graph, cluster),
                self.depth(cluster),
            ) {
                Some(finding) if self.bar().is_cleared_by(&finding) => {
                    return survey.silent.push((cluster, finding));
                }
                // What is left of it in the window is no guide to its shape.
                Some(_) => return,
                None => {}
            }
        }
        let _ = self.aggregate(cluster, survey)
            || (published && self.try_split(cluster, survey))
            || self.refine(cluster, survey);
    }

    /// Tests each neighbour that has lately had enough of this community's contacts.
    fn try_merge(&mut self, cluster: ClusterId, survey: &mut Survey) -> Verdict {
        survey.tally.reset(self.graph.partition.slots());
        for edge in survey
            .subgraph
            .border()
            .iter()
            .filter(|edge| edge.contact & (usize::from(edge.age) < PERSISTENCE))
        {
            survey.tally.add(edge.to, 1);
        }
        let inner = f64::from(survey.by_age[..PERSISTENCE].iter().sum::<u32>());
        let mut verdict = Verdict::Steady;
        for (other, across) in
            survey.tally.iter().map(|(other, across)| (ClusterId(other), across as f64))
        {
            let is_larger =
                || self.graph.partition[other].volume >= self.graph.partition[cluster].volume;
            if across >= (0.3 * inner).max(3.0) && is_larger() {
                match self.judge([cluster, other]) {
                    Verdict::Merged(finding) => {
                        survey.queue.push(self.merge([cluster, other], &finding).0);
                        return Verdict::Merged(finding);
                    }
                    Verdict::Rising => verdict = Verdict::Rising,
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

    /// Joins a cluster to the neighbour with which modularity gains most.
    fn aggregate(&mut self, cluster: ClusterId, survey: &mut Survey) -> bool {
        survey.tally.reset(self.graph.partition.slots());
        for edge in survey.subgraph.border().iter().filter(|edge| edge.weight > 0) {
            survey.tally.add(edge.to, edge.weight.into());
        }
        let volume = |cluster| self.graph.partition[ClusterId(cluster)].volume;
        let best =
            self.graph.objective().best_move(&survey.tally, volume(cluster.0), cluster.0, volume);
        let pair = [cluster, ClusterId(best.to)];
        let both = pair.iter().any(|&cluster| self.register.get(cluster).is_some());
        if best.advantage <= self.hesitation(both, survey.tally.get(best.to)) {
            return false;
        }
        let joined = match self.judge(pair) {
            Verdict::Steady => {
                let churn = pair
                    .map(|cluster| self.graph.members(cluster).len())
                    .into_iter()
                    .min()
                    .unwrap_or(0);
                let joined =
                    self.join(pair.map(|cluster| {
                        (self.graph.seniority(self.graph.members(cluster)), cluster)
                    }));
                // Perhaps only a part of one belongs with the other, which cutting them anew will show.
                self.register.stir(joined, churn);
                joined
            }
            Verdict::Merged(finding) => self.merge(pair, &finding),
            Verdict::Rising => return false,
        };
        survey.queue.push(joined.0);
        true
    }

    /// The gain that a correction must beat. For a community, that is about the noise in `weight`.
    fn hesitation(&self, published: bool, weight: u64) -> f64 {
        1.0 + if published {
            knob("HY", 0.5) * (weight as f64 * f64::from(UNIT)).sqrt()
        } else {
            0.0
        }
    }

    fn try_split(&mut self, cluster: ClusterId, survey: &mut Survey) -> bool {
        let members = self.graph.members(cluster).len();
        let (inner, seed) = (survey.subgraph.inner(), self.seed(cluster));
        members >= 2 * self.min_size()
            && split::screen(&mut survey.bisection, members, inner, &survey.by_age, seed)
            && self.prove_split(cluster, survey) == Some(true)
    }

    /// Tests the cut that the survey holds. If the links have changed along it, says whether that
    /// was proof enough, and the community has split.
    fn prove_split(&mut self, cluster: ClusterId, survey: &mut Survey) -> Option<bool> {
        let (members, depth) = (self.graph.members(cluster).len(), self.depth(cluster));
        let mut history = Subgraph::default();
        history.gather(self.graph, cluster, depth);
        let finding =
            split::test(&mut survey.bisection, members, history.inner(), depth, self.min_size())?;
        let proven = self.bar().is_cleared_by(&finding);
        if proven {
            self.split(cluster, &self.smaller_side(cluster, &survey.bisection), &finding);
        }
        Some(proven)
    }

    /// Cuts a cluster in two, if modularity gains by that.
    fn refine(&mut self, cluster: ClusterId, survey: &mut Survey) -> bool {
        let (members, entry) = (self.graph.members(cluster), self.register.get(cluster));
        // After a merge, most of the window still shows two groups.
        let settling = entry.is_some_and(|entry| entry.epoch.is_some())
            && self.depth(cluster) < self.graph.window.length();
        let due = entry.is_none_or(|entry| {
            8 * entry.churn > members.len()
                || self.now() - entry.born < knob("YG", 3.0) as u64
                || (self.now() + entry.id.0).is_multiple_of(knob("RE", REFINE_EVERY as f64) as u64)
        });
        if members.len() < 4 || settling || !due {
            return false;
        }
        let edges =
            survey.subgraph.inner().iter().map(|edge| (edge.from, edge.to, f32::from(edge.weight)));
        survey.bisection.load(members.len(), edges);
        survey.bisection.search(self.seed(cluster));
        let part = self.smaller_side(cluster, &survey.bisection);
        let volume: u64 = part.iter().map(|&id| u64::from(self.graph.actors[id].strength)).sum();
        let across = survey.bisection.cut().across as u64;
        let affinity = self.graph.objective().affinity(
            across,
            volume,
            self.graph.partition[cluster].volume - volume,
        );
        let published = entry.is_some();
        if -affinity <= self.hesitation(published, across) {
            self.register.get_mut(cluster).into_iter().for_each(|entry| entry.churn = 0);
            return false;
        }
        let proven = if published { self.prove_split(cluster, survey) } else { None };
        // It is due again at once: to be cut further, or when there is more evidence.
        self.register.stir(cluster, part.len());
        if proven.is_none() {
            survey.queue.push(self.graph.detach(&part).0);
            survey.queue.push(cluster.0);
        }
        true
    }

    fn smaller_side(&self, cluster: ClusterId, bisection: &Bisection) -> Vec<ActorId> {
        let [negative, positive] = bisection.sizes();
        let members = (0..).zip(self.graph.members(cluster));
        members
            .filter(|&(place, _)| bisection.side(place) == Some(positive < negative))
            .map(|(_, &id)| id)
            .collect()
    }

    fn seed(&self, cluster: ClusterId) -> u64 {
        (self.now() << 32 | u64::from(cluster.0)) + knob("SEED", 0.0) as u64 * 7919
    }
}

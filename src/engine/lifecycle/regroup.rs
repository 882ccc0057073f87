//! Moves whole groups where modularity gains by it, as Leiden's aggregation and refinement do.
//!
//! These are corrections and raise no event. Each first asks its test, and gives way to it.

use foldhash::HashMap;

use super::Review;
use super::merge::Verdict;
use super::series::Appetite;
use super::survey::{Parting, Survey};
use crate::engine::graph::{ActorId, ClusterId, UNIT};
use crate::model::EventKind;

/// A community is regrouped once in this many slabs,
const EVERY: u64 = 8;
/// or sooner if one member in this many has changed.
const CHURN: usize = 4;
/// A new one is regrouped in each of its first slabs.
const PROBATION: u64 = 3;

/// A cut that is crossed this freely before any polish is not worth one.
const HOPELESS: f64 = 0.6;

/// A group is young beside one whose links are this many times as old.
const YOUNGER: f64 = 1.5;

/// Two communities stay apart if less than this share of the weight that one would have is between them.
const LEAST_MIXING: f64 = 0.1;

impl Review<'_> {
    /// Whether it is time to regroup a cluster.
    pub(super) fn is_due(&self, cluster: ClusterId) -> bool {
        self.register.get(cluster).is_none_or(|entry| {
            CHURN * entry.churn > self.graph.members(cluster).len()
                || self.now() - entry.born < PROBATION
                || (self.now() + entry.id.0).is_multiple_of(EVERY)
        })
    }

    /// Regroups a cluster, whose links over the window the survey holds.
    pub(super) fn regroup(&mut self, cluster: ClusterId, survey: &mut Survey) {
        let (window, depth) = (&self.graph.window, self.depth(cluster));
        // After a merge, most of the window still shows two groups.
        let mut settling = false;
        if let Some(entry) = self.register.get_mut(cluster) {
            entry.usual = survey.subgraph.pulse(window, depth.min(window.length()));
            entry.churn = 0;
            settling = entry.last == Some(EventKind::Merge) && depth < window.length();
        }
        if !self.aggregate(cluster, survey) && !settling {
            self.refine(cluster, survey);
        }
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
        if best.advantage <= 0.0 || self.is_resting(pair[1]) {
            return false;
        }
        let mut weight = survey.tally.get(best.to);
        if pair.iter().all(|&cluster| self.register.get(cluster).is_some()) {
            weight -= self.brokered(self.by_volume(pair), weight);
            // Modularity joins any two groups that are small enough beside the rest of the feed.
            let [a, b] = pair.map(|cluster| volume(cluster.0) as f64);
            let is_settled = |&cluster| {
                self.register.get(cluster).is_some_and(|entry| self.now() - entry.born >= PROBATION)
            };
            if pair.iter().all(is_settled) && (weight as f64) < LEAST_MIXING * a * b / (a + b) {
                return false;
            }
        }
        let sides = pair.map(|cluster| self.graph.members(cluster));
        if self.affinity(weight, sides, pair.map(|cluster| volume(cluster.0)))
            <= self.hesitation(&pair, weight)
        {
            return false;
        }
        let moved = self.graph.members(pair[0]).len().min(self.graph.members(pair[1]).len());
        let joined = match self.judge(self.by_volume(pair), Appetite::High) {
            Verdict::Steady => self.join(pair),
            Verdict::Merged(finding) => self.merge(pair, &finding),
            Verdict::Rising | Verdict::Passed => {
                self.register.stir(cluster, moved);
                return false;
            }
        };
        // Perhaps only a part of one belongs with the other, which cutting them anew will show.
        self.register.stir(joined, moved);
        survey.queue.push(joined.0);
        true
    }

    /// How much of the `weight` between two clusters is one actor's, if that is over half of it.
    fn brokered(&self, [small, large]: [ClusterId; 2], weight: u64) -> u64 {
        let mut weights = HashMap::<_, u64>::default();
        for &id in self.graph.members(small) {
            for end in self.graph.actors[id]
                .live()
                .iter()
                .filter(|end| self.graph.partition.of(end.peer) == large)
            {
                [id, end.peer].into_iter().for_each(|actor| {
                    *weights.entry(actor).or_default() += u64::from(end.weight())
                });
            }
        }
        weights.into_values().max().filter(|&most| 2 * most > weight).unwrap_or(0)
    }

    /// Cuts a cluster in two, if modularity gains by that.
    fn refine(&mut self, cluster: ClusterId, survey: &mut Survey) {
        let members = self.graph.members(cluster).len();
        if members < 4 {
            return;
        }
        let edges =
            survey.subgraph.inner().iter().map(|edge| (edge.from, edge.to, f32::from(edge.weight)));
        survey.bisection.load(members, edges);
        survey.bisection.search(self.seed(cluster));
        if survey.bisection.cut().mixing() > HOPELESS {
            return;
        }
        survey.bisection.polish();
        let (across, sides) =
            (survey.bisection.cut().across as u64, self.sides(cluster, &survey.bisection));
        let volumes = [0, 1].map(|side| {
            sides[side].iter().map(|&id| u64::from(self.graph.actors[id].strength)).sum()
        });
        if -self.affinity(across, [&sides[0], &sides[1]], volumes)
            <= self.hesitation(&[cluster], across)
        {
            return;
        }
        // It is due again at once: to be cut further, or when there is more evidence.
        self.register.stir(cluster, members);
        if (self.register.get(cluster).is_none()
            || self.try_split(cluster, Appetite::High, survey) == Parting::Steady)
            && survey.may_cut(self.graph)
        {
            survey.queue.push(self.graph.detach(&sides[0]).0);
            survey.queue.push(cluster.0);
        }
    }

    /// The affinity of two groups. One that has only just appeared has had no time to gather volume,
    /// and would stick to anyone by a stray link, so it is weighed as if it were as old as the other.
    fn affinity(&self, weight: u64, sides: [&[ActorId]; 2], volumes: [u64; 2]) -> f64 {
        let [a, b] = sides.map(|side| self.graph.mean_age(side) + 0.5);
        let youth = Some(a.max(b) / a.min(b)).filter(|&ratio| ratio >= YOUNGER).unwrap_or(1.0);
        self.graph.objective().affinity(weight, (youth * volumes[0] as f64) as u64, volumes[1])
    }

    /// The gain that a correction must beat. If it touches a community, that is half the noise in
    /// the `weight` at stake, so that a border does not flicker.
    fn hesitation(&self, clusters: &[ClusterId], weight: u64) -> f64 {
        let published = clusters.iter().any(|&cluster| self.register.get(cluster).is_some());
        1.0 + if published { 0.5 * (weight as f64 * f64::from(UNIT)).sqrt() } else { 0.0 }
    }
}

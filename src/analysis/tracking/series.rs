//! The communities of all snapshots, and the actors that each pair of them shares.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use crate::analysis::{Cover, Progress, Snapshot};

/// The most ordered pairs of communities that may share an actor. Each takes 12 bytes.
const MAX_OVERLAPS: usize = 200_000_000;
/// The most times that an actor may be counted towards such a pair.
const MAX_COUNTING: usize = 20_000_000_000;

/// A community's place in a [`Series`]. Ids rise with the step, and then with the line.
pub type Id = usize;

/// An actor in one community.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Member {
    /// Who, numbered densely from 0.
    pub actor: u32,
    /// Its degree inside the community, or 0 where the links are not known.
    pub degree: u32,
}

impl Member {
    /// The members of each community that was found in a snapshot.
    pub fn of_cover(snapshot: &Snapshot, cover: &Cover) -> Vec<Vec<Self>> {
        let mut inside = vec![false; snapshot.graph.len()];
        let members = |nodes: &Vec<u32>| {
            nodes.iter().for_each(|&node| inside[node as usize] = true);
            let member = |&node: &u32| {
                let neighbours = snapshot.graph.neighbours(node).iter();
                let degree = neighbours.filter(|next| inside[next.node as usize]).count() as u32;
                Self { actor: snapshot.actors[node as usize], degree }
            };
            let members = nodes.iter().map(member).collect();
            nodes.iter().for_each(|&node| inside[node as usize] = false);
            members
        };
        cover.communities().iter().map(members).collect()
    }
}

/// A community of one snapshot.
#[derive(Clone, Debug)]
pub struct Group {
    /// Its snapshot, from 0.
    pub step: usize,
    /// Its place among that snapshot's communities, from 1, counting those too small to track.
    pub line: usize,
    /// Its members, in order of actor. If none has a degree, each has been given 1.
    pub members: Vec<Member>,
    /// The sum of their degrees.
    pub(super) degrees: u64,
}

impl Group {
    fn new(step: usize, line: usize, members: &[Member]) -> Self {
        let mut members = members.to_vec();
        members.sort_unstable();
        members.dedup_by_key(|member| member.actor);
        if members.iter().all(|member| member.degree == 0) {
            members.iter_mut().for_each(|member| member.degree = 1);
        }
        let degrees = members.iter().map(|member| u64::from(member.degree)).sum();
        Self { step, line, members, degrees }
    }

    /// Its actors, in rising order.
    pub fn actors(&self) -> impl Iterator<Item = u32> {
        self.members.iter().map(|member| member.actor)
    }
}

/// What a community shares with another.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Overlap {
    other: u32,
    /// How many actors are in both.
    pub shared: u32,
    /// Their degrees in the first.
    pub degrees: u32,
}

impl Overlap {
    pub fn other(self) -> Id {
        self.other as Id
    }
}

/// More overlaps than can be held.
#[derive(Debug, thiserror::Error)]
#[error(
    "cannot compare {communities} communities in {steps} snapshots: too many pairs of them share \
     actors, and that grows with the square of the snapshots; use a longer step or a shorter input"
)]
pub struct TooManyOverlaps {
    communities: usize,
    steps: usize,
}

/// Each snapshot's communities, indexed by overlap.
#[derive(Clone, Debug)]
pub struct Series {
    groups: Vec<Group>,
    /// The first id of each step, and then the number of ids.
    starts: Vec<Id>,
    /// For each community, in order of id, all that it overlaps, itself included.
    overlaps: Vec<Box<[Overlap]>>,
    /// For each community, the sum of those overlaps.
    totals: Vec<f64>,
}

impl Series {
    /// Takes each snapshot's communities, and ignores those with under `min_size` actors.
    /// Takes time in the sum, over actors, of the square of their number of communities.
    pub fn new(
        snapshots: &[Vec<Vec<Member>>],
        min_size: usize,
        progress: &Progress,
    ) -> Result<Self, TooManyOverlaps> {
        let (mut groups, mut starts) = (Vec::new(), vec![0]);
        for (step, communities) in snapshots.iter().enumerate() {
            let all = (1..).zip(communities).map(|(line, members)| Group::new(step, line, members));
            groups.extend(all.filter(|group| group.members.len() >= min_size.max(1)));
            starts.push(groups.len());
        }
        let overlaps = index_overlaps(&groups, progress)
            .ok_or(TooManyOverlaps { communities: groups.len(), steps: starts.len() - 1 })?;
        let totals = overlaps.iter().map(|row| row.iter().map(|o| f64::from(o.shared)).sum());
        Ok(Self { totals: totals.collect(), groups, starts, overlaps })
    }

    /// How many snapshots there are.
    pub fn steps(&self) -> usize {
        self.starts.len() - 1
    }

    /// All communities.
    pub fn ids(&self) -> Range<Id> {
        0..self.groups.len()
    }

    /// The communities of one snapshot.
    pub fn at(&self, step: usize) -> Range<Id> {
        self.within(step..step + 1)
    }

    /// The communities of those of these snapshots that exist.
    pub(super) fn within(&self, steps: Range<usize>) -> Range<Id> {
        self.starts[steps.start.min(self.steps())]..self.starts[steps.end.min(self.steps())]
    }

    /// How many actors a community has.
    pub fn size(&self, id: Id) -> usize {
        self[id].members.len()
    }

    /// A community as `step=line`, both from 1, as in a timeline.
    pub fn label(&self, id: Id) -> String {
        format!("{}={}", self[id].step + 1, self[id].line)
    }

    pub(super) fn overlaps(&self, id: Id) -> &[Overlap] {
        &self.overlaps[id]
    }

    /// The sum of a community's overlaps, by which they divide into its transition vector.
    pub(super) fn total(&self, id: Id) -> f64 {
        self.totals[id]
    }

    /// Its overlaps with a range of ids. Takes logarithmic time.
    pub(super) fn overlaps_among(&self, id: Id, others: Range<Id>) -> &[Overlap] {
        let row = self.overlaps(id);
        let row = &row[row.partition_point(|overlap| overlap.other() < others.start)..];
        &row[..row.partition_point(|overlap| overlap.other() < others.end)]
    }

    /// Its overlaps with the next snapshot.
    pub(super) fn overlaps_next(&self, id: Id) -> &[Overlap] {
        self.overlaps_among(id, self.at(self[id].step + 1))
    }

    /// Its overlaps with the previous snapshot.
    pub(super) fn overlaps_previous(&self, id: Id) -> &[Overlap] {
        let step = self[id].step;
        self.overlaps_among(id, self.within(step.saturating_sub(1)..step))
    }

    /// Its overlaps with all earlier snapshots.
    pub(super) fn overlaps_earlier(&self, id: Id) -> &[Overlap] {
        self.overlaps_among(id, self.within(0..self[id].step))
    }

    /// Its overlaps with all later snapshots.
    pub(super) fn overlaps_later(&self, id: Id) -> &[Overlap] {
        self.overlaps_among(id, self.later(id))
    }

    /// The communities of all snapshots after its own.
    pub(super) fn later(&self, id: Id) -> Range<Id> {
        self.within(self[id].step + 1..self.steps())
    }

    /// What `id` shares with `other`, which may be nothing.
    pub(super) fn overlap(&self, id: Id, other: Id) -> Overlap {
        let found = self.overlaps_among(id, other..other + 1).first();
        found.copied().unwrap_or(Overlap { other: other as u32, ..Overlap::default() })
    }

    /// The actors of several communities, each once, in rising order.
    pub(super) fn union(&self, ids: &[Id]) -> Vec<u32> {
        let mut actors: Vec<u32> = ids.iter().flat_map(|&id| self[id].actors()).collect();
        actors.sort_unstable();
        actors.dedup();
        actors
    }

    /// How many of these distinct actors a community holds.
    pub(super) fn holds(&self, id: Id, actors: &[u32]) -> usize {
        let members = &self[id].members;
        actors.iter().filter(|a| members.binary_search_by_key(*a, |m| m.actor).is_ok()).count()
    }
}

impl std::ops::Index<Id> for Series {
    type Output = Group;

    fn index(&self, id: Id) -> &Group {
        &self.groups[id]
    }
}

/// Each community's overlaps, or `None` if there are too many.
fn index_overlaps(groups: &[Group], progress: &Progress) -> Option<Vec<Box<[Overlap]>>> {
    let actors = groups.iter().flat_map(Group::actors).max().map_or(0, |last| last as usize + 1);
    let mut homes = vec![Vec::new(); actors];
    for (id, group) in (0u32..).zip(groups) {
        group.actors().for_each(|actor| homes[actor as usize].push(id));
    }
    if homes.iter().map(|ids| ids.len().pow(2)).sum::<usize>() > MAX_COUNTING {
        return None;
    }
    let scratch = || vec![Overlap::default(); groups.len()];
    let row = |sums: &mut Vec<Overlap>, group: &Group| -> Box<[Overlap]> {
        let mut others = Vec::new();
        for member in &group.members {
            for &other in &homes[member.actor as usize] {
                let sum = &mut sums[other as usize];
                if sum.shared == 0 {
                    others.push(other);
                }
                *sum =
                    Overlap { other, shared: sum.shared + 1, degrees: sum.degrees + member.degree };
            }
        }
        others.sort_unstable();
        others.iter().map(|&other| std::mem::take(&mut sums[other as usize])).collect()
    };

    // A sample tells early, and without filling memory, that the whole would be too large.
    const SAMPLING: usize = 101;
    let sampled = groups.par_iter().step_by(SAMPLING).map_init(scratch, row);
    if sampled.map(|row| row.len()).sum::<usize>() * SAMPLING > MAX_OVERLAPS {
        return None;
    }
    let (done, held) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let keep = |row: Box<[Overlap]>| {
        progress.set(done.fetch_add(1, Ordering::Relaxed), groups.len());
        (held.fetch_add(row.len(), Ordering::Relaxed) + row.len() <= MAX_OVERLAPS).then_some(row)
    };
    groups.par_iter().map_init(scratch, row).map(keep).collect()
}

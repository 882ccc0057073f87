//! Who is in which group, how active each actor is, and who links to whom.

use std::mem::take;

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_distr::{Poisson, StandardNormal};
use rand_pcg::Pcg64;

use super::{Actor, Change, PlantedEvent};
use crate::model::EventKind;

/// For how many steps random events leave a changed group alone.
pub const SETTLE: u32 = 20;

/// The spread of the logarithm of an actor's activity.
const ACTIVITY_SPREAD: f64 = 0.6;

#[derive(Clone, Debug)]
struct Group {
    /// Empty once the group is gone, so that the others keep their numbers.
    members: Vec<Actor>,
    paused: bool,
    settled_at: u32,
}

impl Group {
    fn is_active(&self) -> bool {
        !self.paused && !self.members.is_empty()
    }
}

#[derive(Clone, Debug)]
pub struct World {
    pub rng: Pcg64,
    groups: Vec<Group>,
    /// By actor. Log-normal, with mean 1.
    activity: Vec<f64>,
}

impl World {
    pub fn new(seed: u64) -> Self {
        Self { rng: Pcg64::seed_from_u64(seed), groups: Vec::new(), activity: Vec::new() }
    }

    pub fn active_groups(&self) -> impl Iterator<Item = &[Actor]> {
        self.groups.iter().filter(|group| group.is_active()).map(|group| &group.members[..])
    }

    pub fn poisson(&mut self, mean: f64) -> usize {
        Poisson::new(mean).map_or(0, |poisson| self.rng.sample(poisson) as usize)
    }

    pub fn random_size(&mut self, (least, greatest): (u32, u32)) -> u32 {
        let ratio = f64::from(greatest) / f64::from(least);
        (f64::from(least) * libm::pow(ratio, self.rng.random())).round() as u32
    }

    fn newcomer(&mut self) -> Actor {
        let normal: f64 = self.rng.sample(StandardNormal);
        self.activity.push(libm::exp(ACTIVITY_SPREAD * (normal - ACTIVITY_SPREAD / 2.0)));
        (self.activity.len() - 1) as Actor
    }

    /// Adds a group of newcomers.
    pub fn found(&mut self, size: u32, settled_at: u32) -> Vec<Actor> {
        let members: Vec<_> = (0..size).map(|_| self.newcomer()).collect();
        self.groups.push(Group { members: members.clone(), paused: false, settled_at });
        members
    }

    /// Picks a change of this kind among the settled groups, if one fits. A split leaves parts
    /// near the least size or above, and a merge joins groups within a factor of two in size.
    pub fn propose(&mut self, kind: EventKind, step: u32, sizes: (u32, u32)) -> Option<Change> {
        let settled = |group: &Group| group.is_active() && group.settled_at <= step;
        let mut pool: Vec<(usize, u32)> = (self.groups.iter().enumerate())
            .filter(|(_, group)| settled(group))
            .map(|(number, group)| (number, group.members.len() as u32))
            .collect();
        match kind {
            EventKind::Form => Some(Change::Form(self.random_size(sizes))),
            EventKind::Split => {
                pool.retain(|&(_, size)| size >= 2 * sizes.0);
                pool.choose(&mut self.rng).map(|&(group, _)| Change::Split(group))
            }
            EventKind::Merge => {
                pool.retain(|&(_, size)| size <= sizes.1);
                pool.shuffle(&mut self.rng);
                let (first, size) = pool.pop()?;
                let alike = pool.iter().find(|other| other.1.max(size) <= 2 * other.1.min(size));
                alike.map(|&(second, _)| Change::Merge(first, second))
            }
            _ => pool.choose(&mut self.rng).map(|&(group, _)| Change::Dissolve(group)),
        }
    }

    /// Makes a change, or returns `None` if the groups that it names cannot undergo it.
    pub fn apply(&mut self, change: Change, step: u32) -> Option<PlantedEvent> {
        let settled_at = step + SETTLE;
        let (kind, before, after) = match change {
            Change::Form(size) => (EventKind::Form, vec![], vec![self.found(size, settled_at)]),
            Change::Dissolve(group) => {
                (EventKind::Dissolve, vec![take(&mut self.active(group)?.members)], vec![])
            }
            Change::Merge(first, second) => {
                let guests = take(&mut self.active(second)?.members);
                let host = self.active(first)?;
                let before = vec![host.members.clone(), guests];
                (host.members, host.settled_at) = (before.concat(), settled_at);
                (EventKind::Merge, before, vec![host.members.clone()])
            }
            Change::Split(group) => {
                let whole = self.active(group).filter(|g| g.members.len() >= 2)?.members.clone();
                let mut staying = whole.clone();
                staying.shuffle(&mut self.rng);
                let cut = (whole.len() as f64 * self.rng.random_range(0.4..0.6)).round();
                let leaving = staying.split_off(cut as usize);
                self.groups[group] = Group { members: staying.clone(), paused: false, settled_at };
                self.groups.push(Group { members: leaving.clone(), paused: false, settled_at });
                (EventKind::Split, vec![whole], vec![staying, leaving])
            }
            Change::Pause(group) => {
                let group = self.active(group)?;
                group.paused = true;
                (EventKind::Dissolve, vec![group.members.clone()], vec![])
            }
            Change::Return(group) => {
                let group = self.groups.get_mut(group).filter(|group| group.paused)?;
                group.paused = false;
                (EventKind::Resume, vec![], vec![group.members.clone()])
            }
        };
        Some(PlantedEvent { kind, step, before, after })
    }

    fn active(&mut self, group: usize) -> Option<&mut Group> {
        self.groups.get_mut(group).filter(|group| group.is_active())
    }

    /// Replaces a share of the active groups' members by newcomers.
    pub fn turn_over(&mut self, share: f64) {
        let mut groups = take(&mut self.groups);
        for member in groups.iter_mut().filter(|g| g.is_active()).flat_map(|g| &mut g.members) {
            if self.rng.random_bool(share) {
                *member = self.newcomer();
            }
        }
        self.groups = groups;
    }

    /// One step's (source, target) pairs, in random order. Both ends are drawn by activity.
    pub fn draw_links(&mut self, rate: f64, inside: f64) -> Vec<(Actor, Actor)> {
        // Each actor owns a stretch of a line, as long as its activity, beside its group's others.
        let (mut line, mut stretches, mut length) = (Vec::new(), Vec::new(), 0.0);
        for members in self.active_groups() {
            let (first, start) = (line.len(), length);
            for &actor in members {
                length += self.activity[actor as usize];
                line.push((length, actor));
            }
            stretches.push((first..line.len(), start..length));
        }
        let mut links = Vec::new();
        for (members, stretch) in stretches {
            for &(_, source) in &line[members] {
                for _ in 0..self.poisson(rate * self.activity[source as usize]) {
                    let kept = self.rng.random_bool(inside);
                    let point =
                        self.rng.random_range(if kept { stretch.clone() } else { 0.0..length });
                    let owner = line.partition_point(|&(end, _)| end <= point).min(line.len() - 1);
                    links.push((source, line[owner].1));
                }
            }
        }
        links.shuffle(&mut self.rng);
        links
    }
}

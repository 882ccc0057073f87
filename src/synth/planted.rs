//! A stream of links among groups that merge, split, dissolve and form.

use std::collections::{BTreeMap, VecDeque};
use std::num::NonZeroU32;

use rand::RngExt;
use rand_distr::Exp1;

use super::score::JUDGED;
use super::world::{SETTLE, World};
use super::{Actor, Change, Plan, PlanError, Script, Truth};
use crate::model::{EventKind, Record, Timestamp};

/// 2023-11-15, a midnight in UTC.
pub(super) const EPOCH: i64 = 1_700_006_400;
pub(super) const DAY: NonZeroU32 = NonZeroU32::new(86_400).unwrap();
/// The mean and the greatest age of what is cited, in steps.
const MEAN_LAG: f64 = 2.0;
const MAX_LAG: f64 = 10.0;

/// Yields each step's records in time order, and keeps the truth of the steps so far.
#[derive(Clone, Debug)]
pub struct Planted {
    plan: Plan,
    world: World,
    script: VecDeque<(u32, Change)>,
    truth: Truth,
    step: u32,
}

impl Planted {
    /// Random groups and events. None falls in the warm-up or in the last 20 steps.
    pub fn random(plan: Plan) -> Result<Self, PlanError> {
        plan.validate()?;
        let mut stream = Self::empty(plan);
        for _ in 0..stream.plan.groups {
            let size = stream.world.random_size(stream.plan.sizes);
            stream.world.found(size, 0);
        }
        Ok(stream)
    }

    /// The script's groups and events and no others, whatever `groups`, `sizes` and `change` say.
    pub fn scripted(plan: Plan, script: Script) -> Result<Self, PlanError> {
        let groups = script.groups.len().max(1) as u32;
        let sizes = (2, script.groups.iter().copied().fold(2, u32::max));
        let plan = Plan { groups, sizes, change: 0.0, ..plan };
        plan.validate()?;
        let mut stream = Self::empty(plan);
        for &size in &script.groups {
            stream.world.found(size, 0);
        }
        let (changes, mut rehearsal) = (script.changes, stream.world.clone());
        PlanError::unless(&[
            (changes.is_sorted_by_key(|c| c.0), "the script must be in order of step"),
            (changes.iter().all(|c| c.0 < stream.plan.steps), "the script outlasts `steps`"),
            (
                changes.iter().all(|&(_, change)| rehearsal.apply(change, 0).is_some()),
                "the script changes a group that is absent at that step",
            ),
        ])?;
        Ok(Self { script: changes.into(), ..stream })
    }

    fn empty(plan: Plan) -> Self {
        let truth = Truth {
            epoch: EPOCH,
            step: DAY,
            steps: plan.steps,
            warm_up: plan.warm_up,
            names: plan.names,
            events: Vec::new(),
            resumes: Vec::new(),
            groups_at: BTreeMap::new(),
        };
        Self { world: World::new(plan.seed), plan, script: VecDeque::new(), truth, step: 0 }
    }

    /// The same stream, beginning at the last midnight up to `time`. Call it before the first step.
    pub fn starting_at(mut self, time: Timestamp) -> Self {
        self.truth.epoch = time.seconds() - time.seconds().rem_euclid(DAY.get().into());
        self
    }

    /// What was planted in the steps yielded so far.
    pub fn truth(&self) -> &Truth {
        &self.truth
    }

    /// The active groups as of the last step yielded, in order of number.
    pub fn groups(&self) -> impl Iterator<Item = &[Actor]> {
        self.world.active_groups()
    }

    fn change_groups(&mut self) {
        let step = self.step;
        while let Some((_, change)) = self.script.pop_front_if(|next| next.0 == step) {
            self.plant(change);
        }
        if step >= self.plan.warm_up && step + SETTLE < self.plan.steps {
            for _ in 0..self.world.poisson(self.plan.change * f64::from(self.plan.groups)) {
                let kind = JUDGED[self.world.rng.random_range(0..JUDGED.len())];
                if let Some(change) = self.world.propose(kind, step, self.plan.sizes) {
                    self.plant(change);
                }
            }
        }
        self.world.turn_over(self.plan.turnover);
        if step % 10 == 9 {
            self.truth.groups_at.insert(step, self.groups().map(<[_]>::to_vec).collect());
        }
    }

    fn plant(&mut self, change: Change) {
        let event = self.world.apply(change, self.step).expect("it was proposed or rehearsed");
        match event.kind {
            EventKind::Resume => self.truth.resumes.push(event),
            _ => self.truth.events.push(event),
        }
    }

    fn draw_records(&mut self) -> Vec<Record<'static>> {
        let links = self.world.draw_links(self.plan.rate, self.plan.inside);
        let (rng, start) = (&mut self.world.rng, self.truth.start(self.step).seconds());
        let mut times: Vec<i64> =
            links.iter().map(|_| start + i64::from(rng.random_range(0..DAY.get()))).collect();
        times.sort_unstable();
        let name = |actor| String::from(self.plan.names.of(actor));
        let record = |((source, target), time): (_, i64)| {
            let lag = (rng.sample::<f64, _>(Exp1) * MEAN_LAG).min(MAX_LAG) * f64::from(DAY.get());
            let cited = (time - lag as i64).max(self.truth.epoch);
            Record {
                target_time: (!self.plan.messages).then(|| Timestamp::from_seconds(cited)),
                ..Record::link(name(source), Timestamp::from_seconds(time), name(target))
            }
        };
        links.into_iter().zip(times).map(record).collect()
    }
}

impl Iterator for Planted {
    type Item = Vec<Record<'static>>;

    fn next(&mut self) -> Option<Self::Item> {
        (self.step < self.plan.steps).then(|| {
            self.change_groups();
            let records = self.draw_records();
            self.step += 1;
            records
        })
    }
}

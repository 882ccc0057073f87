//! What a planted stream can be told.

use super::Names;

/// The most actors, and the most links in one step, that a generator takes on.
pub(super) const MAX_SCALE: f64 = 10_000_000.0;

/// The shape of a planted stream, which has one step a day.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// How many groups there are at the start.
    pub groups: u32,
    /// The least and greatest size of a new group. Sizes are log-uniform between them.
    pub sizes: (u32, u32),
    /// How many steps there are.
    pub steps: u32,
    /// Links for each actor and step.
    pub rate: f64,
    /// The share of links kept inside the group. The rest go to anyone.
    pub inside: f64,
    /// Random events for each group and step.
    pub change: f64,
    /// The share of members that newcomers replace at each step.
    pub turnover: f64,
    /// Leaves out `target_time`, as in plain e-mail.
    pub messages: bool,
    /// The steps before the first random event. Alerts in them are not judged.
    pub warm_up: u32,
    /// What the actors are called.
    pub names: Names,
    /// Picks one stream among all of this shape.
    pub seed: u64,
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            groups: 40,
            sizes: (12, 80),
            steps: 120,
            rate: 1.5,
            inside: 0.8,
            change: 0.015,
            turnover: 0.005,
            messages: false,
            warm_up: 20,
            names: Names::Numbered,
            seed: 1,
        }
    }
}

/// A plan or a script that cannot be followed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct PlanError(String);

impl PlanError {
    /// Fails with the message of the first rule that does not hold.
    pub(super) fn unless(rules: &[(bool, &str)]) -> Result<(), Self> {
        rules.iter().find(|rule| !rule.0).map_or(Ok(()), |rule| Err(Self(rule.1.into())))
    }
}

impl Plan {
    pub(super) fn validate(&self) -> Result<(), PlanError> {
        let (least, greatest) = self.sizes;
        let actors = f64::from(self.groups) * f64::from(greatest);
        let share = 0.0..=1.0;
        PlanError::unless(&[
            (self.groups >= 1, "`groups` must be at least 1"),
            (2 <= least && least <= greatest, "`sizes` must be at least 2, the smaller first"),
            ((1..=1_000_000).contains(&self.steps), "`steps` must be from 1 to 1000000"),
            (self.rate > 0.0, "`rate` must be above 0"),
            (share.contains(&self.inside), "`inside` must be from 0 to 1"),
            (share.contains(&self.change), "`change` must be from 0 to 1"),
            (share.contains(&self.turnover), "`turnover` must be from 0 to 1"),
            (
                actors * self.rate.max(1.0) <= MAX_SCALE,
                "`groups` times the greatest size times `rate` must not pass 10 million",
            ),
        ])
    }
}

/// Given groups, and what happens to them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Script {
    /// The size of each group at the start. Groups are numbered from 0, in this order.
    pub groups: Vec<u32>,
    /// Each change with the step at whose start it happens, in order of step.
    pub changes: Vec<(u32, Change)>,
}

/// One thing that happens to groups, which are named by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// The second group joins the first.
    Merge(usize, usize),
    /// From 40% to 60% of the members leave, as a group with the next free number.
    Split(usize),
    /// The members leave the stream for good.
    Dissolve(usize),
    /// So many newcomers arrive, as a group with the next free number.
    Form(u32),
    /// The members fall silent, which the truth counts as a dissolve.
    Pause(usize),
    /// A paused group is back.
    Return(usize),
}

//! What was planted. These types are `truth.json`, field for field.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Names, Plan};
use crate::model::{EventKind, Timestamp};

/// A generated actor's number. [`Names`] turns it into the name in the stream.
pub type Actor = u32;

/// The events and groups behind a planted stream.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Truth {
    /// When step 0 begins, in Unix seconds.
    pub epoch: i64,
    /// The length of a step, in seconds.
    pub step: std::num::NonZeroU32,
    /// How many steps there are.
    pub steps: u32,
    /// Alerts in this many first steps are not judged.
    #[serde(default = "usual_warm_up")]
    pub warm_up: u32,
    /// What the actors are called in the stream.
    #[serde(default)]
    pub names: Names,
    /// The merges, splits, dissolves and forms, in order.
    pub events: Vec<PlantedEvent>,
    /// The returns of paused groups, which are not scored.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resumes: Vec<PlantedEvent>,
    /// The active groups at steps 9, 19, 29 and so on.
    pub groups_at: BTreeMap<u32, Vec<Vec<Actor>>>,
}

fn usual_warm_up() -> u32 {
    Plan::default().warm_up
}

impl Truth {
    /// When a step begins.
    pub fn start(&self, step: u32) -> Timestamp {
        let elapsed = i64::from(step).saturating_mul(self.step.get().into());
        Timestamp::from_seconds(self.epoch.saturating_add(elapsed))
    }

    /// The step that a decision at `time` belongs to. One made as a step closes belongs to it.
    pub fn deciding_step(&self, time: Timestamp) -> i64 {
        let length = i64::from(self.step.get()) * 1_000_000;
        (time.micros() - self.start(0).micros() - 1).div_euclid(length)
    }
}

/// One change to the groups.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlantedEvent {
    /// What happened.
    #[serde(rename = "type")]
    pub kind: EventKind,
    /// The first step whose links show it.
    pub step: u32,
    /// The groups as they were.
    pub before: Vec<Vec<Actor>>,
    /// The groups as they became.
    pub after: Vec<Vec<Actor>>,
}

//! What the page says about the service itself.

use serde::Serialize;

/// How the service is doing.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Health {
    /// What it is doing.
    pub phase: Phase,
    /// What is wrong, if anything is.
    pub problem: Option<String>,
    /// Input records read since the process started. The page works out the rate.
    pub records: u64,
    /// How many of those were rejected.
    pub rejected: u64,
    /// Input records not yet read, if that is known.
    pub lag: Option<u64>,
}

impl Health {
    /// Why the service is not ready, if it is not.
    pub(super) fn unready(self) -> Option<String> {
        let starting = self.phase == Phase::Starting;
        self.problem.or(starting.then(|| "it is connecting, or reading its saved state".into()))
    }
}

/// What the service is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// Connecting, or reading its saved state.
    #[default]
    Starting,
    /// Reading its input.
    Running,
    /// Holding no shard, and ready to take one over.
    Standby,
}

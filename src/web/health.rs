//! What the page says about the service itself.

use serde::{Serialize, Serializer};

use crate::model::Span;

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
    /// The length of a step.
    #[serde(serialize_with = "in_words")]
    pub step: Option<Span>,
}

fn in_words<S: Serializer>(step: &Option<Span>, to: S) -> Result<S::Ok, S::Error> {
    step.map(Span::in_words).serialize(to)
}

impl Health {
    /// Why this replica may lack a feed that exists, if there is a reason.
    pub(super) fn excuse(&self) -> Option<String> {
        let cause = match (&self.problem, self.phase) {
            (Some(problem), _) => problem.as_str(),
            (None, Phase::Starting) => "it is connecting, or reading its saved state",
            (None, Phase::Standby) => return Some("this replica holds no shard at present".into()),
            (None, Phase::Running) => return None,
        };
        Some(format!("the service is not ready: {cause}"))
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

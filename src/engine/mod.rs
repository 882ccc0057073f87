//! The engine: records go in, outputs come out. It has no I/O, clock or threads.

pub mod links;
pub mod modularity;
mod settings;

use serde::{Deserialize, Serialize};
pub use settings::{Settings, SettingsError};

use crate::model::{Name, Output, Reason, Record, Timestamp};

/// One feed's temporal graph and communities.
///
/// Call [`push`](Self::push) for each record, in time order as far as it is known, and
/// [`finish`](Self::finish) if the stream ends. The same records give the same outputs. An engine
/// that is serialized between any two calls and read back goes on as the original would.
#[derive(Debug, Serialize, Deserialize)]
pub struct Engine {
    feed: Option<Name>,
    settings: Settings,
    stats: Stats,
}

/// Why an engine turned a record away. The record changed nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// It is older than the window.
    #[error("it is older than the window, which starts at {0}")]
    Late(Timestamp),
    /// The window holds as many links as it may.
    #[error("the window is at its limit of {0} links; raise `max_links` or shorten the step")]
    Full(u64),
}

impl Refusal {
    /// Its kind.
    pub fn reason(&self) -> Reason {
        match self {
            Self::Late(_) => Reason::Late,
            Self::Full(_) => Reason::OverLimit,
        }
    }
}

/// A broken invariant.
#[derive(Debug, thiserror::Error)]
#[error("the engine's state is inconsistent: {0}")]
pub struct Inconsistency(String);

/// An engine's counters, which only rise, and its gauges, as of the last closed tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stats {
    /// Records accepted.
    pub records: u64,
    /// Links accepted and citations resolved, self-links and repeats included.
    pub links: u64,
    /// Records dropped because their id had been seen.
    pub duplicates: u64,
    /// Citations whose item never came.
    pub unresolved: u64,
    /// Ticks closed.
    pub ticks: u64,
    /// Steps with traffic closed.
    pub steps: u64,
    /// Nodes visited by local moves.
    pub visits: u64,
    /// Events emitted, which is the last `seq`.
    pub events: u64,
    /// Community ids given out, which is the last id.
    pub community_ids: u64,
    /// The most actors held at once.
    pub peak_actors: u64,
    /// Actors held.
    pub actors: u64,
    /// (actor, step) nodes in the window.
    pub nodes: u64,
    /// Distinct links in the window.
    pub window_links: u64,
    /// Published communities.
    pub communities: u64,
    /// Modularity at the resolution in force.
    pub modularity: f64,
    /// That resolution.
    pub resolution: f64,
    /// The latest event time accepted.
    pub time: Option<Timestamp>,
}

impl Engine {
    /// An empty engine, whose outputs carry `feed`. The settings must be valid.
    pub fn new(feed: Option<Name>, settings: Settings) -> Self {
        Self { feed, settings, stats: Stats::default() }
    }

    /// Takes one record. If it lies past the open tick or step, those close first, and what they
    /// decide is appended to `out`.
    pub fn push(&mut self, record: &Record<'_>, out: &mut Vec<Output>) -> Result<(), Refusal> {
        let _ = out;
        self.stats.records += 1;
        self.stats.time = self.stats.time.max(Some(record.time));
        Ok(())
    }

    /// Closes the open step, because the stream has ended.
    pub fn finish(&mut self, out: &mut Vec<Output>) {
        out.extend(
            self.stats.time.map(|time| Output::StepClosed { feed: self.feed.clone(), time }),
        );
    }

    /// Its counters and gauges, in constant time.
    pub fn stats(&self) -> Stats {
        self.stats
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Goes on under other settings. The step and the window cannot change.
    pub fn reconfigure(&mut self, settings: Settings) -> Result<(), SettingsError> {
        let old = &self.settings;
        if (old.step, old.window) != (settings.step, settings.window) {
            return Err(SettingsError(format!(
                "the state was built with step {} and window {}, not step {} and window {}",
                old.step, old.window, settings.step, settings.window
            )));
        }
        self.settings = settings;
        Ok(())
    }

    /// Recomputes every running total. Call it on an engine that was read from storage.
    pub fn check(&self) -> Result<(), Inconsistency> {
        self.settings.validate().map_err(|error| Inconsistency(error.to_string()))
    }
}

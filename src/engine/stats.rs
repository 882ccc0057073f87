//! What an engine tells of itself.

use crate::model::Timestamp;

/// An engine's counters, which only rise, and its gauges, as of the last closed tick. Those of
/// communities are as of the last closed step.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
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
    /// The (actor, step) nodes of the published communities.
    pub nodes: u64,
    /// Distinct links in the window.
    pub window_links: u64,
    /// Published communities.
    pub communities: u64,
    /// Modularity, as of when at most a quarter of the remembered links were new.
    pub modularity: f64,
    /// The latest event time accepted.
    pub time: Option<Timestamp>,
}

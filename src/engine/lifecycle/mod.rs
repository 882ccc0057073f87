//! Turns clusters into communities, and decides what happened to them.
//!
//! Two kinds of change look alike. Modularity may move a border though no test can show that the
//! links have changed: that is a correction, and only updates records. An event needs a test's proof.

mod bisect;
mod describe;
mod events;
mod hindsight;
mod identity;
mod merge;
mod presence;
mod publish;
mod register;
mod regroup;
mod rest;
mod series;
mod size;
mod split;
mod subgraph;
mod survey;

use hindsight::Hindsight;
pub use register::Register;
use series::{Bar, Scope};

use super::graph::{ClusterId, Graph};
use super::{Engine, Settings};
use crate::model::{Name, Output, Timestamp};

/// One sitting over a feed's communities, at the close of a tick or a slab.
pub struct Review<'a> {
    graph: &'a mut Graph,
    register: &'a mut Register,
    settings: &'a Settings,
    feed: &'a Option<Name>,
    /// The event time of all that it decides.
    time: Timestamp,
    out: &'a mut Vec<Output>,
    past: Hindsight,
}

impl<'a> Review<'a> {
    pub fn new(engine: &'a mut Engine, time: Timestamp, out: &'a mut Vec<Output>) -> Self {
        let Engine { graph, register, settings, feed, .. } = engine;
        Self { graph, register, settings, feed, time, out, past: Hindsight::default() }
    }

    /// Runs the tick's local moves. A newcomer that has taken root is placed at once; every other
    /// change waits for the slab's close, by when most flicker has passed.
    pub fn close_tick(&mut self) {
        let mut newcomers = Vec::new();
        self.graph.settle(|actor| {
            newcomers.extend(self.register.label(actor).is_none().then_some(actor))
        });
        newcomers.into_iter().for_each(|actor| self.place(actor));
    }

    /// Tests the communities and publishes the outcome. The stream may end with this, the `last` slab.
    /// Its last tick must have been closed.
    pub fn close_slab(&mut self, last: bool) {
        self.graph.tune(self.settings.resolution);
        self.past = Hindsight::new(self.graph, self.register);
        self.recall();
        self.survey();
        self.end_rests();
        self.graph.settle(|_| ());
        self.recall();
        self.publish(last);
        self.graph.partition.recycle();
        self.register.forget(self.now());
    }

    /// The closing slab's number.
    fn now(&self) -> u64 {
        self.graph.window.number()
    }

    /// Whether this review has announced an event of a cluster's community.
    fn has_just_had_event(&self, cluster: ClusterId) -> bool {
        self.register.get(cluster).is_some_and(|entry| entry.announced == Some(self.now()))
    }

    fn bar(&self) -> Bar {
        Bar::new(self.register.len(), self.settings.sensitivity)
    }

    fn min_size(&self) -> usize {
        self.settings.min_size as usize
    }

    /// How many slabs have passed since slab `first` began, as far back as the history goes.
    fn depth_from(&self, first: u64) -> usize {
        (self.now() + 1 - first).min(self.graph.window.history() as u64) as usize
    }

    /// How far back to test these clusters: over the whole history and, if one has had an event in
    /// that, also from the latest. Either may be the fair picture of how things were. A test that
    /// would `undo` that event gets only the second, or the same links could prove both, for ever.
    fn scopes(&self, clusters: &[ClusterId], undo: bool) -> impl Iterator<Item = Scope> + use<> {
        let history = self.graph.window.history();
        let since = clusters
            .iter()
            .map(|&cluster| self.depth(cluster))
            .min()
            .filter(|&depth| depth < history);
        let whole = (since.is_none() || !undo).then_some(Scope::whole(history));
        since.map(Scope::since_event).into_iter().chain(whole)
    }

    /// How many slabs describe a cluster as it now is.
    fn depth(&self, cluster: ClusterId) -> usize {
        self.depth_from(self.register.get(cluster).and_then(|entry| entry.epoch).unwrap_or(0))
    }
}

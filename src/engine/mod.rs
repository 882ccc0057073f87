//! The engine: records go in, outputs come out. It has no I/O, clock or threads.

mod graph;
mod lifecycle;
pub mod links;
pub mod modularity;
mod settings;
mod stats;
mod window;

use graph::{Arrivals, Graph};
use lifecycle::{Register, Review};
use links::Resolver;
use serde::{Deserialize, Serialize};
pub use settings::{Settings, SettingsError};
pub use stats::Stats;

use crate::model::{Name, Output, Reason, Record, Timestamp};

/// Old items are forgotten once in this many slabs.
const FORGET_EVERY: u64 = 4;

/// One feed's temporal graph and communities.
///
/// Call [`push`](Self::push) for each record, in time order as far as it is known, and
/// [`finish`](Self::finish) if the stream ends. The same records give the same outputs. An engine
/// that is serialized between any two calls and read back goes on as the original would.
#[derive(Debug, Serialize, Deserialize)]
pub struct Engine {
    feed: Option<Name>,
    settings: Settings,
    /// The open step and tick. None before the first record and after the last.
    open: Option<Open>,
    resolver: Resolver,
    arrivals: Arrivals,
    graph: Graph,
    register: Register,
    stats: Stats,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Open {
    step_start: Timestamp,
    tick_end: Timestamp,
    /// How many more links the engine has room for, as of the tick's start.
    room: u64,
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

impl Engine {
    /// An empty engine, whose outputs carry `feed`. The settings must be valid.
    pub fn new(feed: Option<Name>, settings: Settings) -> Self {
        let mut graph = Graph::new(settings.window);
        graph.resolution = settings.resolution.unwrap_or(1.0);
        Self {
            feed,
            settings,
            open: None,
            resolver: Resolver::default(),
            arrivals: Arrivals::default(),
            graph,
            register: Register::default(),
            stats: Stats::default(),
        }
    }

    /// Takes one record. If it lies past the open tick or step, those close first, and what they
    /// decide is appended to `out`.
    #[inline]
    pub fn push(&mut self, record: &Record<'_>, out: &mut Vec<Output>) -> Result<(), Refusal> {
        if self.resolver.repeats(record) {
            self.stats.duplicates += 1;
            return Ok(());
        }
        let mut open = match self.open {
            Some(open)
                if (open.step_start..open.tick_end).contains(&record.time) && open.room > 0 =>
            {
                open
            }
            _ => self.admit(record.time, out)?,
        };
        let Self { resolver, arrivals, graph, stats, settings, .. } = self;
        let window = &graph.window;
        let step_of =
            |time| if time >= open.step_start { window.step() } else { settings.step.index(time) };
        let mut taken = 1;
        resolver.resolve(record, |link| {
            let steps = [step_of(link.source_time), step_of(link.target_time)];
            if let Some(age) = window.age_of(steps[0]) {
                arrivals.push([link.source, link.target], steps, age, link.weight);
                stats.links += 1;
                taken += 1;
            } else {
                stats.unresolved += 1;
            }
        });
        if arrivals.is_full() {
            graph.add(arrivals);
        }
        stats.records += 1;
        stats.time = stats.time.max(Some(record.time));
        open.room = open.room.saturating_sub(taken + record.cites.len() as u64);
        self.open = Some(open);
        Ok(())
    }

    /// Refuses a record that is outside the open tick, or else closes what it leaves behind.
    #[cold]
    fn admit(&mut self, time: Timestamp, out: &mut Vec<Output>) -> Result<Open, Refusal> {
        let (step, window) = (self.settings.step.index(time), &self.graph.window);
        if step < window.floor() {
            return Err(Refusal::Late(self.settings.step.start(window.floor())));
        }
        // A record that opens a step is never refused, or a full window could not move on.
        let opens_step = self.open.is_none() || step > window.step();
        self.graph.add(&mut self.arrivals);
        if !opens_step && self.room() == 0 {
            return Err(Refusal::Full(self.settings.max_links));
        }
        match self.open {
            Some(_) if opens_step => self.close_step(false, out),
            Some(open) if time < open.tick_end => return Ok(Open { room: self.room(), ..open }),
            Some(open) => self.close_tick(open.tick_end, out),
            None => {}
        }
        if opens_step {
            self.graph.open_step(step);
            self.register.mark(&self.graph);
        }
        let (tick, span) = (self.settings.tick(), self.settings.step);
        let tick_end = tick.start(tick.index(time) + 1).min(span.start(step + 1));
        Ok(Open { step_start: span.start(step), tick_end, room: self.room() })
    }

    fn room(&self) -> u64 {
        self.settings.max_links.saturating_sub(self.graph.held() + self.resolver.held())
    }

    fn close_tick(&mut self, time: Timestamp, out: &mut Vec<Output>) {
        Review::new(self, time, out).close_tick();
        self.stats.ticks += 1;
        self.stats.visits = self.graph.visits;
        self.stats.actors = self.graph.actors.len() as u64;
        self.stats.peak_actors = self.stats.peak_actors.max(self.stats.actors);
        self.stats.window_links = self.graph.window.links();
    }

    fn close_step(&mut self, last: bool, out: &mut Vec<Output>) {
        let time = self.settings.step.start(self.graph.window.step() + 1);
        self.close_tick(time, out);
        let carry_on = self.register.carries_on(&self.graph);
        if self.graph.window.close_step(carry_on) || last || self.room() == 0 {
            self.close_slab(time, last, out);
        }
        self.stats.steps += 1;
        out.push(Output::StepClosed { feed: self.feed.clone(), time });
    }

    fn close_slab(&mut self, time: Timestamp, last: bool, out: &mut Vec<Output>) {
        Review::new(self, time, out).close_slab(last);
        let Self { graph, register, stats, .. } = self;
        (stats.events, stats.community_ids) = (register.events, register.ids);
        stats.communities = register.len() as u64;
        stats.modularity = graph.partition.modularity(graph.objective());
        stats.resolution = graph.resolution;
        stats.nodes = register.nodes();
        graph.roll(|actor| register.needs(actor));
        if graph.window.number().is_multiple_of(FORGET_EVERY) {
            stats.unresolved +=
                self.resolver.forget(self.settings.step.start(graph.window.horizon()));
        }
    }

    /// Closes the open step, because the stream has ended.
    pub fn finish(&mut self, out: &mut Vec<Output>) {
        if self.open.take().is_some() {
            self.graph.add(&mut self.arrivals);
            self.close_step(true, out);
            self.graph.window.seal();
            self.stats.unresolved += self.resolver.forget(Timestamp::MAX);
        }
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
        self.settings.validate().map_err(|error| Inconsistency(error.to_string()))?;
        let window = &self.graph.window;
        let wrong = |what| Inconsistency(format!("{what} is wrong"));
        let ensure = |holds: bool, what| if holds { Ok(()) } else { Err(wrong(what)) };
        ensure(window.is_sound(self.settings.window), "the window")?;
        ensure(self.arrivals.is_sound(window.history().min(window.length())), "a queued link")?;
        self.graph.check().map_err(wrong)?;
        ensure(self.register.is_sound(&self.graph), "a community")
    }
}

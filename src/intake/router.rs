//! One engine for each feed.

use serde::{Deserialize, Serialize};

use super::feeds::Feeds;
use crate::config::input::Input;
use crate::engine::{Engine, Inconsistency, Settings, SettingsError};
use crate::model::{Name, Output, Record};
use crate::wire::Fault;

/// Hands each record to its feed's engine. Engines share nothing, so no feed sways another.
#[derive(Debug, Serialize, Deserialize)]
pub struct Router {
    settings: Settings,
    engines: Feeds<Engine>,
}

impl Router {
    /// A router with no feeds yet. The settings must be valid.
    pub fn new(settings: &Settings, input: &Input) -> Self {
        Self { settings: settings.clone(), engines: Feeds::new(input.max_feeds) }
    }

    /// As [`Engine::push`]. A record with a fault changed nothing.
    #[inline]
    pub fn push(&mut self, record: &Record<'_>, out: &mut Vec<Output>) -> Result<(), Fault> {
        let feed = record.feed.as_deref();
        let new = || Engine::new(feed.map(Name::from), self.settings.clone());
        let engine = self.engines.entry(feed, new)?;
        engine.push(record, out).map_err(|refusal| Fault::from(refusal).in_feed(feed))
    }

    /// As [`Engine::finish`], for every feed.
    pub fn finish(&mut self, out: &mut Vec<Output>) {
        self.engines.values_mut().for_each(|engine| engine.finish(out));
    }

    /// Every feed and its engine, in the order in which they first came.
    pub fn engines(&self) -> impl ExactSizeIterator<Item = (Option<&Name>, &Engine)> {
        self.engines.iter()
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// As [`Engine::reconfigure`], for every feed and those to come.
    pub fn reconfigure(&mut self, settings: &Settings, input: &Input) -> Result<(), SettingsError> {
        self.engines.values_mut().try_for_each(|engine| engine.reconfigure(settings.clone()))?;
        self.settings = settings.clone();
        self.engines.limit = input.max_feeds;
        Ok(())
    }

    /// As [`Engine::check`], for every feed.
    pub fn check(&self) -> Result<(), Inconsistency> {
        self.engines().try_for_each(|(_, engine)| engine.check())
    }
}

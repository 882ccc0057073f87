//! One engine for each feed.

use serde::{Deserialize, Serialize};

use super::feeds::Feeds;
use crate::config::input::Input;
use crate::engine::{Engine, Inconsistency, Published, Settings, SettingsError, stored_settings};
use crate::model::{Name, Output, Record};
use crate::wire::Fault;

/// Hands each record to its feed's engine. Engines share nothing, so no feed sways another.
#[derive(Debug, Serialize, Deserialize)]
pub struct Router {
    #[serde(with = "stored_settings")]
    settings: Settings,
    engines: Feeds<Engine>,
    #[serde(skip)]
    is_catching_up: bool,
}

impl Router {
    /// A router with no feeds yet. The settings must be valid.
    pub fn new(settings: &Settings, input: &Input) -> Self {
        Self {
            settings: settings.clone(),
            engines: Feeds::new(input.max_feeds),
            is_catching_up: false,
        }
    }

    /// As [`Engine::push`]. A record with a fault changed nothing.
    #[inline]
    pub fn push(&mut self, record: &Record<'_>, out: &mut Vec<Output>) -> Result<(), Fault> {
        let feed = record.feed.as_deref();
        let new = || {
            let mut engine = Engine::new(feed.map(Name::from), self.settings.clone());
            if self.is_catching_up {
                engine.catch_up();
            }
            engine
        };
        let engine = self.engines.entry(feed, new)?;
        engine.push(record, out).map_err(|refusal| Fault::from(refusal).in_feed(feed))
    }

    /// As [`Engine::catch_up`], for every feed and those to come.
    pub fn catch_up(&mut self) {
        self.is_catching_up = true;
        self.engines.values_mut().for_each(Engine::catch_up);
    }

    /// As [`Engine::adopt`], with what was published of each feed in the order of [`engines`](Self::engines).
    pub fn adopt(&mut self, published: Vec<Published>) {
        self.is_catching_up = false;
        self.engines.values_mut().zip(published).for_each(|(engine, of)| engine.adopt(of));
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

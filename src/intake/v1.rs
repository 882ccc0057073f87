//! What state format 1 stored in place of an [`Intake`]: every feed's guard, and apart from those
//! its engine.

use serde::Deserialize;

use super::feed::Feed;
use super::guard::{Guard, Lane};
use super::{Intake, Limits};
use crate::config::input::Input;
use crate::engine::{Engine, Settings, stored_settings};
use crate::model::{Name, Span};

/// Values by feed, and the most that there may be.
type Feeds<T> = (Vec<(Option<Name>, T)>, usize);

/// The step, the window, `max_skew`, each feed's partitions, and how many records those hold.
#[derive(Deserialize)]
#[expect(dead_code, reason = "they lie among what is read")]
pub struct Guards(Span, u32, Span, Feeds<Vec<Lane>>, usize);

/// The settings, and each feed's engine.
#[derive(Deserialize)]
pub struct Engines(#[serde(deserialize_with = "stored_settings::first")] Settings, Feeds<Engine>);

/// The feeds that had engines come first, in their order. There was no budget.
pub fn migrate(guards: Guards, Engines(settings, (engines, _)): Engines) -> Intake {
    let Guards(_, _, max_skew, (guards, max_feeds), _) = guards;
    let limits =
        Limits::new(&settings, &Input { max_skew, max_feeds, ..Input::default() }, u64::MAX);
    let mut intake = Intake::new(&settings, limits);
    let feeds = engines.into_iter().map(|(name, of)| (name.unwrap_or_default(), Feed::new(of)));
    intake.feeds.extend(feeds);
    for (name, lanes) in guards {
        let feed = intake.feeds.entry(name.clone().unwrap_or_default());
        feed.or_insert_with(|| Feed::new(Engine::new(name, settings.clone()))).guard =
            Guard::of(lanes);
    }
    intake.feeds.values_mut().for_each(|feed| intake.meter.weigh(feed, &limits));
    intake
}

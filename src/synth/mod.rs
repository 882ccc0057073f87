//! Generated streams with their truth. The same seed always gives the same stream.
//!
//! ```
//! use eddyline::engine::{Engine, Settings};
//! use eddyline::synth::{Plan, Planted};
//!
//! let mut stream = Planted::random(Plan { groups: 4, steps: 10, ..Plan::default() })?;
//! let (mut engine, mut outputs) = (Engine::new(None, Settings::default()), Vec::new());
//! for record in stream.by_ref().flatten() {
//!     engine.push(&record, &mut outputs)?;
//! }
//! engine.finish(&mut outputs);
//! println!("{:?}", stream.truth().score(&outputs));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod citations;
mod lists;
mod names;
mod plan;
mod planted;
mod score;
mod story;
mod truth;
mod world;

pub use citations::Citations;
pub use lists::{ListEvent, ListTruth, Lists};
pub use names::Names;
pub use plan::{Change, Plan, PlanError, Script};
pub use planted::Planted;
pub use score::{Claim, JUDGED, Score};
pub use story::story;
pub use truth::{Actor, PlantedEvent, Truth};

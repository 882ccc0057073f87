//! The second paper: communities found in each snapshot, followed by six trackers, and compared.
//!
//! [`Communities`] come from a detector or from `.comm` files. A [`Series`] indexes their overlaps,
//! [`Thresholds`] are fitted to those, each [`Tracker`] makes a [`Tracking`], and a [`Comparison`]
//! judges them all and writes the results.

mod assignment;
mod comm;
mod communities;
mod comparison;
mod figures;
mod matches;
mod mixture;
mod output;
mod quality;
mod scores;
mod series;
mod similarity;
mod threshold;
mod trackers;

pub use comm::{CommError, glob_order_by_number, parse_comm};
pub use communities::Communities;
pub use comparison::{Comparison, Outcome, Setup};
pub use matches::{Event, Kind, Match, Matches, Tracking};
pub use mixture::{Curve, Family, Mixture, NoFit};
pub use output::{Provenance, timeline_path, write_timelines};
pub use quality::Quality;
pub use scores::Scores;
pub use series::{Group, Id, Member, Series, TooManyOverlaps};
pub use similarity::Measure;
pub use threshold::{Choice, Fit, Thresholds};
pub use trackers::{Rules, Tracker};

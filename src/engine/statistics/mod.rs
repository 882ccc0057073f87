//! The statistical tests, on tables of counts. They know nothing of actors or graphs.
//!
//! Each test sets a change against no change by a log-likelihood ratio, and scores that on one
//! [`Scale`]. Tables list the newest counts first. `docs/model.md` has the formulas.

mod border;
mod presence;
mod scale;

pub use border::{Border, Fit, merge, naming_cost, split};
pub use presence::{Contrast, Period, fall, resize, rise, volatility};
pub use scale::{Finding, Scale, dispersion};

//! Communities: clusters with lasting ids. The [`Writer`] is the only thing that changes them.

mod announce;
mod lineage;
mod losses;
mod register;
mod writer;

pub use losses::Losses;
pub use register::{Baseline, Community, Dormant, Record, Register, Rhythm};
pub use writer::Writer;

//! The two papers, offline.
//!
//! A file becomes [`Links`]. The first paper joins them into one [`temporal`] graph; the second
//! cuts them into [`Snapshot`]s, whose communities [`tracking`] follows. Both find communities
//! with the same [`detectors`], on the same static [`Graph`].

mod clusters;
pub mod detectors;
mod graph;
mod links;
mod load;
mod progress;
mod table;
pub mod temporal;
pub mod tracking;

pub use clusters::{Cover, Partition};
pub use graph::{Graph, Neighbour};
pub use links::{Link, Links, Snapshot};
pub use progress::Progress;
pub use table::{Cell, Table};

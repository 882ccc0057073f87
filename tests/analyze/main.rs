//! The detectors, the first paper's measures and the `analyze` command.

mod command;
mod detectors;
mod graphs;
mod peers;
#[path = "../support/mod.rs"]
mod support;
mod temporal;
mod truth;

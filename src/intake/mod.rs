//! What stands between decoded records and the engines: a [`Guard`] against wrong clocks, and a
//! [`Router`] that keeps feeds apart. Like the engine, both are deterministic, have no I/O, and
//! can be serialized between any two calls.

mod feeds;
mod guard;
mod router;

pub use guard::{Guard, Held, Verdict};
pub use router::Router;

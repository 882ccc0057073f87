//! One shard's work, from input partitions to transactions. It sees Kafka only through [`ports`],
//! and is told the time, so a simulation can stand in for both.
//!
//! ```text
//! Source -> reader -> guard -> merge -> engines -> Log: outputs + state + offsets, all or nothing
//!                     \------- machine -------/      \-> view and metrics, once committed
//! ```
//!
//! The machine is deterministic, and the journal records all that is done to it. Whatever depends
//! on timing, such as giving up on a quiet partition, is decided outside and journaled too.

mod frame;
mod halt;
mod idle;
mod machine;
mod merge;
pub mod ports;
mod publish;
mod reader;
mod recovery;
mod shard;
pub mod state;
mod upgrade;

pub use halt::Halt;
pub use machine::Layout;
pub use reader::{Batch, Input, Prefetch, Reader};
pub use recovery::{Summary, inspect};
pub use shard::{Audience, Listener, Shard};

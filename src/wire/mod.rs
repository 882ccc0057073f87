//! The formats at the edge: records from JSON and back, and outputs as Kafka messages or lines.

pub mod binary;
mod decode;
mod encode;
mod output;
mod rejected;
pub mod sentence;

pub use decode::Decoder;
pub use encode::encode_record;
pub use output::{Message, Topic, encode_line, key};
pub use rejected::{Fault, Origin, Rejected};

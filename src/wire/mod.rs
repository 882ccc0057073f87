//! The formats at the edge: records from JSON or table cells and back, and outputs as Kafka
//! messages or lines.

pub mod binary;
pub mod date;
mod decode;
mod encode;
mod field;
mod json;
mod output;
mod rejected;
mod scan;
pub mod sentence;
mod time;
mod watermark;

pub use decode::Decoder;
pub use encode::encode_record;
pub use field::{Field, InputRecord};
pub use json::whole_number;
pub use output::{Ended, Message, Topic, encode_line, key, parse_key};
pub use rejected::{Fault, Origin, Rejected};
pub use time::Labels;
pub use watermark::{WatermarkRecord, encode_watermark};

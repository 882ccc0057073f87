//! Everything that talks to Kafka. No other module names rdkafka.

pub mod client;
pub mod cluster;
pub mod sender;
pub mod subscriber;

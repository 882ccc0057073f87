//! Metrics, alerts, schemas, the deployment files, and the whole chain from mail to a pager.

#[path = "../support/mod.rs"]
mod support;

mod alerts;
mod delivery;
mod http;
mod local_kafka;
mod sample;
mod sentence;
mod telemetry;

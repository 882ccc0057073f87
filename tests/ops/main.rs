//! Metrics, alerts, schemas, the deployment files, and the whole chain from mail to a pager.

#[path = "../support/mod.rs"]
mod support;

mod local_kafka;

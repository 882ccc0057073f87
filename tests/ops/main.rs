//! Metrics, alerts, schemas, the deployment files, and the whole chain from mail to a pager.

#[allow(dead_code)]
#[path = "../feeds/dovecot.rs"]
mod dovecot;
#[path = "../support/mod.rs"]
mod support;

mod alerts;
mod chain;
mod delivery;
mod digests;
mod faults;
mod http;
mod layers;
mod local_kafka;
mod monitoring;
mod sample;
mod schema;
mod sentence;
mod settings;
mod telemetry;

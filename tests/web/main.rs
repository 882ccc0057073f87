//! The live view, the API, and the page and reports in a real browser.

mod access;
mod api;
mod browser;
mod digest;
mod history;
mod outage;
mod page;
mod reports;
mod server;
mod service;
mod story;
#[path = "../support/mod.rs"]
mod support;

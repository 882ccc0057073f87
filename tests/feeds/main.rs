//! `eddyline feed`, from files and from real servers on loopback.

mod blogs;
mod dates;
mod dovecot;
mod file;
mod fuzz;
mod harness;
mod homes;
mod imap;
mod kafka;
mod mail;
mod polling;
mod quirks;
mod server;
#[path = "../support/mod.rs"]
mod support;
mod ties;
mod watermarks;

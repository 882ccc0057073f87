//! The engine, through its public interface.

mod accuracy;
mod calm;
mod events;
mod harness;
mod invariants;
mod links;
mod lists;
mod objective;
mod settings;
mod several;
mod statistics;
mod time;

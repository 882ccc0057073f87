//! Reads the committed events.

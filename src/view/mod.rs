//! Committed state, for readers.

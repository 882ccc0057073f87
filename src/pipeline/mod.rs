//! The service's loop: read, order, decide, commit.

//! Reads streams from files, in time order.

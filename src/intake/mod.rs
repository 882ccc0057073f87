//! What stands between decoded records and the engines.

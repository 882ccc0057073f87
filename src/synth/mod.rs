//! Generated streams with their truth.

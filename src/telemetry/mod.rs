//! Prometheus metrics, health and logs.

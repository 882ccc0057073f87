//! Single-file HTML reports.

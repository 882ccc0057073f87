//! Both papers, offline.

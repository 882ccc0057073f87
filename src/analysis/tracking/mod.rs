//! The second paper: following communities from snapshot to snapshot.

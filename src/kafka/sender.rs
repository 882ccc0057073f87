//! Writes input records to a topic.

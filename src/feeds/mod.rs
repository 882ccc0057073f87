//! Mail, blogs and files as input records.

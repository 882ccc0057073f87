//! The pipeline's ports on rdkafka.

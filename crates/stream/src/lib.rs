//! Live layers and continuous queries for Kelir, from files and Kafka.

//! Kafka: topics as streams, as sinks and as live layers.

mod avro;
mod client;
mod dead_letters;
mod decoder;
mod follow;
mod key;
mod moved_keys;
mod owners;
mod registry;
mod topic;
mod worker;
mod writer;

pub use self::registry::Schemas;
pub use self::topic::Topic;
pub use self::worker::Worker;

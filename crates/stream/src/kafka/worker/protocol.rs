//! What workers store in Kafka: the messages of the keyed topic, and what goes with a committed offset.
//! Both are JSON with a version, `v`.

use kelir_core::{Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::query::Item;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum KeyedMessage {
    Item {
        #[serde(flatten)]
        item: Item,
        /// How many partitions the keys were shared among.
        of: i32,
    },
    /// No later item of this source partition is older than `time`.
    Watermark { partition: i32, of: i32, time: i64, is_idle: bool, query: String },
}

/// The progress of one partition, from which either step resumes after a rebalance.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Checkpoint {
    /// For the source, its newest time; for the keyed topic, the watermark.
    pub time: Option<i64>,
    /// The offset before which all results are out. What lies between the commit and this only rebuilds state.
    #[serde(default)]
    pub done: i64,
}

/// What goes with a committed offset.
#[derive(Serialize, Deserialize)]
pub(super) struct Commit {
    #[serde(flatten)]
    pub checkpoint: Checkpoint,
    pub query: String,
}

/// Two queries in one group would each get a part of the records, and of each other's state.
pub(super) fn check_query(found: &str, own: &str) -> Result<(), String> {
    let cause = "it is of another query, or of other parameters, zones or authorizations; each needs a group of its own";
    if found == own { Ok(()) } else { Err(cause.into()) }
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    v: u32,
    #[serde(flatten)]
    body: T,
}

pub(super) fn write(body: impl Serialize) -> Result<String> {
    serde_json::to_string(&Versioned { v: VERSION, body }).map_err(Error::internal)
}

pub(super) fn read<T: DeserializeOwned>(json: &[u8]) -> Result<T, String> {
    let later = |version| format!("it is of version {version}, and this Kelir reads version {VERSION}");
    match serde_json::from_slice::<Versioned<T>>(json) {
        Ok(Versioned { v: VERSION, body }) => Ok(body),
        Ok(Versioned { v, .. }) => Err(later(v)),
        Err(error) => Err(match serde_json::from_slice::<Versioned<serde::de::IgnoredAny>>(json) {
            Ok(Versioned { v, .. }) if v != VERSION => later(v),
            _ => format!("it is not one of Kelir's: {error}"),
        }),
    }
}

/// Keys that are close, as cells of one region are, must not crowd one partition.
pub(super) fn partition_of(key: u64, partitions: i32) -> i32 {
    ((key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) % partitions.max(1) as u64) as i32
}

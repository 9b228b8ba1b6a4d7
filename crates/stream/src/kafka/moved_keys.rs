//! The order of a key's messages across partitions.
//!
//! Adding partitions moves keys, and old messages are read in no order between partitions. Without this, a
//! layer could take a tombstone from a key's new partition, and then its feature from the old one.

use std::collections::HashMap;
use std::sync::Arc;

use crate::Message;

struct Latest {
    partition: i32,
    sent: i64,
    /// `None` for a tombstone.
    id: Option<Arc<str>>,
}

/// The latest message of each key.
#[derive(Default)]
pub(super) struct MovedKeys(HashMap<Arc<str>, Latest>);

impl MovedKeys {
    /// Notes a message, and returns whether one that was sent later to another partition has replaced it.
    pub fn is_superseded(&mut self, key: &Arc<str>, message: &Message, partition: i32, sent: i64) -> bool {
        let id = match message {
            Message::Upsert(feature) => Some(feature.id.clone()),
            Message::Delete(..) => None,
            Message::Clear(_) => return false,
        };
        if let Some(latest) = self.0.get(key)
            && latest.partition != partition
            && latest.sent > sent
        {
            // Where ids come from a property, one key may write several features.
            return id.is_none() || latest.id.is_none() || id == latest.id;
        }
        self.0.insert(key.clone(), Latest { partition, sent, id });
        false
    }
}

//! From ids to slots. The ids themselves are in the slots, so that this stays small enough for the cache.

use std::hash::{BuildHasher, RandomState};

use hashbrown::HashTable;

#[derive(Default)]
pub(super) struct Ids {
    /// The hash of each id, and its slot.
    table: HashTable<(u32, u32)>,
    hasher: RandomState,
}

/// The table looks at both ends of a hash.
fn widened(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Ids {
    pub fn hash(&self, id: &str) -> u32 {
        self.hasher.hash_one(id) as u32
    }

    /// The first slot with this hash that `is_match`.
    pub fn find(&self, hash: u32, is_match: impl Fn(u32) -> bool) -> Option<u32> {
        self.table.find(widened(hash), |(own, slot)| *own == hash && is_match(*slot)).map(|(_, slot)| *slot)
    }

    pub fn insert(&mut self, id: &str, slot: u32) {
        let hash = self.hash(id);
        self.table.insert_unique(widened(hash), (hash, slot), |(hash, _)| widened(*hash));
    }

    pub fn remove(&mut self, id: &str, slot: u32) {
        if let Ok(entry) = self.table.find_entry(widened(self.hash(id)), |(_, own)| *own == slot) {
            entry.remove();
        }
    }
}

//! A lock-free union-find.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Disjoint sets that many threads can merge at once. A parent is always lower than its child, which rules
/// out cycles.
pub(super) struct UnionFind {
    parents: Vec<AtomicU32>,
}

impl UnionFind {
    pub fn new(len: usize) -> Self {
        Self { parents: (0..len as u32).map(AtomicU32::new).collect() }
    }

    pub fn find(&self, mut item: u32) -> u32 {
        loop {
            let parent = self.parents[item as usize].load(Relaxed);
            if parent == item {
                return item;
            }
            self.parents[item as usize].fetch_min(self.parents[parent as usize].load(Relaxed), Relaxed);
            item = parent;
        }
    }

    pub fn merge(&self, mut a: u32, mut b: u32) {
        loop {
            a = self.find(a);
            b = self.find(b);
            let low = a.min(b);
            let high = a.max(b);
            if low == high
                || self.parents[high as usize].compare_exchange(high, low, Relaxed, Relaxed).is_ok()
            {
                return;
            }
        }
    }
}

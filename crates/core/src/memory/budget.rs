//! The memory limit that all queries of a context share.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use crate::{Error, Result};

/// The rest is left to the system, and to batches that are on their way.
const SHARE_OF_MACHINE: f64 = 0.8;

/// An operator that spills gets at least the limit divided by this, even if others hold all of it.
const MIN_CLAIM_DIVISOR: usize = 32;

static DEFAULT_LIMIT: LazyLock<usize> = LazyLock::new(|| {
    let mut system = sysinfo::System::new();
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    match system.total_memory() {
        0 => usize::MAX / 4,
        machine => {
            let allowed = system.cgroup_limits().map_or(machine, |group| group.total_memory.min(machine));
            (allowed as f64 * SHARE_OF_MACHINE) as usize
        }
    }
});

/// One budget for all queries of a context.
///
/// No operator takes more than half of what the others have left, so the next one always finds room.
#[derive(Debug, Clone, Default)]
pub struct Memory {
    pub(crate) limit: Option<usize>,
    pub(crate) folder: Option<Arc<Path>>,
    used: Arc<AtomicUsize>,
}

impl Memory {
    pub(crate) const MIN_LIMIT: usize = 1 << 20;

    pub(crate) fn limited_to(&self, bytes: usize) -> Self {
        Self { limit: Some(bytes.min(usize::MAX / 4)), folder: self.folder.clone(), used: Arc::default() }
    }

    /// The bytes that all operators together may hold.
    pub fn limit(&self) -> usize {
        self.limit.unwrap_or_else(|| *DEFAULT_LIMIT)
    }

    /// The bytes that one more operator may hold now.
    pub fn room(&self) -> usize {
        self.limit().saturating_sub(self.used.load(Relaxed)) / 2
    }

    /// An empty reservation.
    pub fn reservation(&self) -> Reservation {
        Reservation { memory: self.clone(), bytes: 0 }
    }

    /// All the [room](Memory::room), for an operator that keeps within whatever it is given.
    pub fn claim(&self) -> Reservation {
        let mut all = self.reservation();
        all.add(self.room().max(self.limit() / MIN_CLAIM_DIVISOR));
        all
    }

    /// The error for `what`, which neither fits nor can be written to disk.
    pub fn exhausted(&self, what: impl std::fmt::Display) -> Error {
        Error::Engine(format!(
            "{what} does not fit in the memory limit of {} MB and cannot spill to disk; raise the limit",
            self.limit() >> 20
        ))
    }

    /// Where rows spill to.
    pub fn folder(&self) -> PathBuf {
        self.folder.as_deref().map_or_else(std::env::temp_dir, Path::to_owned)
    }
}

/// Bytes that count against the limit until this is dropped.
#[derive(Debug)]
pub struct Reservation {
    memory: Memory,
    bytes: usize,
}

impl Reservation {
    /// The bytes that are reserved.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Counts bytes that are in use whether they fit or not.
    pub fn add(&mut self, bytes: usize) {
        self.memory.used.fetch_add(bytes, Relaxed);
        self.bytes += bytes;
    }

    /// Gives bytes back.
    pub fn release(&mut self, bytes: usize) {
        let bytes = bytes.min(self.bytes);
        self.memory.used.fetch_sub(bytes, Relaxed);
        self.bytes -= bytes;
    }

    /// For an operator that can spill: adds `bytes` if it then has at most half of what others have left.
    pub fn add_if_room(&mut self, bytes: usize) -> bool {
        let own = self.bytes.saturating_add(bytes);
        self.add_within(bytes, self.memory.limit().saturating_sub(own))
    }

    /// For an operator that cannot spill: grows to `bytes`, or fails with an error that names `what`.
    pub fn grow_to(&mut self, bytes: usize, what: &str) -> Result<()> {
        if bytes <= self.bytes || self.add_within(bytes - self.bytes, self.memory.limit()) {
            Ok(())
        } else {
            Err(self.memory.exhausted(what))
        }
    }

    fn add_within(&mut self, bytes: usize, max_used: usize) -> bool {
        let grown = |used: usize| used.checked_add(bytes).filter(|all| *all <= max_used);
        let fits = self.memory.used.fetch_update(Relaxed, Relaxed, grown).is_ok();
        if fits {
            self.bytes += bytes;
        }
        fits
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.release(self.bytes);
    }
}

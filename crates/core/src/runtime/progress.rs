//! How far the scans of running queries have come.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::batch::Batches;

/// Counts the rows that a context's queries read from files and memory. Add a clone as a plugin.
///
/// ```
/// use kelir_core::{Context, Progress};
///
/// let progress = Progress::default();
/// let context = Context::new().with_plugin(progress.clone());
/// // Another thread can poll `progress` while the context runs queries.
/// assert_eq!(progress.rows_read(), 0);
/// ```
#[derive(Debug, Clone, Default)]
pub struct Progress {
    read: Arc<AtomicU64>,
    expected: Arc<AtomicU64>,
}

impl Progress {
    /// The rows read so far.
    pub fn rows_read(&self) -> u64 {
        self.read.load(Relaxed)
    }

    /// The rows that the scans started so far are expected to read.
    pub fn rows_expected(&self) -> u64 {
        self.expected.load(Relaxed)
    }

    pub(crate) fn watch(&self, parts: Vec<Batches>, rows: f64) -> Vec<Batches> {
        self.expected.fetch_add(rows as u64, Relaxed);
        let watched = |part: Batches| {
            let read = self.read.clone();
            Box::new(part.inspect(move |batch| {
                read.fetch_add(batch.as_ref().map_or(0, |batch| batch.num_rows() as u64), Relaxed);
            })) as Batches
        };
        parts.into_iter().map(watched).collect()
    }
}

//! The memory that batches keep alive. A view array can keep far more alive than its own values take.

use std::collections::HashSet;

use arrow::array::{Array, ArrayData, RecordBatch};
use kelir_functions::compact_views;

use crate::Result;
use crate::runtime::batch_of;

/// The same rows, which no longer keep alive the pages that they were taken from.
pub fn compacted(batch: &RecordBatch) -> Result<RecordBatch> {
    batch_of(batch.schema_ref(), batch.columns().iter().map(compact_views).collect(), batch.num_rows())
}

/// The allocations that some batches keep alive, each counted once.
#[derive(Default)]
pub(super) struct Allocations(HashSet<usize>);

impl Allocations {
    /// Adds the allocations of `batch`, and returns the size of those not seen before.
    pub fn add(&mut self, batch: &RecordBatch) -> usize {
        batch.columns().iter().map(|column| self.add_data(&column.to_data())).sum()
    }

    fn add_data(&mut self, data: &ArrayData) -> usize {
        let buffers = data.buffers().iter().chain(data.nulls().map(|nulls| nulls.buffer()));
        let new = buffers.filter(|buffer| self.0.insert(buffer.data_ptr().addr().get()));
        let own: usize = new.map(|buffer| buffer.capacity().max(buffer.len())).sum();
        own + data.child_data().iter().map(|child| self.add_data(child)).sum::<usize>()
    }
}

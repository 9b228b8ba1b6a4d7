//! How much memory batches take. Views make that two questions: what they show, and what they keep alive.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{Array, ArrayData, ArrayRef, AsArray, RecordBatch};

use crate::Result;
use crate::channel::batch_of;

const VIEW_BYTES: usize = 16;

/// The size of a batch's own values.
pub fn bytes_of(batch: &RecordBatch) -> usize {
    let of_column = |column: &ArrayRef| {
        let binary = column.as_binary_view_opt().map(|views| views.total_buffer_bytes_used());
        match binary.or_else(|| column.as_string_view_opt().map(|views| views.total_buffer_bytes_used())) {
            Some(values) => values + VIEW_BYTES * column.len(),
            None => {
                column.to_data().get_slice_memory_size().unwrap_or_else(|_| column.get_buffer_memory_size())
            }
        }
    };
    batch.columns().iter().map(of_column).sum()
}

/// The same rows, which no longer keep alive the pages that they were taken from.
pub fn compacted(batch: &RecordBatch) -> Result<RecordBatch> {
    // After a join many views show the same bytes, which a copy would multiply.
    let shrinks =
        |column: &ArrayRef, used: usize| used + VIEW_BYTES * column.len() < column.get_buffer_memory_size();
    let compact = |column: &ArrayRef| -> ArrayRef {
        match (column.as_binary_view_opt(), column.as_string_view_opt()) {
            (Some(views), _) if shrinks(column, views.total_buffer_bytes_used()) => Arc::new(views.gc()),
            (_, Some(views)) if shrinks(column, views.total_buffer_bytes_used()) => Arc::new(views.gc()),
            _ => column.clone(),
        }
    };
    batch_of(batch.schema_ref(), batch.columns().iter().map(compact).collect(), batch.num_rows())
}

/// The allocations that some batches keep alive, each counted once.
#[derive(Default)]
pub(super) struct Allocations(HashSet<usize>);

impl Allocations {
    /// The size of those of `batch` that are new.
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

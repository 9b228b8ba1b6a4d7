//! Measuring and compacting columns. With view arrays, each of these reads every row.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, RecordBatch};

const VIEW_BYTES: usize = 16;

/// The size of a batch's own values, without the rest of the buffers that its views keep alive.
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

/// The same values, copied out of the buffers that they point into if that saves memory.
pub fn compact_views(column: &ArrayRef) -> ArrayRef {
    // After a join many views point at the same bytes, which a copy would multiply.
    let shrinks = |used: usize| used + VIEW_BYTES * column.len() < column.get_buffer_memory_size();
    match (column.as_binary_view_opt(), column.as_string_view_opt()) {
        (Some(views), _) if shrinks(views.total_buffer_bytes_used()) => Arc::new(views.gc()),
        (_, Some(views)) if shrinks(views.total_buffer_bytes_used()) => Arc::new(views.gc()),
        _ => column.clone(),
    }
}

/// The total length of the values.
pub fn binary_bytes(views: &BinaryViewArray) -> usize {
    views.lengths().map(|bytes| bytes as usize).sum()
}

/// The length and the place of a value. Ordered by length first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LongValue {
    /// Its length.
    pub bytes: usize,
    /// The position of its array.
    pub array: usize,
    /// Its row in that array.
    pub row: usize,
}

/// The values in `arrays` that have more than `threshold` bytes.
pub fn values_longer_than(arrays: &[&BinaryViewArray], threshold: usize) -> Vec<LongValue> {
    let mut found = Vec::new();
    for (array, views) in arrays.iter().enumerate() {
        for (row, bytes) in views.lengths().enumerate() {
            let bytes = bytes as usize;
            if bytes > threshold {
                found.push(LongValue { bytes, array, row });
            }
        }
    }
    found
}

//! Arrow batches, and the streams and iterators that carry them.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::SchemaRef;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};

use crate::Result;

/// The rows that a batch should have: enough to amortise a call, few enough for the cache.
pub const BATCH_ROWS: usize = 8192;

/// Batches that one thread computes as it asks for them.
pub type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// Batches in order, read once.
pub type BatchStream = BoxStream<'static, Result<RecordBatch>>;

/// The batches that `start` gives, which is not called until the first is asked for.
pub fn lazily(start: impl FnOnce() -> Result<Batches> + Send + 'static) -> Batches {
    let or_error =
        |started: Result<Batches>| started.unwrap_or_else(|error| Box::new(std::iter::once(Err(error))));
    Box::new(std::iter::once_with(start).flat_map(or_error))
}

/// A stream of batches that are already in memory.
pub fn stream_of(batches: Vec<RecordBatch>) -> BatchStream {
    futures::stream::iter(batches).map(Ok).boxed()
}

/// The batches of the stream that `start` gives, which does not run until the first is asked for.
pub fn later(start: impl Future<Output = Result<BatchStream>> + Send + 'static) -> BatchStream {
    futures::stream::once(start).try_flatten().boxed()
}

/// A batch that has `rows` even if it has no columns.
pub fn batch_of(schema: &SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows)).with_match_field_names(false);
    Ok(RecordBatch::try_new_with_options(schema.clone(), columns, &options)?)
}

/// `batch` under the names, metadata and types of `schema`. Columns are matched by position.
pub fn conform(batch: RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    if Arc::ptr_eq(batch.schema_ref(), schema) {
        return Ok(batch);
    }
    let strict = CastOptions { safe: false, ..CastOptions::default() };
    let columns =
        batch.columns().iter().zip(schema.fields()).map(|(column, field)| match field.data_type() {
            wanted if wanted == column.data_type() => Ok(column.clone()),
            wanted => cast_with_options(column, wanted, &strict),
        });
    batch_of(schema, columns.collect::<Result<_, _>>()?, batch.num_rows())
}

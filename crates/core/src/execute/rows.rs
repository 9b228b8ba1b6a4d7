use std::pin::Pin;
use std::task::{Context as TaskContext, Poll};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use futures::{Stream, StreamExt, TryStreamExt};

use crate::channel::{BatchStream, conform};
use crate::workers::CancelOnDrop;
use crate::{Result, Wait};

/// The result of a query, as a stream of Arrow batches. Dropping it stops the query.
pub struct Rows {
    schema: SchemaRef,
    batches: BatchStream,
    _cancel: CancelOnDrop,
}

impl Rows {
    pub(super) fn new(batches: BatchStream, schema: SchemaRef, cancel: CancelOnDrop) -> Self {
        let wanted = schema.clone();
        let filled = batches.try_filter(|batch| std::future::ready(batch.num_rows() > 0));
        Self { schema, batches: filled.map(move |batch| conform(batch?, &wanted)).boxed(), _cancel: cancel }
    }

    /// The columns of each batch.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// The same batches as a blocking iterator, for programs with no async runtime.
    pub fn into_blocking(mut self) -> impl Iterator<Item = Result<RecordBatch>> {
        std::iter::from_fn(move || self.try_next().wait().transpose())
    }
}

impl Stream for Rows {
    type Item = Result<RecordBatch>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut TaskContext<'_>) -> Poll<Option<Self::Item>> {
        self.batches.poll_next_unpin(context)
    }
}

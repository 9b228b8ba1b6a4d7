use std::pin::Pin;
use std::task::{Context as TaskContext, Poll};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use futures::{Stream, StreamExt, TryStreamExt};

use crate::channel::{BatchStream, conform, stream_of};
use crate::memory::bytes_of;
use crate::source::BATCH_ROWS;
use crate::workers::CancelOnDrop;
use crate::{Result, Wait};

const HELD_BYTES: usize = 1 << 20;

/// The result of a query, as a stream of Arrow batches. Dropping it stops the query.
pub struct Rows {
    schema: SchemaRef,
    batches: BatchStream,
}

impl Rows {
    pub(super) fn new(batches: BatchStream, schema: SchemaRef, cancel: CancelOnDrop) -> Self {
        let wanted = schema.clone();
        let filled = batches.try_filter(|batch| std::future::ready(batch.num_rows() > 0));
        let conformed = filled.map(move |batch| {
            let _until_dropped = &cancel;
            conform(batch?, &wanted)
        });
        Self { schema, batches: conformed.boxed() }
    }

    /// Waits for the first rows, and holds them. An error among them comes before any row has been given.
    pub(crate) async fn started(mut self) -> Result<Self> {
        let (mut held, mut rows, mut bytes) = (Vec::new(), 0, 0);
        while rows < BATCH_ROWS && bytes < HELD_BYTES {
            let Some(batch) = self.try_next().await? else {
                return Ok(Self { batches: stream_of(held), ..self });
            };
            (rows, bytes) = (rows + batch.num_rows(), bytes + bytes_of(&batch));
            held.push(batch);
        }
        Ok(Self { batches: stream_of(held).chain(self.batches).boxed(), ..self })
    }

    /// The rows that `later` gives, once they are asked for.
    pub(crate) fn deferred(
        schema: SchemaRef,
        later: impl Future<Output = Result<Self>> + Send + 'static,
    ) -> Self {
        Self { schema, batches: futures::stream::once(later).try_flatten().boxed() }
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

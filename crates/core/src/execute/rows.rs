//! The result of a query.

use std::pin::Pin;
use std::task::{Context as TaskContext, Poll};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use futures::channel::oneshot;
use futures::{Stream, StreamExt, TryStreamExt, stream};

use crate::Result;
use crate::extension::Run;
use crate::runtime::{BatchStream, CancelOnDrop, Counter, Wait, catch_stream_panic, conform};

/// Rows that are held back go to disk beyond this size.
const MAX_HELD_BYTES: usize = 64 << 20;

/// The result of a query that a platform may still decline.
pub(crate) struct HeldRows {
    pub rows: Rows,
    pub run: Run,
}

impl HeldRows {
    pub fn is_held(&self) -> bool {
        self.run.holds.any()
    }

    /// Waits until the first row can be given out, or there is sure to be none.
    pub async fn with_first_row(self) -> Result<Rows> {
        let Rows { schema, mut batches } = self.released().await?;
        let batches = match batches.try_next().await? {
            Some(first) => stream::iter([Ok(first)]).chain(batches).boxed(),
            None => stream::empty().boxed(),
        };
        Ok(Rows { schema, batches })
    }

    /// Buffers rows until no hold is left, so that a declined query fails before it has given any.
    async fn released(self) -> Result<Rows> {
        let Self { rows: Rows { schema, batches }, run } = self;
        let (give_back, rest) = oneshot::channel();
        let holds = run.holds.clone();
        let while_held = stream::unfold((batches, give_back), move |(mut batches, give_back)| {
            let is_held = holds.any();
            async move {
                if !is_held {
                    // The receiver is gone only if the query is.
                    drop(give_back.send(batches));
                    return None;
                }
                Some((batches.next().await?, (batches, give_back)))
            }
        });
        let spill = run.spill(Counter::default());
        let held = spill.store(while_held.boxed(), MAX_HELD_BYTES).await?.into_stream(spill.workers());
        let batches = match rest.await {
            Ok(rest) => held.chain(rest).boxed(),
            Err(oneshot::Canceled) => held,
        };
        Ok(Rows { schema, batches })
    }
}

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
        Self { schema, batches: catch_stream_panic("the query", conformed.boxed()) }
    }

    /// The rows that `later` gives, once they are asked for.
    pub(crate) fn deferred(
        schema: SchemaRef,
        later: impl Future<Output = Result<Self>> + Send + 'static,
    ) -> Self {
        Self { schema, batches: stream::once(later).try_flatten().boxed() }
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

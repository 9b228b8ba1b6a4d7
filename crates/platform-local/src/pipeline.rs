use std::sync::Arc;

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use kelir_core::Result;
use kelir_core::arrow::array::RecordBatch;
use kelir_core::arrow::compute::filter_record_batch;
use kelir_core::plugin::common::cast::as_boolean_array;
use kelir_core::plugin::physical::PhysicalExprRef;
use kelir_core::plugin::{BatchStream, Batches, Cancellation, Task, Workers, evaluate, lazily};

use crate::driver::{Driver, Morsel, Work};
use crate::stealing::SharedParts;

/// A source with operators fused onto it. Nothing runs until it is turned into a stream or collected.
///
/// A pipeline is a sequence of *morsels*: iterators that one worker at a time advances, each from the source
/// through all the operators.
pub struct Pipeline {
    work: BoxStream<'static, Result<Work<RecordBatch>>>,
    /// How many parts the source has, if each may hold many batches.
    parts: Option<usize>,
    may_reorder: bool,
    workers: Workers,
    memory_limit: usize,
    cancellation: Cancellation,
}

impl Pipeline {
    /// One morsel for each part.
    pub fn from_parts(parts: Vec<Batches>, task: &Task) -> Self {
        let count = parts.len();
        Self {
            parts: Some(count),
            ..Self::of(stream::iter(parts).map(|part| Ok(Work::Morsel(part))).boxed(), task)
        }
        .checking_for_cancellation()
    }

    /// One morsel for each batch.
    pub fn from_stream(batches: BatchStream, task: &Task) -> Self {
        Self::of(one_by_one(batches), task)
    }

    fn of(work: WorkStream<RecordBatch>, task: &Task) -> Self {
        let workers = task.workers().clone();
        let cancellation = task.cancellation().clone();
        Self {
            work,
            parts: None,
            may_reorder: false,
            workers,
            memory_limit: task.memory().limit(),
            cancellation,
        }
    }

    fn checking_for_cancellation(self) -> Self {
        let cancellation = self.cancellation.clone();
        self.map(move |batch| cancellation.check().map(|()| batch))
    }

    /// Changes each batch.
    pub fn map(self, change: impl Fn(RecordBatch) -> Result<RecordBatch> + Send + Sync + 'static) -> Self {
        Self { work: map_batches(self.work, change), ..self }
    }

    /// Keeps the rows for which `predicate` is true.
    pub fn filter(self, predicate: PhysicalExprRef) -> Self {
        self.map(move |batch| {
            let keep = evaluate(&predicate, &batch)?;
            Ok(filter_record_batch(&batch, as_boolean_array(&keep)?)?)
        })
    }

    /// Turns each batch into any number, which are computed as they are read. The order is lost.
    pub fn flat_map(self, expand: impl Fn(RecordBatch) -> Result<Batches> + Send + Sync + 'static) -> Self {
        let expand = Arc::new(expand);
        let expanded = self.with_helpers().map_morsels(move |morsel| {
            let expand = expand.clone();
            Box::new(morsel.flat_map(move |batch| {
                let expanded = batch.and_then(&*expand);
                lazily(|| expanded)
            }))
        });
        Self { may_reorder: true, ..expanded }.checking_for_cancellation()
    }

    /// Adds morsels at the end in which idle workers take batches from the last parts.
    fn with_helpers(self) -> Self {
        if self.parts.is_none() || self.workers.threads() == 1 {
            return self;
        }
        let shared = Arc::new(SharedParts::default());
        let helpers: Vec<_> =
            (1..self.workers.threads()).map(|_| Ok(Work::Morsel(shared.helper()))).collect();
        let work = map_morsels(self.work, move |part| shared.share(part));
        Self { work: work.chain(stream::iter(helpers)).boxed(), ..self }
    }

    /// Lets the batches of its parts come in any order, so that no worker waits for an earlier part.
    pub fn unordered(self) -> Self {
        Self { may_reorder: true, ..self }
    }

    pub(crate) fn map_morsels(self, change: impl Fn(Batches) -> Batches + Send + 'static) -> Self {
        Self { work: map_morsels(self.work, change), ..self }
    }

    /// Appends batches that are computed once all earlier ones have been.
    pub fn then(self, last: impl FnOnce() -> Result<Batches> + Send + 'static) -> Self {
        let tail = [Work::Barrier, Work::Morsel(lazily(last))];
        Self { work: self.work.chain(stream::iter(tail).map(Ok)).boxed(), ..self }
    }

    pub(crate) fn chain(self, next: Pipeline) -> Self {
        Self {
            work: self.work.chain(next.work).boxed(),
            parts: self.parts.into_iter().chain(next.parts).min(),
            may_reorder: self.may_reorder || next.may_reorder,
            ..self
        }
    }

    /// Call before a costly operator. If the source has too few parts to keep all workers busy, as
    /// a file of one row group has, each batch becomes a morsel of its own.
    pub fn spread(self) -> Self {
        match self.parts {
            Some(parts) if parts < 4 * self.workers.threads() && self.workers.threads() > 1 => {
                let workers = self.workers.clone();
                let cancellation = self.cancellation.clone();
                let memory_limit = self.memory_limit;
                let work = one_by_one(self.unordered().into_stream());
                Self { work, parts: None, may_reorder: false, workers, memory_limit, cancellation }
            }
            _ => self,
        }
    }

    /// Returns a stream that runs the pipeline as its batches are read.
    pub fn into_stream(self) -> BatchStream {
        let filled = map_morsels(self.work, |morsel| {
            Box::new(morsel.filter(|batch| !batch.as_ref().is_ok_and(|batch| batch.num_rows() == 0)))
        });
        Driver::new(
            filled,
            (self.workers, self.memory_limit),
            RecordBatch::get_array_memory_size,
            self.may_reorder,
        )
        .boxed()
    }

    /// Runs the pipeline to its end, and returns the result of `process` for each batch. `process` runs on
    /// the workers.
    pub async fn collect<T: Send + 'static>(
        self,
        process: impl Fn(RecordBatch) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Vec<T>> {
        Driver::new(map_batches(self.work, process), (self.workers, self.memory_limit), |_| 0, false)
            .try_collect()
            .await
    }
}

type WorkStream<T> = BoxStream<'static, Result<Work<T>>>;

fn one_by_one(batches: BatchStream) -> WorkStream<RecordBatch> {
    batches.map_ok(|batch| Work::Morsel(Box::new(std::iter::once(Ok(batch))))).boxed()
}

fn map_morsels<T: 'static>(
    work: WorkStream<RecordBatch>,
    change: impl Fn(Batches) -> Morsel<T> + Send + 'static,
) -> WorkStream<T> {
    let change = move |work| match work {
        Work::Morsel(morsel) => Work::Morsel(change(morsel)),
        Work::Barrier => Work::Barrier,
    };
    work.map_ok(change).boxed()
}

fn map_batches<T: 'static>(
    work: WorkStream<RecordBatch>,
    change: impl Fn(RecordBatch) -> Result<T> + Send + Sync + 'static,
) -> WorkStream<T> {
    let change = Arc::new(change);
    map_morsels(work, move |morsel| {
        let change = change.clone();
        Box::new(morsel.map(move |batch| change(batch?)))
    })
}

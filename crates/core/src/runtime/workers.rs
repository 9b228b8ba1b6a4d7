//! The one pool of threads that computes, and the flag that stops it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use futures::channel::oneshot;
use futures::{StreamExt, TryStreamExt, stream};

use super::batch::{BatchStream, Batches};
use super::metrics::Metrics;
use crate::{Error, Result};

/// A context's rayon pool.
///
/// Work on it may block on I/O, but not on anything that needs another job to start, such as a query's stream:
/// all threads could be blocked, and the query would deadlock.
#[derive(Debug, Clone, Default)]
pub struct Workers {
    pool: Option<Arc<rayon::ThreadPool>>,
    /// The metrics of the operator that is charged for the time.
    metrics: Option<Arc<Metrics>>,
}

impl Workers {
    pub(crate) fn with_threads(threads: usize) -> Result<Self> {
        let builder =
            rayon::ThreadPoolBuilder::new().num_threads(threads).thread_name(|i| format!("kelir-{i}"));
        let pool = builder
            .build()
            .map_err(|error| Error::Engine(format!("cannot start {threads} threads: {error}")))?;
        Ok(Self { pool: Some(Arc::new(pool)), metrics: None })
    }

    pub(crate) fn reporting_to(&self, metrics: &Arc<Metrics>) -> Self {
        Self { pool: self.pool.clone(), metrics: Some(metrics.clone()) }
    }

    /// How many threads there are.
    pub fn threads(&self) -> usize {
        self.pool.as_ref().map_or_else(rayon::current_num_threads, |pool| pool.current_num_threads())
    }

    /// Starts `work` at once. A panic in it becomes an error.
    pub fn run<T, F>(&self, work: F) -> impl Future<Output = Result<T>> + Send + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce() -> Result<T> + Send + 'static,
    {
        let (sender, receiver) = oneshot::channel();
        let metrics = self.metrics.clone();
        let work = move || match metrics {
            Some(metrics) => metrics.time(work),
            None => work(),
        };
        let job = move || {
            if !sender.is_canceled() {
                let outcome = catch_unwind(AssertUnwindSafe(work));
                let _ =
                    sender.send(outcome.unwrap_or_else(|panic| Err(Error::from_panic("a worker", &*panic))));
            }
        };
        match &self.pool {
            Some(pool) => pool.spawn_fifo(job),
            None => rayon::spawn_fifo(job),
        }
        async { receiver.await.unwrap_or(Err(Error::Cancelled)) }
    }

    /// Computes `batches` as they are read, so that they never hold up an async runtime's threads.
    pub fn stream(&self, batches: Batches) -> BatchStream {
        const BATCHES_PER_JOB: usize = 4;
        let workers = self.clone();
        let groups = stream::try_unfold(Some(batches), move |batches| {
            let next = batches.map(|mut batches| {
                workers.run(move || Ok((batches.by_ref().take(BATCHES_PER_JOB).collect::<Vec<_>>(), batches)))
            });
            async move {
                let Some(next) = next else { return Ok::<_, Error>(None) };
                let (group, rest) = next.await?;
                let has_more = group.len() == BATCHES_PER_JOB;
                Ok(Some((stream::iter(group), has_more.then_some(rest))))
            }
        });
        groups.try_flatten().boxed()
    }
}

/// Set once nobody waits for a query any more. Long loops should check it between batches.
#[derive(Debug, Clone, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// Fails once the query is cancelled.
    pub fn check(&self) -> Result<()> {
        if self.0.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }
}

pub(crate) struct CancelOnDrop(pub Cancellation);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.0.store(true, Relaxed);
    }
}

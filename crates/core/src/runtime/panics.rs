//! Turns a panic in a source or a plugin into the query's error. `Workers::run` does so for its own jobs.

use std::panic::AssertUnwindSafe;

use futures::{FutureExt, StreamExt};

use super::batch::BatchStream;
use crate::{Error, Result};

/// The outcome of `work`, or an error that says that `who` panicked.
pub(crate) async fn catch_panic<T>(who: &'static str, work: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = AssertUnwindSafe(work).catch_unwind().await;
    outcome.unwrap_or_else(|panic| Err(Error::from_panic(who, &*panic)))
}

/// The same batches. If computing one panics, they end with an error that says that `who` panicked.
pub fn catch_stream_panic(who: &'static str, batches: BatchStream) -> BatchStream {
    let outcomes = AssertUnwindSafe(batches).catch_unwind();
    outcomes.map(move |batch| batch.unwrap_or_else(|panic| Err(Error::from_panic(who, &*panic)))).boxed()
}

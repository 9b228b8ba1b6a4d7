//! Running queries on an Apache Ballista cluster, and running its nodes.

use futures::FutureExt;
pub use kelir_platform_datafusion::cluster::{Cluster, Executor, Scheduler};

use crate::{Context, Result};

/// An executor for the `scheduler` at `HOST:PORT`, which listens on `address` and reads Kelir's file formats.
/// It computes with the plugins, threads and memory of `context`.
pub async fn executor(context: Context, scheduler: &str, address: &str) -> Result<Executor> {
    Executor::new(
        context,
        |context, recipe| kelir_formats::reopen(context, recipe).boxed(),
        scheduler,
        address,
    )
    .await
}

//! Starts a physical plan.

use std::sync::Arc;

use datafusion::common::tree_node::TreeNode;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use futures::{StreamExt, TryStreamExt, stream};
use kelir_core::plugin::BatchStream;
use kelir_core::{Error, Result};
use tokio::task::JoinSet;

pub(crate) fn start(plan: Arc<dyn ExecutionPlan>, context: Arc<TaskContext>) -> Result<BatchStream> {
    let has_repartition = plan.exists(|node| Ok(node.is::<RepartitionExec>()))?;
    let batches = execute_stream(plan, context)?.map_err(Error::from).boxed();
    Ok(if has_repartition { tied_to_runtime(batches) } else { batches })
}

/// `RepartitionExec` takes a closed channel for the end of its input. So if the runtime of its tasks is shut
/// down and the rows are read on from another, some would be missing without an error.
fn tied_to_runtime(batches: BatchStream) -> BatchStream {
    // This task ends only with its runtime.
    let mut sentinel = JoinSet::new();
    sentinel.spawn(std::future::pending::<()>());
    let checked = stream::try_unfold((batches, sentinel), |(mut batches, mut sentinel)| async move {
        let batch = batches.next().await;
        if sentinel.try_join_next().is_some() {
            return Err(Error::Engine(
                "the async runtime that started the query was shut down; keep it until all rows are read"
                    .into(),
            ));
        }
        Ok(batch.transpose()?.map(|batch| (batch, (batches, sentinel))))
    });
    checked.boxed()
}

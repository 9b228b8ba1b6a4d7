use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, Stream, StreamExt, TryStreamExt, stream};
use kelir_core::Error;
use kelir_core::arrow::array::RecordBatch;
use kelir_core::arrow::datatypes::SchemaRef;
use kelir_core::plugin::common::tree_node::TreeNodeRecursion;
use kelir_core::plugin::common::{DataFusionError, Result};
use kelir_core::plugin::physical::PhysicalExprRef;
use kelir_core::plugin::{Batches, Workers};
use kelir_platform_datafusion::datafusion::execution::{SendableRecordBatchStream, TaskContext};
use kelir_platform_datafusion::datafusion::physical_plan::execution_plan::EmissionType;
use kelir_platform_datafusion::datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use kelir_platform_datafusion::datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PlanProperties, execute_stream,
};

use crate::execution::{IndexedSide, JoinRunner};
use crate::operators::Hand;

type Building = Shared<BoxFuture<'static, Result<Arc<IndexedSide>, Error>>>;

/// Indexes all partitions of one side once, and probes that from each partition of the other.
pub(super) struct SpatialJoinExec {
    inputs: Vec<Arc<dyn ExecutionPlan>>,
    indexed: Hand,
    runner: Arc<JoinRunner>,
    workers: Workers,
    properties: Arc<PlanProperties>,
    building: std::sync::OnceLock<Building>,
    /// The last partition to end gives the indexed side's lone rows.
    unfinished: Arc<AtomicUsize>,
}

impl SpatialJoinExec {
    pub fn new(
        inputs: Vec<Arc<dyn ExecutionPlan>>,
        indexed: Hand,
        runner: Arc<JoinRunner>,
        schema: &SchemaRef,
        workers: Workers,
    ) -> Self {
        let partitions = inputs[indexed.other() as usize].output_partitioning().partition_count();
        let properties = super::properties(schema, partitions, EmissionType::Both);
        Self {
            inputs,
            indexed,
            runner,
            workers,
            properties,
            building: Default::default(),
            unfinished: Arc::new(partitions.into()),
        }
    }

    fn build(&self, context: Arc<TaskContext>) -> Building {
        let (input, runner, workers) =
            (self.inputs[self.indexed as usize].clone(), self.runner.clone(), self.workers.clone());
        let building = async move {
            let (reader, pool) = (runner.clone(), workers.clone());
            let add = move |batch| {
                let reader = reader.clone();
                pool.run(move || reader.add(batch))
            };
            let batches = execute_stream(input, context)?.map_err(Error::from);
            batches.map_ok(add).try_buffered(2 * workers.threads()).boxed().try_collect::<()>().await?;
            workers.run(move || runner.build()).await
        };
        building.boxed().shared()
    }
}

/// Computes `batches` on the workers, so that the kernels never hold up DataFusion's threads.
fn on_workers(batches: Batches, workers: Workers) -> impl Stream<Item = Result<RecordBatch, Error>> {
    const AT_ONCE: usize = 4;
    let groups = stream::try_unfold(Some(batches), move |batches| {
        let next = batches.map(|mut batches| {
            workers.run(move || Ok((batches.by_ref().take(AT_ONCE).collect::<Vec<_>>(), batches)))
        });
        async move {
            let Some(next) = next else { return Ok::<_, Error>(None) };
            let (group, rest) = next.await?;
            let has_more = group.len() == AT_ONCE;
            Ok(Some((stream::iter(group), has_more.then_some(rest))))
        }
    });
    groups.try_flatten()
}

impl fmt::Debug for SpatialJoinExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SpatialJoinExec: index on {:?}", self.indexed)
    }
}

impl DisplayAs for SpatialJoinExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl ExecutionPlan for SpatialJoinExec {
    fn name(&self) -> &str {
        "SpatialJoinExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        self.inputs.iter().collect()
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        Hand::BOTH.map(|hand| hand != self.indexed).to_vec()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&PhysicalExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self::new(
            children,
            self.indexed,
            self.runner.clone(),
            &self.schema(),
            self.workers.clone(),
        )))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let building = self.building.get_or_init(|| self.build(context.clone())).clone();
        let probes = self.inputs[self.indexed.other() as usize].execute(partition, context)?;
        let (workers, unfinished) = (self.workers.clone(), self.unfinished.clone());
        let joined = async move {
            let (side, probed) = building.await.map(|side| (side.clone(), side))?;
            let pairs = probes.map_err(Error::from).map_ok(move |batch| probed.clone().probe(batch));
            let is_last =
                async move { (unfinished.fetch_sub(1, Ordering::AcqRel) == 1).then(|| Ok(side.finish())) };
            let all = pairs.chain(stream::once(is_last).filter_map(std::future::ready));
            Ok::<_, Error>(all.map_ok(move |batches| on_workers(batches, workers.clone())).try_flatten())
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            self.schema(),
            stream::once(joined).try_flatten().map_err(DataFusionError::from),
        )))
    }
}

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use kelir_core::Error;
use kelir_core::arrow::datatypes::SchemaRef;
use kelir_core::plugin::common::tree_node::TreeNodeRecursion;
use kelir_core::plugin::common::{DataFusionError, Result};
use kelir_core::plugin::physical::PhysicalExprRef;
use kelir_core::plugin::{Workers, later};
use kelir_platform_datafusion::datafusion::execution::{SendableRecordBatchStream, TaskContext};
use kelir_platform_datafusion::datafusion::physical_plan::execution_plan::EmissionType;
use kelir_platform_datafusion::datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use kelir_platform_datafusion::datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PlanProperties, execute_stream,
};

use crate::execution::{BoundedJoin, BuildOutcome};
use crate::operators::JoinSide;

type Building = Shared<BoxFuture<'static, Result<BuildOutcome, Error>>>;

/// Indexes all partitions of one side once, and probes that from each partition of the other.
pub(super) struct SpatialJoinExec {
    inputs: Vec<Arc<dyn ExecutionPlan>>,
    build_side: JoinSide,
    runner: Arc<BoundedJoin>,
    workers: Workers,
    properties: Arc<PlanProperties>,
    building: std::sync::OnceLock<Building>,
    /// The last partition to end gives the build side's unpaired rows.
    unfinished: Arc<AtomicUsize>,
}

impl SpatialJoinExec {
    pub fn new(
        inputs: Vec<Arc<dyn ExecutionPlan>>,
        build_side: JoinSide,
        runner: Arc<BoundedJoin>,
        schema: &SchemaRef,
        workers: Workers,
    ) -> Self {
        let partitions = inputs[build_side.other() as usize].output_partitioning().partition_count();
        let properties = super::properties(schema, partitions, EmissionType::Both);
        Self {
            inputs,
            build_side,
            runner,
            workers,
            properties,
            building: Default::default(),
            unfinished: Arc::new(partitions.into()),
        }
    }

    fn build(&self, context: Arc<TaskContext>) -> Building {
        let input = self.inputs[self.build_side as usize].clone();
        let runner = self.runner.clone();
        async move { runner.index(execute_stream(input, context)?.map_err(Error::from).boxed()).await }
            .boxed()
            .shared()
    }
}

impl fmt::Debug for SpatialJoinExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SpatialJoinExec: index on {:?}", self.build_side)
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
        JoinSide::BOTH.map(|side| side != self.build_side).to_vec()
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
            self.build_side,
            self.runner.clone(),
            &self.schema(),
            self.workers.clone(),
        )))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let building = self.building.get_or_init(|| self.build(context.clone())).clone();
        let input = self.inputs[self.build_side.other() as usize].clone();
        let runner = self.runner.clone();
        let workers = self.workers.clone();
        let unfinished = self.unfinished.clone();
        let joined = later(async move {
            let side = match building.await? {
                BuildOutcome::Whole(side) => side,
                // Tiles are joined on all workers, so the first partition does it for all.
                BuildOutcome::Spilled(_) if partition > 0 => return Ok(stream::empty().boxed()),
                BuildOutcome::Spilled(stored) => {
                    return Ok(
                        runner.by_tiles(stored, execute_stream(input, context)?.map_err(Error::from).boxed())
                    );
                }
            };
            let probed = side.clone();
            let probes = input.execute(partition, context)?;
            let pairs = probes.map_err(Error::from).map_ok(move |batch| probed.clone().probe(batch));
            let is_last =
                async move { (unfinished.fetch_sub(1, Ordering::AcqRel) == 1).then(|| Ok(side.finish())) };
            let all = pairs.chain(stream::once(is_last).filter_map(std::future::ready));
            Ok(all.map_ok(move |batches| workers.stream(batches)).try_flatten().boxed())
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), joined.map_err(DataFusionError::from))))
    }
}

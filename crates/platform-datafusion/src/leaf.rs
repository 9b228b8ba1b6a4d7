//! Batches from a source or from another stage, as an `ExecutionPlan`.

use std::fmt;
use std::sync::Arc;

use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, Statistics};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExprRef};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties};
use futures::StreamExt;
use kelir_core::Error;
use kelir_core::plugin::{BatchStream, Task, catch_stream_panic, conform};
use parking_lot::Mutex;

pub(crate) struct LeafExec {
    partitions: Vec<Mutex<Option<BatchStream>>>,
    estimated_rows: usize,
    properties: Arc<PlanProperties>,
}

impl LeafExec {
    pub fn new(partitions: Vec<BatchStream>, task: &Task) -> Self {
        let properties = PlanProperties::new(
            EquivalenceProperties::new(task.schema().clone()),
            Partitioning::UnknownPartitioning(partitions.len()),
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        Self {
            partitions: partitions.into_iter().map(|batches| Mutex::new(Some(batches))).collect(),
            // DataFusion multiplies these, and must not overflow.
            estimated_rows: task.estimated_rows().clamp(1.0, u32::MAX.into()) as usize,
            properties: Arc::new(properties),
        }
    }
}

impl fmt::Debug for LeafExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl DisplayAs for LeafExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for LeafExec {
    fn name(&self) -> &str {
        "LeafExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&PhysicalExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    /// Lets DataFusion build a hash join on its smaller side.
    fn partition_statistics(&self, partition: Option<usize>) -> Result<Arc<Statistics>> {
        let rows = self.estimated_rows.div_ceil(partition.map_or(1, |_| self.partitions.len()));
        Ok(Arc::new(Statistics::new_unknown(&self.schema()).with_num_rows(Precision::Inexact(rows))))
    }

    fn execute(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let batches = self.partitions[partition]
            .lock()
            .take()
            .ok_or_else(|| Error::internal("a stream was read twice"))?;
        // A panic caught here reaches every partition above as an error, whichever task polls this stream.
        let batches = catch_stream_panic("a scan", batches);
        let schema = self.schema();
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            self.schema(),
            batches.map(move |batch| Ok(conform(batch?, &schema)?)),
        )))
    }
}

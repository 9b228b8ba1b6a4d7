use std::fmt;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use kelir_core::Error;
use kelir_core::plugin::common::tree_node::TreeNodeRecursion;
use kelir_core::plugin::common::{DataFusionError, Result};
use kelir_core::plugin::physical::PhysicalExprRef;
use kelir_platform_datafusion::datafusion::execution::{SendableRecordBatchStream, TaskContext};
use kelir_platform_datafusion::datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use kelir_platform_datafusion::datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties, execute_stream,
};

use crate::execution::tiled::TiledDbscan;

/// Reads all partitions of its input, and clusters them on the workers.
#[derive(Clone)]
pub(super) struct DbscanExec {
    pub input: Arc<dyn ExecutionPlan>,
    pub runner: Arc<TiledDbscan>,
    pub properties: Arc<PlanProperties>,
}

impl fmt::Debug for DbscanExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl DisplayAs for DbscanExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for DbscanExec {
    fn name(&self) -> &str {
        "DbscanExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.input]
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&PhysicalExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        mut children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self { input: children.remove(0), ..Self::clone(&self) }))
    }

    fn execute(&self, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let clustered = self
            .runner
            .clone()
            .run(execute_stream(self.input.clone(), context)?.map_err(Error::from).boxed());
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), clustered.map_err(DataFusionError::from))))
    }
}

//! Keeps DataFusion from trusting, above an outer join, what held only below it.
//!
//! DataFusion takes `c` for a constant in `a LEFT JOIN (SELECT k, 5 AS c FROM b) USING (k)`, although it is NULL for
//! a row without a match. It would then leave `c` out of a sort.

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, Statistics};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{JoinType, LogicalPlan};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExprRef};
use datafusion::physical_plan::{
    ChildStats, DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties, StatisticsArgs,
};

use crate::physical::Physical;

/// `plan`, or if it is an outer join, the same with no equivalences in its inputs that its NULLs could break.
pub(crate) fn with_sound_equivalences(plan: LogicalPlan) -> LogicalPlan {
    let LogicalPlan::Join(mut join) = plan else {
        return plan;
    };
    if matches!(join.join_type, JoinType::Right | JoinType::Full) {
        join.left = ready_for_nulls(join.left);
    }
    if matches!(join.join_type, JoinType::Left | JoinType::Full) {
        join.right = ready_for_nulls(join.right);
    }
    LogicalPlan::Join(join)
}

/// The input is examined, and not the join, since what that claims changes when DataFusion swaps its sides.
fn ready_for_nulls(input: Arc<LogicalPlan>) -> Arc<LogicalPlan> {
    Arc::new(Physical::node(input.schema().clone(), vec![Arc::unwrap_or_clone(input)], |mut inputs| {
        let input = inputs.remove(0);
        Ok(if survive_nulls(&input.properties().eq_properties) { input } else { OpaqueExec::on(input) })
    }))
}

/// Equal columns become NULL together. A constant or a computed value need not.
fn survive_nulls(known: &EquivalenceProperties) -> bool {
    known.constants().is_empty()
        && known.eq_group().iter().all(|class| class.iter().all(|member| member.is::<Column>()))
}

/// Hands on its input's batches, but neither its equivalences nor its order.
#[derive(Debug)]
struct OpaqueExec {
    input: Arc<dyn ExecutionPlan>,
    properties: Arc<PlanProperties>,
}

impl OpaqueExec {
    fn on(input: Arc<dyn ExecutionPlan>) -> Arc<dyn ExecutionPlan> {
        let nothing = EquivalenceProperties::new(input.schema());
        let properties = PlanProperties::clone(input.properties()).with_eq_properties(nothing);
        Arc::new(Self { input, properties: Arc::new(properties) })
    }
}

impl DisplayAs for OpaqueExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for OpaqueExec {
    fn name(&self) -> &str {
        "OpaqueExec"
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
        Ok(Self::on(children.remove(0)))
    }

    fn child_stats_requests(&self, partition: Option<usize>) -> Vec<ChildStats> {
        vec![ChildStats::At(partition)]
    }

    /// Only the number of rows, by which the join chooses its build side.
    fn statistics_from_inputs(
        &self,
        inputs: &[Arc<Statistics>],
        _: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        Ok(Arc::new(Statistics::new_unknown(&self.schema()).with_num_rows(inputs[0].num_rows)))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        self.input.execute(partition, context)
    }
}

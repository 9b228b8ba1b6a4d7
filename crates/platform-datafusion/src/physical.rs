//! A logical node that already knows its physical plan.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::catalog::Session;
use datafusion::common::{DFSchemaRef, Result};
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::logical_expr::{
    Expr, Extension, LogicalPlan, UserDefinedLogicalNode, UserDefinedLogicalNodeCore,
};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_planner::{ExtensionPlanner, PhysicalPlanner};
use kelir_core::plugin::async_trait;

type Exec = Arc<dyn ExecutionPlan>;

#[derive(Clone)]
pub(crate) struct Physical {
    schema: DFSchemaRef,
    inputs: Vec<LogicalPlan>,
    build: Arc<dyn Fn(Vec<Exec>) -> kelir_core::Result<Exec> + Send + Sync>,
}

impl Physical {
    pub fn node(
        schema: DFSchemaRef,
        inputs: Vec<LogicalPlan>,
        build: impl Fn(Vec<Exec>) -> kelir_core::Result<Exec> + Send + Sync + 'static,
    ) -> LogicalPlan {
        LogicalPlan::Extension(Extension { node: Arc::new(Self { schema, inputs, build: Arc::new(build) }) })
    }

    fn identity(&self) -> usize {
        Arc::as_ptr(&self.build).addr()
    }
}

impl fmt::Debug for Physical {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Physical")
    }
}

impl PartialEq for Physical {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Physical {}

impl PartialOrd for Physical {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.identity().partial_cmp(&other.identity())
    }
}

impl Hash for Physical {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl UserDefinedLogicalNodeCore for Physical {
    fn name(&self) -> &str {
        "Physical"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        self.inputs.iter().collect()
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.schema
    }

    fn expressions(&self) -> Vec<Expr> {
        Vec::new()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }

    fn with_exprs_and_inputs(&self, _: Vec<Expr>, inputs: Vec<LogicalPlan>) -> Result<Self> {
        Ok(Self { inputs, ..self.clone() })
    }
}

pub(crate) struct PhysicalPlanning;

#[async_trait]
impl ExtensionPlanner for PhysicalPlanning {
    async fn plan_extension(
        &self,
        _: &dyn PhysicalPlanner,
        node: &dyn UserDefinedLogicalNode,
        _: &[&LogicalPlan],
        inputs: &[Exec],
        _: &dyn Session,
        _: &PhysicalPlanningContext,
    ) -> Result<Option<Exec>> {
        Ok(node.as_any().downcast_ref::<Physical>().map(|node| (node.build)(inputs.to_vec())).transpose()?)
    }
}

//! Pins: keeping a user's choice of platform attached to an operator through all rewrites.
//!
//! The operator is put between fences, which no rule moves a filter or a limit through. Pinning the filter to `local`:
//!
//! ```text
//! Filter a > 1          Fence local
//!   Scan t                Projection of all columns
//!                           Filter a > 1
//!                             Fence anywhere
//!                               Scan t
//! ```

use std::fmt;
use std::sync::Arc;

use datafusion_common::DFSchemaRef;
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_expr::{Expr, Extension, LogicalPlan, LogicalPlanBuilder, UserDefinedLogicalNodeCore};

use super::operator::operator;
use crate::Result;
use crate::platform::PlatformId;

/// The operators from here down to the next fences run on `platform`, or anywhere if that is `None`.
#[derive(Debug, PartialEq, Eq, PartialOrd, Hash)]
struct Fence {
    platform: Option<PlatformId>,
    input: LogicalPlan,
}

fn fence(platform: Option<PlatformId>, input: LogicalPlan) -> LogicalPlan {
    LogicalPlan::Extension(Extension { node: Arc::new(Fence { platform, input }) })
}

/// Pins the topmost operator of `plan`.
pub(crate) fn pin(plan: LogicalPlan, platform: PlatformId) -> Result<LogicalPlan> {
    if let Some(earlier) = operator::<Fence>(&plan) {
        return Ok(fence(Some(platform), earlier.input.clone()));
    }
    if let LogicalPlan::SubqueryAlias(_) = plan {
        return Ok(plan.map_children(|named| Ok(Transformed::yes(pin(named, platform.clone())?)))?.data);
    }
    let operator = plan.map_children(|input| Ok(Transformed::yes(fence(None, input))))?.data;
    // The optimizer narrows this projection, which shows a pinned join the columns that are needed.
    let columns = operator.schema().columns().into_iter().map(Expr::Column);
    Ok(fence(Some(platform), LogicalPlanBuilder::from(operator).project(columns)?.build()?))
}

/// If `plan` is a fence, the platform of what lies below it.
pub(crate) fn pin_of(plan: &LogicalPlan) -> Option<&Option<PlatformId>> {
    operator::<Fence>(plan).map(|fence| &fence.platform)
}

impl UserDefinedLogicalNodeCore for Fence {
    fn name(&self) -> &str {
        "Fence"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.input]
    }

    fn schema(&self) -> &DFSchemaRef {
        self.input.schema()
    }

    fn expressions(&self) -> Vec<Expr> {
        Vec::new()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Fence: {:?}", self.platform)
    }

    fn with_exprs_and_inputs(
        &self,
        _: Vec<Expr>,
        mut inputs: Vec<LogicalPlan>,
    ) -> datafusion_common::Result<Self> {
        Ok(Self { platform: self.platform.clone(), input: inputs.swap_remove(0) })
    }

    fn necessary_children_exprs(&self, output_columns: &[usize]) -> Option<Vec<Vec<usize>>> {
        Some(vec![output_columns.to_vec()])
    }
}

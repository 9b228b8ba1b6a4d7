//! Handing a query's cancellation to functions that compute for long in one call.

use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_expr::{Expr, LogicalPlan};

use super::Run;
use crate::Result;
use crate::runtime::Cancellation;

/// An extension of the [`Registry`](super::Registry) that lets a plugin's aggregates and window functions stop early.
///
/// Its function sees each part of such an operator's expressions before they run. It may replace the function of a
/// call by one of the same name and types that checks the [`Cancellation`].
#[derive(Debug, Clone, Copy)]
pub struct CancellableCalls(pub fn(&mut Expr, &Cancellation));

/// `operator` with the calls that the plugins have tied to `run`.
pub(crate) fn with_cancellable_calls(operator: LogicalPlan, run: &Run) -> Result<LogicalPlan> {
    if !matches!(operator, LogicalPlan::Aggregate(_) | LogicalPlan::Window(_)) {
        return Ok(operator);
    }
    let tie = |mut part: Expr| {
        for CancellableCalls(replace) in run.registry.extensions::<CancellableCalls>() {
            replace(&mut part, &run.cancellation);
        }
        Ok(Transformed::yes(part))
    };
    Ok(operator.map_expressions(|expr| expr.transform_up(tie))?.data)
}

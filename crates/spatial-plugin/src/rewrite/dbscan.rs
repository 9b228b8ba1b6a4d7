use kelir_core::Result;
use kelir_core::plugin::logical::{Expr, LogicalPlan, LogicalPlanBuilder};

use crate::operators::{Cluster, into_plan};

/// Takes each call of DBSCAN out of a window operator, and puts an operator below it instead.
pub(super) fn extract(plan: &LogicalPlan) -> Result<Option<LogicalPlan>> {
    let LogicalPlan::Window(window) = plan else {
        return Ok(None);
    };
    let (mut input, mut others) = (window.input.as_ref().clone(), Vec::new());
    for call in &window.window_expr {
        match Cluster::for_window(call, &input) {
            Some(cluster) => input = into_plan(cluster?),
            None => others.push(call.clone()),
        }
    }
    Ok(match others.len() {
        0 => Some(input),
        all if all == window.window_expr.len() => None,
        _ => Some(
            LogicalPlanBuilder::from(input)
                .window(others)?
                .project(plan.schema().columns().into_iter().map(Expr::Column))?
                .build()?,
        ),
    })
}

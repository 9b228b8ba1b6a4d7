//! Turns the window function `ST_ClusterDBSCAN` into an operator, which can use all threads and spill.
//!
//! ```text
//! Window: rank(), ST_ClusterDBSCAN(geom, 5, 3)   =>   Projection: the original column order
//!   Scan: trees                                         Window: rank()
//!                                                         Dbscan: geom, 3 within 5
//!                                                           Scan: trees
//! ```
//!
//! A window with no such call stays as it is. The rule runs before filters are pushed down, since dropping
//! a row first would change the clusters of the others.

use kelir_core::Result;
use kelir_core::plugin::logical::{Expr, LogicalPlan, LogicalPlanBuilder};

use crate::operators::{Dbscan, into_plan};

/// Takes each call of DBSCAN out of a window operator, and puts an operator below it instead.
pub(super) fn extract(plan: &LogicalPlan) -> Result<Option<LogicalPlan>> {
    let LogicalPlan::Window(window) = plan else {
        return Ok(None);
    };
    let mut input = window.input.as_ref().clone();
    let mut others = Vec::new();
    for call in &window.window_expr {
        match Dbscan::for_window(call, &input) {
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

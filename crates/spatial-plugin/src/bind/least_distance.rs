//! Writes the least distance to the outer row as the distance of the nearest row, which a kNN join then finds.
//!
//! ```text
//! (Projection round(m)                     =>   round((Limit 1
//!    Aggregate min(ST_Distance(s.g, h.g)) AS m          Sort m
//!      Scan s)                                            Projection ST_Distance(s.g, h.g) AS m
//!                                                           Scan s))
//! ```
//!
//! Both give NULL if there is no row, or no distance. A subquery with groups or another aggregate stays as it is.

use std::sync::Arc;

use kelir_core::Result;
use kelir_core::plugin::common::tree_node::{Transformed, TreeNode};
use kelir_core::plugin::is_self_contained;
use kelir_core::plugin::logical::{Expr, LogicalPlan, LogicalPlanBuilder, Subquery, col};

use crate::functions::{Role, bound_call};

const DISTANCE: &str = "least_distance";

/// The expression that replaces the scalar `subquery`, if that has this form. Its calls are bound.
pub(super) fn as_nearest(subquery: &Subquery) -> Result<Option<Expr>> {
    let LogicalPlan::Projection(projection) = subquery.subquery.as_ref() else { return Ok(None) };
    let LogicalPlan::Aggregate(aggregate) = projection.input.as_ref() else { return Ok(None) };
    let ([result], [], [call]) = (&projection.expr[..], &aggregate.group_expr[..], &aggregate.aggr_expr[..])
    else {
        return Ok(None);
    };
    let Expr::AggregateFunction(call) = call.clone().unalias() else { return Ok(None) };
    let ("min", [distance], None) = (call.func.name(), &call.params.args[..], &call.params.filter) else {
        return Ok(None);
    };
    let is_distance =
        bound_call(distance).is_some_and(|(function, _)| matches!(function.role, Role::Distance(_)));
    let reads_minimum_once = result.column_refs_counts().into_values().eq([1]);
    if !is_distance || !distance.contains_outer() || !reads_minimum_once || !is_self_contained(result) {
        return Ok(None);
    }
    let nearest = LogicalPlanBuilder::from(aggregate.input.clone())
        .project([distance.clone().alias(DISTANCE)])?
        .sort([col(DISTANCE).sort(true, false)])?
        .limit(0, Some(1))?
        .build()?;
    let nearest = Expr::ScalarSubquery(Subquery { subquery: Arc::new(nearest), ..subquery.clone() });
    let replace = |part: Expr| {
        Ok(if matches!(part, Expr::Column(_)) {
            Transformed::yes(nearest.clone())
        } else {
            Transformed::no(part)
        })
    };
    Ok(Some(result.clone().unalias().transform_up(replace)?.data))
}

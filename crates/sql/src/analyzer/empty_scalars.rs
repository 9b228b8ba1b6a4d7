//! Makes a scalar subquery nullable if it may give no row.
//!
//! DataFusion takes the nullability of the subquery's column, and so folds `(SELECT 1 FROM t WHERE …) IS NULL` to
//! false. A left join has the same rows and a column that it knows to be nullable:
//!
//! ```text
//! subquery: Projection 1      =>      subquery: Left Join
//!   Scan t                              one row
//!                                       Projection 1
//!                                         Scan t
//! ```
//!
//! A correlated subquery stays as it is, since it becomes such a join anyway.

use std::sync::Arc;

use datafusion_common::Result;
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_expr::expr_rewriter::NamePreserver;
use datafusion_expr::{Expr, JoinType, LogicalPlan, LogicalPlanBuilder, lit};

use crate::decorrelate::outer_columns;
use crate::tree::{any_expression, each_key};

/// Runs before type coercion, which brings the schemas above up to date.
pub(super) fn make_nullable(plan: LogicalPlan) -> Result<LogicalPlan> {
    let rewritten = plan.transform_up_with_subqueries(|operator| {
        if !any_expression(&operator, |whole| matches!(whole.exists(|part| Ok(hides_null(part))), Ok(true))) {
            return Ok(Transformed::no(operator));
        }
        let names = NamePreserver::new(&operator);
        let named = |whole: Expr| -> Result<Transformed<Expr>> {
            let name = names.save(&whole);
            Ok(whole.transform_up(with_left_join)?.update_data(|whole| name.restore(whole)))
        };
        operator.map_expressions(|expr| each_key(expr, named))
    });
    Ok(rewritten?.data)
}

fn hides_null(expr: &Expr) -> bool {
    let Expr::ScalarSubquery(scalar) = expr else { return false };
    let plan = scalar.subquery.as_ref();
    !plan.schema().field(0).is_nullable() && !always_has_a_row(plan) && outer_columns(plan).is_empty()
}

fn always_has_a_row(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Projection(projection) => always_has_a_row(&projection.input),
        LogicalPlan::SubqueryAlias(alias) => always_has_a_row(&alias.input),
        LogicalPlan::Aggregate(aggregate) => aggregate.group_expr.is_empty(),
        LogicalPlan::EmptyRelation(empty) => empty.produce_one_row,
        _ => false,
    }
}

fn with_left_join(expr: Expr) -> Result<Transformed<Expr>> {
    match &expr {
        Expr::ScalarSubquery(scalar) if hides_null(&expr) => {
            let rows = scalar.subquery.as_ref().clone();
            let padded =
                LogicalPlanBuilder::empty(true).join_on(rows, JoinType::Left, [lit(true)])?.build()?;
            Ok(Transformed::yes(Expr::ScalarSubquery(scalar.with_plan(Arc::new(padded)))))
        }
        _ => Ok(Transformed::no(expr)),
    }
}

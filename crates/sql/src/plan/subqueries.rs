//! Refuses the subqueries that DataFusion would decorrelate into a join that gives wrong rows.

use datafusion_common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion_common::{DFSchema, Result};
use datafusion_expr::expr::{Exists, InSubquery};
use datafusion_expr::{BinaryExpr, Expr, ExprSchemable, LogicalPlan, Operator, SkipType, Subquery};

use crate::Error;
use crate::tree::input_columns;

#[derive(Clone, Copy, PartialEq)]
enum SubqueryKind {
    Predicate,
    Scalar,
    Lateral,
}

/// Decorrelation removes the condition on the outer row. An operator above that condition then sees the rows for
/// all outer rows at once, which changes the result of a window, an offset and the like.
fn check_correlated(subquery: &Subquery, kind: SubqueryKind) -> Result<()> {
    if subquery.outer_ref_columns.is_empty() {
        return Ok(());
    }
    let checked = subquery.subquery.apply(|operator| {
        let what = match operator {
            LogicalPlan::Window(_) => "a window function or DISTINCT ON",
            LogicalPlan::Limit(limit) if !matches!(limit.get_skip_type()?, SkipType::Literal(0)) => "OFFSET",
            LogicalPlan::Distinct(_) if kind == SubqueryKind::Lateral => "DISTINCT",
            LogicalPlan::Aggregate(all) if kind == SubqueryKind::Predicate && all.group_expr.is_empty() => {
                "an aggregate without GROUP BY in EXISTS or IN"
            }
            _ => return Ok(TreeNodeRecursion::Continue),
        };
        if operator.all_out_ref_exprs().is_empty() {
            return Ok(TreeNodeRecursion::Jump);
        }
        Err(Error::Query(format!("a subquery that refers to the outer row cannot have {what}: write a join, or compare its one value by ="))
            .into())
    });
    checked.map(drop)
}

/// DataFusion's `IN` gives false in place of NULL, unless it is a whole conjunct of a filter. A filter treats both
/// alike under `AND` and `OR`, so the difference shows only under a negation or in a value.
fn check_in(predicate: &Expr, is_filter: bool, columns: &DFSchema) -> Result<()> {
    let mut parts = vec![(predicate, true)];
    while let Some((part, is_conjunct)) = parts.pop() {
        match part {
            Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::And | Operator::Or), right }) => {
                parts.extend([left, right].map(|side| (&**side, is_conjunct && *op == Operator::And)));
            }
            Expr::InSubquery(test) if is_filter && (is_conjunct || !test.negated) => {}
            Expr::Not(test) if is_filter && is_conjunct && matches!(**test, Expr::InSubquery(_)) => {}
            _ => {
                let can_be_null = |InSubquery { expr, subquery, .. }: &InSubquery| {
                    let mut values = subquery.subquery.schema().fields().iter();
                    values.any(|field| field.is_nullable()) || expr.nullable(columns).unwrap_or(true)
                };
                if part.exists(|inner| Ok(matches!(inner, Expr::InSubquery(test) if can_be_null(test))))? {
                    let advice = "IN with a subquery cannot be negated inside OR, or give a value: write EXISTS or a join";
                    return Err(Error::Query(advice.into()).into());
                }
            }
        }
    }
    Ok(())
}

pub(super) fn check(plan: &LogicalPlan) -> Result<()> {
    let checked = plan.apply_with_subqueries(|operator| {
        for input in operator.inputs() {
            if let LogicalPlan::Subquery(lateral) = input {
                check_correlated(lateral, SubqueryKind::Lateral)?;
            }
        }
        operator.apply_expressions(|whole| {
            whole.apply(|expr| {
                match expr {
                    Expr::ScalarSubquery(subquery) => check_correlated(subquery, SubqueryKind::Scalar)?,
                    Expr::Exists(Exists { subquery, .. }) => {
                        check_correlated(subquery, SubqueryKind::Predicate)?
                    }
                    Expr::InSubquery(test) => {
                        check_correlated(&test.subquery, SubqueryKind::Predicate)?;
                        check_in(
                            whole,
                            matches!(operator, LogicalPlan::Filter(_) | LogicalPlan::Join(_)),
                            &input_columns(operator),
                        )?;
                    }
                    _ => {}
                }
                Ok(TreeNodeRecursion::Continue)
            })
        })
    });
    checked.map(drop)
}

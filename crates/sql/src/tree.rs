//! Helpers for the passes that walk a logical plan.

use std::ops::Deref;
use std::sync::LazyLock;

use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_common::{DFSchema, Result};
use datafusion_expr::{Expr, LogicalPlan};

/// Whether `test` holds for an operator of `plan` or of its subqueries.
pub fn any_operator(plan: &LogicalPlan, test: impl Fn(&LogicalPlan) -> bool) -> bool {
    matches!(plan.apply_with_subqueries(|operator| stop_if(test(operator))), Ok(TreeNodeRecursion::Stop))
}

/// Whether `test` holds for a whole expression of the topmost operator of `plan`.
pub(crate) fn any_expression(plan: &LogicalPlan, test: impl Fn(&Expr) -> bool) -> bool {
    matches!(plan.apply_expressions(|expr| stop_if(test(expr))), Ok(TreeNodeRecursion::Stop))
}

/// Whether `expr` has no subquery and no column of an outer query, so that it reads at most its own row.
pub fn is_self_contained(expr: &Expr) -> bool {
    let reads_other_rows = |part: &Expr| {
        Ok(matches!(
            part,
            Expr::OuterReferenceColumn(..)
                | Expr::ScalarSubquery(_)
                | Expr::Exists(_)
                | Expr::InSubquery(_)
                | Expr::SetComparison(_)
        ))
    };
    !expr.exists(reads_other_rows).unwrap_or(true)
}

fn stop_if(is_found: bool) -> Result<TreeNodeRecursion> {
    Ok(if is_found { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
}

/// The columns that the expressions of `operator` can read, gathered when they are first needed.
pub(crate) fn input_columns(operator: &LogicalPlan) -> impl Deref<Target = DFSchema> + use<> {
    let inputs: Vec<_> = operator.inputs().iter().map(|input| input.schema().clone()).collect();
    LazyLock::new(move || {
        let mut columns = DFSchema::empty();
        inputs.iter().for_each(|input| columns.merge(input));
        columns
    })
}

/// Applies `rewrite` to `expr`, or to each key if `expr` is a grouping set. A rewrite keeps a name by adding an
/// alias, and a grouping set cannot have one.
pub fn each_key(
    expr: Expr,
    mut rewrite: impl FnMut(Expr) -> Result<Transformed<Expr>>,
) -> Result<Transformed<Expr>> {
    if matches!(expr, Expr::GroupingSet(_)) { expr.map_children(rewrite) } else { rewrite(expr) }
}

//! The passes that give a plan SQL's semantics before any optimizer rule moves an operator.

mod empty_scalars;
mod intervals;
mod set_order;
mod sort_keys;

use datafusion_common::config::ConfigOptions;
use datafusion_common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion_expr::{Expr, InvariantLevel, LogicalPlan};
use datafusion_optimizer::Analyzer;

pub use self::sort_keys::{Marker, depends_on_order, propagate_sort_keys};
use crate::{Error, Result, sqlstate, stack};

/// Coerces the types of `plan`, and makes its intervals compare by length.
pub fn analyze(mut plan: LogicalPlan, options: &ConfigOptions) -> Result<LogicalPlan> {
    plan.check_invariants(InvariantLevel::Always)?;
    check_subquery_columns(&plan)?;
    plan = stack::with(stack::needed_for(&plan), || empty_scalars::make_nullable(plan))?;
    // `Analyzer::execute_and_check` would refuse every subquery that DataFusion cannot decorrelate itself.
    for rule in Analyzer::new().rules {
        plan = rule.analyze(plan, options)?;
    }
    Ok(stack::with(stack::needed_for(&plan), || intervals::compare_intervals_by_length(plan))?)
}

fn check_subquery_columns(plan: &LogicalPlan) -> Result<()> {
    let check = |expr: &Expr| -> datafusion_common::Result<TreeNodeRecursion> {
        let subquery = match expr {
            Expr::ScalarSubquery(subquery) => subquery,
            Expr::InSubquery(test) => &test.subquery,
            Expr::SetComparison(test) => &test.subquery,
            _ => return Ok(TreeNodeRecursion::Continue),
        };
        match subquery.subquery.schema().fields().len() {
            1 => Ok(TreeNodeRecursion::Continue),
            columns => {
                let message = format!("the subquery must give one column, but gives {columns}");
                Err(Error::Query(message).with_sqlstate(sqlstate::SYNTAX_ERROR).into())
            }
        }
    };
    plan.apply_with_subqueries(|operator| operator.apply_expressions(|whole| whole.apply(check)))?;
    Ok(())
}

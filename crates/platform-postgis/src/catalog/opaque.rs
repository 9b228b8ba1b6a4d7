//! Columns of a type that Kelir lacks, such as `money`, `timetz` or a range, which are read as their text.
//!
//! That text does not sort as the values do, and a constant may spell an equal value in another way. So sorting
//! such a column, or comparing it with a constant, is refused. Equality between columns is allowed.

use std::collections::HashMap;

use kelir_core::plugin::common::tree_node::{TreeNode, TreeNodeRecursion};
use kelir_core::plugin::logical::{BinaryExpr, LogicalPlan, Operator};
use kelir_core::plugin::{Binder, Planner};
use kelir_core::{Error, Expr, Result};

/// The key of a field's metadata that holds the name of such a type.
const KEY: &str = "kelir.postgis.type";

pub(super) fn metadata(type_name: &str) -> HashMap<String, String> {
    HashMap::from([(KEY.to_owned(), type_name.to_owned())])
}

pub(crate) struct OpaqueTypeCheck;

impl Binder for OpaqueTypeCheck {
    fn bind(
        &self,
        plan: LogicalPlan,
        output: &mut [HashMap<String, String>],
        _: &Planner<'_>,
    ) -> Result<LogicalPlan> {
        plan.apply_with_subqueries(|operator| {
            if let LogicalPlan::Sort(sort) = operator {
                sort.expr.iter().try_for_each(|key| refuse(&key.expr, operator))?;
            }
            operator.apply_expressions(|whole| {
                whole.apply(|expr| {
                    compared_operands(expr).into_iter().try_for_each(|operand| refuse(operand, operator))?;
                    Ok(TreeNodeRecursion::Continue)
                })
            })
        })?;
        for metadata in output {
            metadata.remove(KEY);
        }
        Ok(plan)
    }
}

/// The operands that `expr` orders, or compares with a constant.
fn compared_operands(expr: &Expr) -> Vec<&Expr> {
    use Operator::*;
    let is_extreme = |name: &str| matches!(name, "min" | "max" | "least" | "greatest");
    match expr {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
            let has_constant = !left.any_column_refs() || !right.any_column_refs();
            match op {
                Lt | LtEq | Gt | GtEq => vec![&**left, &**right],
                Eq | NotEq | IsDistinctFrom | IsNotDistinctFrom if has_constant => vec![&**left, &**right],
                _ => Vec::new(),
            }
        }
        Expr::Between(between) => vec![&*between.expr],
        Expr::InList(list) => vec![&*list.expr],
        Expr::ScalarFunction(call) if is_extreme(call.name()) => call.args.iter().collect(),
        // A range or an hstore has functions of its own under these names.
        Expr::ScalarFunction(call)
            if matches!(call.name(), "lower" | "upper" | "length" | "->" | "->>" | "#>" | "#>>") =>
        {
            call.args.iter().collect()
        }
        Expr::AggregateFunction(call) if is_extreme(call.func.name()) => call.params.args.iter().collect(),
        Expr::AggregateFunction(call) => call.params.order_by.iter().map(|key| &key.expr).collect(),
        Expr::WindowFunction(call) if is_extreme(call.fun.name()) => call.params.args.iter().collect(),
        Expr::WindowFunction(call) => call.params.order_by.iter().map(|key| &key.expr).collect(),
        _ => Vec::new(),
    }
}

fn refuse(operand: &Expr, operator: &LogicalPlan) -> Result<()> {
    let Expr::Column(column) = operand else {
        return Ok(());
    };
    for input in operator.inputs() {
        if let Ok((_, field)) = input.schema().qualified_field_from_column(column)
            && let Some(type_name) = field.metadata().get(KEY)
        {
            let name = field.name();
            return Err(Error::Query(format!(
                "the column {name} has the type {type_name}, which Kelir reads as text and cannot compare: compare it \
                 in a view or in a source pg:(SELECT …), or compare its text as {name} || ''"
            )));
        }
    }
    Ok(())
}

//! Compares and sorts intervals by their length, with a month of 30 days and a day of 24 hours.
//!
//! Arrow compares the months, then the days, then the rest. The difference of two timestamps has no days, so it would
//! always be less than one day.
//!
//! ```text
//! Filter b - a > INTERVAL '1 day'    =>    Filter length(b - a) > length(INTERVAL '1 day')
//! ```
//!
//! The keys of a window and the operands of an aggregate stay intervals. `least`, `greatest`, `nullif` and `IN` with a
//! subquery are refused for intervals.
//!
//! All this concerns the builder. SQL's binder compares lengths already, and calls its own functions for the rest.

use std::mem::take;

use arrow::datatypes::DataType;
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_common::{DFSchema, Result, ScalarValue};
use datafusion_expr::expr_rewriter::NamePreserver;
use datafusion_expr::{BinaryExpr, Expr, ExprSchemable, LogicalPlan, Operator};
use kelir_functions::{BoundFunction, INTERVAL_LENGTH};

use crate::Error;
use crate::lowering::compared_operands;
use crate::tree::{each_key, input_columns};

/// Runs after type coercion and before constant folding.
pub(super) fn compare_intervals_by_length(plan: LogicalPlan) -> Result<LogicalPlan> {
    let rewritten = plan.transform_up_with_subqueries(|operator| {
        let columns = input_columns(&operator);
        let names = NamePreserver::new(&operator);
        let is_sort = matches!(operator, LogicalPlan::Sort(_));
        let named = |whole: Expr| {
            if whole.try_as_col().is_some() && !is_sort {
                return Ok(Transformed::no(whole));
            }
            let name = names.save(&whole);
            let mut whole = whole.transform_up(|expr| by_length(expr, &columns))?;
            whole.transformed |= is_sort && replace_by_length(&mut whole.data, &columns);
            Ok(whole.update_data(|whole| name.restore(whole)))
        };
        operator.map_expressions(|expr| each_key(expr, named))
    });
    Ok(rewritten?.data)
}

fn is_interval(expr: &Expr, columns: &DFSchema) -> bool {
    matches!(expr.get_type(columns), Ok(DataType::Interval(_)))
}

fn replace_by_length(operand: &mut Expr, columns: &DFSchema) -> bool {
    let is_interval = is_interval(operand, columns);
    if is_interval {
        *operand = INTERVAL_LENGTH.call(vec![take(operand)]);
    }
    is_interval
}

fn by_length(mut expr: Expr, columns: &DFSchema) -> Result<Transformed<Expr>> {
    let unsupported = match &expr {
        Expr::ScalarFunction(call) if BoundFunction::of(&call.func).is_some() => {
            return Ok(Transformed::no(expr));
        }
        Expr::ScalarFunction(call) if matches!(call.name(), "nullif" | "greatest" | "least") => {
            call.args.first()
        }
        Expr::InSubquery(test) => Some(&*test.expr),
        Expr::SetComparison(test) => Some(&*test.expr),
        _ => None,
    };
    if unsupported.is_some_and(|operand| is_interval(operand, columns)) {
        let advice =
            "intervals cannot be compared by least, greatest, nullif or a subquery: write CASE or EXISTS";
        return Err(Error::Query(advice.into()).into());
    }
    let operands = match &mut expr {
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Plus | Operator::Minus, right }) => {
            // Only the builder gets here: in SQL such a date has been cast to a timestamp.
            if loses_hours(left, right, columns) || loses_hours(right, left, columns) {
                return Err(
                    Error::Query("a date moves only by whole days: cast it to a timestamp".into()).into()
                );
            }
            Vec::new()
        }
        Expr::Between(range) => vec![&mut *range.expr, &mut *range.low, &mut *range.high],
        // The frame of a window is in the type of its key, and an aggregate may give its operand.
        Expr::AggregateFunction(_) | Expr::WindowFunction(_) => Vec::new(),
        other => compared_operands(other),
    };
    let mut changed = false;
    for operand in operands {
        changed |= replace_by_length(operand, columns);
    }
    Ok(Transformed::new_transformed(expr, changed))
}

fn loses_hours(date: &Expr, step: &Expr, columns: &DFSchema) -> bool {
    matches!(step, Expr::Literal(..) | Expr::Column(_)) && needs_timestamp(date, step, columns)
}

/// Whether `date` has the type of a date and `step` may hold part of a day, which their sum would lose.
fn needs_timestamp(date: &Expr, step: &Expr, columns: &DFSchema) -> bool {
    let may_have_hours = match step {
        Expr::Literal(ScalarValue::IntervalMonthDayNano(Some(length)), _) => length.nanoseconds != 0,
        Expr::Literal(ScalarValue::IntervalYearMonth(_), _) => false,
        _ => matches!(step.get_type(columns), Ok(DataType::Interval(_) | DataType::Duration(_))),
    };
    may_have_hours && matches!(date.get_type(columns), Ok(DataType::Date32))
}

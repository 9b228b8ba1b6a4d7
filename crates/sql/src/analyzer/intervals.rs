//! Intervals compared by their length, with a month of 30 days and a day of 24 hours.
//!
//! Arrow compares months, then days, then the rest. So any difference of two times would be less than a day.

use std::mem::take;
use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Decimal128Type, IntervalMonthDayNanoType, IntervalUnit};
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_common::{DFSchema, Result, ScalarValue};
use datafusion_expr::expr_rewriter::NamePreserver;
use datafusion_expr::{BinaryExpr, Expr, ExprSchemable, LogicalPlan, Operator, ScalarUDF};

use super::unary::unary;
use super::{compared_operands, each_key, input_columns};
use crate::Error;

const NANOSECONDS_A_DAY: i128 = 86_400_000_000_000;
const NANOSECONDS: DataType = DataType::Decimal128(38, 0);

pub(crate) static LENGTH: LazyLock<Arc<ScalarUDF>> =
    LazyLock::new(|| unary("interval length", Some(NANOSECONDS), lengths));

/// For a plan with coerced types, before its constants are folded.
pub(crate) fn compare_intervals_by_length(plan: LogicalPlan) -> Result<LogicalPlan> {
    let rewritten = plan.transform_up_with_subqueries(|operator| {
        let columns = input_columns(&operator);
        let (names, is_sort) = (NamePreserver::new(&operator), matches!(operator, LogicalPlan::Sort(_)));
        let named = |whole: Expr| {
            if whole.try_as_col().is_some() && !is_sort {
                return Ok(Transformed::no(whole));
            }
            let name = names.save(&whole);
            let mut whole = whole.transform_up(|expr| by_length(expr, &columns))?;
            whole.transformed |= is_sort && measure(&mut whole.data, &columns);
            Ok(whole.update_data(|whole| name.restore(whole)))
        };
        operator.map_expressions(|expr| each_key(expr, named))
    });
    Ok(rewritten?.data)
}

fn is_interval(expr: &Expr, columns: &DFSchema) -> bool {
    matches!(expr.get_type(columns), Ok(DataType::Interval(_)))
}

fn measure(operand: &mut Expr, columns: &DFSchema) -> bool {
    let is_interval = is_interval(operand, columns);
    if is_interval {
        *operand = LENGTH.call(vec![take(operand)]);
    }
    is_interval
}

fn by_length(mut expr: Expr, columns: &DFSchema) -> Result<Transformed<Expr>> {
    let unmeasured = match &expr {
        Expr::ScalarFunction(call) if matches!(call.name(), "nullif" | "greatest" | "least") => {
            call.args.first()
        }
        Expr::InSubquery(test) => Some(&*test.expr),
        Expr::SetComparison(test) => Some(&*test.expr),
        _ => None,
    };
    if unmeasured.is_some_and(|operand| is_interval(operand, columns)) {
        let advice =
            "intervals cannot be compared by least, greatest, nullif or a subquery: write CASE or EXISTS";
        return Err(Error::Query(advice.into()).into());
    }
    let operands = match &mut expr {
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Plus | Operator::Minus, right }) => {
            // SQL's planner has made it a timestamp already.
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
    let changed = operands.into_iter().fold(false, |changed, operand| measure(operand, columns) | changed);
    Ok(Transformed::new_transformed(expr, changed))
}

fn loses_hours(date: &Expr, step: &Expr, columns: &DFSchema) -> bool {
    matches!(step, Expr::Literal(..) | Expr::Column(_)) && needs_timestamp(date, step, columns)
}

/// Whether `date` is one, and `step` may not be whole days. Their sum would stay a date.
pub(crate) fn needs_timestamp(date: &Expr, step: &Expr, columns: &DFSchema) -> bool {
    let may_have_hours = match step {
        Expr::Literal(ScalarValue::IntervalMonthDayNano(Some(length)), _) => length.nanoseconds != 0,
        Expr::Literal(ScalarValue::IntervalYearMonth(_), _) => false,
        _ => matches!(step.get_type(columns), Ok(DataType::Interval(_) | DataType::Duration(_))),
    };
    may_have_hours && matches!(date.get_type(columns), Ok(DataType::Date32))
}

fn lengths(intervals: &ArrayRef) -> Result<ArrayRef> {
    let intervals = cast(intervals, &DataType::Interval(IntervalUnit::MonthDayNano))?;
    let lengths = intervals.as_primitive::<IntervalMonthDayNanoType>().unary::<_, Decimal128Type>(|one| {
        (i128::from(one.months) * 30 + i128::from(one.days)) * NANOSECONDS_A_DAY + i128::from(one.nanoseconds)
    });
    Ok(Arc::new(lengths.with_data_type(NANOSECONDS)))
}

//! The last rewrite before DataFusion evaluates an expression: calls of Kelir's kernels replace the operations for
//! which DataFusion would give another answer than PostgreSQL.
//!
//! ```text
//! Filter i + 1 > j AND x = y    =>    Filter add(i, 1) > j AND canonical(x) = canonical(y)
//! Aggregate sum(i)              =>    Aggregate exact sum(i)
//! ```
//!
//! Here `i` and `j` are integers, and `x` and `y` floats. `x + y` stays as it is. The rewrite must not run earlier,
//! because estimates and the SQL for other platforms are made from the plain expressions.

use std::mem::take;

use arrow::array::Array;
use arrow::datatypes::{DataType, TimeUnit};
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_common::{DFSchema, ScalarValue};
use datafusion_expr::expr_rewriter::NamePreserver;
use datafusion_expr::{BinaryExpr, Expr, ExprSchemable, LogicalPlan, Operator, WindowFunctionDefinition};
use kelir_functions::aggregates::{SORTING_STRING_AGG, replacement, replaying, sliding_replacement};
use kelir_functions::{BoundFunction, CANONICAL_FLOAT, Membership, canonical_floats, checked_arithmetic};

use crate::per_row::mark_varying;
use crate::tree::{each_key, input_columns};
use crate::{Result, is_built_in};

/// The topmost operator of `plan` as DataFusion's engine must run it: an integer overflow is an error, and
/// floats compare as in SQL. An `Evaluator` does this itself for the expressions that it compiles.
pub fn exact_operator(plan: LogicalPlan) -> Result<LogicalPlan> {
    let columns = input_columns(&plan);
    let keys = match &plan {
        LogicalPlan::Sort(_) | LogicalPlan::Join(_) => plan.expressions(),
        LogicalPlan::Aggregate(aggregate) => aggregate.group_expr.clone(),
        _ => Vec::new(),
    };
    let names = NamePreserver::new(&plan);
    let exact = |expr: Expr| {
        let name = names.save(&expr);
        let expr = if keys.contains(&expr) { comparable(expr.unalias(), &columns)? } else { expr };
        Ok(Transformed::yes(name.restore(exact_expression(expr, &columns)?)))
    };
    Ok(plan.map_expressions(|expr| each_key(expr, exact))?.data)
}

/// As [`exact_operator`], for one expression over the columns of `schema`.
pub fn exact_expression(expr: Expr, schema: &DFSchema) -> Result<Expr> {
    let exact = |expr: Expr| {
        let mut expr = as_list(&expr, schema).unwrap_or(expr);
        for operand in compared_operands(&mut expr) {
            *operand = comparable(take(operand), schema)?;
        }
        if let Expr::InList(test) = &mut expr {
            mark_varying(&mut test.list);
        }
        Ok(Transformed::yes(with_kernel(expr, schema)?))
    };
    Ok(expr.transform_up(exact)?.data)
}

/// `= ANY` with a constant array as `IN`, which DataFusion hashes once. The kernel does so for each batch.
fn as_list(expr: &Expr, schema: &DFSchema) -> Option<Expr> {
    let Membership { value, items, .. } = Membership::of(expr)?;
    if items.is_empty() {
        return None;
    }
    let item = |i| Some(Expr::Literal(ScalarValue::try_from_array(&items, i).ok()?, None));
    let list = (0..items.len()).map(item).collect::<Option<_>>()?;
    Some(value.clone().cast_to(items.data_type(), schema).ok()?.in_list(list, false))
}

/// The operands that `expr` compares, sorts or groups.
pub(crate) fn compared_operands(expr: &mut Expr) -> Vec<&mut Expr> {
    use Operator::{Eq, Gt, GtEq, IsDistinctFrom, IsNotDistinctFrom, Lt, LtEq, NotEq};
    match expr {
        Expr::BinaryExpr(BinaryExpr {
            left,
            op: Eq | NotEq | Lt | LtEq | Gt | GtEq | IsDistinctFrom | IsNotDistinctFrom,
            right,
        }) => vec![left, right],
        Expr::InList(list) => list.list.iter_mut().chain([&mut *list.expr]).collect(),
        Expr::Case(case) if case.expr.is_some() => case
            .when_then_expr
            .iter_mut()
            .map(|(when, _)| &mut **when)
            .chain(case.expr.as_deref_mut())
            .collect(),
        // Kelir's own functions of these names compare rightly.
        Expr::ScalarFunction(call)
            if matches!(call.name(), "nullif" | "greatest" | "least")
                && BoundFunction::of(&call.func).is_none() =>
        {
            call.args.iter_mut().collect()
        }
        Expr::AggregateFunction(call) => {
            let mut operands = Vec::new();
            if call.params.distinct {
                operands.extend(&mut call.params.args);
            }
            operands.extend(call.params.order_by.iter_mut().map(|key| &mut key.expr));
            operands
        }
        Expr::WindowFunction(call) => call
            .params
            .order_by
            .iter_mut()
            .map(|key| &mut key.expr)
            .chain(&mut call.params.partition_by)
            .collect(),
        _ => Vec::new(),
    }
}

fn with_kernel(expr: Expr, schema: &DFSchema) -> datafusion_common::Result<Expr> {
    let is_plugins_in_moving_frame = matches!(&expr, Expr::WindowFunction(call) if !call.params.window_frame.is_ever_expanding())
        && !is_built_in(&expr);
    let only_type = |operands: &[Expr]| if let [one] = operands { one.get_type(schema).ok() } else { None };
    Ok(match expr {
        Expr::AggregateFunction(mut call)
            if call.func.name() == "string_agg" && !call.params.order_by.is_empty() =>
        {
            call.func = SORTING_STRING_AGG.clone();
            Expr::AggregateFunction(call)
        }
        Expr::AggregateFunction(mut call) => {
            call.func = only_type(&call.params.args)
                .and_then(|given| replacement(&call.func, &given))
                .unwrap_or(call.func);
            Expr::AggregateFunction(call)
        }
        Expr::WindowFunction(mut call)
            if let WindowFunctionDefinition::AggregateUDF(function) = &call.fun
                && !call.params.distinct
                && !call.params.window_frame.is_ever_expanding()
                && let Some(other) =
                    only_type(&call.params.args).and_then(|given| sliding_replacement(function, &given)) =>
        {
            call.fun = WindowFunctionDefinition::AggregateUDF(other);
            Expr::WindowFunction(call)
        }
        Expr::WindowFunction(mut call)
            if let WindowFunctionDefinition::AggregateUDF(function) = &call.fun
                && let Some(other) = replaying(function, is_plugins_in_moving_frame) =>
        {
            call.fun = WindowFunctionDefinition::AggregateUDF(other);
            Expr::WindowFunction(call)
        }
        // DataFusion slides a window over distinct values only in their plain form.
        Expr::WindowFunction(mut call)
            if let WindowFunctionDefinition::AggregateUDF(function) = &call.fun
                && (!call.params.distinct || call.params.window_frame.is_ever_expanding())
                && let Some(other) =
                    only_type(&call.params.args).and_then(|given| replacement(function, &given)) =>
        {
            call.fun = WindowFunctionDefinition::AggregateUDF(other);
            Expr::WindowFunction(call)
        }
        Expr::Negative(operand) if operand.get_type(schema)?.is_signed_integer() => {
            let zero = Expr::Literal(ScalarValue::new_zero(&operand.get_type(schema)?)?, None);
            checked_arithmetic(zero, Operator::Minus, *operand)
        }
        Expr::BinaryExpr(BinaryExpr {
            left,
            op: op @ (Operator::Plus | Operator::Minus | Operator::Multiply),
            right,
        }) if left.get_type(schema)?.is_integer() && right.get_type(schema)?.is_integer() => {
            checked_arithmetic(*left, op, *right)
        }
        Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::Plus | Operator::Minus), right })
            if let Some(step) =
                right.as_literal().and_then(|step| as_duration(step, &left.get_type(schema).ok()?)) =>
        {
            Expr::BinaryExpr(BinaryExpr { left, op, right: Box::new(Expr::Literal(step, None)) })
        }
        other => other,
    })
}

/// `expr` in a form that DataFusion compares, sorts and groups as SQL does.
pub fn comparable(expr: Expr, schema: &DFSchema) -> datafusion_common::Result<Expr> {
    Ok(match expr {
        Expr::GroupingSet(_) => expr,
        _ if !expr.get_type(schema)?.is_floating() => expr,
        // A list of constants is searched by a hash only as long as they stay constants.
        Expr::Literal(value, metadata) => {
            Expr::Literal(ScalarValue::try_from_array(&canonical_floats(&value.to_array()?), 0)?, metadata)
        }
        _ => CANONICAL_FLOAT.call(vec![expr]),
    })
}

/// An interval without days or months as a duration in the unit of `time`, which is added without a calendar.
fn as_duration(interval: &ScalarValue, time: &DataType) -> Option<ScalarValue> {
    let (ScalarValue::IntervalMonthDayNano(Some(length)), DataType::Timestamp(unit, _)) = (interval, time)
    else {
        return None;
    };
    let (tick, duration): (i64, fn(Option<i64>) -> ScalarValue) = match unit {
        TimeUnit::Second => (1_000_000_000, ScalarValue::DurationSecond),
        TimeUnit::Millisecond => (1_000_000, ScalarValue::DurationMillisecond),
        TimeUnit::Microsecond => (1000, ScalarValue::DurationMicrosecond),
        TimeUnit::Nanosecond => (1, ScalarValue::DurationNanosecond),
    };
    (length.months == 0 && length.days == 0 && length.nanoseconds % tick == 0)
        .then(|| duration(Some(length.nanoseconds / tick)))
}

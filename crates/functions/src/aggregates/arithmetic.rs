//! What sums, means, extremes and the aggregates of booleans and bits expand to.

use arrow::datatypes::DataType;
use datafusion_common::Result;
use datafusion_expr::{Expr, cast};
use datafusion_functions_aggregate::average::avg_udaf;
use datafusion_functions_aggregate::bit_and_or_xor::{bit_and_udaf, bit_or_udaf, bit_xor_udaf};
use datafusion_functions_aggregate::bool_and_or::{bool_and_udaf, bool_or_udaf};
use datafusion_functions_aggregate::count::count_udaf;
use datafusion_functions_aggregate::min_max::{max_udaf, min_udaf};
use datafusion_functions_aggregate::sum::sum_udaf;

use super::collections::{distinct_values, gathered};
use super::{AggregateCall, Typed, aggregate, decimal_sum, fold, scalar};
use crate::comparison::{equality_key, needs_sort_key, sort_key};
use crate::datetime::add_intervals;
use crate::declare::{Function, Interval, function};
use crate::error::value_error;
use crate::numbers::Numeric;
use crate::{CastFunction, MAX_DECIMAL_DIGITS, Type};

pub(super) fn functions() -> Vec<Function> {
    vec![
        function!("sum result", |items: Vec<Option<Numeric>>| -> Option<Numeric> {
            reduce(items, |sum, item| sum.checked_add(&item))
        }),
        function!("sum result", |items: Vec<Option<Interval>>| -> Option<Interval> {
            reduce(items, add_intervals)
        }),
        function!("sum result", |items: Vec<Option<f32>>| -> Option<f32> { reduce(items, add_reals) }),
        function!("bit_xor result", |items: Vec<Option<i64>>| -> Option<i64> {
            reduce(items, |bits, item| Ok(bits ^ item))
        }),
    ]
}

fn reduce<T>(items: Vec<Option<T>>, combine: fn(T, T) -> Result<T>) -> Result<Option<T>> {
    let mut items = items.into_iter().flatten();
    let first = items.next();
    first.map(|first| items.try_fold(first, combine)).transpose()
}

pub(super) fn add_reals(sum: f32, next: f32) -> Result<f32> {
    let result = sum + next;
    if result.is_infinite() && sum.is_finite() && next.is_finite() {
        return Err(value_error("22003", "value out of range: overflow"));
    }
    Ok(result)
}

pub(super) fn sum(_: &str, call: AggregateCall) -> Result<Typed> {
    // Each step rounds to a `real`, so the order shows in the result.
    if call.types[0] == Type::Float4 && !call.order_by.is_empty() {
        return scalar("sum result", [gathered(call)?]);
    }
    sum_of(call.argument(0), call.is_distinct)
}

pub(super) fn sum_of((value, operand): Typed, is_distinct: bool) -> Result<Typed> {
    let plain = |value| aggregate(sum_udaf(), vec![value], is_distinct);
    let decimal = |value| aggregate(decimal_sum::PLANNED.clone(), vec![value], is_distinct);
    // A sum in a decimal has ten digits to spare, which is enough for ten billion rows.
    Ok(match operand {
        Type::Int2 | Type::Int4 => (plain(cast(value, DataType::Int64)), Type::Int8),
        Type::Int8 => (decimal(value), Type::Decimal(38, 0)),
        Type::Float8 => (plain(value), Type::Float8),
        Type::Decimal(..=28, scale) => (decimal(value), Type::Decimal(38, scale)),
        Type::Decimal(29..=38, scale) => {
            (decimal(cast(value, DataType::Decimal256(39, scale))), Type::Decimal(MAX_DECIMAL_DIGITS, scale))
        }
        Type::Decimal(39..=65, scale) => (decimal(value), Type::Decimal(MAX_DECIMAL_DIGITS, scale)),
        Type::Decimal(precision, scale) => {
            let max_scale = (precision <= MAX_DECIMAL_DIGITS).then_some(scale.max(0).unsigned_abs());
            let numeric = Type::Numeric { max_scale };
            let value = CastFunction::new(operand, numeric.clone(), false).call(value);
            sum_of((value, numeric), is_distinct)?
        }
        _ if is_distinct => {
            let (sum, _) = scalar("sum result", [distinct_values((value, operand.clone()))?])?;
            (sum, operand)
        }
        Type::Float4 => (fold::REAL_SUM.call(vec![value]), operand),
        Type::Interval => (fold::INTERVAL_SUM.call(vec![value]), operand),
        _ => (fold::NUMERIC_SUM.call(vec![value]), operand),
    })
}

pub(super) fn count_of((value, operand): Typed, is_distinct: bool) -> Expr {
    let counted = if is_distinct { equality_key(value, &operand) } else { value };
    aggregate(count_udaf(), vec![counted], is_distinct)
}

/// An integer as a decimal. A `numeric` stays as it is.
pub(super) fn as_numeric((value, operand): Typed) -> Typed {
    let decimal = match operand {
        Type::Int2 | Type::Int4 => Type::Decimal(10, 0),
        Type::Int8 => Type::Decimal(19, 0),
        _ => return (value, operand),
    };
    (cast(value, decimal.data_type()), decimal)
}

pub(super) fn as_float8((value, operand): Typed) -> Expr {
    if operand == Type::Float8 { value } else { cast(value, DataType::Float64) }
}

pub(super) fn mean(_: &str, call: AggregateCall) -> Result<Typed> {
    if call.types[0].is_float() {
        return Ok((
            aggregate(avg_udaf(), vec![as_float8(call.argument(0))], call.is_distinct),
            Type::Float8,
        ));
    }
    // Where the count is zero the sum is NULL, so nothing is divided by zero.
    let sum = sum_of(call.argument(0), call.is_distinct)?;
    let count = (count_of(call.argument(0), call.is_distinct), Type::Int8);
    if call.types[0] == Type::Interval {
        return scalar("/", [sum, (as_float8(count), Type::Float8)]);
    }
    scalar("/", [as_numeric(sum), as_numeric(count)])
}

pub(super) fn extreme(name: &str, call: AggregateCall) -> Result<Typed> {
    let (value, operand) = call.argument(0);
    let is_min = name == "min";
    let extreme = match operand {
        Type::Json => return Err(value_error("42883", format!("there is no {name} of json values"))),
        Type::Numeric { .. } if is_min => fold::NUMERIC_MIN.call(vec![value]),
        Type::Numeric { .. } => fold::NUMERIC_MAX.call(vec![value]),
        _ if needs_sort_key(&operand) => {
            let function = if is_min { &fold::MIN_BY_KEY } else { &fold::MAX_BY_KEY };
            function.call(vec![value.clone(), sort_key(value, &operand)])
        }
        _ if is_min => min_udaf().call(vec![value]),
        _ => max_udaf().call(vec![value]),
    };
    Ok((extreme, operand))
}

pub(super) fn bitwise(name: &str, call: AggregateCall) -> Result<Typed> {
    let (value, operand) = call.argument(0);
    // Duplicates change only this one, and DataFusion's ignores DISTINCT in groups.
    if call.is_distinct && name == "bit_xor" {
        let values = distinct_values((cast(value, DataType::Int64), Type::Int8))?;
        let (bits, _) = scalar("bit_xor result", [values])?;
        return Ok((cast(bits, operand.data_type()), operand));
    }
    let function = match name {
        "bool_and" | "every" => bool_and_udaf(),
        "bool_or" => bool_or_udaf(),
        "bit_and" => bit_and_udaf(),
        "bit_or" => bit_or_udaf(),
        _ => bit_xor_udaf(),
    };
    Ok((function.call(vec![value]), operand))
}

//! What the aggregates that need all values of a group expand to: an `array_agg`, and a function of that array.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StructArray, UInt32Array};
use arrow::compute::{self, take};
use arrow::datatypes::{DataType, Field, Fields};
use datafusion_common::{Result, internal_datafusion_err};
use datafusion_expr::expr::AggregateFunction;
use datafusion_expr::{Expr, SortExpr, cast};
use datafusion_functions_aggregate::array_agg::array_agg_udaf;
use datafusion_functions_aggregate::string_agg::string_agg_udaf;

use super::{AggregateCall, Typed, aggregate, flag, scalar};
use crate::comparison::sort_key;
use crate::containers::Lists;
use crate::declare::{Call, Function, Output, Reader};
use crate::error::value_error;
use crate::{Pattern, Signature, Type};

pub(super) fn functions() -> Vec<Function> {
    let any_two = Signature::new([("key", Pattern::AsJson), ("value", Pattern::AsJson)], Pattern::Element);
    let pairs = Signature::new([("pairs", Pattern::Array)], Pattern::Element);
    vec![
        Function::new("aggregated pair", any_two, pair).with_result_type(|types, _| {
            Type::Record(
                [("key".to_owned(), types[0].clone()), ("value".to_owned(), types[1].clone())].into(),
            )
        }),
        Function::new("string_agg result", pairs, join).with_result_type(|types, _| match types[0].item() {
            Some(Type::Record(fields)) => fields[0].1.clone(),
            _ => Type::Text,
        }),
    ]
}

fn pair(call: &Call<'_>) -> Result<ArrayRef> {
    let mut fields = Vec::new();
    let mut columns = Vec::new();
    for (name, values) in ["key", "value"].into_iter().zip(call.arguments) {
        fields.push(Field::new(name, values.data_type().clone(), true));
        let is_constant = values.len() != call.rows;
        columns.push(if is_constant {
            take(values, &UInt32Array::from(vec![0; call.rows]), None)?
        } else {
            values.clone()
        });
    }
    Ok(Arc::new(StructArray::try_new(Fields::from(fields), columns, None)?))
}

/// Joins pairs of a string and the delimiter that goes before it.
fn join(call: &Call<'_>) -> Result<ArrayRef> {
    let lists = Lists::compacted(&call.arguments[0])?;
    let pairs = lists.items().as_struct();
    let strings = compute::cast(pairs.column(0), &DataType::Binary)?;
    let delimiters = compute::cast(pairs.column(1), &DataType::Binary)?;
    let strings = Reader::<&[u8]>::of(strings.as_ref());
    let delimiters = Reader::<&[u8]>::of(delimiters.as_ref());
    let mut results = <Vec<u8>>::builder(&Type::Bytea, call.rows);
    for row in 0..call.rows {
        let mut joined: Option<Vec<u8>> = None;
        for item in lists.range(row).unwrap_or_default() {
            let Some(string) = strings.get(item)? else { continue };
            if let Some(joined) = &mut joined {
                joined.extend_from_slice(delimiters.get(item)?.unwrap_or_default());
            }
            joined.get_or_insert_default().extend_from_slice(string);
        }
        joined.append_to(&mut results)?;
    }
    Ok(compute::cast(&<Vec<u8>>::finish(results)?, &call.returns.data_type())?)
}

/// The order of the values of a call with `DISTINCT`, by its first argument.
fn distinct_order(call: &AggregateCall) -> Result<SortExpr> {
    let key = sort_key(call.arguments[0].clone(), &call.types[0]);
    if call.order_by.iter().any(|other| other.expr != key) {
        return Err(value_error(
            "42P10",
            "an aggregate with DISTINCT can be ordered only by its first argument",
        ));
    }
    Ok(call.order_by.first().cloned().unwrap_or_else(|| key.sort(true, false)))
}

/// An array of the distinct values of a group.
pub(super) fn distinct_values(value: Typed) -> Result<Typed> {
    sorted_distinct_values(value, false, false)
}

fn sorted_distinct_values((value, item): Typed, is_descending: bool, nulls_first: bool) -> Result<Typed> {
    // DataFusion drops the values that are identical, and the function those that are merely equal.
    let values = (aggregate(array_agg_udaf(), vec![value], true), item.array());
    scalar("distinct items", [values, flag(is_descending), flag(nulls_first)])
}

/// An array of the argument, or of pairs of both arguments, under the `DISTINCT` and the `ORDER BY` of `call`.
pub(super) fn gathered(call: AggregateCall) -> Result<Typed> {
    let (value, item) = match call.arguments.len() {
        1 => call.argument(0),
        _ => scalar("aggregated pair", [call.argument(0), call.argument(1)])?,
    };
    let order_by = if call.is_distinct { vec![distinct_order(&call)?] } else { call.order_by };
    // A plugin follows its values through `array_agg`, and not through other functions.
    if call.is_distinct && !matches!(item, Type::Other(_)) {
        return sorted_distinct_values((value, item), !order_by[0].asc, order_by[0].nulls_first);
    }
    let values =
        AggregateFunction::new_udf(array_agg_udaf(), vec![value], call.is_distinct, None, order_by, None);
    Ok((Expr::AggregateFunction(values), item.array()))
}

pub(super) fn array(_: &str, call: AggregateCall) -> Result<Typed> {
    gathered(call)
}

pub(super) fn json(name: &str, call: AggregateCall) -> Result<Typed> {
    let (values, array_type) = gathered(call)?;
    let finish = crate::overloads(&format!("{name} result")).first();
    let finish = finish.ok_or_else(|| internal_datafusion_err!("no function finishes {name}"))?;
    Ok(finish.call(vec![values], vec![array_type]))
}

pub(super) fn string(_: &str, call: AggregateCall) -> Result<Typed> {
    let has_constant_delimiter = call.arguments[1].as_literal().is_some_and(|value| !value.is_null());
    if call.types[0] != Type::Text || !has_constant_delimiter {
        return scalar("string_agg result", [gathered(call)?]);
    }
    let mut arguments = call.arguments.clone();
    let mut order_by = call.order_by.clone();
    if call.is_distinct {
        // The key must stay identical to the argument, which DataFusion would cast if it were a dictionary.
        arguments[0] = cast(arguments[0].clone(), DataType::Utf8);
        order_by = vec![distinct_order(&call)?.with_expr(arguments[0].clone())];
    }
    let joined =
        AggregateFunction::new_udf(string_agg_udaf(), arguments, call.is_distinct, None, order_by, None);
    Ok((cast(Expr::AggregateFunction(joined), DataType::Utf8), Type::Text))
}

pub(super) fn ordered_set(name: &str, call: AggregateCall) -> Result<Typed> {
    if call.is_distinct || !call.order_by.is_empty() {
        return Err(value_error("42601", "DISTINCT and ORDER BY cannot be used with WITHIN GROUP"));
    }
    let (value, item) = call.argument(call.arguments.len() - 1);
    let values = (array_agg_udaf().call(vec![value]), item.array());
    let finish = format!("{name} result");
    if name == "mode" {
        return scalar(&finish, [values, flag(call.is_descending)]);
    }
    scalar(&finish, [values, flag(call.is_descending), call.argument(0)])
}

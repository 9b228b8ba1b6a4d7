//! Functions of any number of arguments of any type.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Float64Array, Int32Array};
use arrow::compute::interleave;
use datafusion_common::Result;

use super::ELEMENT;
use super::lists::position_in;
use crate::Type;
use crate::comparison::SortKeys;
use crate::declare::{Call, Function, Pattern, Reader, Signature};

pub(super) fn functions() -> Vec<Function> {
    let choosing = || Signature::new([ELEMENT], Pattern::Element).variadic();
    let counting = || Signature::new([("value", Pattern::Printed)], Type::Int4).variadic();
    vec![
        Function::new("greatest", choosing(), |call| extreme(call, Ordering::Greater)),
        Function::new("least", choosing(), |call| extreme(call, Ordering::Less)),
        Function::new("num_nulls", counting(), |call| Ok(count(call, |values, row| values.is_null(row)))),
        Function::new("num_nonnulls", counting(), |call| Ok(count(call, |values, row| values.is_valid(row)))),
    ]
}

/// The first argument that no other is `beyond`. NULLs are ignored.
fn extreme(call: &Call<'_>, beyond: Ordering) -> Result<ArrayRef> {
    if *call.returns == Type::Float8 {
        return extreme_float(call, beyond);
    }
    let keys = call.arguments.iter().map(|values| SortKeys::of(values, call.returns));
    let keys = keys.collect::<Result<Vec<_>>>()?;
    let arguments: Vec<&dyn Array> = call.arguments.iter().map(|values| values.as_ref()).collect();
    let mut chosen = Vec::with_capacity(call.rows);
    for row in 0..call.rows {
        let mut best_key: Option<&[u8]> = None;
        let mut best = (0, 0);
        for (argument, own) in keys.iter().enumerate() {
            let key = own.get(row);
            if best_key.is_none() || (key.is_some() && key.cmp(&best_key) == beyond) {
                best_key = key;
                best = (argument, position_in(arguments[argument], row));
            }
        }
        chosen.push(best);
    }
    Ok(interleave(&arguments, &chosen)?)
}

/// [`extreme`] without the cost of sort keys. NaN is above all numbers.
fn extreme_float(call: &Call<'_>, beyond: Ordering) -> Result<ArrayRef> {
    let mut best = vec![None::<f64>; call.rows];
    for position in 0..call.arguments.len() {
        let values = Reader::<f64>::new(call, position);
        for (row, best) in best.iter_mut().enumerate() {
            let Some(value) = values.get(row)? else { continue };
            let order = |old: f64| value.partial_cmp(&old).unwrap_or(value.is_nan().cmp(&old.is_nan()));
            if best.is_none_or(|old| order(old) == beyond) {
                *best = Some(value);
            }
        }
    }
    Ok(Arc::new(Float64Array::from(best)))
}

fn count(call: &Call<'_>, is_counted: fn(&dyn Array, usize) -> bool) -> ArrayRef {
    let of_row = |row| {
        let arguments = call.arguments.iter().map(|values| values.as_ref());
        arguments.filter(|values| is_counted(*values, position_in(*values, row))).count() as i32
    };
    Arc::new(Int32Array::from_iter_values((0..call.rows).map(of_row)))
}

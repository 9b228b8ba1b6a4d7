//! The dimensions of an array, and access by subscripts.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int32Array, UInt32Builder, new_null_array};
use arrow::compute::take;
use datafusion_common::Result;

use super::lists::{ListWriter, Lists};
use super::{ARRAY, parameter};
use crate::Type;
use crate::declare::{Call, Function, Output, Pattern, Reader, Signature};
use crate::error::value_error;

pub(super) fn functions() -> Vec<Function> {
    let integer = |name| parameter(name, Type::Int4);
    let of_dimension = || Signature::new([ARRAY, integer("dim")], Type::Int4);
    vec![
        Function::new("subscript", Signature::new([ARRAY, integer("index")], Pattern::Element), subscript),
        Function::new(
            "slice",
            Signature::new([ARRAY, integer("lower"), integer("upper")], Pattern::Array),
            slice,
        ),
        Function::new("trim_array", Signature::new([ARRAY, integer("n")], Pattern::Array), trim),
        Function::new("array_length", of_dimension(), |call| bound(call, |length| length)),
        Function::new("array_upper", of_dimension(), |call| bound(call, |length| length)),
        Function::new("array_lower", of_dimension(), |call| bound(call, |_| 1)),
        Function::new("cardinality", Signature::new([ARRAY], Type::Int4), cardinality),
        Function::new("array_ndims", Signature::new([ARRAY], Type::Int4), |call| {
            describe(call, |lengths| lengths.len() as i32)
        }),
        Function::new("array_dims", Signature::new([ARRAY], Type::Text), |call| {
            describe(call, |lengths| {
                lengths.iter().map(|length| format!("[1:{length}]")).collect::<Vec<_>>().concat()
            })
        }),
    ]
}

/// The length of each dimension. An array that is NULL or has no items has no dimensions.
fn lengths(levels: &[Lists], row: usize) -> Option<Vec<i32>> {
    let mut lengths = Vec::with_capacity(levels.len());
    let mut first = row;
    for level in levels {
        let range = level.range(first).filter(|range| !range.is_empty())?;
        lengths.push(range.len() as i32);
        first = range.start;
    }
    Some(lengths)
}

/// The length of the dimension with this number, counted from 1, if the array has it.
pub(super) fn length(levels: &[Lists], row: usize, dimension: i32) -> Option<i32> {
    let (level, outer) = levels.get(..usize::try_from(dimension).ok()?)?.split_last()?;
    let mut first = row;
    for lists in outer {
        first = lists.range(first)?.next()?;
    }
    level.range(first).filter(|range| !range.is_empty()).map(|range| range.len() as i32)
}

fn bound(call: &Call<'_>, from_length: fn(i32) -> i32) -> Result<ArrayRef> {
    let levels = Lists::levels(&call.arguments[0], &call.types[0]);
    let dimensions = Reader::<i32>::new(call, 1);
    let mut results = <i32 as Output>::builder(call.returns, call.rows);
    for row in 0..call.rows {
        let found = dimensions.get(row)?.and_then(|dimension| length(&levels, row, dimension));
        results.append_option(found.map(from_length));
    }
    <i32 as Output>::finish(results)
}

fn describe<T: Output>(call: &Call<'_>, from_lengths: impl Fn(Vec<i32>) -> T) -> Result<ArrayRef> {
    let levels = Lists::levels(&call.arguments[0], &call.types[0]);
    let mut results = T::builder(call.returns, call.rows);
    for row in 0..call.rows {
        lengths(&levels, row).map(&from_lengths).append_to(&mut results)?;
    }
    T::finish(results)
}

fn cardinality(call: &Call<'_>) -> Result<ArrayRef> {
    let lists = Lists::flattened(&call.arguments[0], &call.types[0])?;
    let counts = (0..call.rows).map(|row| lists.range(row).map(|range| range.len() as i32));
    Ok(Arc::new(counts.collect::<Int32Array>()))
}

/// The part of `range` between two subscripts, both included.
fn between(range: Range<usize>, lower: i32, upper: i32) -> Range<usize> {
    let end = range.len().min(upper.max(0) as usize);
    let start = end.min(lower.max(1) as usize - 1);
    range.start + start..range.start + end
}

fn subscript(call: &Call<'_>) -> Result<ArrayRef> {
    let lists = Lists::of(&call.arguments[0]);
    if lists.items().is_empty() {
        return Ok(new_null_array(lists.items().data_type(), call.rows));
    }
    let indexes = Reader::<i32>::new(call, 1);
    let mut positions = UInt32Builder::with_capacity(call.rows);
    for row in 0..call.rows {
        let arguments = lists.range(row).zip(indexes.get(row)?);
        let position = arguments.and_then(|(range, index)| between(range, index, index).next());
        positions.append_option(position.map(|position| position as u32));
    }
    Ok(take(lists.items().as_ref(), &positions.finish(), None)?)
}

fn slice(call: &Call<'_>) -> Result<ArrayRef> {
    let lists = Lists::of(&call.arguments[0]);
    let lowers = Reader::<i32>::new(call, 1);
    let uppers = Reader::<i32>::new(call, 2);
    let sources = [lists.items().to_data()];
    let mut writer = ListWriter::new(&sources)?;
    for row in 0..call.rows {
        writer.copy_row(match (lists.range(row), lowers.get(row)?, uppers.get(row)?) {
            (Some(range), Some(lower), Some(upper)) => Some(between(range, lower, upper)),
            _ => None,
        })?;
    }
    writer.finish()
}

fn trim(call: &Call<'_>) -> Result<ArrayRef> {
    let lists = Lists::of(&call.arguments[0]);
    let counts = Reader::<i32>::new(call, 1);
    let sources = [lists.items().to_data()];
    let mut writer = ListWriter::new(&sources)?;
    for row in 0..call.rows {
        let Some((range, count)) = lists.range(row).zip(counts.get(row)?) else {
            writer.end_row(false)?;
            continue;
        };
        let Some(count) = usize::try_from(count).ok().filter(|count| *count <= range.len()) else {
            let message = format!("number of elements to trim must be between 0 and {}", range.len());
            return Err(value_error("2202E", message));
        };
        writer.copy_row(Some(range.start..range.end - count))?;
    }
    writer.finish()
}

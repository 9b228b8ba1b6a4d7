//! Looking for values in arrays.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray};
use datafusion_common::Result;

use super::lists::{Lists, innermost};
use super::{ARRAY, ELEMENT, parameter};
use crate::Type;
use crate::comparison::SortKeys;
use crate::declare::{Call, Function, Output, Reader, Signature};
use crate::error::value_error;

pub(super) fn functions() -> Vec<Function> {
    let of_arrays = || Signature::new([ARRAY, ARRAY], Type::Bool);
    let quantified = || Signature::new([ELEMENT, ARRAY], Type::Bool);
    let from_start = Signature::new([ARRAY, ELEMENT, parameter("start", Type::Int4)], Type::Int4);
    vec![
        Function::new("@>", of_arrays(), |call| contains(call, 0, Quantifier::All)),
        Function::new("<@", of_arrays(), |call| contains(call, 1, Quantifier::All)),
        Function::new("&&", of_arrays(), overlaps),
        Function::new("= any", quantified(), equals_any),
        Function::new("<> any", quantified(), |call| any(call, Ordering::is_ne)),
        Function::new("< any", quantified(), |call| any(call, Ordering::is_lt)),
        Function::new("<= any", quantified(), |call| any(call, Ordering::is_le)),
        Function::new("> any", quantified(), |call| any(call, Ordering::is_gt)),
        Function::new(">= any", quantified(), |call| any(call, Ordering::is_ge)),
        Function::new("array_position", from_start, position).with_default("start", "1"),
        Function::new("array_positions", Signature::new([ARRAY, ELEMENT], Type::Int4.array()), positions),
        Function::new("width_bucket", Signature::new([ELEMENT, ARRAY], Type::Int4), width_bucket),
    ]
}

fn argument_keys(call: &Call<'_>, position: usize) -> Result<SortKeys> {
    SortKeys::of(&call.arguments[position], &call.types[position])
}

/// The lists of an argument, and the keys of their items.
fn item_keys(call: &Call<'_>, position: usize) -> Result<(Lists, SortKeys)> {
    let of = &call.types[position];
    let lists = Lists::compacted(&call.arguments[position])?;
    let keys = SortKeys::of(lists.items(), of.item().unwrap_or(of))?;
    Ok((lists, keys))
}

/// As [`item_keys`], for the items of all dimensions.
fn flattened_keys(call: &Call<'_>, position: usize) -> Result<(Lists, SortKeys)> {
    let of = &call.types[position];
    let lists = Lists::flattened(&call.arguments[position], of)?;
    let keys = SortKeys::of(lists.items(), innermost(of))?;
    Ok((lists, keys))
}

fn booleans(call: &Call<'_>, of_row: impl FnMut(usize) -> Option<bool>) -> ArrayRef {
    Arc::new((0..call.rows).map(of_row).collect::<BooleanArray>())
}

#[derive(Clone, Copy)]
enum Quantifier {
    All,
    Any,
}

/// Whether the argument at `container` has all or any of the other's items. NULL equals nothing.
fn contains(call: &Call<'_>, container: usize, quantifier: Quantifier) -> Result<ArrayRef> {
    let (containers, container_keys) = flattened_keys(call, container)?;
    let (others, other_keys) = flattened_keys(call, 1 - container)?;
    let mut members: HashSet<&[u8]> = HashSet::new();
    let mut hashed: Range<usize> = 0..0;
    Ok(booleans(call, |row| {
        let range = containers.range(row)?;
        let mut wanted = others.range(row)?;
        // A constant is hashed once.
        if range != hashed {
            members = range.clone().filter_map(|item| container_keys.get(item)).collect();
            hashed = range;
        }
        let is_member = |item| other_keys.get(item).is_some_and(|key| members.contains(key));
        Some(match quantifier {
            Quantifier::All => wanted.all(is_member),
            Quantifier::Any => wanted.any(is_member),
        })
    }))
}

fn overlaps(call: &Call<'_>) -> Result<ArrayRef> {
    let container = if call.arguments[1].len() == 1 { 1 } else { 0 };
    contains(call, container, Quantifier::Any)
}

/// True if the comparison `holds` for an item. Otherwise NULL if it is unknown for one, and else false.
fn any(call: &Call<'_>, holds: fn(Ordering) -> bool) -> Result<ArrayRef> {
    let values = argument_keys(call, 0)?;
    let (lists, items) = item_keys(call, 1)?;
    Ok(booleans(call, |row| {
        let mut result = Some(false);
        for item in lists.range(row)? {
            let value = values.get(row)?;
            match items.get(item) {
                Some(item) if holds(value.cmp(item)) => return Some(true),
                Some(_) => {}
                None => result = None,
            }
        }
        result
    }))
}

fn equals_any(call: &Call<'_>) -> Result<ArrayRef> {
    if call.rows <= 1 || call.arguments[1].len() != 1 {
        return any(call, Ordering::is_eq);
    }
    let (lists, items) = item_keys(call, 1)?;
    let Some(range) = lists.range(0) else { return Ok(booleans(call, |_| None)) };
    if range.is_empty() {
        return Ok(booleans(call, |_| Some(false)));
    }
    let values = argument_keys(call, 0)?;
    let members: HashSet<&[u8]> = range.filter_map(|item| items.get(item)).collect();
    let if_absent = if lists.items().null_count() > 0 { None } else { Some(false) };
    Ok(booleans(call, |row| if members.contains(values.get(row)?) { Some(true) } else { if_absent }))
}

/// The subscripts of the items in `range` that are not distinct from `wanted`.
fn matches(items: &SortKeys, range: Range<usize>, wanted: Option<&[u8]>) -> impl Iterator<Item = i32> {
    range.zip(1..).filter(move |(item, _)| items.get(*item) == wanted).map(|(_, subscript)| subscript)
}

fn position(call: &Call<'_>) -> Result<ArrayRef> {
    let (lists, items) = item_keys(call, 0)?;
    let wanted = argument_keys(call, 1)?;
    let starts = Reader::<i32>::new(call, 2);
    let mut results = <i32 as Output>::builder(call.returns, call.rows);
    for row in 0..call.rows {
        let Some(range) = lists.range(row).filter(|range| !range.is_empty()) else {
            results.append_null();
            continue;
        };
        let start =
            starts.get(row)?.ok_or_else(|| value_error("22004", "initial position must not be null"))?;
        results.append_option(matches(&items, range, wanted.get(row)).find(|subscript| *subscript >= start));
    }
    <i32 as Output>::finish(results)
}

fn positions(call: &Call<'_>) -> Result<ArrayRef> {
    let (lists, items) = item_keys(call, 0)?;
    let wanted = argument_keys(call, 1)?;
    let mut results = <Vec<i32> as Output>::builder(call.returns, call.rows);
    for row in 0..call.rows {
        let found: Option<Vec<i32>> =
            lists.range(row).map(|range| matches(&items, range, wanted.get(row)).collect());
        found.append_to(&mut results)?;
    }
    <Vec<i32> as Output>::finish(results)
}

/// How many of the sorted thresholds are at or below the value.
fn width_bucket(call: &Call<'_>) -> Result<ArrayRef> {
    let values = argument_keys(call, 0)?;
    let (lists, items) = item_keys(call, 1)?;
    let thresholds: Vec<Option<&[u8]>> = (0..lists.items().len()).map(|item| items.get(item)).collect();
    let has_nulls = lists.items().null_count() > 0;
    let mut results = <i32 as Output>::builder(call.returns, call.rows);
    for row in 0..call.rows {
        let Some((value, range)) = values.get(row).zip(lists.range(row)) else {
            results.append_null();
            continue;
        };
        let own = &thresholds[range];
        if has_nulls && own.contains(&None) {
            return Err(value_error("22004", "thresholds array must not contain NULLs"));
        }
        results.append_value(own.partition_point(|threshold| *threshold <= Some(value)) as i32);
    }
    <i32 as Output>::finish(results)
}

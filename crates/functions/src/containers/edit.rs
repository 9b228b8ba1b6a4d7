//! Functions that make an array from the items of others.

use std::cmp::Ordering;
use std::ops::Range;

use arrow::array::{Array, ArrayRef};
use datafusion_common::Result;

use super::lists::{ListWriter, Lists, check_item_count, dimension_count, position_in};
use super::{ARRAY, ELEMENT, parameter};
use crate::Type;
use crate::comparison::SortKeys;
use crate::declare::{Call, Function, Pattern, Reader, Signature};
use crate::error::{unsupported, value_error};

pub(super) fn functions() -> Vec<Function> {
    let taking =
        |parameters: &[(&'static str, Pattern)]| Signature::new(parameters.iter().cloned(), Pattern::Array);
    let flag = |name| parameter(name, Type::Bool);
    vec![
        // First, so that a literal beside an array is read as an array.
        Function::new("||", taking(&[ARRAY, ARRAY]), concatenate),
        Function::new("||", taking(&[ARRAY, ELEMENT]), concatenate),
        Function::new("||", taking(&[ELEMENT, ARRAY]), concatenate),
        Function::new("array_cat", taking(&[ARRAY, ARRAY]), concatenate),
        Function::new("array_append", taking(&[ARRAY, ELEMENT]), concatenate),
        Function::new("array_prepend", taking(&[ELEMENT, ARRAY]), concatenate),
        Function::new("array_remove", taking(&[ARRAY, ELEMENT]), replace),
        Function::new("array_replace", taking(&[ARRAY, ELEMENT, ("replacement", Pattern::Element)]), replace),
        Function::new("array_fill", taking(&[ELEMENT, parameter("dimensions", Type::Int4.array())]), fill),
        Function::new("array_reverse", taking(&[ARRAY]), reverse),
        Function::new("array_sort", taking(&[ARRAY, flag("descending")]), sort)
            .with_default("descending", "false"),
        Function::new("array_sort", taking(&[ARRAY, flag("descending"), flag("nulls_first")]), sort),
    ]
}

/// One side of a concatenation.
enum Operand<'a> {
    Array(Lists),
    /// An array of one dimension fewer than the result. It adds nothing if it is NULL or empty.
    Subarray(&'a ArrayRef, Lists),
    Element(&'a ArrayRef),
}

impl<'a> Operand<'a> {
    fn new(call: &Call<'a>, position: usize) -> Self {
        let values = &call.arguments[position];
        match dimension_count(&call.types[position]) {
            0 => Self::Element(values),
            count if count < dimension_count(call.returns) => Self::Subarray(values, Lists::of(values)),
            _ => Self::Array(Lists::of(values)),
        }
    }

    fn items(&self) -> &ArrayRef {
        match self {
            Self::Array(lists) => lists.items(),
            Self::Subarray(values, _) | Self::Element(values) => values,
        }
    }

    fn range(&self, row: usize) -> Option<Range<usize>> {
        let position = position_in(self.items().as_ref(), row);
        match self {
            Self::Array(lists) => lists.range(row),
            Self::Subarray(_, lists) if lists.range(row)?.is_empty() => Some(0..0),
            Self::Subarray(..) | Self::Element(_) => Some(position..position + 1),
        }
    }
}

/// A NULL array counts as empty, unless both are NULL.
fn concatenate(call: &Call<'_>) -> Result<ArrayRef> {
    let left = Operand::new(call, 0);
    let right = Operand::new(call, 1);
    let sources = [left.items().to_data(), right.items().to_data()];
    let mut writer = ListWriter::new(&sources)?;
    for row in 0..call.rows {
        let first = left.range(row);
        let second = right.range(row);
        let is_valid = first.is_some() || second.is_some();
        writer.copy(0, first.unwrap_or_default())?;
        writer.copy(1, second.unwrap_or_default())?;
        writer.end_row(is_valid)?;
    }
    writer.finish()
}

/// Replaces the items that are not distinct from the second argument by the third, or by nothing if there is none.
fn replace(call: &Call<'_>) -> Result<ArrayRef> {
    let lists = Lists::compacted(&call.arguments[0])?;
    let items = SortKeys::of(lists.items(), &call.types[1])?;
    let wanted = SortKeys::of(&call.arguments[1], &call.types[1])?;
    let replacements = call.arguments.get(2);
    let mut sources = vec![lists.items().to_data()];
    sources.extend(replacements.map(|values| values.to_data()));
    let mut writer = ListWriter::new(&sources)?;
    for row in 0..call.rows {
        for item in lists.range(row).unwrap_or_default() {
            if items.get(item) != wanted.get(row) {
                writer.copy_one(0, item)?;
            } else if let Some(replacements) = replacements {
                writer.copy_one(1, position_in(replacements.as_ref(), row))?;
            }
        }
        writer.end_row(lists.range(row).is_some())?;
    }
    writer.finish()
}

fn fill(call: &Call<'_>) -> Result<ArrayRef> {
    let dimensions = Reader::<Vec<Option<i32>>>::new(call, 1);
    let mut lengths = Vec::with_capacity(call.rows);
    let mut total = 0;
    for row in 0..call.rows {
        let length = match dimensions.get(row)?.as_deref() {
            Some([]) => 0,
            Some([Some(length)]) => usize::try_from(*length)
                .map_err(|_| value_error("54000", "the length of an array cannot be negative"))?,
            None | Some([None]) => return Err(value_error("22004", "dimension values cannot be null")),
            Some(_) => return Err(unsupported("array_fill makes arrays of one dimension only")),
        };
        total += length;
        check_item_count(total)?;
        lengths.push(length);
    }
    let values = call.arguments[0].as_ref();
    let sources = [values.to_data()];
    let mut writer = ListWriter::new(&sources)?;
    for (row, length) in lengths.into_iter().enumerate() {
        for _ in 0..length {
            writer.copy_one(0, position_in(values, row))?;
        }
        writer.end_row(true)?;
    }
    writer.finish()
}

fn reverse(call: &Call<'_>) -> Result<ArrayRef> {
    let lists = Lists::of(&call.arguments[0]);
    let sources = [lists.items().to_data()];
    let mut writer = ListWriter::new(&sources)?;
    for row in 0..call.rows {
        for item in lists.range(row).unwrap_or_default().rev() {
            writer.copy_one(0, item)?;
        }
        writer.end_row(lists.range(row).is_some())?;
    }
    writer.finish()
}

fn sort(call: &Call<'_>) -> Result<ArrayRef> {
    let lists = Lists::compacted(&call.arguments[0])?;
    let keys = SortKeys::of(lists.items(), call.returns.item().unwrap_or(call.returns))?;
    let descending = Reader::<bool>::new(call, 1);
    // Without a third argument, NULLs come first in descending order.
    let nulls_first = Reader::<bool>::new(call, call.arguments.len() - 1);
    let sources = [lists.items().to_data()];
    let mut writer = ListWriter::new(&sources)?;
    for row in 0..call.rows {
        let (Some(range), Some(descending), Some(nulls_first)) =
            (lists.range(row), descending.get(row)?, nulls_first.get(row)?)
        else {
            writer.end_row(false)?;
            continue;
        };
        let mut items: Vec<usize> = range.collect();
        items.sort_by(|left, right| order(keys.get(*left), keys.get(*right), descending, nulls_first));
        for item in items {
            writer.copy_one(0, item)?;
        }
        writer.end_row(true)?;
    }
    writer.finish()
}

fn order(left: Option<&[u8]>, right: Option<&[u8]>, descending: bool, nulls_first: bool) -> Ordering {
    let is_reversed = if left.is_some() && right.is_some() { descending } else { !nulls_first };
    if is_reversed { right.cmp(&left) } else { left.cmp(&right) }
}

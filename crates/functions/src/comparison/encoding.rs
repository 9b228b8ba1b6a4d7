//! Values as bytes that compare as PostgreSQL compares the values.
//!
//! No key is a prefix of another of its type, so the key of an array or a record is those of its parts in a row.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, BinaryBuilder, Int32Builder};
use arrow::row::{RowConverter, SortField};
use datafusion_common::Result;

use crate::containers::{Lists, innermost};
use crate::declare::{Output, Reader};
use crate::error::{invalid_text, value_error};
use crate::identifiers::Inet;
use crate::numbers::Numeric;
use crate::{EnumType, Type, canonical_floats, intervals, json};

// The byte before each part of an array or a record. By their order, a prefix comes first and NULL comes last.
const END: u8 = 0;
const VALUE: u8 = 1;
const NULL: u8 = 2;

/// The key of each value of a column. Equal values have equal keys.
pub(crate) struct SortKeys(BinaryArray);

impl SortKeys {
    /// `values` have the Arrow type of `operand`.
    pub fn of(values: &ArrayRef, operand: &Type) -> Result<Self> {
        match operand {
            Type::Numeric { .. } => {
                let numbers = Reader::<Numeric>::of(values.as_ref());
                Self::write(values, |row, key| {
                    if let Some(number) = numbers.get(row)? {
                        number.write_sort_key(key);
                    }
                    Ok(())
                })
            }
            Type::Jsonb => {
                let texts = values.as_string::<i32>();
                Self::write(values, |row, key| json::write_sort_key(texts.value(row), key))
            }
            Type::Inet => {
                let texts = values.as_string::<i32>();
                Self::write(values, |row, key| {
                    Inet::parse(texts.value(row))?.write_sort_key(key);
                    Ok(())
                })
            }
            Type::Citext | Type::Bpchar => Self::in_arrow_order(canonical_text(values, operand)?),
            Type::Interval => Self::in_arrow_order(intervals::lengths(values)?),
            Type::Enum(definition) => Self::in_arrow_order(label_positions(values, definition)?),
            Type::Array(_) => Self::of_arrays(values, operand),
            Type::Record(fields) => Self::of_records(values, fields),
            Type::Json => Err(value_error("42883", "json values cannot be compared: cast them to jsonb")),
            _ => Self::in_arrow_order(canonical_floats(values)),
        }
    }

    /// The key of a row, unless it is NULL. A column of one value is read as a constant.
    pub fn get(&self, row: usize) -> Option<&[u8]> {
        let row = if self.0.len() == 1 { 0 } else { row };
        self.0.is_valid(row).then(|| self.0.value(row))
    }

    pub fn into_array(self) -> ArrayRef {
        Arc::new(self.0)
    }

    fn in_arrow_order(values: ArrayRef) -> Result<Self> {
        let nulls = values.logical_nulls();
        let converter = RowConverter::new(vec![SortField::new(values.data_type().clone())])?;
        let (offsets, bytes, _) = converter.convert_columns(&[values])?.try_into_binary()?.into_parts();
        Ok(Self(BinaryArray::try_new(offsets, bytes, nulls)?))
    }

    /// Calls `write_key` for each row that is not NULL.
    fn write(values: &ArrayRef, write_key: impl Fn(usize, &mut Vec<u8>) -> Result<()>) -> Result<Self> {
        let mut keys = BinaryBuilder::new();
        let mut key = Vec::new();
        for row in 0..values.len() {
            if values.is_null(row) {
                keys.append_null();
                continue;
            }
            key.clear();
            write_key(row, &mut key)?;
            <&[u8] as Output>::append_to(key.as_slice(), &mut keys)?;
        }
        Ok(Self(keys.finish()))
    }

    /// Arrays compare by their items, whatever their dimensions, and then by their dimensions.
    fn of_arrays(values: &ArrayRef, operand: &Type) -> Result<Self> {
        let levels = Lists::levels(values, operand);
        let lists = Lists::flattened(values, operand)?;
        let items = Self::of(lists.items(), innermost(operand))?;
        Self::write(values, |row, key| {
            let range = lists.range(row).unwrap_or_default();
            for item in range.clone() {
                write_part(items.get(item), key);
            }
            key.push(END);
            if levels.len() > 1 && !range.is_empty() {
                write_lengths(&levels, row, key);
            }
            Ok(())
        })
    }

    fn of_records(values: &ArrayRef, fields: &[(String, Type)]) -> Result<Self> {
        // `flatten` makes the fields of a NULL record NULL. They may hold anything otherwise.
        let (_, columns) = values.as_struct().flatten();
        let keys = columns.iter().zip(fields).map(|(column, (_, field))| Self::of(column, field));
        let keys = keys.collect::<Result<Vec<_>>>()?;
        Self::write(values, |row, key| {
            for field in &keys {
                write_part(field.get(row), key);
            }
            Ok(())
        })
    }
}

fn write_part(part: Option<&[u8]>, key: &mut Vec<u8>) {
    key.push(if part.is_some() { VALUE } else { NULL });
    key.extend_from_slice(part.unwrap_or_default());
}

/// Writes the length of a list and of every list in it, since those from a file may differ in length.
fn write_lengths(levels: &[Lists], row: usize, key: &mut Vec<u8>) {
    let Some((level, deeper)) = levels.split_first() else { return };
    let range = level.range(row);
    let length = range.as_ref().map_or(u32::MAX, |range| range.len() as u32);
    key.extend_from_slice(&length.to_be_bytes());
    for item in range.unwrap_or_default() {
        write_lengths(deeper, item, key);
    }
}

fn label_positions(values: &ArrayRef, definition: &EnumType) -> Result<ArrayRef> {
    let by_label: HashMap<&str, i32> = definition.labels.iter().map(String::as_str).zip(0..).collect();
    let position =
        |label: &str| by_label.get(label).copied().ok_or_else(|| invalid_text(&definition.name, label));
    let mut positions = Int32Builder::with_capacity(values.len());
    for label in values.as_string::<i32>() {
        positions.append_option(label.map(position).transpose()?);
    }
    Ok(Arc::new(positions.finish()))
}

/// For a type that is held as text, the one text that stands for all values that are equal to each of `values`.
pub(super) fn canonical_text(values: &ArrayRef, operand: &Type) -> Result<ArrayRef> {
    let texts = values.as_string::<i32>();
    let mut results = <String as Output>::builder(&Type::Text, texts.len());
    for (row, text) in texts.iter().enumerate() {
        let canonical = match operand {
            Type::Numeric { .. } => {
                Reader::<Numeric>::of(texts).get(row)?.map(|number| number.trimmed().to_string())
            }
            Type::Jsonb => text.map(json::canonical).transpose()?,
            Type::Citext => text.map(fold_case),
            Type::Bpchar => text.map(|padded| padded.trim_end_matches(' ').to_owned()),
            _ => text.map(str::to_owned),
        };
        canonical.append_to(&mut results)?;
    }
    <String as Output>::finish(results)
}

/// PostgreSQL maps each character to one character, whatever its neighbours are. `str::to_lowercase` does not.
fn fold_case(text: &str) -> String {
    text.chars().filter_map(|character| character.to_lowercase().next()).collect()
}

//! Casts of arrays, records and enums.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StructArray};
use arrow::datatypes::Field;
use datafusion_common::Result;

use super::lists::{Lists, dimension_count, innermost};
use super::literal::{format_arrays, format_records, parse_arrays};
use crate::casts::cast_values;
use crate::declare::conform;
use crate::error::{invalid_text, unsupported};
use crate::{EnumType, Type};

pub(crate) fn can_cast(from: &Type, to: &Type) -> bool {
    match (from, to) {
        // A cast never changes the dimensions. It would otherwise turn the rows of a matrix into text.
        (Type::Array(_), Type::Array(_)) => {
            dimension_count(from) == dimension_count(to) && crate::can_cast(innermost(from), innermost(to))
        }
        (Type::Record(from), Type::Record(to)) => {
            from.len() == to.len()
                && from.iter().zip(to.iter()).all(|((_, from), (_, to))| crate::can_cast(from, to))
        }
        (Type::Text, Type::Array(item)) => crate::can_cast(from, item),
        (Type::Array(item), Type::Text) => crate::can_cast(item, to),
        (Type::Record(fields), Type::Text) => fields.iter().all(|(_, field)| crate::can_cast(field, to)),
        (Type::Text, Type::Enum(_)) => true,
        _ => false,
    }
}

/// Casts `values` between two types for which [`can_cast`] holds.
pub(crate) fn cast(values: &ArrayRef, from: &Type, to: &Type) -> Result<ArrayRef> {
    match (from, to) {
        (Type::Array(from), Type::Array(to)) => {
            let lists = Lists::compacted(values)?;
            lists.with_items(cast_part(lists.items(), from, to)?)
        }
        (Type::Record(from), Type::Record(to)) => cast_records(values, from, to),
        (Type::Text, Type::Array(_)) => {
            let texts = parse_arrays(values.as_string(), dimension_count(to))?;
            let parsed = (0..dimension_count(to)).fold(Type::Text, |item, _| item.array());
            cast_values(&texts, &parsed, to)
        }
        (Type::Array(item), Type::Text) => format_arrays(values, item),
        (Type::Record(fields), Type::Text) => format_records(values, fields),
        (Type::Text, Type::Enum(definition)) => {
            check_labels(values, definition)?;
            Ok(values.clone())
        }
        _ => Err(unsupported(format!("there is no cast from {from} to {to}"))),
    }
}

fn cast_part(values: &ArrayRef, from: &Type, to: &Type) -> Result<ArrayRef> {
    conform(cast_values(values, from, to)?, to)
}

fn cast_records(values: &ArrayRef, from: &[(String, Type)], to: &[(String, Type)]) -> Result<ArrayRef> {
    // `flatten` makes the fields of a NULL record NULL. They may hold anything otherwise.
    let (_, sources) = values.as_struct().flatten();
    let mut columns = Vec::with_capacity(to.len());
    for ((source, (_, from)), (_, to)) in sources.iter().zip(from).zip(to) {
        columns.push(cast_part(source, from, to)?);
    }
    let fields = to.iter().map(|(name, field)| Field::new(name, field.data_type(), true)).collect();
    Ok(Arc::new(StructArray::try_new_with_length(fields, columns, values.nulls().cloned(), values.len())?))
}

fn check_labels(values: &ArrayRef, definition: &EnumType) -> Result<()> {
    let labels: HashSet<&str> = definition.labels.iter().map(String::as_str).collect();
    match values.as_string::<i32>().iter().flatten().find(|text| !labels.contains(text)) {
        Some(unknown) => Err(invalid_text(&definition.name, unknown)),
        None => Ok(()),
    }
}

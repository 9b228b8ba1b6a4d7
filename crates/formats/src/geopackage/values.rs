//! SQLite's values as arrays. Any column there can hold a value of any type.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, BooleanArray, Float64Array, Int64Array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field};
use kelir_core::{Error, Result};
use kelir_geometry::{Crs, Geometry};
use rusqlite::types::{Value, ValueRef};

use super::blob::wkb_in;
use crate::DateOrder;
use crate::columns::GeometryColumn;
use crate::read::OpenContext;
use crate::text::{CellType, integer_fits_float};

#[derive(Debug)]
pub(super) enum Kind {
    Geometry(Option<Crs>),
    Boolean,
    Integer(DataType),
    Float,
    Blob,
    /// Text, dates and times.
    Written(CellType),
}

impl Kind {
    /// The kind for a declared SQL type, given in upper case.
    pub fn declared(type_name: &str) -> Self {
        match type_name.split('(').next().unwrap_or_default().trim() {
            "BOOLEAN" => Kind::Boolean,
            "SMALLINT" | "TINYINT" => Kind::Integer(DataType::Int16),
            "MEDIUMINT" => Kind::Integer(DataType::Int32),
            "INT" | "INTEGER" | "BIGINT" | "INT8" | "INT4" => Kind::Integer(DataType::Int64),
            // Writers store all eight bytes under FLOAT too.
            "FLOAT" | "DOUBLE" | "REAL" | "DOUBLE PRECISION" => Kind::Float,
            "BLOB" => Kind::Blob,
            "DATE" => Kind::Written(CellType::Date(DateOrder::DayFirst)),
            _ => Kind::Written(CellType::Text),
        }
    }
}

/// Text stays as bytes, so that one which is not UTF-8 is reported with its place.
pub(super) fn owned(value: ValueRef<'_>) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Real(number) => Value::Real(number),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Value::Blob(bytes.to_vec()),
    }
}

fn bytes_of(value: &Value) -> Option<Cow<'_, [u8]>> {
    Some(match value {
        Value::Null => return None,
        Value::Integer(number) => number.to_string().into_bytes().into(),
        Value::Real(number) => number.to_string().into_bytes().into(),
        Value::Text(text) => text.as_bytes().into(),
        Value::Blob(bytes) => bytes.into(),
    })
}

#[derive(Debug)]
pub(super) struct Column {
    pub name: String,
    pub kind: Kind,
}

impl Column {
    pub fn field(&self, opening: &OpenContext) -> Field {
        let data_type = match &self.kind {
            Kind::Geometry(crs) => return opening.geometry_field(&self.name, crs.clone()),
            Kind::Boolean => DataType::Boolean,
            Kind::Integer(data_type) => data_type.clone(),
            Kind::Float => DataType::Float64,
            Kind::Blob => DataType::Binary,
            Kind::Written(reading) => reading.data_type(),
        };
        Field::new(&self.name, data_type, true)
    }

    pub fn array<'a>(
        &self,
        values: impl Iterator<Item = &'a Value>,
        is_lenient: bool,
        placed: impl Fn(usize, String) -> Error,
    ) -> Result<ArrayRef> {
        let integer = |value: &Value| if let Value::Integer(number) = value { Some(*number) } else { None };
        Ok(match &self.kind {
            Kind::Geometry(_) => {
                let mut column = GeometryColumn::new(is_lenient);
                for (row, blob) in values.map(bytes_of).enumerate() {
                    match blob.as_deref().map(wkb_in).transpose() {
                        Ok(wkb) => column.push_wkb(wkb, |cause| placed(row, cause))?,
                        Err(cause) => {
                            column.push(Err::<Option<Geometry>, _>(cause), |cause| placed(row, cause))?
                        }
                    }
                }
                column.finish()
            }
            Kind::Boolean => Arc::new(BooleanArray::from(numbers(
                values,
                |value| integer(value).map(|number| number != 0),
                placed,
            )?)),
            Kind::Integer(data_type) => {
                let bits = 8 * data_type.primitive_width().unwrap_or(8) - 1;
                let wide = numbers(
                    values,
                    |value| integer(value).filter(|number| matches!(number >> bits, 0 | -1)),
                    placed,
                )?;
                cast_with_options(&Int64Array::from(wide), data_type, &CastOptions::default())?
            }
            Kind::Float => {
                let float = |value: &Value| {
                    if let Value::Real(number) = value {
                        Some(*number)
                    } else {
                        integer(value)
                            .filter(|&number| integer_fits_float(number))
                            .map(|number| number as f64)
                    }
                };
                Arc::new(Float64Array::from(numbers(values, float, placed)?))
            }
            Kind::Blob => Arc::new(BinaryArray::from_iter(values.map(bytes_of))),
            Kind::Written(reading) => {
                let texts: Vec<_> = values
                    .map(bytes_of)
                    .map(|text| text.filter(|text| *reading == CellType::Text || !text.is_empty()))
                    .collect();
                reading
                    .column(texts.iter().map(Option::as_deref))
                    .map_err(|(row, cause)| placed(row, cause))?
            }
        })
    }
}

/// An empty text, as imports leave in such a column, is NULL.
fn numbers<'a, T>(
    values: impl Iterator<Item = &'a Value>,
    read: impl Fn(&Value) -> Option<T>,
    placed: impl Fn(usize, String) -> Error,
) -> Result<Vec<Option<T>>> {
    let number = |(row, value)| match read(value) {
        None if let Some(text) = bytes_of(value).filter(|text| !text.is_empty()) => {
            let text = String::from_utf8_lossy(&text);
            Err(placed(
                row,
                format!(
                    "\"{text:.40}\" is not of the column's type; mend it, or name the column in the read option text"
                ),
            ))
        }
        number => Ok(number),
    };
    values.enumerate().map(number).collect()
}

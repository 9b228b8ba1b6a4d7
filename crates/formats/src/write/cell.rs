use std::fmt::Write;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{
    DECIMAL256_MAX_PRECISION, DataType, Date32Type, Field, Float32Type, Float64Type, TimeUnit,
    TimestampMicrosecondType,
};
use arrow::json::writer::{EncoderOptions, make_encoder};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use kelir_core::{Error, Result};
use kelir_geometry::encoding::{Precision, wkt};
use kelir_geometry::{Geometry, GeometryType};

const OPTIONS: FormatOptions<'static> = FormatOptions::new().with_display_error(false).with_null("NULL");

/// The values of a column as text: geometry as WKT, floats in the shortest form that reads back exactly, and
/// decimals with their scale.
pub struct CellFormatter<'a> {
    column: &'a ArrayRef,
    nulls: Option<NullBuffer>,
    is_geometry: bool,
    general: ArrayFormatter<'a>,
}

impl<'a> CellFormatter<'a> {
    /// For a column of a result and its field.
    pub fn new(field: &Field, column: &'a ArrayRef) -> Result<Self> {
        let is_geometry = GeometryType::from_metadata(field.metadata()).is_some();
        Ok(Self {
            column,
            nulls: column.logical_nulls(),
            is_geometry,
            general: ArrayFormatter::try_new(column, &OPTIONS)?,
        })
    }

    /// Whether a row is NULL.
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// The geometry of a row, if this is a column of geometry and the row has one.
    pub(super) fn geometry(&self, row: usize) -> Result<Option<Geometry>> {
        let wkb = match self.column.data_type() {
            _ if !self.is_geometry || self.is_null(row) => return Ok(None),
            DataType::BinaryView => self.column.as_binary_view().value(row),
            DataType::Binary => self.column.as_binary::<i32>().value(row),
            DataType::LargeBinary => self.column.as_binary::<i64>().value(row),
            _ => return Ok(None),
        };
        Geometry::from_wkb(wkb).map(Some).map_err(|error| Error::Data(error.to_string()))
    }

    /// Appends a row as a value of JSON.
    pub(super) fn write_json(&self, row: usize, out: &mut String) -> Result<()> {
        let start = out.len();
        let data_type = self.column.data_type();
        if self.is_null(row) {
            out.push_str("null");
            return Ok(());
        }
        if data_type.is_nested() {
            let field = Arc::new(Field::new("", data_type.clone(), true));
            let mut bytes = Vec::new();
            make_encoder(&field, self.column, &EncoderOptions::default().with_explicit_nulls(true))?
                .encode(row, &mut bytes);
            out.push_str(&String::from_utf8_lossy(&bytes));
            return Ok(());
        }
        self.write(row, out)?;
        let text = &out[start..];
        // NaN and infinity are no JSON numbers, and become strings.
        if *data_type != DataType::Boolean
            && !(data_type.is_numeric() && text.ends_with(|last: char| last.is_ascii_digit()))
        {
            let string = serde_json::Value::from(text).to_string();
            out.replace_range(start.., &string);
        } else if data_type.is_floating() && !text.contains(['.', 'e']) {
            // Without a fraction, a reader would take the column for integers.
            out.push_str(".0");
        }
        Ok(())
    }

    /// Appends the text of a row to `out`; nothing for NULL.
    pub fn write(&self, row: usize, out: &mut String) -> Result<()> {
        if self.is_null(row) {
            return Ok(());
        }
        let column = self.column;
        let start = out.len();
        let infinite = |value: i64, max: i64| {
            [(max, "infinity"), (-max - 1, "-infinity")].into_iter().find(|(extreme, _)| *extreme == value)
        };
        let word = match column.data_type() {
            DataType::Date32 => {
                infinite(column.as_primitive::<Date32Type>().value(row).into(), i32::MAX.into())
            }
            DataType::Timestamp(TimeUnit::Microsecond, _) => {
                infinite(column.as_primitive::<TimestampMicrosecondType>().value(row), i64::MAX)
            }
            _ => None,
        };
        match (self.geometry(row)?, word, column.data_type()) {
            (Some(geometry), ..) => wkt::write(&geometry, Precision::Exact, out),
            (_, Some((_, word)), _) => out.push_str(word),
            (.., DataType::Float64) => write_float(column.as_primitive::<Float64Type>().value(row), out),
            (.., DataType::Float32) => write_float(column.as_primitive::<Float32Type>().value(row), out),
            _ => self.general.value(row).write(out)?,
        }
        // The widest decimal stands for numbers of any scale, so its last zeros are only padding.
        if matches!(column.data_type(), DataType::Decimal256(DECIMAL256_MAX_PRECISION, _))
            && out[start..].contains('.')
        {
            out.truncate(out.trim_end_matches('0').trim_end_matches('.').len());
        }
        Ok(())
    }
}

fn write_float<T: Into<f64> + Copy + std::fmt::Display + std::fmt::LowerExp>(value: T, out: &mut String) {
    let size = value.into().abs();
    let _ = if size == 0.0 || (1e-5..1e16).contains(&size) {
        write!(out, "{value}")
    } else {
        write!(out, "{value:e}")
    };
}

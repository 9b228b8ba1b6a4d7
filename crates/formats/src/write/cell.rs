use std::fmt::Write;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DECIMAL256_MAX_PRECISION, DataType, Field, Float32Type, Float64Type};
use arrow::json::writer::{EncoderOptions, make_encoder};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use kelir_core::{Error, Result};
use kelir_functions::{Type, can_cast, shown_as_text};
use kelir_geometry::encoding::boxes::{BoxType, Corners};
use kelir_geometry::encoding::{Precision, wkt};
use kelir_geometry::{Geometry, GeometryType};
use serde_json::value::RawValue;

use super::temporal;

const OPTIONS: FormatOptions<'static> = FormatOptions::new().with_display_error(false).with_null("NULL");

/// The values of a column as text: geometry as WKT, boxes as `BOX(…)`, floats in the shortest form that reads back exactly, and
/// decimals with their scale.
pub struct CellFormatter<'a> {
    column: &'a ArrayRef,
    nulls: Option<NullBuffer>,
    is_geometry: bool,
    is_json: bool,
    box_type: Option<BoxType>,
    /// The column with text in place of intervals and infinite dates, if it has any.
    converted: Option<ArrayRef>,
    /// For arrays and records, their text as PostgreSQL shows it.
    containers: Option<StringArray>,
    general: ArrayFormatter<'a>,
}

/// `{1,2}` and `(1,a)`, which PostgreSQL reads back. Geometry and maps inside them have no such text.
fn container_text(field: &Field, column: &ArrayRef) -> Result<Option<StringArray>> {
    let sql_type = Type::of_field(field);
    let is_container = matches!(sql_type, Type::Array(_) | Type::Record(_));
    if !is_container
        || sql_type.contains(&|part| matches!(part, Type::Other(_)))
        || !can_cast(&sql_type, &Type::Text)
    {
        return Ok(None);
    }
    Ok(Some(shown_as_text(column, &sql_type)?))
}

impl<'a> CellFormatter<'a> {
    /// For a column of a result and its field.
    pub fn new(field: &Field, column: &'a ArrayRef) -> Result<Self> {
        let is_geometry = GeometryType::from_metadata(field.metadata()).is_some();
        let shown = temporal::for_display(column)?;
        Ok(Self {
            column,
            nulls: column.logical_nulls(),
            is_geometry,
            is_json: matches!(Type::of_field(field), Type::Json | Type::Jsonb),
            box_type: BoxType::from_metadata(field.metadata()),
            converted: (shown.data_type() != column.data_type()).then_some(shown),
            containers: container_text(field, column)?,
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
            let column = self.converted.as_ref().unwrap_or(self.column);
            let field = Arc::new(Field::new("", column.data_type().clone(), true));
            let mut bytes = Vec::new();
            make_encoder(&field, column, &EncoderOptions::default().with_explicit_nulls(true))?
                .encode(row, &mut bytes);
            out.push_str(&String::from_utf8_lossy(&bytes));
            return Ok(());
        }
        self.write(row, out)?;
        let text = &out[start..];
        // A file may label any text as JSON. What is not valid becomes a string.
        if self.is_json && serde_json::from_str::<&RawValue>(text).is_ok() {
            // Some formats have one row a line. In valid JSON, a line break is never part of a string.
            let one_line = text.replace(['\n', '\r'], " ");
            out.replace_range(start.., &one_line);
            return Ok(());
        }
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
        if let Some(texts) = &self.containers {
            out.push_str(texts.value(row));
            return Ok(());
        }
        let column = self.column;
        let start = out.len();
        match (self.geometry(row)?, &self.converted, column.data_type()) {
            (Some(stored), ..) if let Some(box_type) = self.box_type => {
                let corners =
                    Corners::from_stored(&stored).map_err(|error| Error::Data(error.to_string()))?;
                corners.write(box_type, Precision::Exact, out);
            }
            (Some(geometry), ..) => wkt::write(&geometry, Precision::Exact, out),
            (_, Some(converted), _) => ArrayFormatter::try_new(converted, &OPTIONS)?.value(row).write(out)?,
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

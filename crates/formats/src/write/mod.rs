//! Results as text, and as Parquet.

mod cell;
mod parquet;
mod partitioned;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, SchemaRef};
use arrow::json::writer::{EncoderOptions, make_encoder};
use kelir_core::Result;
use kelir_geometry::encoding::{Precision, geojson};
use kelir_geometry::{Crs, GeometryType};
use serde_json::{Value, json};

pub use self::cell::CellFormatter;
pub use self::parquet::ParquetWriter;
pub use self::partitioned::Partitioning;
use crate::columns::Names;

/// A text format for results.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A header, then a line for each row. NULL is an empty cell, and geometry is WKT.
    Csv,
    /// An array with an object for each row. Geometry is WKT.
    Json,
    /// A feature collection, of the first geometry column with the others as properties.
    GeoJson,
}

/// Turns batches into text, one at a time: [`Writer::start`], any number of [`Writer::rows`], then
/// [`Writer::end`].
pub struct Writer {
    format: Format,
    schema: SchemaRef,
    /// The JSON key of each column, with its colon.
    keys: Vec<String>,
    /// The column that is a feature's geometry.
    geometry: Option<(usize, GeometryType)>,
    has_rows: bool,
}

impl Writer {
    /// For batches with these columns.
    pub fn new(format: Format, schema: SchemaRef) -> Self {
        let (fields, mut names) = (schema.fields(), Names::default());
        let keys =
            fields.iter().map(|field| format!("{}:", Value::from(names.unique(field.name())))).collect();
        let geometry = fields
            .iter()
            .enumerate()
            .find_map(|(i, field)| Some((i, GeometryType::from_metadata(field.metadata())?)));
        Self {
            format,
            keys,
            geometry: geometry.filter(|_| format == Format::GeoJson),
            schema,
            has_rows: false,
        }
    }

    /// What comes before the rows.
    pub fn start(&self) -> String {
        match self.format {
            Format::Csv => {
                self.schema.fields().iter().map(|field| csv_cell(field.name())).collect::<Vec<_>>().join(",")
                    + "\n"
            }
            Format::Json => "[".into(),
            Format::GeoJson => {
                let crs = self
                    .geometry
                    .as_ref()
                    .and_then(|(_, kind)| kind.crs.as_ref())
                    .filter(|crs| **crs != Crs::LON_LAT);
                let member = crs.map(|crs| {
                    format!(r#""crs":{},"#, json!({"type": "name", "properties": {"name": crs.definition()}}))
                });
                format!(r#"{{"type":"FeatureCollection",{}"features":["#, member.unwrap_or_default())
            }
        }
    }

    /// The rows of a batch.
    pub fn rows(&mut self, batch: &RecordBatch) -> Result<String> {
        let columns = self
            .schema
            .fields()
            .iter()
            .zip(batch.columns())
            .map(|(field, column)| CellFormatter::new(field, column));
        let (columns, mut out) = (columns.collect::<Result<Vec<_>>>()?, String::new());
        for row in 0..batch.num_rows() {
            if self.format == Format::Csv {
                csv_row(&columns, row, &mut out)?;
                continue;
            }
            out.push_str(if std::mem::replace(&mut self.has_rows, true) { ",\n" } else { "\n" });
            if self.format == Format::Json {
                self.json_object(batch, &columns, row, &mut out)?;
                continue;
            }
            out.push_str(r#"{"type":"Feature","properties":"#);
            self.json_object(batch, &columns, row, &mut out)?;
            out.push_str(r#","geometry":"#);
            let column =
                self.geometry.as_ref().map(|(i, _)| &columns[*i]).filter(|column| !column.is_null(row));
            match column.map(|column| column.geometry(row)).transpose()?.flatten() {
                Some(geometry) => geojson::write(&geometry, None, Precision::Exact, &mut out),
                None => out.push_str("null"),
            }
            out.push('}');
        }
        Ok(out)
    }

    /// What comes after the rows.
    pub fn end(&self) -> &'static str {
        match self.format {
            Format::Csv => "",
            Format::Json => "\n]\n",
            Format::GeoJson => "\n]}\n",
        }
    }

    fn json_object(
        &self,
        batch: &RecordBatch,
        columns: &[CellFormatter<'_>],
        row: usize,
        out: &mut String,
    ) -> Result<()> {
        let shown =
            (0..columns.len()).filter(|i| self.geometry.as_ref().is_none_or(|(geometry, _)| geometry != i));
        let mut text = String::new();
        out.push('{');
        for (position, i) in shown.enumerate() {
            out.extend([if position == 0 { "" } else { "," }, &self.keys[i]]);
            let field = &self.schema.fields()[i];
            text.clear();
            columns[i].write(row, &mut text)?;
            match field.data_type() {
                _ if columns[i].is_null(row) => out.push_str("null"),
                DataType::Boolean => out.push_str(&text),
                // NaN and infinity are no JSON numbers, and become strings.
                number if number.is_numeric() && text.ends_with(|last: char| last.is_ascii_digit()) => {
                    out.push_str(&text)
                }
                nested if nested.is_nested() => {
                    let mut bytes = Vec::new();
                    make_encoder(
                        field,
                        batch.column(i),
                        &EncoderOptions::default().with_explicit_nulls(true),
                    )?
                    .encode(row, &mut bytes);
                    out.push_str(&String::from_utf8_lossy(&bytes));
                }
                _ => out.push_str(&Value::from(text.as_str()).to_string()),
            }
        }
        out.push('}');
        Ok(())
    }
}

/// Quotes also tell an empty text from NULL, and keep the spaces around a text.
fn csv_cell(text: &str) -> std::borrow::Cow<'_, str> {
    let needs_quotes = text.is_empty() || text.trim_ascii() != text || text.contains([',', '"', '\n', '\r']);
    if needs_quotes { format!("\"{}\"", text.replace('"', "\"\"")).into() } else { text.into() }
}

fn csv_row(columns: &[CellFormatter<'_>], row: usize, out: &mut String) -> Result<()> {
    for (i, column) in columns.iter().enumerate() {
        out.extend((i > 0).then_some(','));
        let start = out.len();
        column.write(row, out)?;
        if let (std::borrow::Cow::Owned(quoted), false) = (csv_cell(&out[start..]), column.is_null(row)) {
            out.replace_range(start.., &quoted);
        }
    }
    out.push('\n');
    Ok(())
}

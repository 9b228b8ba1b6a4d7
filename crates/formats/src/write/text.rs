//! Batches as CSV, JSON or GeoJSON.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, SchemaRef};
use kelir_core::{Context, Error, Result};
use kelir_geometry::encoding::{Precision, geojson};
use kelir_geometry::{Crs, GeometryType, Transformer};
use serde_json::{Value, json};

use super::{CellFormatter, WriteOptions};
use crate::Format;
use crate::columns::{UniqueNames, geometry_columns};

pub(super) struct TextWriter {
    format: Format,
    schema: SchemaRef,
    is_for_spreadsheet: bool,
    omits_header: bool,
    separator: Option<char>,
    /// The JSON key of each column, with its colon.
    keys: Vec<String>,
    /// The column that is a feature's geometry.
    geometry: Option<usize>,
    /// Transforms the geometry to lon/lat, if it is in another CRS.
    transformer: Option<Transformer>,
    /// The geometry's CRS, if it cannot be transformed.
    kept_crs: Option<Crs>,
    has_dropped_m: AtomicBool,
    context: Context,
}

impl TextWriter {
    pub fn new(format: Format, schema: SchemaRef, options: &WriteOptions, context: &Context) -> Result<Self> {
        if !format.is_text() {
            return Err(Error::Query(format!("{} is no text: write it to a file", format.name())));
        }
        let mut names = UniqueNames::default();
        let keys = schema
            .fields()
            .iter()
            .map(|field| format!("{}:", Value::from(names.unique(field.name()))))
            .collect();
        let has_features = matches!(format, Format::GeoJson | Format::GeoJsonSeq);
        let geometry = if has_features { geometry_columns(&schema).first().copied() } else { None };
        let crs = geometry
            .and_then(|i| GeometryType::from_metadata(schema.field(i).metadata())?.crs)
            .filter(|crs| *crs != Crs::LON_LAT);
        let transformer = crs.as_ref().map(|crs| Transformer::new(crs, &Crs::LON_LAT)).transpose();
        let (transformer, kept_crs) = match (transformer, format) {
            (Ok(transformer), _) => (transformer, None),
            (Err(cause), Format::GeoJson) => {
                context.warn(&format!(
                    "the GeoJSON keeps its CRS, in a crs member that some readers ignore: {cause}"
                ));
                (None, crs)
            }
            (Err(cause), _) => {
                return Err(Error::Query(format!("GeoJSONSeq is always in lon/lat, but {cause}")));
            }
        };
        let has_dropped_m = AtomicBool::new(false);
        let context = context.clone();
        Ok(Self {
            format,
            schema,
            is_for_spreadsheet: options.is_for_spreadsheet,
            omits_header: options.omits_header,
            separator: options.separator,
            keys,
            geometry,
            transformer,
            kept_crs,
            has_dropped_m,
            context,
        })
    }

    /// What comes before the rows.
    pub fn start(&self) -> String {
        match self.format {
            Format::Csv | Format::Tsv if !self.omits_header => {
                let mut out = String::from(if self.is_for_spreadsheet { "\u{feff}" } else { "" });
                for (i, field) in self.schema.fields().iter().enumerate() {
                    if i > 0 {
                        out.push(self.separator());
                    }
                    let start = out.len();
                    out.push_str(field.name());
                    self.protect_cell(&mut out, start, true);
                    // Without quotes a reader would take the header for data, or another character for the
                    // separator.
                    let name = &out[start..];
                    if name.parse::<f64>().is_ok()
                        || (!name.starts_with('"') && name.contains([';', '\t', ',', '|']))
                    {
                        out.replace_range(start.., &format!("\"{}\"", field.name()));
                    }
                }
                out + "\n"
            }
            Format::Json => "[".into(),
            Format::GeoJson => {
                let member = |crs: &Crs| {
                    format!(r#""crs":{},"#, json!({"type": "name", "properties": {"name": crs.definition()}}))
                };
                format!(
                    r#"{{"type":"FeatureCollection",{}"features":["#,
                    self.kept_crs.as_ref().map(member).unwrap_or_default()
                )
            }
            _ => String::new(),
        }
    }

    /// Formats the rows of a batch, with the separator that joins them to earlier rows.
    pub fn rows(&self, batch: &RecordBatch) -> Result<String> {
        let columns = self
            .schema
            .fields()
            .iter()
            .zip(batch.columns())
            .map(|(field, column)| CellFormatter::new(field, column));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let mut out = String::new();
        for row in 0..batch.num_rows() {
            out.push_str(if matches!(self.format, Format::Json | Format::GeoJson) { ",\n" } else { "" });
            match self.format {
                Format::Csv | Format::Tsv => self.csv_row(&columns, row, &mut out)?,
                Format::Json => self.json_object(&columns, row, &mut out)?,
                _ => self.feature(&columns, row, &mut out)?,
            }
            out.push_str(if matches!(self.format, Format::Json | Format::GeoJson) { "" } else { "\n" });
        }
        Ok(out)
    }

    /// Removes that separator from the first rows of the output.
    pub fn as_first<'a>(&self, rows: &'a str) -> &'a str {
        if matches!(self.format, Format::Json | Format::GeoJson) {
            rows.strip_prefix(',').unwrap_or(rows)
        } else {
            rows
        }
    }

    /// What comes after the rows.
    pub fn end(&self) -> &'static str {
        match self.format {
            Format::Json => "\n]\n",
            Format::GeoJson => "\n]}\n",
            _ => "",
        }
    }

    fn feature(&self, columns: &[CellFormatter<'_>], row: usize, out: &mut String) -> Result<()> {
        out.push_str(r#"{"type":"Feature","properties":"#);
        self.json_object(columns, row, out)?;
        out.push_str(r#","geometry":"#);
        match self.geometry.map(|i| columns[i].geometry(row)).transpose()?.flatten() {
            Some(mut geometry) => {
                if let Some(transformer) = &self.transformer {
                    geometry = transformer
                        .apply(geometry)
                        .map_err(|cause| Error::Data(format!("GeoJSON is in lon/lat, but {cause}")))?;
                }
                if geometry.dims.m && !self.has_dropped_m.swap(true, Relaxed) {
                    self.context.warn("GeoJSON holds no M values, so they are left out");
                }
                geojson::write(&geometry, None, Precision::Exact, out);
            }
            None => out.push_str("null"),
        }
        out.push('}');
        Ok(())
    }

    fn json_object(&self, columns: &[CellFormatter<'_>], row: usize, out: &mut String) -> Result<()> {
        out.push('{');
        for (position, i) in (0..columns.len()).filter(|i| Some(*i) != self.geometry).enumerate() {
            out.extend([if position == 0 { "" } else { "," }, &self.keys[i]]);
            columns[i].write_json(row, out)?;
        }
        out.push('}');
        Ok(())
    }

    fn separator(&self) -> char {
        self.separator.unwrap_or(if self.format == Format::Tsv { '\t' } else { ',' })
    }

    fn csv_row(&self, columns: &[CellFormatter<'_>], row: usize, out: &mut String) -> Result<()> {
        let start = out.len();
        self.csv_cells(columns, row, false, out)?;
        // With tabs and line ends inside quotes, the lines of one row can look like several rows of a file
        // that never quotes. Quoting all its cells tells the two apart; see `csv::quotes`.
        let text = &out[start..];
        if self.format == Format::Tsv
            && text.contains(['\n', '\r'])
            && text.matches('\t').count() >= columns.len()
        {
            out.truncate(start);
            self.csv_cells(columns, row, true, out)?;
        }
        Ok(())
    }

    fn csv_cells(
        &self,
        columns: &[CellFormatter<'_>],
        row: usize,
        quotes_all: bool,
        out: &mut String,
    ) -> Result<()> {
        for (i, (column, field)) in columns.iter().zip(self.schema.fields()).enumerate() {
            if i > 0 {
                out.push(self.separator());
            }
            let start = out.len();
            column.write(row, out)?;
            if !column.is_null(row) {
                let values = if let DataType::Dictionary(_, values) = field.data_type() {
                    values
                } else {
                    field.data_type()
                };
                self.protect_cell(out, start, !values.is_numeric());
                if quotes_all && !out[start..].starts_with('"') {
                    out.insert(start, '"');
                    out.push('"');
                }
            }
        }
        Ok(())
    }

    /// Quotes also tell an empty text from NULL, and keep the spaces around a text.
    fn protect_cell(&self, out: &mut String, start: usize, is_text: bool) {
        let may_be_formula = |text: &str| {
            text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@'])
        };
        if self.is_for_spreadsheet && is_text && may_be_formula(&out[start..]) {
            out.insert(start, '\'');
        }
        let text = &out[start..];
        // In some countries a spreadsheet splits at semicolons, and what follows one would be a cell of its own.
        // With one column, nothing else tells a reader which mark is no separator.
        let may_split =
            (self.is_for_spreadsheet || self.keys.len() == 1) && text.contains([';', '\t', ',', '|']);
        if text.is_empty()
            || text.trim_ascii() != text
            || text.contains([self.separator(), '"', '\n', '\r'])
            || may_split
        {
            let quoted = format!("\"{}\"", text.replace('"', "\"\""));
            out.replace_range(start.., &quoted);
        }
    }
}

//! CSV with WKT, hex WKB or coordinate columns.
//!
//! Opening reads the whole file once, so that each column's type fits all its rows. A scan then
//! parses only the columns that are needed, a chunk for each worker.

mod layout;
mod records;
mod rows;
mod survey;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use kelir_core::Result;
use kelir_core::plugin::{Batches, ColumnEstimate, Estimate, Source, batch_of, lazily};
use kelir_geometry::encoding::wkt;
use kelir_geometry::{Crs, Xy};

use self::layout::Layout;
use self::rows::Rows;
use self::survey::{ColumnSurvey, Survey};
use crate::Warn;
use crate::cell::{float, typed_column};
use crate::columns::{GeometryColumn, Names, geometry_field};
use crate::input::Input;

const LONGITUDES: [&str; 7] =
    ["longitude", "lon", "lng", "long", "decimallongitude", "longitudedeg", "londeg"];
const LATITUDES: [&str; 5] = ["latitude", "lat", "decimallatitude", "latitudedeg", "latdeg"];
const EASTINGS: [&str; 5] = ["x", "easting", "xcoord", "xcoordinate", "pointx"];
const NORTHINGS: [&str; 5] = ["y", "northing", "ycoord", "ycoordinate", "pointy"];
const GEOMETRY_NAMES: [&str; 5] = ["geom", "geometry", "thegeom", "wkt", "wkb"];

#[derive(Debug)]
struct Table {
    input: Input,
    separator: u8,
    width: usize,
}

/// Where a column's values come from.
#[derive(Debug, Clone, Copy)]
enum Origin {
    Cells(usize),
    Geometries(usize),
    Coordinates(usize, usize),
}

#[derive(Debug, Clone)]
pub(crate) struct CsvFile {
    table: Arc<Table>,
    is_utf8: bool,
    chunks: Arc<[Range<u64>]>,
    schema: SchemaRef,
    origins: Vec<Origin>,
    estimate: Estimate,
}

/// A name without its case, punctuation and spaces.
fn plain(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_ascii_lowercase()
}

/// The two columns that make a point, and its CRS.
fn coordinates(names: &[String]) -> Option<(usize, usize, Option<Crs>)> {
    let find = |spellings: &[&str]| {
        spellings.iter().find_map(|spelling| names.iter().position(|name| plain(name) == *spelling))
    };
    let lon_lat = find(&LONGITUDES).zip(find(&LATITUDES)).map(|(x, y)| (x, y, Some(Crs::LON_LAT)));
    lon_lat.or_else(|| find(&EASTINGS).zip(find(&NORTHINGS)).map(|(x, y)| (x, y, None)))
}

/// One bad value must be an error, and not turn the whole column into text.
fn holds_geometry(name: &str, column: &ColumnSurvey) -> bool {
    column.geometries * 2 > column.values
        || (GEOMETRY_NAMES.contains(&plain(name).as_str()) && (column.geometries > 0 || column.values == 0))
}

impl CsvFile {
    pub fn open(input: Input, warn: Warn<'_>) -> Result<Self> {
        let Layout { separator, names: header, title_rows, start } = Layout::of(&input)?;
        let table = Table { input, separator, width: header.len() };
        let survey = Survey::of(&table, start)?;
        if title_rows > 0 {
            warn(&format!("took the {title_rows} rows above the header for titles"));
        }
        if survey.short_rows > 0 {
            warn(&format!(
                "{} rows have fewer cells than the header; the missing ones are NULL",
                survey.short_rows
            ));
        }
        let (mut names, mut columns) = (Names::default(), Vec::new());
        for (i, (name, column)) in header.iter().zip(&survey.columns).enumerate() {
            let name = match name.as_str() {
                "" if column.values == 0 => continue,
                "" => names.unique(&format!("column{}", i + 1)),
                given => names.unique(given),
            };
            let width = column.bytes as f64 / survey.rows.max(1) as f64;
            if !holds_geometry(&name, column) {
                columns.push((
                    Field::new(name, column.fit.data_type(separator == b';'), true),
                    Origin::Cells(i),
                    width,
                ));
            } else if column.srids.len() > 1 {
                let cause = format!(
                    "it mixes the SRIDs {:?}; a column has one CRS, so split the file by SRID",
                    column.srids
                );
                return Err(table.input.fault_at(format_args!("column {name}"), cause));
            } else {
                columns.push((
                    geometry_field(&name, column.srids.first().copied().map(Crs::Srid)),
                    Origin::Geometries(i),
                    width,
                ));
            }
        }
        let has_geometry = columns.iter().any(|(_, origin, _)| matches!(origin, Origin::Geometries(_)));
        if let Some((x, y, crs)) = coordinates(&header).filter(|_| !has_geometry) {
            columns.push((geometry_field(&names.unique("geom"), crs), Origin::Coordinates(x, y), 21.0));
        }
        let mut estimate = Estimate::new(survey.rows as f64, vec![ColumnEstimate::default(); columns.len()]);
        estimate.columns.iter_mut().zip(&columns).for_each(|(column, (_, _, width))| column.width = *width);
        estimate.exact = true;
        Ok(Self {
            table: Arc::new(table),
            is_utf8: survey.is_utf8,
            chunks: survey.chunks.into(),
            origins: columns.iter().map(|(_, origin, _)| *origin).collect(),
            schema: Arc::new(Schema::new(columns.into_iter().map(|(field, ..)| field).collect::<Vec<_>>())),
            estimate,
        })
    }

    fn parse(&self, chunk: Range<u64>) -> Result<Vec<RecordBatch>> {
        let text = self.table.input.read(chunk.clone())?;
        let (mut rows, mut batches) = (Rows::new(&self.table, chunk.start, &text), Vec::new());
        while rows.fill()? {
            let columns = self
                .schema
                .fields()
                .iter()
                .zip(&self.origins)
                .map(|(field, origin)| self.column(&rows, field, *origin));
            batches.push(batch_of(&self.schema, columns.collect::<Result<_>>()?, rows.len())?);
        }
        Ok(batches)
    }

    fn column(&self, rows: &Rows<'_>, field: &Field, origin: Origin) -> Result<ArrayRef> {
        let values = |i: usize| rows.column(i).map(|cell| cell.value());
        let mut geometries = GeometryColumn::default();
        match origin {
            Origin::Cells(i) if *field.data_type() == DataType::Utf8 => {
                let texts = rows
                    .column(i)
                    .map(|cell| (cell.quoted || !cell.bytes.is_empty()).then(|| cell.text(self.is_utf8)));
                return Ok(Arc::new(StringArray::from_iter(texts)));
            }
            Origin::Cells(i) => {
                let unfit = |row| {
                    rows.fault(
                        row,
                        field.name(),
                        format_args!("the value is outside what {} holds", field.data_type()),
                    )
                };
                return typed_column(values(i), field.data_type()).map_err(unfit);
            }
            Origin::Geometries(i) => {
                for (row, value) in values(i).enumerate() {
                    if let Some(point) = value.and_then(wkt::as_point) {
                        geometries.push_point(point);
                        continue;
                    }
                    let parsed = value.map(wkt::read_any).transpose();
                    let parsed = parsed.map_err(|cause| {
                        rows.fault(row, field.name(), format_args!("{cause}; mend or empty that geometry"))
                    })?;
                    geometries.push(parsed.as_ref().map(|(geometry, _)| geometry));
                }
            }
            Origin::Coordinates(x, y) => {
                for (row, pair) in values(x).zip(values(y)).enumerate() {
                    let number = |value: Option<&[u8]>| {
                        let wrong = |text| {
                            rows.fault(
                                row,
                                field.name(),
                                format_args!(
                                    "the coordinate \"{}\" is no number; mend or empty it",
                                    String::from_utf8_lossy(text)
                                ),
                            )
                        };
                        value.map_or(Ok(f64::NAN), |text| float(text).ok_or_else(|| wrong(text)))
                    };
                    let (x, y) = (number(pair.0)?, number(pair.1)?);
                    if x.is_nan() || y.is_nan() {
                        geometries.push(None)
                    } else {
                        geometries.push_point(Xy::new(x, y))
                    }
                }
            }
        }
        Ok(geometries.finish())
    }
}

impl Source for CsvFile {
    fn name(&self) -> String {
        self.table.input.name().to_owned()
    }

    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn estimate(&self) -> Estimate {
        self.estimate.clone()
    }

    fn read(&self, columns: &[usize]) -> Result<Vec<Batches>> {
        let origins = columns.iter().map(|&i| self.origins[i]).collect();
        let narrowed =
            Arc::new(Self { schema: Arc::new(self.schema.project(columns)?), origins, ..self.clone() });
        let part = |chunk: &Range<u64>| {
            let (file, chunk) = (narrowed.clone(), chunk.clone());
            lazily(move || Ok(Box::new(file.parse(chunk)?.into_iter().map(Ok))))
        };
        Ok(self.chunks.iter().map(part).collect())
    }
}

//! GeoParquet 1.1, with a column of bounding boxes by which readers can skip row groups.

use std::io::Write;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float32Array, RecordBatch, StructArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field, Fields, IntervalUnit, Schema, SchemaRef};
use kelir_core::plugin::batch_of;
use kelir_core::{Error, Result};

use kelir_geometry::{Bounds, Crs, GeometryType};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use serde_json::{Map, Value, json};

use super::{Sink, temporal};
use crate::columns::{UniqueNames, bounding_boxes, geography_bounding_boxes};
use crate::parquet::{ADDED_BOXES, OWN_METADATA};

const ROW_GROUP_ROWS: usize = 1 << 17;
const ROW_GROUP_BYTES: usize = 64 << 20;
const SIDES: [&str; 4] = ["xmin", "ymin", "xmax", "ymax"];

/// Writes batches as one Parquet file, which is GeoParquet if they have a geometry column.
pub struct ParquetWriter<W: Write + Send> {
    writer: ArrowWriter<W>,
    /// The columns as they are stored, without the boxes and with them.
    own: SchemaRef,
    stored: SchemaRef,
    /// The first geometry column, and the box around what has been written of it.
    primary: Option<(usize, Bounds)>,
    /// Whether that column has spherical edges.
    is_geography: bool,
    geo: Value,
}

fn unwritable(error: parquet::errors::ParquetError) -> Error {
    Error::Data(format!("cannot write Parquet: {error}"))
}

/// The type as it is stored. Older readers do not support Arrow's view types.
fn stored_type(data_type: &DataType) -> Option<DataType> {
    let item = |field: &Arc<Field>| {
        Some(Arc::new(field.as_ref().clone().with_data_type(stored_type(field.data_type())?)))
    };
    Some(match data_type {
        DataType::BinaryView => DataType::Binary,
        DataType::Utf8View => DataType::Utf8,
        DataType::Dictionary(_, values) => stored_type(values)?,
        DataType::List(items) => DataType::List(item(items)?),
        DataType::LargeList(items) => DataType::LargeList(item(items)?),
        DataType::FixedSizeList(items, size) => DataType::FixedSizeList(item(items)?, *size),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(item).collect::<Option<_>>()?),
        DataType::Interval(IntervalUnit::MonthDayNano) => DataType::Utf8,
        DataType::Union(..) => return None,
        other => other.clone(),
    })
}

fn box_fields() -> Fields {
    SIDES.iter().map(|side| Field::new(*side, DataType::Float32, true)).collect()
}

/// GeoParquet allows no other notation.
fn projjson(crs: &Crs, column: &str) -> Result<Value> {
    if let Some(json) = crs.to_projjson() {
        return Ok(json);
    }
    // A number that nobody defines is only a label, as in PostGIS.
    if let Some(code) = crs.portable().srid() {
        let axes = [("X", "east"), ("Y", "north")].map(|(name, direction)| {
            json!({"name": name, "abbreviation": name, "direction": direction, "unit": "unity"})
        });
        return Ok(json!({
            "type": "EngineeringCRS",
            "name": crs.definition(),
            "datum": {"name": "unknown"},
            "coordinate_system": {"subtype": "Cartesian", "axis": axes},
            "id": {"authority": crs.portable().authority(), "code": code},
        }));
    }
    Err(Error::Query(format!(
        "GeoParquet needs PROJJSON, and Kelir has none for {crs}, the CRS of {column}: give the CRS by a code or as \
         WKT, or drop it with ST_SetSRID({column}, 0)"
    )))
}

fn describe(geometry: &GeometryType, name: &str) -> Result<Value> {
    let mut column = json!({"encoding": "WKB", "geometry_types": []});
    match &geometry.crs {
        Some(crs) if *crs == Crs::LON_LAT => {}
        Some(crs) => column["crs"] = projjson(crs, name)?,
        None => column["crs"] = Value::Null,
    }
    if geometry.is_geography {
        column["edges"] = "spherical".into();
    }
    Ok(column)
}

impl<W: Write + Send> ParquetWriter<W> {
    /// Starts a file for batches with this schema.
    pub fn new(out: W, schema: &Schema) -> Result<Self> {
        let mut names = UniqueNames::default();
        let mut fields = Vec::new();
        let mut columns = Map::new();
        let mut primary = None;
        let mut properties = WriterProperties::builder().set_compression(Compression::SNAPPY);
        for (i, field) in schema.fields().iter().enumerate() {
            let name = names.unique(field.name());
            if let Some(geometry) = GeometryType::from_metadata(field.metadata()) {
                columns.insert(name.clone(), describe(&geometry, &name)?);
                primary = primary.or(Some((i, Bounds::EMPTY)));
                properties = properties.set_column_dictionary_enabled(name.as_str().into(), false);
                properties =
                    properties.set_column_statistics_enabled(name.as_str().into(), EnabledStatistics::Chunk);
            }
            let unfit = || {
                Error::Query(format!(
                    "Parquet cannot hold the column {name}, of type {}: cast it to text",
                    field.data_type()
                ))
            };
            let data_type = stored_type(field.data_type()).ok_or_else(unfit)?;
            fields.push(Field::new(name, data_type, true));
        }
        let own = Arc::new(Schema::new(fields.clone()));
        let mut geo = Value::Null;
        if let Some((i, _)) = primary {
            let name = fields[i].name().clone();
            let boxes = names.unique("bbox");
            let paths: Map<_, _> =
                SIDES.iter().map(|side| (side.to_string(), json!([boxes, side]))).collect();
            columns[&name]["covering"] = json!({"bbox": paths});
            geo = json!({"version": "1.1.0", "primary_column": name, "columns": columns});
            fields.push(Field::new(boxes, DataType::Struct(box_fields()), true));
        }
        let stored = Arc::new(Schema::new(fields));
        let writer =
            ArrowWriter::try_new(out, stored.clone(), Some(properties.build())).map_err(unwritable)?;
        let first = schema.fields().iter().find_map(|field| GeometryType::from_metadata(field.metadata()));
        let is_geography = first.is_some_and(|geometry| geometry.is_geography);
        Ok(Self { writer, own, stored, primary, is_geography, geo })
    }

    /// Adds rows.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let strict = CastOptions { safe: false, ..CastOptions::default() };
        let mut columns = Vec::new();
        for (column, field) in batch.columns().iter().zip(self.own.fields()) {
            columns.push(cast_with_options(&temporal::for_parquet(column)?, field.data_type(), &strict)?);
        }
        if let Some((i, extent)) = &mut self.primary {
            let column = batch.column(*i);
            let boxes =
                if self.is_geography { geography_bounding_boxes(column)? } else { bounding_boxes(column)? };
            *extent = boxes.iter().fold(*extent, |all, one| all.union(one));
            columns.push(box_column(&boxes));
        }
        self.writer.write(&batch_of(&self.stored, columns, batch.num_rows())?).map_err(unwritable)?;
        if self.writer.in_progress_rows() >= ROW_GROUP_ROWS
            || self.writer.in_progress_size() >= ROW_GROUP_BYTES
        {
            self.end_row_group()?;
        }
        Ok(())
    }

    /// Ends the current row group.
    pub fn end_row_group(&mut self) -> Result<()> {
        self.writer.flush().map_err(unwritable)
    }

    /// Writes the footer. The file cannot be read without it.
    pub fn finish(mut self) -> Result<W> {
        if let Some((i, Bounds { min, max })) = self.primary {
            if (max.x - min.x + max.y - min.y).is_finite() {
                self.geo["columns"][self.own.field(i).name()]["bbox"] = json!([min.x, min.y, max.x, max.y]);
            }
            let own = json!({"version": 1, ADDED_BOXES: self.stored.field(self.own.fields().len()).name()});
            self.writer.append_key_value_metadata(KeyValue::new("geo".into(), self.geo.to_string()));
            self.writer.append_key_value_metadata(KeyValue::new(OWN_METADATA.into(), own.to_string()));
        }
        self.writer.into_inner().map_err(unwritable)
    }
}

impl<W: Write + Send> Sink for ParquetWriter<W> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        Self::write(self, batch)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Self::finish(*self).map(drop)
    }
}

/// Rounded outwards.
fn box_column(boxes: &[Bounds]) -> ArrayRef {
    let side = |i: usize| {
        Arc::new(Float32Array::from_iter(
            boxes.iter().map(|one| (!one.is_empty()).then(|| one.outer_sides()[i])),
        )) as ArrayRef
    };
    Arc::new(StructArray::new(
        box_fields(),
        (0..4).map(side).collect(),
        Some(boxes.iter().map(|one| !one.is_empty()).collect()),
    ))
}

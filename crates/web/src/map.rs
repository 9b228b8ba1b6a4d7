//! A result as GeoJSON in longitude and latitude: its features, or beyond what a page can draw, counts by cell.

use std::collections::BTreeMap;
use std::fmt::Write;

use kelir::arrow::array::{ArrayRef, AsArray, BinaryViewArray, RecordBatch};
use kelir::arrow::compute::cast;
use kelir::arrow::datatypes::{DataType, Field, Float64Type, Int64Type, TimeUnit};
use kelir::geo::{Coord, Rect};
use kelir::{CellFormatter, Error, Result, WebGeometry};
use serde_json::{Map, Value, json};

use crate::catalog::Kind;
use crate::results::{CachedResult, cell};

pub(crate) const MAX_FEATURES: usize = 100_000;
const MAX_TEXT_BYTES: usize = 128 << 20;
const MAX_CHARACTERS: usize = 80;
const CELLS_ACROSS: f64 = 200.0;

/// GeoJSON features, without the enclosing collection.
struct Rendered {
    /// The features, separated by commas.
    text: String,
    extent: Option<Rect>,
    /// The number of rows that the features represent.
    rows: usize,
}

fn union(extent: Option<Rect>, more: Rect) -> Option<Rect> {
    let extent = extent.unwrap_or(more);
    let min = [extent.min(), more.min()];
    let max = [extent.max(), more.max()];
    Some(Rect::new(
        (min[0].x.min(min[1].x), min[0].y.min(min[1].y)),
        (max[0].x.max(max[1].x), max[0].y.max(max[1].y)),
    ))
}

struct Mapper<'a> {
    cached: &'a CachedResult,
    column: usize,
    geometry: WebGeometry,
}

impl<'a> Mapper<'a> {
    fn of(cached: &'a CachedResult) -> Result<Self> {
        for (column, field) in cached.schema.fields().iter().enumerate() {
            if let Some(geometry) = WebGeometry::of(field)? {
                return Ok(Self { cached, column, geometry });
            }
        }
        Err(Error::Query("the result has no geometry to map".into()))
    }

    fn values(&self, batch: &RecordBatch) -> Result<BinaryViewArray> {
        Ok(cast(batch.column(self.column), &DataType::BinaryView)?.as_binary_view().clone())
    }

    /// `None` if they are too many or too large.
    fn features(&self) -> Result<Option<Rendered>> {
        let mut text = String::new();
        let mut extent = None;
        let mut count = 0;
        let mut first = 0;
        for batch in &self.cached.batches {
            let columns = batch
                .columns()
                .iter()
                .zip(self.cached.schema.fields())
                .map(|(column, field)| properties(column, field));
            let mut columns = columns.collect::<Result<Vec<_>>>()?;
            for (row, wkb) in self.values(batch)?.iter().enumerate() {
                let Some((geometry, bounds)) = wkb.and_then(|wkb| self.geometry.geojson(wkb)) else {
                    continue;
                };
                let values = columns
                    .iter_mut()
                    .enumerate()
                    .filter_map(|(i, values)| Some((format!("c{i}"), values.get_mut(row)?.take())));
                let values =
                    Value::Object(values.filter(|(_, value)| !value.is_null()).collect::<Map<_, _>>());
                let separator = if count > 0 { "," } else { "" };
                _ = write!(
                    text,
                    r#"{separator}{{"type":"Feature","id":{},"properties":{values},"geometry":{geometry}}}"#,
                    first + row
                );
                extent = union(extent, bounds);
                count += 1;
                if count > MAX_FEATURES || text.len() > MAX_TEXT_BYTES {
                    return Ok(None);
                }
            }
            first += batch.num_rows();
        }
        Ok(Some(Rendered { text, extent, rows: count }))
    }

    /// Counts rows by grid cell, assigning each by the centre of its bounding box.
    fn cells(&self) -> Result<Rendered> {
        let mut centres = Vec::new();
        for batch in &self.cached.batches {
            centres.extend(
                self.values(batch)?.iter().filter_map(|wkb| Some(self.geometry.bounds(wkb?)?.center())),
            );
        }
        let extent = centres.iter().map(|&centre| Rect::new(centre, centre)).fold(None, union);
        let (corner, size) =
            extent.map_or((Coord::zero(), 0.0), |all| (all.min(), all.width().max(all.height())));
        let side = (size / CELLS_ACROSS).max(1e-6);
        let mut counts = BTreeMap::new();
        for centre in &centres {
            let Coord { x, y } = (*centre - corner) / side;
            *counts.entry((x as u32, y as u32)).or_insert(0u64) += 1;
        }
        let feature = |(id, ((column, row), count)): (usize, ((u32, u32), u64))| {
            let x = corner.x + f64::from(column) * side;
            let y = corner.y + f64::from(row) * side;
            let right = x + side;
            let top = (y + side).min(90.0);
            let ring = [[x, y], [right, y], [right, top], [x, top], [x, y]];
            let geometry = json!({"type": "Polygon", "coordinates": [ring]});
            json!({"type": "Feature", "id": id, "properties": {"count": count}, "geometry": geometry})
                .to_string()
        };
        let text = counts.into_iter().enumerate().map(feature).collect::<Vec<_>>().join(",");
        Ok(Rendered { text, extent, rows: centres.len() })
    }
}

/// What the map colours and filters by; nothing for geometry.
fn properties(column: &ArrayRef, field: &Field) -> Result<Vec<Value>> {
    Ok(match Kind::of(field) {
        Kind::Geometry => Vec::new(),
        Kind::Boolean => column.as_boolean().iter().map(Value::from).collect(),
        // Through text, since Arrow's direct cast can miss the nearest float.
        Kind::Number if column.data_type().is_decimal() => {
            let floats = cast(&cast(column, &DataType::Utf8)?, &DataType::Float64)?;
            floats.as_primitive::<Float64Type>().iter().map(Value::from).collect()
        }
        Kind::Number => {
            cast(column, &DataType::Float64)?.as_primitive::<Float64Type>().iter().map(Value::from).collect()
        }
        Kind::Time => {
            let milliseconds =
                cast(column, &DataType::Timestamp(TimeUnit::Millisecond, Some("+00:00".into())))?;
            cast(&milliseconds, &DataType::Int64)?
                .as_primitive::<Int64Type>()
                .iter()
                .map(Value::from)
                .collect()
        }
        Kind::Text => {
            let formatter = CellFormatter::new(field, column)?;
            (0..column.len())
                .map(|row| cell(&formatter, row, MAX_CHARACTERS).map(Value::from))
                .collect::<Result<_>>()?
        }
    })
}

pub(crate) fn geojson(cached: &CachedResult) -> Result<String> {
    let mapper = Mapper::of(cached)?;
    let features = mapper.features()?;
    let is_aggregated = features.is_none();
    let Rendered { text: features, extent, rows: count } = features.map_or_else(|| mapper.cells(), Ok)?;
    let bbox = json!(extent.map(|all| [all.min().x, all.min().y, all.max().x, all.max().y]));
    let unmapped = cached.rows - count;
    Ok(format!(
        r#"{{"type":"FeatureCollection","bbox":{bbox},"is_aggregated":{is_aggregated},"unmapped":{unmapped},"features":[{features}]}}"#
    ))
}

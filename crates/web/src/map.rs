//! A result as GeoJSON in longitude and latitude: its features, or beyond what a page can draw, counts by cell.

use std::collections::BTreeMap;
use std::fmt::Write;

use kelir::arrow::array::{ArrayRef, AsArray, RecordBatch};
use kelir::arrow::compute::cast;
use kelir::arrow::datatypes::{DataType, Field, Float64Type, Int64Type, TimeUnit};
use kelir::{CellFormatter, Crs, Error, GeometryType, Result};
use kelir_geometry::encoding::{Precision, geojson};
use kelir_geometry::ops::Transformer;
use kelir_geometry::{Bounds, Geometry, Xy};
use serde_json::{Map, Value, json};

use crate::catalog::Kind;
use crate::results::{Kept, cell};

pub(crate) const MOST_FEATURES: usize = 100_000;
const MOST_TEXT_BYTES: usize = 128 << 20;
const MOST_CHARACTERS: usize = 80;
const CELLS_ACROSS: f64 = 200.0;

/// About a centimetre.
const PRECISION: Precision = Precision::Decimals(7);

/// Longitudes up to 360 are common, and the map wraps them.
const GLOBE: Bounds = Bounds::new(-360.0, -90.0, 360.0, 90.0);

struct Shown<'a> {
    kept: &'a Kept,
    column: usize,
    transformer: Option<Transformer>,
}

impl<'a> Shown<'a> {
    fn of(kept: &'a Kept) -> Result<Self> {
        let mut fields = kept.schema.fields().iter().enumerate();
        let found =
            fields.find_map(|(i, field)| Some((i, GeometryType::from_metadata(field.metadata())?.crs)));
        let (column, crs) = found.ok_or_else(|| Error::Query("the result has no geometry to map".into()))?;
        let transformer = crs.filter(|crs| *crs != Crs::LON_LAT).map(|crs| {
            let srid = crs
                .srid()
                .ok_or_else(|| Error::Query(format!("the map cannot show {crs}, which has no EPSG code")))?;
            Transformer::new(srid, 4326).map_err(|error| Error::Data(error.to_string()))
        });
        Ok(Self { kept, column, transformer: transformer.transpose()? })
    }

    /// For each row, its geometry and its box, unless it has none that lies on the globe.
    fn geometries(&self, batch: &RecordBatch) -> Result<Vec<Option<(Geometry, Bounds)>>> {
        let shown = |wkb: Option<&[u8]>| {
            let geometry = self
                .transformer
                .iter()
                .try_fold(Geometry::from_wkb(wkb?).ok()?, |own, to| to.apply(own))
                .ok()?;
            let bounds = geometry.body.bounds();
            (!bounds.is_empty() && GLOBE.expanded(0.0, 1e-6).covers(&bounds)).then_some((geometry, bounds))
        };
        Ok(cast(batch.column(self.column), &DataType::BinaryView)?
            .as_binary_view()
            .iter()
            .map(shown)
            .collect())
    }

    /// The features, their extent and their number; `None` if they are too many or too large.
    fn features(&self) -> Result<Option<(String, Bounds, usize)>> {
        let (mut text, mut extent, mut count, mut first) = (String::new(), Bounds::EMPTY, 0, 0);
        for batch in &self.kept.batches {
            let columns = batch
                .columns()
                .iter()
                .zip(self.kept.schema.fields())
                .map(|(column, field)| properties(column, field));
            let mut columns = columns.collect::<Result<Vec<_>>>()?;
            for (row, shown) in self.geometries(batch)?.into_iter().enumerate() {
                let Some((geometry, bounds)) = shown else { continue };
                let values = columns
                    .iter_mut()
                    .enumerate()
                    .filter_map(|(i, values)| Some((format!("c{i}"), values.get_mut(row)?.take())));
                let values =
                    Value::Object(values.filter(|(_, value)| !value.is_null()).collect::<Map<_, _>>());
                let separator = if count > 0 { "," } else { "" };
                _ = write!(
                    text,
                    r#"{separator}{{"type":"Feature","id":{},"properties":{values},"geometry":"#,
                    first + row
                );
                geojson::write(&geometry, None, PRECISION, &mut text);
                text.push('}');
                (extent, count) = (extent.union(&bounds), count + 1);
                if count > MOST_FEATURES || text.len() > MOST_TEXT_BYTES {
                    return Ok(None);
                }
            }
            first += batch.num_rows();
        }
        Ok(Some((text, extent, count)))
    }

    /// A row counts in the cell of the middle of its box.
    fn cells(&self) -> Result<(String, Bounds, usize)> {
        let mut middles = Vec::new();
        for batch in &self.kept.batches {
            middles.extend(self.geometries(batch)?.into_iter().flatten().map(|(_, bounds)| bounds.centre()));
        }
        let extent = Bounds::around(middles.iter().copied());
        let side = (extent.width().max(extent.height()) / CELLS_ACROSS).max(1e-6);
        let mut counts = BTreeMap::new();
        for Xy { x, y } in &middles {
            *counts
                .entry((((x - extent.min.x) / side) as u32, ((y - extent.min.y) / side) as u32))
                .or_insert(0u64) += 1;
        }
        let feature = |(id, ((column, row), count)): (usize, ((u32, u32), u64))| {
            let (x, y) = (extent.min.x + f64::from(column) * side, extent.min.y + f64::from(row) * side);
            let mut text =
                format!(r#"{{"type":"Feature","id":{id},"properties":{{"count":{count}}},"geometry":"#);
            geojson::write(
                &Geometry::rectangle(&Bounds::new(x, y, x + side, (y + side).min(90.0))),
                None,
                PRECISION,
                &mut text,
            );
            text + "}"
        };
        Ok((counts.into_iter().enumerate().map(feature).collect::<Vec<_>>().join(","), extent, middles.len()))
    }
}

/// What the map colours and filters by; nothing for geometry.
fn properties(column: &ArrayRef, field: &Field) -> Result<Vec<Value>> {
    Ok(match Kind::of(field) {
        Kind::Geometry => Vec::new(),
        Kind::Boolean => column.as_boolean().iter().map(Value::from).collect(),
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
                .map(|row| cell(&formatter, row, MOST_CHARACTERS).map(Value::from))
                .collect::<Result<_>>()?
        }
    })
}

pub(crate) fn geojson(kept: &Kept) -> Result<String> {
    let shown = Shown::of(kept)?;
    let features = shown.features()?;
    let is_aggregated = features.is_none();
    let (features, Bounds { min, max }, count) = features.map_or_else(|| shown.cells(), Ok)?;
    let (bbox, unmapped) = (json!((count > 0).then_some([min.x, min.y, max.x, max.y])), kept.rows - count);
    Ok(format!(
        r#"{{"type":"FeatureCollection","bbox":{bbox},"is_aggregated":{is_aggregated},"unmapped":{unmapped},"features":[{features}]}}"#
    ))
}

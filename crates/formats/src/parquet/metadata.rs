//! What the footer says: which columns are geometry, and how large everything is.

use arrow::array::ArrayRef;
use arrow::datatypes::Field;
use kelir_core::plugin::common::ScalarValue;
use kelir_core::plugin::{Estimate, Range};
use kelir_geometry::{Crs, GeometryType};
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::basic::LogicalType;
use serde_json::Value;

use super::geometry::Encoding;
use crate::Warn;

pub(super) struct StoredGeometry {
    pub encoding: Encoding,
    pub crs: Option<Crs>,
    extent: Vec<Range>,
    has_curved_edges: bool,
}

fn key_value<'a>(file: &'a ArrowReaderMetadata, key: &str) -> Option<&'a str> {
    file.metadata()
        .file_metadata()
        .key_value_metadata()?
        .iter()
        .find(|pair| pair.key == key)?
        .value
        .as_deref()
}

/// For each column, its geometry by GeoParquet's metadata, Parquet's own type or GeoArrow's tag.
pub(super) fn geometry_columns(
    file: &ArrowReaderMetadata,
    warn: Warn<'_>,
) -> Result<Vec<Option<StoredGeometry>>, String> {
    let geo = key_value(file, "geo").map(serde_json::from_str::<Value>).transpose();
    let geo = geo
        .map_err(|error| format!("its GeoParquet metadata is not valid JSON: {error}"))?
        .unwrap_or_default();
    let mut all = Vec::new();
    for (field, stored) in file.schema().fields().iter().zip(file.parquet_schema().root_schema().get_fields())
    {
        let wkb = |crs, has_curved_edges| StoredGeometry {
            encoding: Encoding::Wkb,
            crs,
            extent: Vec::new(),
            has_curved_edges,
        };
        let named = |crs: &Option<String>| {
            let text = crs.as_deref().map(|text| {
                text.strip_prefix("projjson:").and_then(|key| key_value(file, key)).unwrap_or(text)
            });
            text.map_or(Some(Crs::LON_LAT), |text| (text != "srid:0").then(|| Crs::parse(text)))
        };
        let geometry = match (geo["columns"].get(field.name()), stored.get_basic_info().logical_type_ref()) {
            (Some(described), _) => Some(from_geoparquet(described, field)?),
            (_, Some(LogicalType::Geometry(own))) => Some(wkb(named(&own.crs), false)),
            (_, Some(LogicalType::Geography(own))) => Some(wkb(named(&own.crs), true)),
            _ => GeometryType::from_metadata(field.metadata())
                .map(|tagged| wkb(tagged.crs, tagged.is_geography)),
        };
        if geometry.as_ref().is_some_and(|geometry| geometry.has_curved_edges) {
            warn(&format!(
                "the column {} is geography; its edges are taken as straight in longitude and latitude",
                field.name()
            ));
        }
        all.push(geometry);
    }
    Ok(all)
}

fn from_geoparquet(described: &Value, field: &Field) -> Result<StoredGeometry, String> {
    let name = described["encoding"].as_str().unwrap_or("WKB");
    let corners: Vec<f64> =
        described["bbox"].as_array().into_iter().flatten().filter_map(Value::as_f64).collect();
    let (low, high) = corners.split_at(corners.len() / 2);
    Ok(StoredGeometry {
        encoding: Encoding::named(name)
            .ok_or_else(|| format!("the column {} has the unknown encoding {name}", field.name()))?,
        crs: described.get("crs").map_or(Some(Crs::LON_LAT), Crs::from_json),
        extent: low
            .iter()
            .zip(high)
            .take(2)
            .map(|(&min, &max)| Range { min, max })
            .filter(|range| range.width() >= 0.0)
            .collect(),
        has_curved_edges: described["edges"].as_str().is_some_and(|edges| edges != "planar"),
    })
}

pub(super) fn estimate(file: &ArrowReaderMetadata, geometries: &[Option<StoredGeometry>]) -> Estimate {
    let (groups, leaves) = (file.metadata().row_groups(), file.parquet_schema());
    let rows: f64 = groups.iter().map(|group| group.num_rows() as f64).sum();
    let mut bytes = vec![0.0; geometries.len()];
    for (leaf, chunk) in groups.iter().flat_map(|group| group.columns().iter().enumerate()) {
        bytes[leaves.get_column_root_idx(leaf)] +=
            chunk.unencoded_byte_array_data_bytes().unwrap_or(chunk.uncompressed_size()) as f64;
    }
    let mut estimate = Estimate::of_schema(rows, file.schema());
    estimate.exact = true;
    for (i, (column, field)) in estimate.columns.iter_mut().zip(file.schema().fields()).enumerate() {
        if !field.data_type().is_primitive() {
            column.width = bytes[i] / rows.max(1.0);
        }
        column.ranges = geometries[i].as_ref().map_or_else(
            || value_range(file, field).into_iter().collect(),
            |geometry| geometry.extent.clone(),
        );
        if let ([range], true) = (&column.ranges[..], field.data_type().is_integer()) {
            column.distinct = Some(rows.min(range.width() + 1.0));
        }
    }
    estimate
}

fn value_range(file: &ArrowReaderMetadata, field: &Field) -> Option<Range> {
    field.data_type().is_primitive().then_some(())?;
    let statistics = StatisticsConverter::try_new(field.name(), file.schema(), file.parquet_schema()).ok()?;
    let groups = file.metadata().row_groups();
    let ends = [statistics.row_group_mins(groups).ok()?, statistics.row_group_maxes(groups).ok()?];
    let each = |ends: ArrayRef| {
        (0..ends.len()).filter_map(move |i| Range::of(&ScalarValue::try_from_array(&ends, i).ok()?))
    };
    ends.into_iter().flat_map(each).reduce(Range::union)
}

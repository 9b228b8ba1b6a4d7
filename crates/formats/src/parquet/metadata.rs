//! Which columns of a file are geometry, and how they are stored.

use arrow::datatypes::Field;

use kelir_geometry::{Crs, GeometryType};
use parquet::arrow::arrow_reader::ArrowReaderMetadata;

use parquet::basic::LogicalType;
use serde_json::Value;

use super::geometry::Encoding;
use crate::Warn;

pub(super) struct StoredGeometry {
    pub encoding: Encoding,
    pub crs: Option<Crs>,
    /// The least x and y, then the greatest.
    pub extent: Option<[f64; 4]>,
    /// The paths of the columns that hold those four for each row.
    pub covering: Option<[Vec<String>; 4]>,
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
            extent: None,
            covering: None,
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
    let path =
        |side: &str| serde_json::from_value::<Vec<String>>(described["covering"]["bbox"][side].clone()).ok();
    let paths: Option<Vec<_>> = ["xmin", "ymin", "xmax", "ymax"].into_iter().map(path).collect();
    Ok(StoredGeometry {
        encoding: Encoding::named(name)
            .ok_or_else(|| format!("the column {} has the unknown encoding {name}", field.name()))?,
        crs: described.get("crs").map_or(Some(Crs::LON_LAT), Crs::from_json),
        extent: (low.len() >= 2).then(|| [low[0], low[1], high[0], high[1]]),
        covering: paths.and_then(|paths| paths.try_into().ok()),
        has_curved_edges: described["edges"].as_str().is_some_and(|edges| edges != "planar"),
    })
}

/// The key of Kelir's own note in a footer, and in that the name of the column of boxes that it added.
pub(crate) const OWN_METADATA: &str = "kelir";
pub(crate) const ADDED_BOXES: &str = "added_boxes";

/// The number of columns without the boxes that Kelir's writer put last, which were not the table's.
pub(super) fn own_columns(file: &ArrowReaderMetadata) -> usize {
    let note = key_value(file, OWN_METADATA)
        .and_then(|text| serde_json::from_str::<Value>(text).ok())
        .unwrap_or_default();
    let fields = file.schema().fields();
    fields.len() - usize::from(fields.last().is_some_and(|last| note[ADDED_BOXES] == **last.name()))
}

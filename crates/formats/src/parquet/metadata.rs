//! Which columns of a file are geometry, and how they are stored.

use kelir_geometry::Crs;
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::basic::LogicalType;
use serde_json::Value;

use crate::columns::stored::{Encoding, StoredGeometry, geo_metadata};
use crate::read::OpenContext;

fn key_value<'a>(file: &'a ArrowReaderMetadata, key: &str) -> Option<&'a str> {
    file.metadata()
        .file_metadata()
        .key_value_metadata()?
        .iter()
        .find(|pair| pair.key == key)?
        .value
        .as_deref()
}

/// For each column, its geometry if it has any.
pub(super) fn geometry_columns(
    file: &ArrowReaderMetadata,
    opening: &OpenContext,
) -> Result<Vec<Option<StoredGeometry>>, String> {
    let geo = geo_metadata(key_value(file, "geo"))?;
    let fields = file.schema().fields();
    opening.options.check_columns(&fields.iter().map(|field| field.name().as_str()).collect::<Vec<_>>())?;
    let named = |crs: &Option<String>| {
        let text = crs
            .as_deref()
            .map(|text| text.strip_prefix("projjson:").and_then(|key| key_value(file, key)).unwrap_or(text));
        text.map_or(Some(Crs::LON_LAT), |text| (text != "srid:0").then(|| Crs::parse(text)))
    };
    let has_own_boxes = own_columns(file) < fields.len();
    let each = fields.iter().zip(file.parquet_schema().root_schema().get_fields()).map(|(field, stored)| {
        let own = match stored.get_basic_info().logical_type_ref() {
            Some(LogicalType::Geometry(own)) => {
                Some(StoredGeometry::new(Encoding::Wkb, named(&own.crs), false))
            }
            Some(LogicalType::Geography(own)) => {
                Some(StoredGeometry::new(Encoding::Wkb, named(&own.crs), true))
            }
            _ => None,
        };
        let mut found = StoredGeometry::of(field, &geo, own, opening)?;
        // Only a test in the plane skips by boxes, as after `::geometry`. Another writer's box on the sphere
        // need not hold the shape in the plane: it may leave out the longitude of a vertex at a pole.
        if let Some(geometry) = &mut found
            && geometry.is_geography
            && !has_own_boxes
        {
            geometry.covering = None;
        }
        Ok(found)
    });
    each.collect()
}

/// The footer key of Kelir's own metadata, and the member of it that names the added bounding box column.
pub(crate) const OWN_METADATA: &str = "kelir";
pub(crate) const ADDED_BOXES: &str = "added_boxes";

/// The number of columns, not counting the bounding box column that Kelir's writer appends.
pub(super) fn own_columns(file: &ArrowReaderMetadata) -> usize {
    let note = key_value(file, OWN_METADATA)
        .and_then(|text| serde_json::from_str::<Value>(text).ok())
        .filter(|note| note["version"] == 1)
        .unwrap_or_default();
    let fields = file.schema().fields();
    fields.len() - usize::from(fields.last().is_some_and(|last| note[ADDED_BOXES] == **last.name()))
}

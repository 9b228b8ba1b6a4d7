//! Finding and describing the geometry columns of a schema.

use arrow::datatypes::{Field, Schema};
use kelir_core::plugin::Estimate;
use kelir_geometry::GeometryType;

pub(crate) fn geometry_columns(schema: &Schema) -> Vec<usize> {
    (0..schema.fields().len())
        .filter(|&i| GeometryType::from_metadata(schema.field(i).metadata()).is_some())
        .collect()
}

/// A column's type, with the CRS of geometry, for messages and for comparing two.
pub(crate) fn type_name(field: &Field) -> String {
    let Some(geometry) = GeometryType::from_metadata(field.metadata()) else {
        return field.data_type().to_string();
    };
    let name = if geometry.is_geography { "geography" } else { "geometry" };
    match geometry.crs {
        Some(crs) => format!("{name} in {crs}"),
        None => format!("{name} with no CRS"),
    }
}

/// The estimate for a table of which only the row count and the total size of its geometry are known.
pub(crate) fn estimate_of(schema: &Schema, rows: usize, geometry_bytes: u64) -> Estimate {
    let mut estimate = Estimate::of_schema(rows as f64, schema);
    estimate.exact = true;
    for i in geometry_columns(schema) {
        estimate.columns[i].width = geometry_bytes as f64 / rows.max(1) as f64;
    }
    estimate
}

/// The position of the geometry column of that name, or of the only one.
pub(crate) fn geometry_column(schema: &Schema, name: Option<&str>) -> Result<usize, String> {
    let all = geometry_columns(schema);
    let names = || all.iter().map(|&i| schema.field(i).name().as_str()).collect::<Vec<_>>().join(", ");
    match (name, &all[..]) {
        (_, []) => Err("it has no geometry column".into()),
        (None, [only]) => Ok(*only),
        (None, _) => Err(format!("it has several geometry columns: name one of {}", names())),
        (Some(name), _) => {
            let named = all.iter().find(|&&i| schema.field(i).name().eq_ignore_ascii_case(name));
            named.copied().ok_or_else(|| format!("it has no geometry column {name}, only {}", names()))
        }
    }
}

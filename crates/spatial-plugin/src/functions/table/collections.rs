//! One geometry from many, which are the rows of a group or the items of an array.

use kelir_core::arrow::array::AsArray;
use kelir_geometry::encoding::wkt;
use kelir_geometry::{Dims, Geometry, geos};

use super::*;

fn collect(parts: Vec<Geometry>) -> Outcome {
    if parts.is_empty() { Ok(Output::Null) } else { ok(Geometry::collect(parts)?) }
}

fn union(parts: Vec<Geometry>) -> Outcome {
    if parts.is_empty() { Ok(Output::Null) } else { ok(geos::union_all(parts)?) }
}

/// As in PostGIS, the result has Z only if the first item has, even if that is empty.
fn union_of_items(arguments: &Arguments<'_>) -> Outcome {
    let items = arguments.geometries(0)?;
    let Some(has_z) = items.first().map(|first| first.dims.z) else { return Ok(Output::Null) };
    ok(geos::union_all(items)?.map(|merged| if has_z { merged } else { merged.with_dims(Dims::default()) }))
}

fn line(parts: &[Geometry]) -> Outcome {
    if parts.is_empty() { Ok(Output::Null) } else { ok(Geometry::line_through(parts)?) }
}

fn read_items(arguments: &Arguments<'_>) -> Outcome {
    let texts = arguments.items(0);
    let mut items = Vec::new();
    for text in texts.as_string::<i32>() {
        items.push(match text.map(|text| wkt::read_any(text.as_bytes())).transpose()? {
            Some((_, Some(1..))) => return refuse("an item names an SRID: cast each item ::geometry".into()),
            item => item.map(|(geometry, _)| geometry),
        });
    }
    ok(Output::list(items))
}

pub(super) static ALL: &[Function] = &[
    Function::new("ST_Collect", &[GEOMS], Kind::Geometry, "Gathers the items of an array into one multi-geometry or collection.")
        .row(|a| collect(a.geometries(0)?))
        .example("ST_Collect(ARRAY[ST_Point(1, 2), ST_Point(5, 3)])"),
    Function::new("ST_Collect", &[GEOM], Kind::Geometry, "Gathers all geometries into one multi-geometry or collection.")
        .aggregate(|rows| collect(rows.geometries()?))
        .example("ST_Collect(geom) FROM (VALUES (ST_Point(1, 2)), (ST_Point(5, 3))) t(geom)"),
    Function::new("ST_Union", &[GEOMS], Kind::Geometry, "Merges the items of an array into one geometry.")
        .geos(union_of_items)
        .compared(Comparison::Vertices)
        .z_since_geos(12)
        .partial()
        .example("ST_Union(ARRAY[ST_MakeEnvelope(0, 0, 2, 2), ST_MakeEnvelope(1, 1, 3, 3)])"),
    Function::new("ST_Union", &[GEOM], Kind::Geometry, "Merges all geometries into one.")
        .aggregate(|rows| union(rows.geometries()?))
        .unordered()
        .with_geos()
        .compared(Comparison::Vertices)
        .z_since_geos(12)
        .partial()
        .example("ST_Union(geom) FROM (VALUES (ST_MakeEnvelope(0, 0, 2, 2)), (ST_MakeEnvelope(1, 1, 3, 3))) t(geom)"),
    Function::new("ST_MakeLine", &[GEOMS], Kind::Geometry, "Makes a line through the points and lines of an array.")
        .row(|a| line(&a.geometries(0)?))
        .example("ST_MakeLine(ARRAY[ST_Point(1, 2), ST_Point(5, 3), ST_Point(6, 0)])"),
    Function::new("ST_MakeLine", &[GEOM], Kind::Geometry, "Makes a line through all points and lines, in `ORDER BY` order. One point gives one vertex.")
        .aggregate(|rows| line(&rows.geometries()?))
        .example("ST_MakeLine(ST_Point(i, i * i) ORDER BY i) FROM generate_series(1, 3) i"),
    Function::new("geometry[](text[])", &[parameter("wkt", Kind::Array(&Kind::Text))], Kind::GEOMETRIES, "Reads each item.")
        .row(read_items),
];

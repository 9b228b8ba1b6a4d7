//! Making geometry, and writing it out.

use kelir_geometry::encoding::{Precision, geojson, wkb, wkt};
use kelir_geometry::ops::geohash;
use kelir_geometry::{Body, Bounds, Crs, Dims, Geometry, Vertex};

use super::*;
use crate::functions::ANY_SRID;
use crate::functions::CrsRule::{Embedded, LonLat};
use crate::functions::OnGeography::Same;

const X: Parameter = float("x");
const Y: Parameter = float("y");
const Z: Parameter = float("z");
const M: Parameter = float("m");

/// The point of the first arguments, which are its ordinates in order.
fn point(arguments: &Arguments<'_>, z: bool, m: bool) -> Outcome {
    let optional = |present: bool, i: usize| if present { arguments.float(i) } else { 0.0 };
    let flat = Geometry::point(arguments.float(0), arguments.float(1));
    let raised = flat.map_vertices(|vertex| Vertex {
        z: optional(z, 2),
        m: optional(m, 2 + usize::from(z)),
        ..vertex
    });
    ok(Geometry { dims: Dims { z, m }, ..raised })
}

fn line(ends: [Geometry; 2]) -> Outcome {
    match ends.iter().find(|end| !matches!(end.body, Body::Point(_) | Body::Line(_))) {
        Some(other) => refuse(format!("it needs points or lines, but got a {}", other.body.kind().name())),
        None => ok(Geometry::line_through(&ends)?),
    }
}

fn collect(arguments: &Arguments<'_>) -> Outcome {
    match (arguments.is_null(0), arguments.is_null(1)) {
        (true, true) => Ok(Output::Null),
        (true, false) => ok(arguments.geometry(1)?),
        (false, true) => ok(arguments.geometry(0)?),
        (false, false) => ok(Geometry::collect(vec![arguments.geometry(0)?, arguments.geometry(1)?])?),
    }
}

/// `geometry`, unless its `own` CRS is another than binding has given to its column by the SRID `accepted`.
pub(super) fn in_column(geometry: Geometry, own: Option<Crs>, accepted: i32) -> Outcome {
    match own {
        Some(own) if accepted != ANY_SRID && own.srid() != Some(accepted) => {
            let column = Crs::from_srid(accepted).map_or("has no CRS".into(), |crs| format!("is in {crs}"));
            let srid = own.srid().map_or("srid".into(), |srid| srid.to_string());
            refuse(format!(
                "a value is in {own}, but its column {column}; if all values are in that CRS, declare it with \
                 ST_SetSRID(…, {srid}) or ::geometry(Geometry, {srid}), and else read those of each CRS apart"
            ))
        }
        _ => ok(geometry),
    }
}

pub(super) fn from_text(arguments: &Arguments<'_>) -> Outcome {
    let (geometry, srid) = wkt::read_any(arguments.text(0).as_bytes())?;
    in_column(geometry, srid.and_then(Crs::from_srid), arguments.integer(2))
}

pub(super) fn from_wkb(arguments: &Arguments<'_>) -> Outcome {
    let (geometry, srid) = wkb::read(arguments.bytes(0))?;
    in_column(geometry, srid.and_then(Crs::from_srid), arguments.integer(2))
}

fn from_geojson(arguments: &Arguments<'_>) -> Outcome {
    let text = arguments.text(0);
    let named = if text.contains("crs") { Crs::of_geojson(text) } else { None };
    in_column(geojson::read(text)?, Some(named.unwrap_or(Crs::LON_LAT)), arguments.integer(1))
}

pub(super) static CONSTRUCTORS: &[Function] = &[
    Function::new(
        "ST_Point",
        &[X, Y, SRID.or(0.0)],
        Kind::Geometry,
        "Makes a point. For longitude and latitude, `x` is the longitude.",
    )
    .row(|a| point(a, false, false))
    .example("ST_Point(11.58, 48.14, 4326)"),
    Function::new(
        "ST_PointZ",
        &[X, Y, Z, SRID.or(0.0)],
        Kind::Geometry,
        "Makes a point with the height `z`.",
    )
    .row(|a| point(a, true, false))
    .example("ST_PointZ(1, 2, 3)"),
    Function::new(
        "ST_PointM",
        &[X, Y, M, SRID.or(0.0)],
        Kind::Geometry,
        "Makes a point with the measure `m`.",
    )
    .row(|a| point(a, false, true))
    .also(&["ST_MakePointM"])
    .example("ST_PointM(1, 2, 3)"),
    Function::new(
        "ST_PointZM",
        &[X, Y, Z, M, SRID.or(0.0)],
        Kind::Geometry,
        "Makes a point with the height `z` and the measure `m`.",
    )
    .row(|a| point(a, true, true))
    .example("ST_PointZM(1, 2, 3, 4)"),
    Function::new("ST_MakePoint", &[X, Y], Kind::Geometry, "Makes a point with no CRS.")
        .row(|a| point(a, false, false))
        .example("ST_MakePoint(1, 2)"),
    Function::new("ST_MakePoint", &[X, Y, Z], Kind::Geometry, "Makes a point with the height `z`.")
        .row(|a| point(a, true, false))
        .example("ST_MakePoint(1, 2, 3)"),
    Function::new(
        "ST_MakePoint",
        &[X, Y, Z, M],
        Kind::Geometry,
        "Makes a point with the height `z` and the measure `m`.",
    )
    .row(|a| point(a, true, true))
    .example("ST_MakePoint(1, 2, 3, 4)"),
    Function::new(
        "ST_MakeEnvelope",
        &[float("xmin"), float("ymin"), float("xmax"), float("ymax"), SRID.or(0.0)],
        Kind::Geometry,
        "Makes a rectangular polygon from its smallest and largest coordinates.",
    )
    .row(|a| ok(Geometry::rectangle(&Bounds::new(a.float(0), a.float(1), a.float(2), a.float(3)))))
    .example("ST_MakeEnvelope(0, 0, 4, 3)"),
    Function::new(
        "ST_MakeLine",
        &[A, B],
        Kind::Geometry,
        "Makes a line through the vertices of `a` and then of `b`, which are points or lines.",
    )
    .row(|a| line([a.geometry(0)?, a.geometry(1)?]))
    .example("ST_MakeLine(ST_Point(1, 1), ST_Point(4, 5))"),
    Function::new(
        "ST_MakePolygon",
        &[parameter("shell", Kind::Geometry)],
        Kind::Geometry,
        "Makes a polygon whose outer ring is the closed line `shell`.",
    )
    .row(|a| constructors::polygon(a, Vec::new()))
    .example("ST_MakePolygon('LINESTRING(0 0,4 0,4 3,0 0)'::geometry)"),
    Function::new(
        "ST_Collect",
        &[A, B],
        Kind::Geometry,
        "Gathers two geometries into a multi-geometry or collection. If one is NULL, returns the other.",
    )
    .row(collect)
    .called_on_null()
    .example("ST_Collect(ST_Point(1, 1), ST_Point(4, 5))"),
    Function::new(
        "ST_GeomFromText",
        &[parameter("wkt", Kind::Text), SRID.or(0.0), SRID_OF_INPUT],
        Kind::Geometry,
        "Reads WKT, EWKT or hex WKB. An SRID in the text must be [that of the column](spatial.md#crs).",
    )
    .row(from_text)
    .crs(Embedded)
    .also(&["ST_GeomFromEWKT", "ST_GeometryFromText", "ST_WKTToSQL"])
    .example("ST_GeomFromText('POINT(1 2)', 4326)"),
    Function::new(
        "ST_GeomFromWKB",
        &[parameter("wkb", Kind::Bytes), SRID.or(0.0), SRID_OF_INPUT],
        Kind::Geometry,
        "Reads WKB or EWKB. An SRID in the bytes must be [that of the column](spatial.md#crs).",
    )
    .relabel(wkb::is_canonical, from_wkb)
    .crs(Embedded)
    .also(&["ST_GeomFromEWKB", "ST_WKBToSQL"])
    .example("ST_GeomFromWKB(ST_AsBinary(ST_Point(1, 2)))"),
    Function::new(
        "ST_GeomFromGeoJSON",
        &[parameter("json", Kind::Text), SRID_OF_INPUT],
        Kind::Geometry,
        "Reads a GeoJSON geometry, in longitude and latitude unless its `crs` names [another](spatial.md#crs).",
    )
    .row(from_geojson)
    .crs(LonLat)
    .example(r#"ST_GeomFromGeoJSON('{"type":"Point","coordinates":[1,2]}')"#),
];

const DECIMALS: Parameter = integer("maxdecimaldigits");

fn text(arguments: &Arguments<'_>, write: impl FnOnce(&Geometry, Precision, &mut String)) -> Outcome {
    let mut text = String::new();
    write(&arguments.geometry(0)?, Precision::Decimals(arguments.integer(1).max(0) as usize), &mut text);
    ok(text)
}

pub(super) fn srid(arguments: &Arguments<'_>, i: usize) -> Option<i32> {
    Some(arguments.integer(i)).filter(|srid| *srid > 0)
}

fn extended_wkb(arguments: &Arguments<'_>) -> kelir_geometry::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    wkb::write_extended(&arguments.geometry(0)?, srid(arguments, 1), &mut bytes);
    Ok(bytes)
}

pub(super) fn hex(bytes: &[u8]) -> String {
    const DIGITS: &[u8; 16] = b"0123456789ABCDEF";
    let halves = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xF]);
    halves.map(|half| char::from(DIGITS[usize::from(half)])).collect()
}

/// The cast to `json`, which writes more digits than `ST_AsGeoJSON` and names EPSG:4326 too.
fn to_json(arguments: &Arguments<'_>) -> Outcome {
    let crs = srid(arguments, 1).map(|srid| format!("EPSG:{srid}"));
    let mut json = String::new();
    geojson::write(&arguments.geometry(0)?, crs.as_deref(), Precision::Decimals(15), &mut json);
    ok(json)
}

pub(super) static OUTPUTS: &[Function] = &[
    Function::new(
        "ST_AsText",
        &[GEOM, DECIMALS.or(15.0)],
        Kind::Text,
        "Writes a geometry as WKT, with at most `maxdecimaldigits` digits after the point.",
    )
    .row(|a| text(a, wkt::write))
    .geography(Same)
    .example("ST_AsText('POINT(1 2)'::geometry)"),
    Function::new(
        "ST_AsEWKT",
        &[GEOM, DECIMALS.or(15.0), SRID_OF_INPUT],
        Kind::Text,
        "Writes a geometry as WKT with its SRID, with at most `maxdecimaldigits` digits after the point.",
    )
    .row(|a| text(a, |geometry, precision, out| wkt::write_extended(geometry, srid(a, 2), precision, out)))
    .geography(Same)
    .example("ST_AsEWKT(ST_Point(11.58, 48.14, 4326))"),
    Function::new("ST_AsBinary", &[GEOM], Kind::Bytes, "Writes a geometry as little-endian ISO WKB.")
        .relabel(wkb::is_canonical, |a| of(a, |geometry| geometry.to_wkb()))
        .geography(Same)
        .example("ST_AsBinary('POINT(1 2)'::geometry)"),
    Function::new(
        "ST_AsEWKB",
        &[GEOM, SRID_OF_INPUT],
        Kind::Bytes,
        "Writes a geometry as little-endian EWKB, which includes its SRID.",
    )
    .row(|a| ok(extended_wkb(a)?))
    .geography(Same)
    .example("ST_AsEWKB(ST_Point(11.58, 48.14, 4326))"),
    Function::new(
        "ST_AsHEXEWKB",
        &[GEOM, SRID_OF_INPUT],
        Kind::Text,
        "Writes a geometry as EWKB in hexadecimal digits, as a cast to `text` does.",
    )
    .row(|a| ok(hex(&extended_wkb(a)?)))
    .geography(Same)
    .example("ST_AsHEXEWKB(ST_Point(11.58, 48.14, 4326))"),
    Function::new("json(geometry)", &[GEOM, SRID_OF_INPUT], Kind::Text, "Writes GeoJSON.").row(to_json),
    Function::new("json(geography)", &[GEOM, SRID_OF_INPUT], Kind::Text, "Writes the text form as a string.")
        .row(|a| ok(format!("\"{}\"", hex(&extended_wkb(a)?)))),
    Function::new(
        "ST_GeoHash",
        &[GEOM, integer("maxchars").or(0.0)],
        Kind::Text,
        "Returns the geohash of a geometry's centre. With 0 `maxchars`, the cell holds all of it.",
    )
    .row(|a| {
        let bounds = wkb::bounds(a.bytes(0))?;
        let characters = usize::try_from(a.integer(1)).ok().filter(|length| *length > 0);
        ok((!bounds.is_empty()).then(|| geohash::encode(&bounds, characters)).transpose()?)
    })
    .geography(Same)
    .example("ST_GeoHash(ST_Point(11.58, 48.14, 4326), 5)"),
];

//! Polygons from rings, geohash cells, and the readers that take only one type.

use kelir_core::arrow::array::Array;
use kelir_geometry::encoding::boxes::{BoxType, Corners};
use kelir_geometry::ops::geohash;
use kelir_geometry::{Body, Bounds, Geometry};

use super::editors::line_of;
use super::encodings::{from_text, from_wkb};
use super::*;
use crate::functions::CrsRule::Embedded;

const SHELL: Parameter = parameter("shell", Kind::Geometry);
const GEOHASH: &[Parameter] = &[text("hash"), integer("precision").or_null()];

macro_rules! text_reader {
    ($name:literal, $kind:ident, $example:literal) => {
        Function::new(
            $name,
            &[text("wkt"), SRID.or(0.0), SRID_OF_INPUT],
            Kind::Geometry,
            concat!("Reads a ", stringify!($kind), " from WKT. Other types give NULL."),
        )
        .row(|a| only(kelir_geometry::Kind::$kind, from_text(a)?))
        .crs(Embedded)
        .example(concat!($name, "('", $example, "')"))
    };
}

macro_rules! wkb_reader {
    ($name:literal, $kind:ident, $example:literal) => {
        Function::new(
            $name,
            &[parameter("wkb", Kind::Bytes), SRID.or(0.0), SRID_OF_INPUT],
            Kind::Geometry,
            concat!("Reads a ", stringify!($kind), " from WKB. Other types give NULL."),
        )
        .row(|a| only(kelir_geometry::Kind::$kind, from_wkb(a)?))
        .crs(Embedded)
        .example(concat!($name, "(ST_AsBinary('", $example, "'::geometry))"))
    };
}

fn only(kind: kelir_geometry::Kind, read: Output) -> Outcome {
    match read {
        Output::Geometry(geometry) if geometry.body.kind() == kind => ok(geometry),
        _ => Ok(Output::Null),
    }
}

/// The polygon whose shell is the first argument.
pub(super) fn polygon(arguments: &Arguments<'_>, holes: Vec<Geometry>) -> Outcome {
    let shell = arguments.geometry(0)?;
    let dims = shell.dims;
    let mut rings = Vec::new();
    for mut line in [shell].into_iter().chain(holes) {
        if line.dims != dims {
            return refuse("the shell and the holes must agree in Z and M".into());
        }
        let ring = std::mem::take(line_of(&mut line)?);
        if ring.is_empty() {
            return refuse("a ring must not be empty".into());
        }
        rings.push(ring);
    }
    // Reading it back checks that each ring is closed and long enough.
    ok(Geometry::from_wkb(&Geometry { dims, body: Body::Polygon(rings) }.to_wkb())?)
}

fn polygon_with_holes(arguments: &Arguments<'_>) -> Outcome {
    if arguments.items(1).null_count() > 0 {
        return refuse("a hole must not be NULL".into());
    }
    polygon(arguments, arguments.geometries(1)?)
}

/// The cell of the first `precision` characters, or of all if that is NULL or negative.
fn geohash_cell(arguments: &Arguments<'_>) -> kelir_geometry::Result<Bounds> {
    let hash = arguments.text(0);
    let length = if arguments.is_null(1) { None } else { usize::try_from(arguments.integer(1)).ok() };
    geohash::decode(length.and_then(|length| hash.get(..length)).unwrap_or(hash))
}

pub(super) static ALL: &[Function] = &[
    Function::new(
        "ST_MakePolygon",
        &[SHELL, parameter("holes", Kind::GEOMETRIES)],
        Kind::Geometry,
        "Makes a polygon from the closed line `shell`, and a closed line for each hole.",
    )
    .row(polygon_with_holes)
    .example("ST_MakePolygon('LINESTRING(0 0,9 0,9 9,0 0)', ARRAY['LINESTRING(5 1,8 1,8 4,5 1)'::geometry])"),
    Function::new(
        "ST_Polygon",
        &[SHELL, SRID],
        Kind::Geometry,
        "Makes a polygon from the closed line `shell`, and declares its CRS.",
    )
    .row(|a| polygon(a, Vec::new()))
    .example("ST_Polygon('LINESTRING(0 0,4 0,4 3,0 0)'::geometry, 4326)"),
    Function::new(
        "ST_GeomFromGeoHash",
        GEOHASH,
        Kind::Geometry,
        "Returns the cell of a geohash's first `precision` characters as a rectangle, in degrees.",
    )
    .row(|a| ok(Geometry::rectangle(&geohash_cell(a)?)))
    .example("ST_GeomFromGeoHash('u281z')"),
    Function::new(
        "ST_PointFromGeoHash",
        GEOHASH,
        Kind::Geometry,
        "Returns the centre of a geohash's cell, in degrees.",
    )
    .row(|a| {
        let centre = geohash_cell(a)?.centre();
        ok(Geometry::point(centre.x, centre.y))
    })
    .example("ST_PointFromGeoHash('u281z', 3)"),
    Function::new(
        "ST_Box2dFromGeoHash",
        GEOHASH,
        Kind::BOX2D,
        "Returns the cell of a geohash as a box, in degrees.",
    )
    .row(|a| {
        let Bounds { min, max } = geohash_cell(a)?;
        ok(Corners { min: [min.x, min.y, 0.0], max: [max.x, max.y, 0.0] }.to_stored(BoxType::Box2d))
    })
    .example("ST_Box2dFromGeoHash('u281z')"),
    text_reader!("ST_PointFromText", Point, "POINT(1 2)"),
    text_reader!("ST_LineFromText", LineString, "LINESTRING(0 0,4 3)"),
    text_reader!("ST_PolygonFromText", Polygon, "POLYGON((0 0,4 0,4 3,0 0))").also(&["ST_PolyFromText"]),
    text_reader!("ST_MPointFromText", MultiPoint, "MULTIPOINT(0 0,4 3)").also(&["ST_MultiPointFromText"]),
    text_reader!("ST_MLineFromText", MultiLineString, "MULTILINESTRING((0 0,4 3))")
        .also(&["ST_MultiLineStringFromText"]),
    text_reader!("ST_MPolyFromText", MultiPolygon, "MULTIPOLYGON(((0 0,4 0,4 3,0 0)))")
        .also(&["ST_MultiPolygonFromText"]),
    text_reader!("ST_GeomCollFromText", GeometryCollection, "GEOMETRYCOLLECTION(POINT(1 2))"),
    wkb_reader!("ST_PointFromWKB", Point, "POINT(1 2)"),
    wkb_reader!("ST_LineFromWKB", LineString, "LINESTRING(0 0,4 3)").also(&["ST_LineStringFromWKB"]),
    wkb_reader!("ST_PolygonFromWKB", Polygon, "POLYGON((0 0,4 0,4 3,0 0))").also(&["ST_PolyFromWKB"]),
    wkb_reader!("ST_MPointFromWKB", MultiPoint, "MULTIPOINT(0 0,4 3)").also(&["ST_MultiPointFromWKB"]),
    wkb_reader!("ST_MLineFromWKB", MultiLineString, "MULTILINESTRING((0 0,4 3))")
        .also(&["ST_MultiLineFromWKB"]),
    wkb_reader!("ST_MPolyFromWKB", MultiPolygon, "MULTIPOLYGON(((0 0,4 0,4 3,0 0)))")
        .also(&["ST_MultiPolyFromWKB"]),
    wkb_reader!("ST_GeomCollFromWKB", GeometryCollection, "GEOMETRYCOLLECTION(POINT(1 2))"),
];

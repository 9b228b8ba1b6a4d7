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
const HASH: Parameter = parameter("hash", Kind::Text);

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

fn polygon(shell: Geometry) -> Outcome {
    match &shell.body {
        // Reading it back checks that the ring is closed and long enough.
        Body::Line(ring) => {
            ok(Geometry::from_wkb(&shell.with_body(Body::Polygon(vec![ring.clone()])).to_wkb())?)
        }
        other => refuse(format!("it needs a LineString, but got a {}", other.kind().name())),
    }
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
fn in_column(geometry: Geometry, own: Option<Crs>, accepted: i32) -> Outcome {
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

fn from_text(arguments: &Arguments<'_>) -> Outcome {
    let (geometry, srid) = wkt::read_any(arguments.text(0).as_bytes())?;
    in_column(geometry, srid.and_then(Crs::from_srid), arguments.integer(2))
}

fn from_wkb(arguments: &Arguments<'_>) -> Outcome {
    let (geometry, srid) = wkb::read(arguments.bytes(0))?;
    in_column(geometry, srid.and_then(Crs::from_srid), arguments.integer(2))
}

fn from_geojson(arguments: &Arguments<'_>) -> Outcome {
    let text = arguments.text(0);
    let named = if text.contains("crs") { Crs::of_geojson(text) } else { None };
    in_column(geojson::read(text)?, Some(named.unwrap_or(Crs::LON_LAT)), arguments.integer(1))
}

pub(super) static CONSTRUCTORS: &[Function] = &[
    Function::new("ST_Point", &[X, Y, SRID.or(0.0)], Kind::Geometry, "A point. Longitude comes first.")
        .row(|a| point(a, false, false))
        .postgis("ST_MakePoint({0}, {1})"),
    Function::new("ST_PointZ", &[X, Y, Z, SRID.or(0.0)], Kind::Geometry, "A point with a height.")
        .row(|a| point(a, true, false))
        .postgis("ST_MakePoint({0}, {1}, {2})"),
    Function::new("ST_PointM", &[X, Y, M, SRID.or(0.0)], Kind::Geometry, "A point with a measure.")
        .row(|a| point(a, false, true))
        .postgis("ST_MakePointM({0}, {1}, {2})")
        .also(&["ST_MakePointM"]),
    Function::new(
        "ST_PointZM",
        &[X, Y, Z, M, SRID.or(0.0)],
        Kind::Geometry,
        "A point with a height and a measure.",
    )
    .row(|a| point(a, true, true))
    .postgis("ST_MakePoint({0}, {1}, {2}, {3})"),
    Function::new("ST_MakePoint", &[X, Y], Kind::Geometry, "A point.").row(|a| point(a, false, false)),
    Function::new("ST_MakePoint", &[X, Y, Z], Kind::Geometry, "A point with a height.")
        .row(|a| point(a, true, false)),
    Function::new("ST_MakePoint", &[X, Y, Z, M], Kind::Geometry, "A point with a height and a measure.")
        .row(|a| point(a, true, true)),
    Function::new(
        "ST_MakeEnvelope",
        &[float("xmin"), float("ymin"), float("xmax"), float("ymax"), SRID.or(0.0)],
        Kind::Geometry,
        "A rectangle.",
    )
    .row(|a| ok(Geometry::rectangle(&Bounds::new(a.float(0), a.float(1), a.float(2), a.float(3)))))
    .postgis("ST_MakeEnvelope({0}, {1}, {2}, {3})"),
    Function::new("ST_MakeLine", &[A, B], Kind::Geometry, "A line from one point or line to another.")
        .row(|a| line([a.geometry(0)?, a.geometry(1)?])),
    Function::new(
        "ST_MakePolygon",
        &[parameter("shell", Kind::Geometry)],
        Kind::Geometry,
        "The polygon inside a closed line.",
    )
    .row(|a| polygon(a.geometry(0)?)),
    Function::new(
        "ST_Collect",
        &[A, B],
        Kind::Geometry,
        "Both as one multi-geometry or collection. If one is NULL, the other as it is.",
    )
    .row(collect)
    .called_on_null(),
    Function::new(
        "ST_GeomFromText",
        &[parameter("wkt", Kind::Text), SRID.or(0.0), SRID_OF_INPUT],
        Kind::Geometry,
        "Reads WKT, EWKT or hex WKB. An SRID in the text must be [that of the column](sql.md#crs).",
    )
    .row(from_text)
    // A failing cast is the only way for the server to refuse a value.
    .postgis(
        "ST_SetSRID({0}::geometry, CASE WHEN {2} < 0 OR ST_SRID({0}::geometry) IN (0, {2}) THEN 0 ELSE \
         ('a value is not in the CRS of its column: declare that with ST_SetSRID; its SRID is ' || \
         ST_SRID({0}::geometry))::int4 END)",
    )
    .crs(Embedded)
    .also(&["ST_GeomFromEWKT", "ST_GeometryFromText"]),
    Function::new(
        "ST_GeomFromWKB",
        &[parameter("wkb", Kind::Bytes), SRID.or(0.0), SRID_OF_INPUT],
        Kind::Geometry,
        "Reads WKB or EWKB. An SRID in the bytes must be [that of the column](sql.md#crs).",
    )
    .relabel(wkb::is_canonical, from_wkb)
    .postgis(
        "ST_SetSRID(ST_GeomFromEWKB({0}), CASE WHEN {2} < 0 OR \
         ST_SRID(ST_GeomFromEWKB({0})) IN (0, {2}) THEN 0 ELSE \
         ('a value is not in the CRS of its column: declare that with ST_SetSRID; its SRID is ' || \
         ST_SRID(ST_GeomFromEWKB({0})))::int4 END)",
    )
    .crs(Embedded)
    .also(&["ST_GeomFromEWKB"]),
    Function::new(
        "ST_GeomFromGeoJSON",
        &[parameter("json", Kind::Text), SRID_OF_INPUT],
        Kind::Geometry,
        "Reads a GeoJSON geometry, in longitude and latitude unless a `crs` member names [another CRS](sql.md#crs).",
    )
    .row(from_geojson)
    // The server gives the SRID 0 both to CRS84 and to a name that it does not know, so the name is matched.
    .postgis(
        "ST_SetSRID(ST_GeomFromGeoJSON({0}), CASE WHEN {1} < 0 OR \
         btrim(coalesce({0}::json->'crs'->'properties'->>'name', \
         'EPSG:' || ({0}::json->'crs'->'properties'->>'code'), 'CRS84')) ~* \
         ('(^|[:/])(EPSG|ESRI|SRID)([:/].*)?[:/]' || {1} || '$' || \
         CASE WHEN {1} = 4326 THEN '|(^|[:/])CRS84$|^CRS:84$' ELSE '' END) THEN 0 ELSE \
         ('a value is not in the CRS of its column: declare that with ST_SetSRID; it is ' || \
         left({0}, 200))::int4 END)",
    )
    .crs(LonLat),
    Function::new("ST_GeomFromGeoHash", &[HASH], Kind::Geometry, "The rectangle of a geohash.")
        .row(|a| ok(Geometry::rectangle(&geohash::decode(a.text(0))?)))
        .postgis("ST_SetSRID(ST_GeomFromGeoHash({0}), 0)"),
    Function::new("ST_PointFromGeoHash", &[HASH], Kind::Geometry, "The middle of a geohash.")
        .row(|a| {
            geohash::decode(a.text(0)).map(|cell| Geometry::point(cell.centre().x, cell.centre().y).into())
        })
        .postgis("ST_SetSRID(ST_PointFromGeoHash({0}), 0)"),
];

const DECIMALS: Parameter = integer("decimals");

fn text(arguments: &Arguments<'_>, write: impl FnOnce(&Geometry, Precision, &mut String)) -> Outcome {
    let mut text = String::new();
    write(&arguments.geometry(0)?, Precision::Decimals(arguments.integer(1).max(0) as usize), &mut text);
    ok(text)
}

fn srid(arguments: &Arguments<'_>, i: usize) -> Option<i32> {
    Some(arguments.integer(i)).filter(|srid| *srid > 0)
}

pub(super) static OUTPUTS: &[Function] = &[
    Function::new("ST_AsText", &[GEOM, DECIMALS.or(15.0)], Kind::Text, "WKT.")
        .row(|a| text(a, wkt::write))
        .geography(Same),
    Function::new("ST_AsEWKT", &[GEOM, DECIMALS.or(15.0), SRID_OF_INPUT], Kind::Text, "WKT with the SRID.")
        .row(|a| {
            text(a, |geometry, precision, out| wkt::write_extended(geometry, srid(a, 2), precision, out))
        })
        .postgis("ST_AsEWKT(ST_SetSRID({0}, {2}), {1})")
        .geography(Same),
    Function::new("ST_AsBinary", &[GEOM], Kind::Bytes, "Little-endian ISO WKB.")
        .relabel(wkb::is_canonical, |a| of(a, |geometry| geometry.to_wkb()))
        .postgis("ST_AsBinary({0}, 'NDR')")
        .geography(Same),
    Function::new("ST_AsEWKB", &[GEOM, SRID_OF_INPUT], Kind::Bytes, "Little-endian WKB with the SRID.")
        .row(|a| {
            let mut bytes = Vec::new();
            wkb::write_extended(&a.geometry(0)?, srid(a, 1), &mut bytes);
            ok(bytes)
        })
        .postgis("ST_AsEWKB(ST_SetSRID({0}, {1}), 'NDR')")
        .geography(Same),
    // PostGIS refuses nested collections, and writes invalid JSON for an empty member.
    Function::new(
        "ST_AsGeoJSON",
        &[GEOM, DECIMALS.or(9.0), SRID_OF_INPUT],
        Kind::Text,
        "A GeoJSON geometry, with a `crs` member unless it is longitude and latitude.",
    )
    .row(|a| {
        let crs = srid(a, 2).filter(|srid| *srid != 4326).map(|srid| format!("EPSG:{srid}"));
        text(a, |geometry, precision, out| geojson::write(geometry, crs.as_deref(), precision, out))
    })
    .never_on_postgis()
    .geography(Same),
    Function::new(
        "ST_GeoHash",
        &[GEOM, integer("characters").or(0.0)],
        Kind::Text,
        "The geohash of its middle; with 0, one that holds all of it.",
    )
    .row(|a| {
        let (bounds, characters) =
            (wkb::bounds(a.bytes(0))?, usize::try_from(a.integer(1)).ok().filter(|length| *length > 0));
        ok((!bounds.is_empty()).then(|| geohash::encode(&bounds, characters)).transpose()?)
    })
    .geography(Same),
];

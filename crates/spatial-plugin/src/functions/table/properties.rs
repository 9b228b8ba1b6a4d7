//! The ordinates, orientation and storage of a geometry.

use kelir_geometry::ops::{ordering, summary};
use kelir_geometry::{Body, Vertex, editing};

use super::*;

const IS_GEOGRAPHY: Parameter = boolean("is_geography");

fn extreme(arguments: &Arguments<'_>) -> Outcome {
    let mut keys = Vec::new();
    for i in (0..2).filter(|&i| !arguments.is_null(i)) {
        keys.push((ordering::sort_key(arguments.bytes(i), arguments.integer(4), arguments.boolean(3))?, i));
    }
    let chosen = if arguments.boolean(2) { keys.into_iter().max() } else { keys.into_iter().min() };
    ok(chosen.map(|(_, i)| arguments.geometry(i)).transpose()?)
}

/// The nearest `f32` that is not above `value`.
fn float_below(value: f64) -> f64 {
    let nearest = value as f32;
    f64::from(if f64::from(nearest) > value { nearest.next_down() } else { nearest })
}

fn bounding_diagonal(arguments: &Arguments<'_>) -> Outcome {
    let envelope = arguments.geometry(0)?.expanded(0.0);
    let rounded = |v: Vertex, round: fn(f64) -> f64| Vertex {
        x: round(v.x),
        y: round(v.y),
        z: round(v.z),
        m: round(v.m),
    };
    let ends = match envelope.body.paths()[..] {
        [&[min, _, max, _, _]] if arguments.boolean(1) => vec![min, max],
        [&[min, _, max, _, _]] => vec![rounded(min, float_below), rounded(max, |value| -float_below(-value))],
        _ => Vec::new(),
    };
    ok(envelope.with_body(Body::Line(ends)))
}

fn is_inside_circle(arguments: &Arguments<'_>) -> Outcome {
    let Body::Point(Some(point)) = arguments.geometry(0)?.body else {
        return Ok(Output::Null);
    };
    ok((point.x - arguments.float(1)).hypot(point.y - arguments.float(2)) < arguments.float(3))
}

pub(super) static ALL: &[Function] = &[
    Function::new("ST_HasZ", &[GEOM], Kind::Boolean, "Tests whether a geometry has Z coordinates.")
        .row(|a| of(a, |g| g.dims.z))
        .example("ST_HasZ('POINT Z (1 2 3)'::geometry)"),
    Function::new("ST_HasM", &[GEOM], Kind::Boolean, "Tests whether a geometry has M coordinates.")
        .row(|a| of(a, |g| g.dims.m))
        .example("ST_HasM('POINT Z (1 2 3)'::geometry)"),
    Function::new(
        "ST_Zmflag",
        &[GEOM],
        Kind::SmallInt,
        "Returns 0 for a geometry with only x and y, 1 with M, 2 with Z, and 3 with both.",
    )
    .row(|a| of(a, |g| 2 * i32::from(g.dims.z) + i32::from(g.dims.m)))
    .example("ST_Zmflag('POINT Z (1 2 3)'::geometry)"),
    Function::new(
        "ST_IsPolygonCW",
        &[GEOM],
        Kind::Boolean,
        "Tests whether all shells run clockwise and all holes counterclockwise.",
    )
    .row(|a| of(a, |g| editing::is_clockwise(&g.body)))
    .example("ST_IsPolygonCW('POLYGON((0 0,4 0,4 3,0 0))'::geometry)"),
    Function::new(
        "ST_IsPolygonCCW",
        &[GEOM],
        Kind::Boolean,
        "Tests whether all shells run counterclockwise and all holes clockwise.",
    )
    .row(|a| of(a, |g| editing::is_counterclockwise(&g.body)))
    .example("ST_IsPolygonCCW('POLYGON((0 0,4 0,4 3,0 0))'::geometry)"),
    Function::new(
        "ST_BoundingDiagonal",
        &[GEOM, boolean("fits").or_bool(false)],
        Kind::Geometry,
        "Returns the diagonal of the bounding box, which unless `fits` is rounded outwards to `real`.",
    )
    .row(bounding_diagonal)
    .example("ST_BoundingDiagonal('LINESTRING(0 3,4 0,2 5)'::geometry)"),
    Function::new(
        "ST_Summary",
        &[GEOM, SRID_OF_INPUT],
        Kind::Text,
        "Describes the type, the members and the rings of a geometry.",
    )
    .row(|a| of(a, |g| summary::summary(&g, false, a.integer(1) > 0)))
    .example("ST_Summary('LINESTRING(0 0,4 0,4 3)'::geometry)"),
    Function::new(
        "ST_Summary",
        &[GEOG],
        Kind::Text,
        "Describes the type, the members and the rings of a geography.",
    )
    .row(|a| of(a, |g| summary::summary(&g, true, true)))
    .example("ST_Summary('LINESTRING(0 0,4 0)'::geography)"),
    Function::new(
        "ST_MemSize",
        &[GEOM],
        Kind::Integer,
        "Returns the bytes that a geometry takes in PostGIS, uncompressed.",
    )
    .row(|a| of(a, |g| summary::stored_size(&g)))
    .example("ST_MemSize('LINESTRING(0 0,4 0,4 3)'::geometry)"),
    Function::new(
        "sort_key(geometry)",
        &[GEOM, IS_GEOGRAPHY, SRID_OF_INPUT],
        Kind::Bytes,
        "Gives bytes in the order of PostGIS.",
    )
    .row(|a| ok(ordering::sort_key(a.bytes(0), a.integer(2), a.boolean(1))?)),
    Function::new(
        "extreme(geometry)",
        &[A, B, boolean("is_greatest"), IS_GEOGRAPHY, SRID_OF_INPUT],
        Kind::Geometry,
        "Gives the greater or the lesser in the order of PostGIS, and passes over NULL.",
    )
    .row(extreme)
    .called_on_null(),
];

pub(super) static RELATIONS: &[Function] = &[
    Function::new(
        "ST_OrderingEquals",
        &[A, B],
        Kind::Boolean,
        "Tests whether `a` and `b` have the same type, and the same vertices in the same order.",
    )
    .row(|a| ok(a.geometry(0)?.to_wkb() == a.geometry(1)?.to_wkb()))
    .example("ST_OrderingEquals('LINESTRING(0 0,4 3)'::geometry, 'LINESTRING(4 3,0 0)'::geometry)"),
    Function::new(
        "ST_PointInsideCircle",
        &[GEOM, float("center_x"), float("center_y"), float("radius")],
        Kind::Boolean,
        "Tests whether a point is less than `radius` from the centre. Other types give NULL.",
    )
    .row(is_inside_circle)
    .example("ST_PointInsideCircle(ST_Point(1, 2), 0, 0, 5)"),
];

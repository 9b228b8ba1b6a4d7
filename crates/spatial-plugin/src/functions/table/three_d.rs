//! Distances and lengths that include Z, and the names that stress that others do not.

use kelir_geometry::three_d::Extreme::{self, Farthest, Nearest};
use kelir_geometry::{Body, Geometry, three_d};

use super::editors::line_of;
use super::*;

const DISTANCE: Parameter = parameter("distance", Kind::Distance);

fn distance(arguments: &Arguments<'_>, extreme: Extreme) -> kelir_geometry::Result<Option<f64>> {
    Ok(three_d::distance(&arguments.geometry(0)?, &arguments.geometry(1)?, extreme))
}

fn connecting_line(arguments: &Arguments<'_>, extreme: Extreme) -> kelir_geometry::Result<Option<Geometry>> {
    three_d::connecting_line(&arguments.geometry(0)?, &arguments.geometry(1)?, extreme)
}

fn is_within(arguments: &Arguments<'_>, extreme: Extreme) -> Outcome {
    let limit = arguments.float(2);
    if limit < 0.0 {
        return refuse(format!("the distance must be zero or more, but is {limit}"));
    }
    ok(distance(arguments, extreme)?.is_some_and(|distance| distance <= limit))
}

fn closest_point(arguments: &Arguments<'_>) -> Outcome {
    let Some(mut line) = connecting_line(arguments, Nearest)? else {
        return Ok(Output::Null);
    };
    let start = line_of(&mut line)?.first().copied();
    ok(line.with_body(Body::Point(start)))
}

pub(super) static ALL: &[Function] = &[
    Function::new(
        "ST_3DDistance",
        &[A, B],
        Kind::Float,
        "Returns the shortest distance in space, or that in the plane if either has no Z.",
    )
    .row(|a| ok(distance(a, Nearest)?))
    .example("ST_3DDistance(ST_PointZ(0, 0, 0), ST_PointZ(3, 4, 12))"),
    Function::new(
        "ST_3DMaxDistance",
        &[A, B],
        Kind::Float,
        "Returns the largest distance in space, or that in the plane if either has no Z.",
    )
    .row(|a| ok(distance(a, Farthest)?))
    // PostGIS 3.3 gives too small a distance between some lines and polygons.
    .since_postgis(6)
    .example("ST_3DMaxDistance(ST_PointZ(0, 0, 0), 'LINESTRING Z (1 1 1,3 4 12)'::geometry)"),
    // In these three, an empty argument makes PostGIS crash or return uninitialized memory.
    Function::new(
        "ST_3DClosestPoint",
        &[A, B],
        Kind::Geometry,
        "Returns the point of `a` that is nearest to `b` in space.",
    )
    .row(closest_point)
    .except(&[Inputs::Empty])
    .example("ST_3DClosestPoint('LINESTRING Z (0 0 0,4 0 4)'::geometry, ST_PointZ(4, 1, 0))"),
    Function::new(
        "ST_3DShortestLine",
        &[A, B],
        Kind::Geometry,
        "Returns the shortest line from `a` to `b` in space.",
    )
    .row(|a| ok(connecting_line(a, Nearest)?))
    .except(&[Inputs::Empty])
    .example("ST_3DShortestLine('LINESTRING Z (0 0 0,4 0 4)'::geometry, ST_PointZ(4, 1, 0))"),
    Function::new(
        "ST_3DLongestLine",
        &[A, B],
        Kind::Geometry,
        "Returns the longest line from `a` to `b` in space.",
    )
    .row(|a| ok(connecting_line(a, Farthest)?))
    .except(&[Inputs::Empty])
    .shapes_since_postgis(6)
    .example("ST_3DLongestLine('LINESTRING Z (0 0 0,4 0 9)'::geometry, ST_PointZ(4, 1, 0))"),
    Function::new("ST_3DLength", &[GEOM], Kind::Float, "Returns the length of a geometry's lines in space.")
        .row(|a| of(a, |g| three_d::length(&g.body)))
        .example("ST_3DLength('LINESTRING Z (0 0 0,3 4 12)'::geometry)"),
    Function::new(
        "ST_3DPerimeter",
        &[GEOM],
        Kind::Float,
        "Returns the length of the rings of a geometry's polygons in space.",
    )
    .row(|a| of(a, |g| three_d::perimeter(&g.body)))
    .example("ST_3DPerimeter('POLYGON Z ((0 0 0,3 4 12,3 4 0,0 0 0))'::geometry)"),
    Function::new(
        "ST_3DLineInterpolatePoint",
        &[parameter("line", Kind::Geometry), float("fraction")],
        Kind::Geometry,
        "Returns the point at a `fraction` of a line's length in space, from 0 to 1.",
    )
    .row(|a| {
        let mut line = a.geometry(0)?;
        let point = three_d::interpolate(line_of(&mut line)?, a.float(1))?;
        ok(line.with_body(Body::Point(point)))
    })
    .example("ST_3DLineInterpolatePoint('LINESTRING Z (0 0 0,0 0 10,10 0 10)'::geometry, 0.25)"),
    Function::new(
        "ST_Length2D",
        &[GEOM],
        Kind::Float,
        "Returns the length of a geometry's lines, as `ST_Length` does.",
    )
    .row(|a| of(a, |g| g.body.length()))
    .example("ST_Length2D('LINESTRING Z (0 0 0,3 4 12)'::geometry)"),
    Function::new(
        "ST_Perimeter2D",
        &[GEOM],
        Kind::Float,
        "Returns the length of a geometry's rings, as `ST_Perimeter` does.",
    )
    .row(|a| of(a, |g| g.body.perimeter()))
    .example("ST_Perimeter2D('POLYGON((0 0,4 0,4 3,0 0))'::geometry)"),
    Function::new(
        "ST_Area2D",
        &[GEOM],
        Kind::Float,
        "Returns the area of a geometry's polygons, as `ST_Area` does.",
    )
    .row(|a| of(a, |g| g.body.area()))
    .example("ST_Area2D('POLYGON((0 0,4 0,4 3,0 0))'::geometry)"),
];

/// Each implies a test in the plane, by which a join finds its candidates.
pub(super) static RELATIONS: &[Function] = &[
    Function::new(
        "ST_3DIntersects",
        &[A, B],
        Kind::Boolean,
        "Tests whether `a` and `b` meet in space. A geometry without Z is at any height.",
    )
    .row(|a| ok(distance(a, Nearest)? == Some(0.0)))
    .implies("geometry_overlaps")
    .example("ST_3DIntersects('LINESTRING Z (0 0 0,4 0 4)'::geometry, ST_PointZ(2, 0, 1))"),
    Function::new(
        "ST_3DDWithin",
        &[A, B, DISTANCE],
        Kind::Boolean,
        "Tests whether `a` and `b` are at most `distance` apart in space.",
    )
    .row(|a| is_within(a, Nearest))
    .implies("ST_DWithin")
    .example("ST_3DDWithin(ST_PointZ(0, 0, 0), ST_PointZ(3, 4, 12), 5.5)"),
    Function::new(
        "ST_3DDFullyWithin",
        &[A, B, DISTANCE],
        Kind::Boolean,
        "Tests whether all points of `a` and `b` are at most `distance` apart in space.",
    )
    .row(|a| is_within(a, Farthest))
    .implies("ST_DWithin")
    // PostGIS 3.3 gives too small a distance between some lines and polygons.
    .since_postgis(6)
    .example("ST_3DDFullyWithin(ST_PointZ(0, 0, 0), 'LINESTRING Z (1 1 1,3 4 12)'::geometry, 9.5)"),
];

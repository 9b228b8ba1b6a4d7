//! Measures in metres: those of `geography`, and those of geometry on a given sphere or spheroid.
//!
//! A constant `use_spheroid` is bound to a function without that parameter where there is one, since indexes and
//! servers know those.

use kelir_geometry::geography::{MeasuredLine, Spheroid, boxes_intersect, nearest_points};
use kelir_geometry::{Kind as Type, Metric};

use super::geography::{GEOG1, GEOG2, USE_SPHEROID, on_globe, vertex};
use super::*;
use crate::functions::OnGeography::{Native, Same};

const SPHEROID: Parameter = text("spheroid");

fn metric(use_spheroid: bool) -> Metric {
    if use_spheroid { Metric::Spheroid } else { Metric::Sphere }
}

fn area(arguments: &Arguments<'_>, use_spheroid: bool) -> Outcome {
    ok(Spheroid::area_on_earth(&on_globe(arguments, 0)?.body, use_spheroid))
}

/// The length of a geography of this `dimension`. As in PostGIS, all lines and rings of a collection count.
fn length(arguments: &Arguments<'_>, dimension: u8, use_spheroid: bool) -> Outcome {
    let body = on_globe(arguments, 0)?.body;
    let counts = body.kind() == Type::GeometryCollection || body.dimension() == dimension;
    ok(if counts { Spheroid::earth(use_spheroid).length(&body) } else { 0.0 })
}

/// As in PostGIS, it is -1 if either argument is empty.
fn distance_on(spheroid: &Spheroid, arguments: &Arguments<'_>) -> Outcome {
    let nearest = nearest_points(&arguments.geometry(0)?, &arguments.geometry(1)?)?;
    ok(nearest.map_or(-1.0, |(from, to)| spheroid.distance(from, to)))
}

fn azimuth(arguments: &Arguments<'_>) -> Outcome {
    let from = vertex(&on_globe(arguments, 0)?)?.xy();
    let to = vertex(&on_globe(arguments, 1)?)?.xy();
    ok((from != to).then(|| Spheroid::earth(true).azimuth(from, to)))
}

fn locate(arguments: &Arguments<'_>) -> Outcome {
    let line = on_globe(arguments, 0)?;
    let point = on_globe(arguments, 1)?;
    if point.body.is_empty() {
        return Ok(Output::Null);
    }
    let Some(measured) = MeasuredLine::new(&line.body, Spheroid::earth(true))? else {
        return Ok(Output::Null);
    };
    if !arguments.boolean(2) {
        return refuse(
            "use_spheroid must be true, since PostGIS gives a wrong fraction on the sphere".into(),
        );
    }
    if line.dims.z {
        return refuse("it takes no line with Z as geography: use ST_Force2D first".into());
    }
    ok(measured.locate(vertex(&point)?.xy())?)
}

pub(super) static ALL: &[Function] = &[
    Function::new("ST_Area(geography)", &[GEOM], Kind::Float, "The area is in square metres.")
        .row(|a| area(a, true))
        .geography(Native),
    Function::new(
        "ST_Area",
        &[GEOG, USE_SPHEROID],
        Kind::Float,
        "Returns the area of a geography's polygons, in square metres.",
    )
    .row(|a| area(a, a.boolean(1)))
    .since_postgis(6)
    .example("ST_Area('POLYGON((0 0,4 0,4 3,0 0))'::geography, false)"),
    Function::new("ST_Length(geography)", &[GEOM], Kind::Float, "The length is in metres.")
        .row(|a| length(a, 1, true))
        .geography(Native),
    Function::new(
        "ST_Length",
        &[GEOG, USE_SPHEROID],
        Kind::Float,
        "Returns the length of a geography's lines in metres, on the spheroid or on the sphere.",
    )
    .row(|a| length(a, 1, a.boolean(1)))
    .example("ST_Length('LINESTRING(0 0,4 0,4 3)'::geography, false)"),
    Function::new("ST_Perimeter(geography)", &[GEOM], Kind::Float, "The length is in metres.")
        .row(|a| length(a, 2, true))
        .geography(Native),
    Function::new(
        "ST_Perimeter",
        &[GEOG, USE_SPHEROID],
        Kind::Float,
        "Returns the length of a geography's rings in metres, on the spheroid or on the sphere.",
    )
    .row(|a| length(a, 2, a.boolean(1)))
    .example("ST_Perimeter('POLYGON((0 0,4 0,4 3,0 0))'::geography, false)"),
    Function::new(
        "ST_Distance",
        &[GEOG1, GEOG2, USE_SPHEROID],
        Kind::Float,
        "Returns the shortest distance in metres, on the spheroid or on the sphere.",
    )
    .pair(|tester, a, b, all| ok(tester.distance(metric(all.boolean(2)), a, b)?))
    .example("ST_Distance('POINT(11.58 48.14)'::geography, 'POINT(13.4 52.52)'::geography, false)"),
    Function::new(
        "ST_DWithin",
        &[GEOG1, GEOG2, parameter("tolerance", Kind::Distance), USE_SPHEROID],
        Kind::Boolean,
        "Tests whether two geographies are at most `tolerance` metres apart, on the spheroid or on the sphere.",
    )
    .pair(|tester, a, b, all| ok(tester.within(metric(all.boolean(3)), a, b, all.float(2))?))
    .example("ST_DWithin('POINT(0 0)'::geography, 'POINT(0 1)'::geography, 111000, false)"),
    Function::new(
        "ST_Azimuth",
        &[GEOG1, GEOG2],
        Kind::Float,
        "Returns the direction in which the geodesic to `geog2` leaves `geog1`, in radians clockwise from north.",
    )
    .row(azimuth)
    .since_postgis(4)
    .example("ST_Azimuth('POINT(11.58 48.14)'::geography, 'POINT(13.4 52.52)'::geography)"),
    Function::new(
        "ST_LineLocatePoint",
        &[parameter("line", Kind::Geography), parameter("point", Kind::Geography), USE_SPHEROID.or_bool(true)],
        Kind::Float,
        "Returns the fraction of the line's length in metres at which it is nearest to the point.",
    )
    .row(locate)
    .since_postgis(4)
    .partial()
    .example("ST_LineLocatePoint('LINESTRING(0 0,10 40,50 50)'::geography, 'POINT(20 50)'::geography)"),
    Function::new(
        "geometry_overlaps(geography)",
        &[A, B],
        Kind::Boolean,
        "The boxes are in three dimensions around the globe, and no index is used.",
    )
    .row(|a| ok(boxes_intersect(&on_globe(a, 0)?.body, &on_globe(a, 1)?.body)?))
    .geography(Same),
    Function::new(
        "ST_DistanceSphere",
        &[A, B, float("radius")],
        Kind::Float,
        "Returns the shortest distance on a sphere of this `radius`, or -1 if either is empty.",
    )
    .row(|a| distance_on(&Spheroid::sphere(a.float(2))?, a))
    // PostGIS fails on a collection, and 3.3 misses a line that crosses a polygon.
    .except(&[Inputs::Collections])
    .since_postgis(6)
    .example("ST_DistanceSphere(ST_Point(11.58, 48.14), ST_Point(13.4, 52.52), 6371000)"),
    Function::new(
        "ST_DistanceSpheroid",
        &[A, B, SPHEROID],
        Kind::Float,
        "Returns the shortest distance on a spheroid, or -1 if either is empty.",
    )
    .row(|a| distance_on(&Spheroid::parse(a.text(2))?, a))
    // PostGIS fails on a collection, and 3.3 misses a line that crosses a polygon.
    .except(&[Inputs::Collections])
    .since_postgis(6)
    .example("ST_DistanceSpheroid(ST_Point(11, 48), ST_Point(13, 52), 'SPHEROID[\"Bessel\",6377397.155,299.1528128]')"),
    Function::new(
        "ST_LengthSpheroid",
        &[GEOM, SPHEROID],
        Kind::Float,
        "Returns the length of a geometry's lines and rings on a spheroid. Differences in Z count.",
    )
    .row(|a| ok(Spheroid::parse(a.text(1))?.length(&on_globe(a, 0)?.body)))
    .also(&["ST_Length2DSpheroid"])
    .example("ST_LengthSpheroid('LINESTRING(0 0,4 3)'::geometry, 'SPHEROID[\"Bessel\",6377397.155,299.1528128]')"),
];

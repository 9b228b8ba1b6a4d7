//! The overloads that make `geography`: readers, buffers, and positions along lines.

use kelir_geometry::encoding::{wkb, wkt};
use kelir_geometry::geography::{self, MeasuredLine, Spheroid};
use kelir_geometry::{Body, Crs, Geometry, Result, Vertex};

use super::encodings::in_column;
use super::*;
use crate::functions::CrsRule::LonLat;

pub(super) const GEOG1: Parameter = parameter("geog1", Kind::Geography);
pub(super) const GEOG2: Parameter = parameter("geog2", Kind::Geography);
pub(super) const USE_SPHEROID: Parameter = boolean("use_spheroid");
const RADIUS: Parameter = float("radius");
const FRACTION: Parameter = float("fraction");

/// Argument `i`, as longitude and latitude.
pub(super) fn on_globe(arguments: &Arguments<'_>, i: usize) -> Result<Geometry> {
    geography::on_globe(arguments.geometry(i)?)
}

fn is_in_range(bytes: &[u8]) -> bool {
    wkb::bounds(bytes).is_ok_and(|bounds| geography::is_in_range(&bounds))
}

/// The vertex of a point that is not empty.
pub(super) fn vertex(point: &Geometry) -> Result<Vertex> {
    match &point.body {
        Body::Point(Some(vertex)) => Ok(*vertex),
        Body::Point(None) => refuse("it needs a Point that is not empty".into()),
        other => refuse(format!("it needs a Point, but got a {}", other.kind().name())),
    }
}

/// The result of a reader, for a value that may name its SRID.
fn read(arguments: &Arguments<'_>, (value, srid): (Geometry, Option<i32>)) -> Outcome {
    let crs = srid.and_then(Crs::from_srid).unwrap_or(Crs::LON_LAT);
    in_column(geography::coerce(value), Some(crs), arguments.integer(1))
}

fn moved(point: &Geometry, distance: f64, azimuth: f64) -> Outcome {
    let destination = Spheroid::earth(true).project(vertex(point)?, distance, azimuth)?;
    ok(point.with_body(Body::Point(Some(destination))))
}

/// As in PostGIS, an azimuth of NULL is north.
fn project(arguments: &Arguments<'_>) -> Outcome {
    if arguments.is_null(0) || arguments.is_null(1) {
        return Ok(Output::Null);
    }
    let azimuth = if arguments.is_null(2) { 0.0 } else { arguments.float(2) };
    moved(&on_globe(arguments, 0)?, arguments.float(1), azimuth)
}

fn project_beyond(arguments: &Arguments<'_>) -> Outcome {
    let from = vertex(&on_globe(arguments, 0)?)?.xy();
    let point = on_globe(arguments, 1)?;
    let to = vertex(&point)?.xy();
    let distance = arguments.float(2);
    if from == to && distance != 0.0 {
        return refuse("the two points are the same, and so give no direction".into());
    }
    moved(&point, distance, Spheroid::earth(true).azimuth(from, to))
}

/// What `make` makes of the nearest positions of the first two arguments.
fn of_nearest(arguments: &Arguments<'_>, make: fn(Vertex, Vertex) -> Body) -> Outcome {
    let nearest = geography::nearest_points(&on_globe(arguments, 0)?, &on_globe(arguments, 1)?)?;
    ok(nearest.map(|(from, to)| Geometry::flat(make(from.into(), to.into()))))
}

/// What `make` makes of the first argument, a line. NULL if that is empty.
fn of_line(
    arguments: &Arguments<'_>,
    use_spheroid: bool,
    make: impl FnOnce(MeasuredLine<'_>) -> Result<Body>,
) -> Outcome {
    let line = on_globe(arguments, 0)?;
    let body = MeasuredLine::new(&line.body, Spheroid::earth(use_spheroid))?.map(make).transpose()?;
    ok(body.map(|body| line.with_body(body)))
}

pub(super) static ALL: &[Function] = &[
    Function::new(
        "ST_GeogFromText",
        &[text("wkt"), SRID_OF_INPUT],
        Kind::Geography,
        "Reads WKT or EWKT as geography, and brings its coordinates into range.",
    )
    .row(|a| read(a, wkt::read_any(a.text(0).as_bytes())?))
    .also(&["ST_GeographyFromText"])
    .crs(LonLat)
    .example("ST_GeogFromText('POINT(11.58 48.14)')"),
    Function::new(
        "ST_GeogFromWKB",
        &[parameter("wkb", Kind::Bytes), SRID_OF_INPUT],
        Kind::Geography,
        "Reads WKB or EWKB as geography, and brings its coordinates into range.",
    )
    .row(|a| read(a, wkb::read(a.bytes(0))?))
    .crs(LonLat)
    .example("ST_GeogFromWKB(ST_AsBinary(ST_Point(11.58, 48.14)))"),
    Function::new("geography(geometry)", &[GEOM], Kind::Geometry, "Brings coordinates into range.")
        .relabel(is_in_range, |a| of(a, geography::coerce)),
    Function::new(
        "ST_Buffer",
        &[GEOG, RADIUS, integer("quadsegs").or(8.0)],
        Kind::Geography,
        "Returns the area within `radius` metres of a geography, computed in a map projection that suits it.",
    )
    .geos(|a| ok(geography::buffer(on_globe(a, 0)?, a.float(1), &format!("quad_segs={}", a.integer(2)))?))
    .compared(Comparison::Vertices)
    // The buffer of a large polygon differs in its ninth digit in PostGIS 3.3.
    .since_postgis(6)
    .example("ST_Buffer(ST_Point(11.58, 48.14, 4326)::geography, 1000, 2)"),
    Function::new(
        "ST_Buffer",
        &[GEOG, RADIUS, text("style")],
        Kind::Geography,
        "Returns the area within `radius` metres of a geography, in a `style` as for geometry.",
    )
    .geos(|a| ok(geography::buffer(on_globe(a, 0)?, a.float(1), a.text(2))?))
    // PostGIS 3.3 differs in the ninth digit.
    .shapes_since_postgis(6)
    .example("ST_Buffer('LINESTRING(11 48,12 49)'::geography, 1000, 'endcap=flat')"),
    Function::new(
        "ST_Intersection",
        &[GEOG1, GEOG2],
        Kind::Geography,
        "Returns the points in both geographies, computed in a map projection that suits them.",
    )
    .geos(|a| ok(geography::intersection(on_globe(a, 0)?, on_globe(a, 1)?)?))
    .compared(Comparison::Measures)
    // PostGIS 3.3 differs in the ninth digit.
    .shapes_since_postgis(6)
    .example("ST_Intersection('LINESTRING(0 0,2 2)'::geography, 'LINESTRING(0 2,2 0)'::geography)"),
    Function::new(
        "ST_Centroid",
        &[GEOG, USE_SPHEROID.or_bool(true)],
        Kind::Geography,
        "Returns the mean position of a geography's points, edges or triangles.",
    )
    .row(|a| ok(geography::centroid(&on_globe(a, 0)?, Spheroid::earth(a.boolean(1)))?))
    .example("ST_Centroid('LINESTRING(0 0,40 0,40 30)'::geography)"),
    Function::new(
        "ST_Project",
        &[GEOG, float("distance"), float("azimuth")],
        Kind::Geography,
        "Moves a point by `distance` metres in the direction `azimuth`, in radians clockwise from north.",
    )
    .row(project)
    .called_on_null()
    .since_postgis(4)
    .example("ST_Project('POINT(11.58 48.14)'::geography, 1000, radians(45))"),
    Function::new(
        "ST_Project",
        &[parameter("geog_from", Kind::Geography), parameter("geog_to", Kind::Geography), float("distance")],
        Kind::Geography,
        "Moves `geog_to` by `distance` metres, in the direction in which it lies from `geog_from`.",
    )
    .row(project_beyond)
    .since_postgis(4)
    .partial()
    .example("ST_Project('POINT(0 0)'::geography, 'POINT(1 1)'::geography, 1000)"),
    Function::new(
        "ST_Segmentize",
        &[GEOG, float("max_segment_length")],
        Kind::Geography,
        "Halves each edge along its great circle until none is longer than `max_segment_length` metres.",
    )
    .row(|a| ok(geography::segmentize(on_globe(a, 0)?, a.float(1))?))
    .example("ST_Segmentize('LINESTRING(0 50,10 50)'::geography, 200000)"),
    Function::new(
        "ST_ClosestPoint",
        &[GEOG1, GEOG2, USE_SPHEROID.or_bool(true)],
        Kind::Geography,
        "Returns the point of `geog1` that is nearest to `geog2` on the sphere.",
    )
    .row(|a| of_nearest(a, |from, _| Body::Point(Some(from))))
    .since_postgis(4)
    .except(&[Inputs::Intersecting])
    .example("ST_ClosestPoint('LINESTRING(0 5,3 3)'::geography, 'POINT(2 2)'::geography)"),
    Function::new(
        "ST_ShortestLine",
        &[GEOG1, GEOG2, USE_SPHEROID.or_bool(true)],
        Kind::Geography,
        "Returns the shortest line from `geog1` to `geog2` on the sphere.",
    )
    .row(|a| of_nearest(a, |from, to| Body::Line(vec![from, to])))
    .since_postgis(4)
    .compared(Comparison::Measures)
    .example("ST_ShortestLine('LINESTRING(0 5,3 3)'::geography, 'POINT(2 2)'::geography)"),
    // In these three, PostGIS 3.6 leaves the Z and M of a new vertex uninitialized.
    Function::new(
        "ST_LineInterpolatePoint",
        &[GEOG, FRACTION, USE_SPHEROID.or_bool(true)],
        Kind::Geography,
        "Returns the point at `fraction` of a line's length in metres.",
    )
    .row(|a| of_line(a, a.boolean(2), |line| line.interpolate(a.float(1), false)))
    .since_postgis(4)
    .except(&[Inputs::WithZ, Inputs::OnlyM])
    .example("ST_LineInterpolatePoint('LINESTRING(0 0,10 40,50 50)'::geography, 0.3)"),
    Function::new(
        "ST_LineInterpolatePoints",
        &[GEOG, FRACTION, USE_SPHEROID.or_bool(true), boolean("repeat").or_bool(true)],
        Kind::Geography,
        "Returns the points at each multiple of `fraction` of a line's length in metres.",
    )
    .row(|a| of_line(a, a.boolean(2), |line| line.interpolate(a.float(1), a.boolean(3))))
    .since_postgis(4)
    .except(&[Inputs::WithZ, Inputs::OnlyM])
    .example("ST_LineInterpolatePoints('LINESTRING(0 0,10 40,50 50)'::geography, 0.25)"),
    Function::new(
        "ST_LineSubstring",
        &[GEOG, float("startfraction"), float("endfraction")],
        Kind::Geography,
        "Returns the part of a line between two fractions of its length in metres.",
    )
    .row(|a| of_line(a, true, |line| line.substring(a.float(1), a.float(2))))
    .since_postgis(4)
    .except(&[Inputs::WithZ, Inputs::OnlyM])
    .example("ST_LineSubstring('LINESTRING(0 0,10 40,50 50)'::geography, 0.3, 0.8)"),
];

//! Positions along lines, and new lines from old.

use std::f64::consts::TAU;

use kelir_geometry::{Body, Geometry, Result, Vertex, Xy, geos, lines};

use super::*;

const LINE: Parameter = parameter("line", Kind::Geometry);
const GEOM1: Parameter = parameter("geom1", Kind::Geometry);
const GEOM2: Parameter = parameter("geom2", Kind::Geometry);
const TWO_LINES: &[Parameter] = &[parameter("line1", Kind::Geometry), parameter("line2", Kind::Geometry)];

/// The first argument with the body that `compute` makes of its own. NULL if that is `None`.
fn reshaped(arguments: &Arguments<'_>, compute: impl FnOnce(&Body) -> Result<Option<Body>>) -> Outcome {
    let geometry = arguments.geometry(0)?;
    ok(compute(&geometry.body)?.map(|body| geometry.with_body(body)))
}

/// The vertex of a point, or `None` if it is empty.
pub(super) fn as_point(geometry: &Geometry) -> Result<Option<Vertex>> {
    match &geometry.body {
        Body::Point(point) => Ok(*point),
        other => refuse(format!("it needs a Point, but got a {}", other.kind().name())),
    }
}

fn closest(arguments: &Arguments<'_>) -> Result<Option<[Xy; 2]>> {
    lines::closest_points(&arguments.geometry(0)?.body, &arguments.geometry(1)?.body)
}

fn farthest(arguments: &Arguments<'_>) -> Result<Option<[Xy; 2]>> {
    lines::farthest_points(&arguments.geometry(0)?, &arguments.geometry(1)?)
}

fn line_between(ends: [Xy; 2]) -> Geometry {
    Geometry::flat(Body::Line(ends.map(Vertex::from).to_vec()))
}

/// The clockwise angle from one direction to another. `None` if either has no length.
fn angle(first: [Xy; 2], second: [Xy; 2]) -> Option<f64> {
    let azimuth = |[from, to]: [Xy; 2]| (from != to).then(|| (to.x - from.x).atan2(to.y - from.y));
    Some((azimuth(second)? - azimuth(first)?).rem_euclid(TAU))
}

fn angle_of_points(arguments: &Arguments<'_>) -> Outcome {
    let point = |i: usize| match as_point(&arguments.geometry(i)?)? {
        Some(vertex) => Ok(vertex.xy()),
        None => refuse(format!("point {} is empty", i + 1)),
    };
    if arguments.geometry(3)?.body.is_empty() {
        return ok(angle([point(1)?, point(0)?], [point(1)?, point(2)?]));
    }
    ok(angle([point(0)?, point(1)?], [point(2)?, point(3)?]))
}

fn angle_of_lines(arguments: &Arguments<'_>) -> Outcome {
    let ends = |geometry: Geometry| match geometry.body {
        Body::Line(line) => Some([line.first()?.xy(), line.last()?.xy()]),
        _ => None,
    };
    let directions = ends(arguments.geometry(0)?).zip(ends(arguments.geometry(1)?));
    ok(directions.and_then(|(first, second)| angle(first, second)))
}

fn project_by_azimuth(arguments: &Arguments<'_>) -> Outcome {
    let origin = arguments.geometry(0)?;
    let distance = arguments.float(1);
    let (sin, cos) = arguments.float(2).sin_cos();
    let moved =
        as_point(&origin)?.map(|at| Vertex { x: at.x + distance * sin, y: at.y + distance * cos, ..at });
    ok(moved.map(|vertex| origin.with_body(Body::Point(Some(vertex)))))
}

fn project_beyond(arguments: &Arguments<'_>) -> Outcome {
    let origin = arguments.geometry(0)?;
    let ends = as_point(&origin)?.zip(as_point(&arguments.geometry(1)?)?);
    let moved = ends.map(|(from, to)| lines::project_beyond(from, to, arguments.float(2)));
    ok(moved.map(|vertex| origin.with_body(Body::Point(Some(vertex)))))
}

fn line_from_points(points: &Body) -> Result<Option<Body>> {
    if points.kind() != kelir_geometry::Kind::MultiPoint {
        return refuse(format!("it needs a MultiPoint, but got a {}", points.kind().name()));
    }
    Ok(Some(Body::Line(points.paths().concat())))
}

pub(super) static ALL: &[Function] = &[
    Function::new(
        "ST_ClosestPoint",
        &[GEOM1, GEOM2],
        Kind::Geometry,
        "Returns the point of `geom1` that is nearest to `geom2`, without Z and M.",
    )
    .row(|a| ok(closest(a)?.map(|[point, _]| Geometry::point(point.x, point.y))))
    .example("ST_ClosestPoint('LINESTRING(0 0,4 0,4 3)'::geometry, ST_Point(1, 1))"),
    Function::new(
        "ST_ShortestLine",
        &[GEOM1, GEOM2],
        Kind::Geometry,
        "Returns the shortest line from `geom1` to `geom2`, without Z and M.",
    )
    .row(|a| ok(closest(a)?.map(line_between)))
    .example("ST_ShortestLine('LINESTRING(0 0,4 0,4 3)'::geometry, ST_Point(1, 1))"),
    Function::new(
        "ST_LongestLine",
        &[GEOM1, GEOM2],
        Kind::Geometry,
        "Returns the longest line from `geom1` to `geom2`, without Z and M.",
    )
    .row(|a| ok(farthest(a)?.map(line_between)))
    .since_postgis(6)
    .example("ST_LongestLine('LINESTRING(0 0,4 0,4 3)'::geometry, ST_Point(1, 1))"),
    Function::new(
        "ST_MaxDistance",
        &[GEOM1, GEOM2],
        Kind::Float,
        "Returns the greatest distance between a point of one and a point of the other.",
    )
    .row(|a| ok(farthest(a)?.map(|[from, to]| from.distance(to))))
    .since_postgis(6)
    .example("ST_MaxDistance('LINESTRING(0 0,4 0,4 3)'::geometry, ST_Point(1, 1))"),
    Function::new(
        "ST_DFullyWithin",
        &[GEOM1, GEOM2, float("distance")],
        Kind::Boolean,
        "Tests whether all of `geom2` lies in the buffer of `distance` around `geom1`.",
    )
    .geos(|a| ok(geos::lines::is_fully_within(&a.geometry(0)?, &a.geometry(1)?, a.float(2))?))
    .since_postgis(5)
    .example("ST_DFullyWithin('LINESTRING(0 0,4 0,4 3)'::geometry, ST_Point(1, 1), 4.3)"),
    Function::new(
        "ST_FrechetDistance",
        &[GEOM1, GEOM2, float("densify").or(-1.0)],
        Kind::Float,
        "Returns the discrete Fréchet distance. A positive `densify` divides each edge by that fraction.",
    )
    .geos(|a| ok(geos::lines::frechet_distance(&a.geometry(0)?, &a.geometry(1)?, a.float(2))?))
    .example("ST_FrechetDistance('LINESTRING(0 0,8 0)'::geometry, 'LINESTRING(0 0,4 3,8 0)'::geometry, 0.5)"),
    Function::new(
        "ST_HausdorffDistance",
        &[GEOM1, GEOM2, float("densify")],
        Kind::Float,
        "Returns the discrete Hausdorff distance, with each edge divided by the fraction `densify`.",
    )
    .geos(|a| ok(geos::lines::densified_hausdorff_distance(&a.geometry(0)?, &a.geometry(1)?, a.float(2))?))
    .example("ST_HausdorffDistance('LINESTRING(0 0,8 0)'::geometry, 'MULTIPOINT(0 1,8 1)'::geometry, 0.5)"),
    Function::new(
        "ST_Angle",
        &[
            parameter("pt1", Kind::Geometry),
            parameter("pt2", Kind::Geometry),
            parameter("pt3", Kind::Geometry),
            parameter("pt4", Kind::Geometry).or_text("POINT EMPTY"),
        ],
        Kind::Float,
        "Returns the clockwise angle in radians at `pt2`, or from the vector `pt1`-`pt2` to `pt3`-`pt4`.",
    )
    .row(angle_of_points)
    .example("ST_Angle(ST_Point(0, 0), ST_Point(1, 0), ST_Point(1, 1))"),
    Function::new(
        "ST_Angle",
        TWO_LINES,
        Kind::Float,
        "Returns the clockwise angle in radians between two lines, each taken from its start to its end.",
    )
    .row(angle_of_lines)
    .example("ST_Angle('LINESTRING(0 0,4 0)'::geometry, 'LINESTRING(0 0,4 3)'::geometry)"),
    Function::new(
        "ST_LineCrossingDirection",
        TWO_LINES,
        Kind::Integer,
        "Returns how `line2` crosses `line1`: negative to the left, and 1 once, 2 or 3 several times, 0 \
         never.",
    )
    .row(|a| ok(lines::crossing_direction(&a.geometry(0)?.body, &a.geometry(1)?.body)?))
    .since_postgis(6)
    .example("ST_LineCrossingDirection('LINESTRING(0 0,4 0)'::geometry, 'LINESTRING(1 -1,1 1)'::geometry)"),
    Function::new(
        "ST_LineSubstring",
        &[LINE, float("startfraction"), float("endfraction")],
        Kind::Geometry,
        "Returns the stretch of a line between two fractions of its length, from 0 to 1.",
    )
    .row(|a| reshaped(a, |line| lines::substring(line, a.float(1), a.float(2))))
    .example("ST_LineSubstring('LINESTRING(0 0,4 0,4 3)'::geometry, 0.25, 0.75)"),
    Function::new(
        "ST_LineInterpolatePoints",
        &[LINE, float("fraction"), boolean("repeat").or_bool(true)],
        Kind::Geometry,
        "Returns the points at each multiple of `fraction` of a line's length, or only the first.",
    )
    .row(|a| reshaped(a, |line| lines::interpolate_points(line, a.float(1), a.boolean(2)).map(Some)))
    .example("ST_LineInterpolatePoints('LINESTRING(0 0,4 0,4 3)'::geometry, 0.25)"),
    Function::new(
        "ST_Segmentize",
        &[GEOM, float("max_segment_length")],
        Kind::Geometry,
        "Divides each edge into equal parts of at most `max_segment_length`, in the units of the CRS.",
    )
    .row(|a| reshaped(a, |body| lines::segmentize(body, a.float(1)).map(Some)))
    .example("ST_Segmentize('LINESTRING(0 0,4 0,4 3)'::geometry, 2.5)"),
    Function::new(
        "ST_Project",
        &[GEOM1, float("distance"), float("azimuth")],
        Kind::Geometry,
        "Moves a point by `distance`, in the direction `azimuth` in radians clockwise from north.",
    )
    .row(project_by_azimuth)
    .since_postgis(4)
    .example("ST_Project(ST_Point(1, 1), 5, 0.5)"),
    Function::new(
        "ST_Project",
        &[GEOM1, GEOM2, float("distance")],
        Kind::Geometry,
        "Returns the point `distance` beyond `geom2`, coming from `geom1`.",
    )
    .row(project_beyond)
    .since_postgis(4)
    .example("ST_Project(ST_Point(1, 1), ST_Point(4, 5), 5)"),
    Function::new(
        "ST_LineExtend",
        &[GEOM, float("distance_forward"), float("distance_backward").or(0.0)],
        Kind::Geometry,
        "Extends a line straight on, beyond its end and before its start.",
    )
    .row(|a| reshaped(a, |line| lines::extend(line, a.float(1), a.float(2))))
    .since_postgis(4)
    .example("ST_LineExtend('LINESTRING(0 0,4 0,4 3)'::geometry, 2, 1)"),
    Function::new("ST_LineFromMultiPoint", &[GEOM], Kind::Geometry, "Returns the line through a MultiPoint.")
        .row(|a| reshaped(a, line_from_points))
        .example("ST_LineFromMultiPoint('MULTIPOINT(0 0,4 0,4 3)'::geometry)"),
    Function::new(
        "ST_LineMerge",
        &[GEOM, boolean("directed").or_bool(false)],
        Kind::Geometry,
        "Joins lines where exactly two of them end. If `directed`, no line is reversed.",
    )
    .geos(|a| ok(geos::lines::line_merge(&a.geometry(0)?, a.boolean(1))?))
    .since_postgis(6)
    .example("ST_LineMerge('MULTILINESTRING((0 0,4 0),(4 0,4 3))'::geometry)"),
    Function::new(
        "ST_Node",
        &[parameter("g", Kind::Geometry)],
        Kind::Geometry,
        "Splits lines wherever they meet, and keeps each shared stretch once.",
    )
    .geos(|a| ok(geos::lines::node(&a.geometry(0)?)?))
    .compared(Comparison::Vertices)
    .since_postgis(6)
    .example("ST_Node('LINESTRING(0 0,2 2,0 2,2 0)'::geometry)"),
    Function::new(
        "ST_Split",
        &[GEOM1, GEOM2],
        Kind::Geometry,
        "Returns the collection of pieces into which `geom2` cuts lines or polygons. Needs GEOS, except \
         by points.",
    )
    .row(|a| ok(lines::split(&a.geometry(0)?, &a.geometry(1)?)?))
    .compared(Comparison::Vertices)
    .z_since_geos(12)
    .example("ST_Split('LINESTRING(0 0,4 0,4 3)'::geometry, ST_Point(1, 0))"),
    Function::new(
        "ST_Snap",
        &[GEOM1, GEOM2, float("tolerance")],
        Kind::Geometry,
        "Moves the vertices and edges of `geom1` to the vertices of `geom2` within `tolerance`.",
    )
    .geos(|a| ok(geos::lines::snap(&a.geometry(0)?, &a.geometry(1)?, a.float(2))?))
    .since_geos(12)
    // GEOS 3.14 turns an empty polygon into an empty line.
    .except(&[Inputs::Empty])
    .example("ST_Snap('LINESTRING(0 0,4 0)'::geometry, ST_Point(4, 0.1), 0.25)"),
    Function::new(
        "ST_SharedPaths",
        &[GEOM1, GEOM2],
        Kind::Geometry,
        "Returns a collection of the stretches that two lines share: in the same direction, then opposite.",
    )
    .geos(|a| ok(geos::lines::shared_paths(&a.geometry(0)?, &a.geometry(1)?)?))
    .z_since_geos(12)
    .example("ST_SharedPaths('LINESTRING(0 0,4 0,4 3)'::geometry, 'LINESTRING(3 0,1 0)'::geometry)"),
    Function::new(
        "ST_OffsetCurve",
        &[LINE, float("distance"), text("params").or_text("")],
        Kind::Geometry,
        "Returns the line `distance` to the left. `params` sets `join`, `mitre_limit` and `quad_segs`.",
    )
    .geos(|a| ok(geos::lines::offset_curve(&a.geometry(0)?, a.float(1), a.text(2).parse()?)?))
    .example("ST_OffsetCurve('LINESTRING(0 0,4 0,4 3)'::geometry, -0.5, 'join=mitre')"),
    Function::new(
        "ST_Simplify",
        &[GEOM, float("tolerance"), boolean("preservecollapsed")],
        Kind::Geometry,
        "Drops vertices by Douglas-Peucker. If `preservecollapsed`, lines and outer rings never vanish.",
    )
    .row(|a| reshaped(a, |body| Ok(body.simplified_keeping(a.float(1), a.boolean(2)))))
    .example("ST_Simplify('POLYGON((0 0,4 0,5 3,0 2,0 0))'::geometry, 20, true)"),
    Function::new(
        "ST_SimplifyVW",
        &[GEOM, float("area")],
        Kind::Geometry,
        "Drops the vertices whose effective area, by Visvalingam-Whyatt, is less than `area`.",
    )
    .row(|a| of(a, |g| lines::simplify_by_area(&g, a.float(1))))
    .example("ST_SimplifyVW('LINESTRING(0 0,2 0.1,4 0,4 3)'::geometry, 4)"),
    Function::new(
        "ST_SetEffectiveArea",
        &[GEOM, float("threshold").or(-1.0), integer("set_area").or(1.0)],
        Kind::Geometry,
        "Sets M to each vertex's effective area, unless `set_area` is 0, and drops those below `threshold`.",
    )
    .row(|a| {
        let geometry = a.geometry(0)?;
        if a.integer(2) == 0 {
            return ok(lines::simplify_by_area(&geometry, a.float(1)));
        }
        ok(lines::set_effective_area(&geometry, a.float(1))?)
    })
    .example("ST_SetEffectiveArea('LINESTRING(0 0,2 0.5,4 0,4 3)'::geometry)"),
    Function::new(
        "ST_ChaikinSmoothing",
        &[GEOM, integer("iterations").or(1.0), boolean("preserveendpoints").or_bool(false)],
        Kind::Geometry,
        "Smooths lines and rings by cutting their corners, 1 to 5 times.",
    )
    .row(|a| {
        let geometry = a.geometry(0)?;
        ok(geometry.with_body(lines::chaikin(&geometry.body, geometry.dims.z, a.integer(1), a.boolean(2))?))
    })
    .example("ST_ChaikinSmoothing('LINESTRING(0 0,4 0,4 3)'::geometry, 2)"),
];

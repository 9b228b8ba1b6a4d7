//! Enclosing and inscribed circles, and the median of points.

use kelir_geometry::ops::Circle;
use kelir_geometry::{Body, Geometry, Result, Vertex, geos};

use super::shapes::{flat, is_polygonal};
use super::*;

const CENTER: (&str, Kind) = ("center", Kind::Geometry);
const RADIUS: (&str, Kind) = ("radius", Kind::Float);
const TOUCHING_CIRCLE: Kind = Kind::Record(&[CENTER, ("nearest", Kind::Geometry), RADIUS]);

/// By default, a circle's centre is sought to this share of the longer side of the bounding box.
const RELATIVE_TOLERANCE: f64 = 0.001;

fn point(vertex: Option<Vertex>) -> Geometry {
    Geometry::flat(Body::Point(vertex))
}

fn finite_geometry(arguments: &Arguments<'_>) -> Result<Geometry> {
    let geometry = flat(arguments, 0)?;
    if geometry.body.paths().into_iter().flatten().any(|vertex| !(vertex.x + vertex.y).is_finite()) {
        return refuse("the geometry has a coordinate that is not finite".into());
    }
    Ok(geometry)
}

fn bounding_circle(arguments: &Arguments<'_>) -> Outcome {
    match Circle::around(&finite_geometry(arguments)?.body) {
        Some(circle) => ok(Geometry::flat(circle.circumscribed(arguments.integer(1))?)),
        None => ok(point(None)),
    }
}

fn bounding_radius(arguments: &Arguments<'_>) -> Outcome {
    let circle = Circle::around(&finite_geometry(arguments)?.body);
    let centre = point(circle.map(|circle| circle.centre.into()));
    let radius = circle.map_or(0.0, |circle| circle.radius);
    ok(Output::Record(vec![centre.into(), radius.into()]))
}

/// The record of the circle whose radius `find` draws, given the first argument and the default tolerance.
fn touching_circle(
    arguments: &Arguments<'_>,
    find: impl FnOnce(&Geometry, f64) -> Result<Geometry>,
) -> Outcome {
    let geometry = finite_geometry(arguments)?;
    let mut line = Body::Line(Vec::new());
    if !geometry.body.is_empty() {
        let bounds = geometry.body.bounds().float_box();
        line = find(&geometry, bounds.width().max(bounds.height()) * RELATIVE_TOLERANCE)?.body;
    }
    let ends = line.paths().concat();
    let centre = point(ends.first().copied());
    let nearest = point(ends.last().copied());
    // The length of an empty line is -0.
    let radius = line.length().abs();
    ok(Output::Record(vec![centre.into(), nearest.into(), radius.into()]))
}

fn inscribed_circle(arguments: &Arguments<'_>) -> Outcome {
    touching_circle(arguments, |geometry, tolerance| {
        if is_polygonal(geometry) {
            geos::inscribed_circle(geometry, tolerance)
        } else {
            geos::largest_empty_circle(geometry, &point(None), tolerance)
        }
    })
}

fn largest_empty_circle(arguments: &Arguments<'_>) -> Outcome {
    touching_circle(arguments, |obstacles, default_tolerance| {
        let tolerance = if arguments.float(1) > 0.0 { arguments.float(1) } else { default_tolerance };
        geos::largest_empty_circle(obstacles, &flat(arguments, 2)?, tolerance)
    })
}

fn median(arguments: &Arguments<'_>) -> Outcome {
    if arguments.is_null(0) {
        return Ok(Output::Null);
    }
    let tolerance = (!arguments.is_null(1)).then(|| arguments.float(1));
    if tolerance.is_some_and(|tolerance| tolerance < 0.0) || arguments.is_null(2) || arguments.integer(2) < 0
    {
        return refuse("tolerance and max_iter must be 0 or more".into());
    }
    let max_iterations = arguments.integer(2) as usize;
    let (median, has_converged) = arguments.geometry(0)?.geometric_median(tolerance, max_iterations)?;
    if !has_converged && !arguments.is_null(3) && arguments.boolean(3) {
        return refuse(format!("the median was not found within {max_iterations} iterations"));
    }
    ok(median)
}

pub(super) static ALL: &[Function] = &[
    Function::new(
        "ST_MinimumBoundingCircle",
        &[parameter("inputgeom", Kind::Geometry), integer("segs_per_quarter").or(48.0)],
        Kind::Geometry,
        "Returns a polygon around the smallest circle that covers a geometry.",
    )
    .row(bounding_circle)
    .example("ST_MinimumBoundingCircle('LINESTRING(0 0,4 0,4 3)'::geometry, 2)"),
    Function::new(
        "ST_MinimumBoundingRadius",
        &[GEOM],
        Kind::Record(&[CENTER, RADIUS]),
        "Returns the centre and the radius of the smallest circle that covers a geometry.",
    )
    .row(bounding_radius)
    .example("ST_MinimumBoundingRadius('LINESTRING(0 0,4 0,4 3)'::geometry)"),
    Function::new(
        "ST_MaximumInscribedCircle",
        &[GEOM],
        TOUCHING_CIRCLE,
        "Finds the largest circle within polygons, or between lines and points.",
    )
    .geos(inscribed_circle)
    .since_geos(14)
    .example("ST_MaximumInscribedCircle('POLYGON((0 0,4 0,4 3,0 0))'::geometry)"),
    Function::new(
        "ST_LargestEmptyCircle",
        &[GEOM, float("tolerance").or(0.0), parameter("boundary", Kind::Geometry).or_text("POINT EMPTY")],
        TOUCHING_CIRCLE,
        "Finds the largest circle that avoids a geometry, centred in `boundary` or in its convex hull.",
    )
    .geos(largest_empty_circle)
    .since_geos(14)
    .example("ST_LargestEmptyCircle('MULTIPOINT(0 0,9 0,8 7,1 8)'::geometry)"),
    Function::new(
        "ST_GeometricMedian",
        &[
            parameter("g", Kind::Geometry),
            float("tolerance").or_null(),
            integer("max_iter").or(10000.0),
            boolean("fail_if_not_converged").or_bool(false),
        ],
        Kind::Geometry,
        "Returns the point with the least sum of distances to a multi-point, weighted by M.",
    )
    .row(median)
    .called_on_null()
    .example("ST_GeometricMedian('MULTIPOINT(0 0,9 0,8 7,1 8)'::geometry)"),
];

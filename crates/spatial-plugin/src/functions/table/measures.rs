//! Sizes and distances.

use kelir_geometry::{Body, Metric, geos};

use super::*;
use crate::functions::OnGeography::{Becomes, Native};
use crate::functions::Role;

macro_rules! distance {
    ($name:literal, $metric:ident, $description:literal) => {
        Function::new($name, &[A, B], Kind::Float, $description)
            .pair(|tester, a, b, _| ok(tester.distance(Metric::$metric, a, b)?))
            .role(Role::Distance(Metric::$metric))
    };
}

fn position(arguments: &Arguments<'_>, i: usize) -> kelir_geometry::Result<Option<kelir_geometry::Xy>> {
    match arguments.geometry(i)?.body {
        Body::Point(point) => Ok(point.map(|point| point.xy())),
        other => refuse(format!("it needs a Point, but got a {}", other.kind().name())),
    }
}

fn either_is_empty(arguments: &Arguments<'_>) -> kelir_geometry::Result<bool> {
    Ok(arguments.geometry(0)?.body.is_empty() || arguments.geometry(1)?.body.is_empty())
}

pub(super) static ALL: &[Function] = &[
    distance!(
        "ST_Distance",
        Planar,
        "Returns the shortest distance, in the units of the CRS, or NULL if either is empty."
    )
    .geography(Becomes("ST_DistanceSpheroid"))
    .example("ST_Distance(ST_Point(1, 1), ST_Point(4, 5))"),
    distance!("ST_DistanceSphere", Sphere, "Returns the shortest distance on the sphere, in metres.")
        .geography(Native)
        .example("ST_DistanceSphere(ST_Point(11.58, 48.14, 4326), ST_Point(13.4, 52.52, 4326))"),
    distance!(
        "ST_DistanceSpheroid",
        Spheroid,
        "Returns the shortest distance on the WGS 84 ellipsoid, in metres."
    )
    .geography(Native)
    // PostGIS gives -1 for an empty geometry and fails on a collection. 3.3 misses a line that crosses a polygon.
    .except(&[Inputs::Empty, Inputs::Collections])
    .since_postgis(6)
    .example("ST_DistanceSpheroid(ST_Point(11.58, 48.14, 4326), ST_Point(13.4, 52.52, 4326))"),
    Function::new(
        "ST_HausdorffDistance",
        &[A, B],
        Kind::Float,
        "Returns the largest distance from a vertex of either to the other, in the units of the CRS.",
    )
    .geos(|a| {
        let first = a.geometry(0)?;
        let second = a.geometry(1)?;
        ok((!first.body.is_empty() && !second.body.is_empty())
            .then(|| geos::hausdorff_distance(&first, &second))
            .transpose()?)
    })
    .example("ST_HausdorffDistance('LINESTRING(0 0,4 0,4 3)'::geometry, ST_Point(1, 1))"),
    Function::new(
        "ST_Area",
        &[GEOM],
        Kind::Float,
        "Returns the area of a geometry's polygons, in square units of its CRS.",
    )
    .row(|a| of(a, |g| g.body.area()))
    .geography(Becomes("ST_Area(geography)"))
    .example("ST_Area('POLYGON((0 0,4 0,4 3,0 0))'::geometry)"),
    Function::new(
        "ST_Length",
        &[GEOM],
        Kind::Float,
        "Returns the length of a geometry's lines, in the units of its CRS.",
    )
    .row(|a| of(a, |g| g.body.length()))
    .geography(Becomes("ST_Length(geography)"))
    .example("ST_Length('LINESTRING(0 0,4 0,4 3)'::geometry)"),
    Function::new(
        "ST_Perimeter",
        &[GEOM],
        Kind::Float,
        "Returns the length of the rings of a geometry's polygons, in the units of its CRS.",
    )
    .row(|a| of(a, |g| g.body.perimeter()))
    .geography(Becomes("ST_Perimeter(geography)"))
    .example("ST_Perimeter('POLYGON((0 0,4 0,4 3,0 0))'::geometry)"),
    Function::new(
        "ST_Azimuth",
        &[A, B],
        Kind::Float,
        "Returns the direction from point `a` to point `b`, in radians clockwise from north.",
    )
    .row(|a| {
        if either_is_empty(a)? {
            return ok(None::<f64>);
        }
        let ends = position(a, 0)?.zip(position(a, 1)?).filter(|(from, to)| from != to);
        ok(ends.map(|(from, to)| (to.x - from.x).atan2(to.y - from.y).rem_euclid(std::f64::consts::TAU)))
    })
    .example("ST_Azimuth(ST_Point(1, 1), ST_Point(4, 5))"),
    Function::new(
        "ST_LineLocatePoint",
        &[parameter("line", Kind::Geometry), parameter("point", Kind::Geometry)],
        Kind::Float,
        "Returns the fraction of the line's length, from 0 to 1, at which it is nearest to the point.",
    )
    .row(|a| {
        // For an empty point, PostGIS returns uninitialized memory.
        let Some(point) = position(a, 1)? else { return ok(None::<f64>) };
        ok(a.geometry(0)?.body.locate_along(point)?.unwrap_or(0.0))
    })
    .example("ST_LineLocatePoint('LINESTRING(0 0,4 0,4 3)'::geometry, ST_Point(1, 1))"),
];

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
        "The least distance, in the units of their CRS. NULL if either is empty."
    )
    .geography(Becomes("ST_DistanceSpheroid")),
    distance!("ST_DistanceSphere", Sphere, "The least distance in metres on the sphere.")
        .postgis("ST_Distance({0}, {1}, false)")
        .geography(Native),
    distance!("ST_DistanceSpheroid", Spheroid, "The least distance in metres on WGS 84.")
        .postgis("ST_Distance({0}, {1}, true)")
        .geography(Native),
    Function::new(
        "ST_HausdorffDistance",
        &[A, B],
        Kind::Float,
        "The furthest that a vertex of either is from the other.",
    )
    .geos(|a| {
        let (first, second) = (a.geometry(0)?, a.geometry(1)?);
        ok((!first.body.is_empty() && !second.body.is_empty())
            .then(|| geos::hausdorff_distance(&first, &second))
            .transpose()?)
    }),
    Function::new("ST_Area", &[GEOM], Kind::Float, "The area of its polygons.")
        .row(|a| of(a, |g| g.body.area()))
        .geography(Becomes("ST_Area(geography)")),
    Function::new("ST_Area(geography)", &[GEOM], Kind::Float, "In square metres.")
        .row(|a| ok(a.geometry(0)?.body.geodesic_area()?))
        .postgis("ST_Area({0})")
        .geography(Native),
    Function::new("ST_Length", &[GEOM], Kind::Float, "The length of its lines.")
        .row(|a| of(a, |g| g.body.length()))
        .geography(Becomes("ST_Length(geography)")),
    Function::new("ST_Length(geography)", &[GEOM], Kind::Float, "In metres.")
        .row(|a| ok(a.geometry(0)?.body.geodesic_length()?))
        .postgis("ST_Length(ST_CollectionExtract({0}::geometry, 2)::geography)")
        .geography(Native),
    Function::new("ST_Perimeter", &[GEOM], Kind::Float, "The length of its polygons' rings.")
        .row(|a| of(a, |g| g.body.perimeter()))
        .geography(Becomes("ST_Perimeter(geography)")),
    Function::new("ST_Perimeter(geography)", &[GEOM], Kind::Float, "In metres.")
        .row(|a| ok(a.geometry(0)?.body.geodesic_perimeter()?))
        .postgis("ST_Perimeter(ST_CollectionExtract({0}::geometry, 3)::geography)")
        .geography(Native),
    Function::new(
        "ST_Azimuth",
        &[A, B],
        Kind::Float,
        "The direction from one point to another, in radians clockwise from north.",
    )
    .row(|a| {
        if either_is_empty(a)? {
            return ok(None::<f64>);
        }
        let ends = position(a, 0)?.zip(position(a, 1)?).filter(|(from, to)| from != to);
        ok(ends.map(|(from, to)| (to.x - from.x).atan2(to.y - from.y).rem_euclid(std::f64::consts::TAU)))
    })
    .postgis("CASE WHEN NOT (ST_IsEmpty({0}) OR ST_IsEmpty({1})) THEN ST_Azimuth({0}, {1}) END"),
    Function::new(
        "ST_LineLocatePoint",
        &[parameter("line", Kind::Geometry), parameter("point", Kind::Geometry)],
        Kind::Float,
        "The share of the line's length at which it comes nearest to the point.",
    )
    .row(|a| {
        if either_is_empty(a)? {
            return ok(None::<f64>);
        }
        ok(position(a, 1)?.map(|point| a.geometry(0)?.body.locate_along(point)).transpose()?.flatten())
    })
    .postgis("CASE WHEN NOT (ST_IsEmpty({0}) OR ST_IsEmpty({1})) THEN ST_LineLocatePoint({0}, {1}) END"),
];

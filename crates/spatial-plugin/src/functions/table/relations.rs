//! How two geometries lie to each other.

use kelir_geometry::geography::covers;
use kelir_geometry::{Body, Metric, Predicate, Shape};

use super::*;
use crate::functions::CostClass;
use crate::functions::OnGeography::{Becomes, Native};
use crate::functions::Role;

const METRES: Parameter = parameter("metres", Kind::Distance);

/// PostGIS takes positions on the sphere for the same up to 5e-14 radians apart.
const TOUCHING_METRES: f64 = 3.1855e-7;

macro_rules! predicate {
    ($name:literal, $predicate:ident, $description:literal) => {
        Function::new($name, &[A, B], Kind::Boolean, $description)
            .pair(|tester, a, b, _| ok(tester.holds(Predicate::$predicate, a, b)?))
            .role(Role::Predicate(Predicate::$predicate))
    };
}

macro_rules! within {
    ($name:literal, $metric:ident, $limit:expr, $description:literal) => {
        Function::new($name, &[A, B, $limit], Kind::Boolean, $description)
            .pair(|tester, a, b, all| ok(tester.within(Metric::$metric, a, b, all.float(2))?))
            .role(Role::WithinDistance(Metric::$metric))
    };
}

/// Covering on the sphere, where `$covered` is the position of the argument that is covered.
macro_rules! covers {
    ($name:literal, $covered:literal, $description:literal) => {
        Function::new($name, &[A, B], Kind::Boolean, $description)
            .pair(|tester, a, b, all| {
                is_covered(tester.within(Metric::Sphere, a, b, TOUCHING_METRES)?, all, $covered)
            })
            .implies("ST_Intersects(geography)")
            .geography(Native)
    };
}

/// Nothing is covered by what it does not intersect, and a point is covered by all that it does.
fn is_covered(intersects: bool, arguments: &Arguments<'_>, covered: usize) -> Outcome {
    if !intersects {
        return ok(false);
    }
    let inner = arguments.geometry(covered)?.body;
    ok(matches!(inner, Body::Point(_)) || covers(&arguments.geometry(1 - covered)?.body, &inner)?)
}

fn matrix(arguments: &Arguments<'_>) -> kelir_geometry::Result<kelir_geometry::Matrix> {
    Ok(Shape::from_wkb(arguments.bytes(0))?.relate(&Shape::from_wkb(arguments.bytes(1))?))
}

pub(super) static ALL: &[Function] = &[
    predicate!("ST_Intersects", Intersects, "Tests whether `a` and `b` share a point.")
        .geography(Becomes("ST_Intersects(geography)")).example("ST_Intersects(ST_MakeEnvelope(0, 0, 2, 2), ST_MakeEnvelope(1, 1, 3, 3))"),
    predicate!("ST_Disjoint", Disjoint, "Tests whether `a` and `b` share no point.").example("ST_Disjoint(ST_MakeEnvelope(0, 0, 2, 2), ST_MakeEnvelope(1, 1, 3, 3))"),
    predicate!("ST_Contains", Contains, "Tests whether `b` lies in `a`, and not only on its boundary.").example("ST_Contains(ST_MakeEnvelope(0, 0, 2, 2), ST_Point(1, 1))"),
    predicate!("ST_Within", Within, "Tests whether `a` lies in `b`, and not only on its boundary.").example("ST_Within(ST_Point(1, 1), ST_MakeEnvelope(0, 0, 2, 2))"),
    predicate!("ST_Covers", Covers, "Tests whether no point of `b` lies outside `a`.")
        .geography(Becomes("ST_Covers(geography)")).partial().example("ST_Covers(ST_MakeEnvelope(0, 0, 2, 2), ST_Point(1, 1))"),
    predicate!("ST_CoveredBy", CoveredBy, "Tests whether no point of `a` lies outside `b`.")
        .geography(Becomes("ST_CoveredBy(geography)")).partial().example("ST_CoveredBy(ST_Point(1, 1), ST_MakeEnvelope(0, 0, 2, 2))"),
    predicate!(
        "ST_Touches",
        Touches,
        "Tests whether `a` and `b` share a point while their interiors do not."
    ).example("ST_Touches(ST_MakeEnvelope(0, 0, 2, 2), ST_Point(2, 1))"),
    predicate!(
        "ST_Crosses",
        Crosses,
        "Tests whether the interiors meet, in a lower dimension than the higher of the two."
    ).example("ST_Crosses('LINESTRING(-1 1,3 1)'::geometry, ST_MakeEnvelope(0, 0, 2, 2))"),
    predicate!(
        "ST_Overlaps",
        Overlaps,
        "Tests whether `a` and `b` share a part of their common dimension, and neither covers the other."
    ).example("ST_Overlaps(ST_MakeEnvelope(0, 0, 2, 2), ST_MakeEnvelope(1, 1, 3, 3))"),
    predicate!(
        "ST_Equals",
        Equals,
        "Tests whether `a` and `b` are the same set of points, whatever their vertices."
    ).example("ST_Equals('LINESTRING(0 0,2 2)'::geometry, 'LINESTRING(2 2,1 1,0 0)'::geometry)"),
    Function::new(
        "ST_ContainsProperly",
        &[A, B],
        Kind::Boolean,
        "Tests whether `b` lies in the interior of `a`, without touching its boundary.",
    )
    .row(|a| ok(matrix(a)?.matches("T**FF*FF*")?))
    .implies("geometry_overlaps")
    .example("ST_ContainsProperly(ST_MakeEnvelope(0, 0, 2, 2), ST_MakeEnvelope(0, 0, 1, 1))"),
    Function::new(
        "ST_Relate",
        &[A, B],
        Kind::Text,
        "Returns the DE-9IM matrix of `a` and `b`, as nine characters.",
    )
    .row(|a| ok(matrix(a)?.to_string()))
    .costing(CostClass::Test)
    // PostGIS 3.3 fails on a collection and an empty geometry.
    .shapes_since_postgis(6)
    .example("ST_Relate(ST_MakeEnvelope(0, 0, 2, 2), ST_MakeEnvelope(1, 1, 3, 3))"),
    Function::new(
        "ST_Relate",
        &[A, B, parameter("pattern", Kind::Text)],
        Kind::Boolean,
        "Tests whether the DE-9IM matrix of `a` and `b` matches `pattern`.",
    )
    .row(|a| ok(matrix(a)?.matches(a.text(2))?))
    .costing(CostClass::Test)
    // PostGIS 3.3 fails on a collection and an empty geometry.
    .shapes_since_postgis(6)
    .example("ST_Relate(ST_Point(1, 1), ST_MakeEnvelope(0, 0, 2, 2), 'T*F**F***')"),
    within!(
        "ST_DWithin",
        Planar,
        parameter("distance", Kind::Distance),
        "Tests whether `a` and `b` are at most `distance` apart, in the units of their CRS."
    )
    .geography(Becomes("ST_DWithinSpheroid")).example("ST_DWithin(ST_Point(1, 1), ST_Point(4, 5), 5.5)"),
    within!(
        "ST_DWithinSphere",
        Sphere,
        METRES,
        "Tests whether `a` and `b` are at most `metres` apart on the sphere."
    )
    .geography(Native).example("ST_DWithinSphere(ST_Point(11.58, 48.14, 4326), ST_Point(13.4, 52.52, 4326), 600000)"),
    within!(
        "ST_DWithinSpheroid",
        Spheroid,
        METRES,
        "Tests whether `a` and `b` are at most `metres` apart on the WGS 84 ellipsoid."
    )
    .geography(Native).example("ST_DWithinSpheroid(ST_Point(11.58, 48.14, 4326), ST_Point(13.4, 52.52, 4326), 600000)"),
    within!(
        "ST_Intersects(geography)",
        Sphere,
        METRES.or(TOUCHING_METRES),
        "Edges are arcs of great circles."
    )
    .geography(Native),
    covers!("ST_Covers(geography)", 1, "Edges are arcs of great circles."),
    covers!("ST_CoveredBy(geography)", 0, "Edges are arcs of great circles."),
    Function::new(
        "ST_KNN",
        &[
            A,
            B,
            parameter("k", Kind::Count),
            boolean("on_sphere").or_bool(false),
            parameter("max_distance", Kind::Distance).or(f64::INFINITY),
        ],
        Kind::Boolean,
        "Tests whether `b` is one of the `k` nearest to `a`. Allowed only as a join's condition.",
    )
    .geography(crate::functions::OnGeography::Same)
    .role(Role::Nearest).compared(Comparison::Never).example("a, b FROM generate_series(1, 2) a JOIN generate_series(1, 9) b ON ST_KNN(ST_Point(a, 0), ST_Point(b, 1), 1)"),
];

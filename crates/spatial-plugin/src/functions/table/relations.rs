//! How two geometries lie to each other.

use kelir_geometry::{Body, Metric, Predicate, Shape};

use super::*;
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

/// Covering on the sphere, where the argument at `$covered` is covered by that at `$covering`.
macro_rules! covers_point {
    ($name:literal, $covering:literal, $covered:literal, $description:literal) => {
        Function::new($name, &[A, B], Kind::Boolean, $description)
            .pair(|tester, a, b, all| {
                is_covered(tester.within(Metric::Sphere, a, b, TOUCHING_METRES)?, all, $covered)
            })
            // The server's own ST_Covers leaves out the boundary of a hole. The SRID keeps the failing cast
            // from being a constant, which would fail at planning.
            .postgis(concat!(
                "CASE ST_DWithin({0}, {1}, 0, false) WHEN false THEN false WHEN true THEN \
                 (CASE WHEN ST_GeometryType({",
                $covered,
                "}::geometry) = 'ST_Point' THEN '1' ELSE \
                 'Kelir can only tell whether a Point is covered in SRID ' || ST_SRID({",
                $covering,
                "}) END)::int4::bool END"
            ))
            .geography(Native)
    };
}

/// Nothing is covered by what it does not intersect, and a point is covered by all that it does.
fn is_covered(intersects: bool, arguments: &Arguments<'_>, covered: usize) -> Outcome {
    if !intersects {
        return ok(false);
    }
    match arguments.geometry(covered)?.body {
        Body::Point(_) => ok(true),
        other => refuse(format!(
            "Kelir can only tell whether a Point is covered, but got a {}; for straight edges, cast both ::geometry",
            other.kind().name()
        )),
    }
}

fn matrix(arguments: &Arguments<'_>) -> kelir_geometry::Result<kelir_geometry::Matrix> {
    Ok(Shape::from_wkb(arguments.bytes(0))?.relate(&Shape::from_wkb(arguments.bytes(1))?))
}

pub(super) static ALL: &[Function] = &[
    predicate!("ST_Intersects", Intersects, "They share a point.")
        .geography(Becomes("ST_Intersects(geography)")),
    predicate!("ST_Disjoint", Disjoint, "They share no point."),
    predicate!("ST_Contains", Contains, "`b` lies in `a`, and not only on its boundary."),
    predicate!("ST_Within", Within, "`a` lies in `b`, and not only on its boundary."),
    predicate!("ST_Covers", Covers, "No point of `b` lies outside `a`.")
        .geography(Becomes("ST_Covers(geography)")),
    predicate!("ST_CoveredBy", CoveredBy, "No point of `a` lies outside `b`.")
        .geography(Becomes("ST_CoveredBy(geography)")),
    predicate!("ST_Touches", Touches, "They share a point, but their interiors do not."),
    predicate!(
        "ST_Crosses",
        Crosses,
        "Their interiors meet, in a lower dimension than the higher of theirs."
    ),
    predicate!(
        "ST_Overlaps",
        Overlaps,
        "They share a part of their common dimension, and neither covers the other."
    ),
    predicate!("ST_Equals", Equals, "They are the same set of points."),
    // The server's matrix is wrong in cells that no named predicate reads.
    Function::new("ST_Relate", &[A, B], Kind::Text, "Their DE-9IM matrix.")
        .row(|a| ok(matrix(a)?.to_string()))
        .never_on_postgis(),
    Function::new(
        "ST_Relate",
        &[A, B, parameter("pattern", Kind::Text)],
        Kind::Boolean,
        "Their DE-9IM matrix fits the pattern.",
    )
    .row(|a| ok(matrix(a)?.matches(a.text(2))?))
    .never_on_postgis(),
    // The server refuses a negative limit in a column only for the pairs that it happens to test.
    within!(
        "ST_DWithin",
        Planar,
        parameter("distance", Kind::Distance),
        "They are at most so far apart, in the units of their CRS."
    )
    .postgis("(ST_DWithin({0}, {1}, abs({2})) AND {2} >= 0 AND {2} <> 'NaN')")
    .geography(Becomes("ST_DWithinSpheroid")),
    within!("ST_DWithinSphere", Sphere, METRES, "They are at most so many metres apart on the sphere.")
        .postgis("(ST_DWithin({0}, {1}, abs({2}), false) AND {2} >= 0 AND {2} <> 'NaN')")
        .geography(Native),
    within!("ST_DWithinSpheroid", Spheroid, METRES, "They are at most so many metres apart on WGS 84.")
        .postgis("(ST_DWithin({0}, {1}, abs({2}), true) AND {2} >= 0 AND {2} <> 'NaN')")
        .geography(Native),
    within!("ST_Intersects(geography)", Sphere, METRES.or(TOUCHING_METRES), "With edges as great circles.")
        .postgis("ST_DWithin({0}, {1}, {2}, false)")
        .geography(Native),
    covers_point!("ST_Covers(geography)", 0, 1, "With edges as great circles; `b` must be a point."),
    covers_point!("ST_CoveredBy(geography)", 1, 0, "With edges as great circles; `a` must be a point."),
    Function::new(
        "ST_KNN",
        &[
            A,
            B,
            parameter("k", Kind::Count),
            parameter("on_sphere", Kind::Boolean).or(0.0),
            parameter("max_distance", Kind::Distance).or(f64::INFINITY),
        ],
        Kind::Boolean,
        "In a join's `ON`: `b` is one of the `k` nearest to `a`.",
    )
    .never_on_postgis()
    .geography(crate::functions::OnGeography::Same)
    .role(Role::Nearest),
];

//! The operators, under the names of the functions that PostGIS has for them.
//!
//! All but `<->` compare *float boxes*: bounding boxes that are rounded outwards to `f32`, as PostGIS stores them.

use kelir_geometry::encoding::wkb;
use kelir_geometry::{Body, Bounds, Geometry, Metric, Predicate, Row, Vertex, Xy};

use super::*;
use crate::functions::OnGeography::Becomes;
use crate::functions::Role;

/// An operator that an index can answer.
macro_rules! indexed {
    ($name:literal, $symbol:literal, $predicate:ident, $description:literal) => {
        Function::new($name, &[A, B], Kind::Boolean, $description)
            .pair(|_, a, b, _| ok(Predicate::$predicate.holds_for_float_boxes(bounds(a), bounds(b))))
            .role(Role::Boxes(Predicate::$predicate))
            .of_bounds()
            .operator($symbol)
    };
}

/// An operator that compares the sides of two boxes. It is false if either geometry is empty.
macro_rules! boxes {
    ($name:literal, $symbol:literal, $test:expr, $description:literal) => {
        Function::new($name, &[A, B], Kind::Boolean, $description)
            .pair(|_, a, b, _| ok(of_float_boxes(a, b, $test).unwrap_or(false)))
            .of_bounds()
            .operator($symbol)
    };
}

fn bounds((layer, row): Row<'_>) -> &Bounds {
    &layer.bounds()[row]
}

/// `None` if either row is empty.
fn of_float_boxes<T>(a: Row<'_>, b: Row<'_>, compute: impl FnOnce(Bounds, Bounds) -> T) -> Option<T> {
    if bounds(a).is_empty() || bounds(b).is_empty() {
        return None;
    }
    Some(compute(bounds(a).float_box(), bounds(b).float_box()))
}

/// Z and M count only if both geometries have them.
fn overlap_in_all_dimensions(arguments: &Arguments<'_>) -> Outcome {
    let a = arguments.geometry(0)?;
    let b = arguments.geometry(1)?;
    let overlap = |position: fn(&Vertex) -> Xy| {
        let around = |body: &Body| Bounds::around(body.outer_paths().into_iter().flatten().map(position));
        Predicate::Intersects.holds_for_float_boxes(&around(&a.body), &around(&b.body))
    };
    let in_z = !(a.dims.z && b.dims.z) || overlap(|vertex| Xy::new(vertex.z, 0.0));
    let in_m = !(a.dims.m && b.dims.m) || overlap(|vertex| Xy::new(vertex.m, 0.0));
    ok(overlap(Vertex::xy) && in_z && in_m)
}

/// The geometry that fills the box which `round` makes of the first argument's.
fn filled(arguments: &Arguments<'_>, round: fn(&Bounds) -> Bounds) -> Outcome {
    let rounded = round(&wkb::bounds(arguments.bytes(0))?);
    if rounded.is_empty() {
        return ok(Geometry::flat(Body::Point(None)));
    }
    let rectangle = Geometry::rectangle(&rounded);
    let has_area = rounded.width() > 0.0 && rounded.height() > 0.0;
    ok(if has_area { rectangle } else { rectangle.envelope() })
}

pub(super) static ALL: &[Function] = &[
    indexed!("geometry_overlaps", "&&", Intersects, "Tests whether the boxes of `a` and `b` intersect.")
        .geography(Becomes("geometry_overlaps(geography)"))
        .example("ST_MakeEnvelope(0, 0, 2, 2) && ST_MakeEnvelope(1, 1, 3, 3)"),
    indexed!("geometry_contains", "~", Covers, "Tests whether the box of `a` contains that of `b`.")
        // PostGIS 3.6 gives true if either is empty, although an empty geometry is disjoint from all.
        .except(&[Inputs::Empty])
        .example("ST_MakeEnvelope(0, 0, 2, 2) ~ ST_MakeEnvelope(1, 1, 3, 3)"),
    indexed!("geometry_within", "@", CoveredBy, "Tests whether the box of `a` lies in that of `b`.")
        // PostGIS 3.6 gives true if either is empty, although an empty geometry is disjoint from all.
        .except(&[Inputs::Empty])
        .example("ST_MakeEnvelope(0, 0, 2, 2) @ ST_MakeEnvelope(1, 1, 3, 3)"),
    indexed!(
        "geometry_same",
        "~=",
        Equals,
        "Tests whether `a` and `b` have the same box, or are both empty."
    )
    .example("ST_MakeEnvelope(0, 0, 2, 2) ~= ST_MakeEnvelope(1, 1, 3, 3)"),
    Function::new(
        "geometry_overlaps_nd",
        &[A, B],
        Kind::Boolean,
        "Tests whether the boxes of `a` and `b` intersect, also in Z and in M if both have them.",
    )
    .row(overlap_in_all_dimensions)
    .operator("&&&")
    .of_bounds()
    .example("ST_MakeEnvelope(0, 0, 2, 2) &&& ST_MakeEnvelope(1, 1, 3, 3)"),
    boxes!(
        "geometry_left",
        "<<",
        |a, b| a.max.x < b.min.x,
        "Tests whether the box of `a` is strictly left of that of `b`."
    )
    .example("ST_MakeEnvelope(0, 0, 2, 2) << ST_MakeEnvelope(1, 1, 3, 3)"),
    boxes!(
        "geometry_right",
        ">>",
        |a, b| a.min.x > b.max.x,
        "Tests whether the box of `a` is strictly right of that of `b`."
    )
    .example("ST_MakeEnvelope(0, 0, 2, 2) >> ST_MakeEnvelope(1, 1, 3, 3)"),
    boxes!(
        "geometry_below",
        "<<|",
        |a, b| a.max.y < b.min.y,
        "Tests whether the box of `a` is strictly below that of `b`."
    )
    .example("ST_MakeEnvelope(0, 0, 2, 2) <<| ST_MakeEnvelope(1, 1, 3, 3)"),
    boxes!(
        "geometry_above",
        "|>>",
        |a, b| a.min.y > b.max.y,
        "Tests whether the box of `a` is strictly above that of `b`."
    )
    .example("ST_MakeEnvelope(0, 0, 2, 2) |>> ST_MakeEnvelope(1, 1, 3, 3)"),
    boxes!(
        "geometry_overleft",
        "&<",
        |a, b| a.max.x <= b.max.x,
        "Tests whether the box of `a` reaches no further right than that of `b`."
    )
    .example("ST_MakeEnvelope(0, 0, 2, 2) &< ST_MakeEnvelope(1, 1, 3, 3)"),
    boxes!(
        "geometry_overright",
        "&>",
        |a, b| a.min.x >= b.min.x,
        "Tests whether the box of `a` reaches no further left than that of `b`."
    )
    .example("ST_MakeEnvelope(0, 0, 2, 2) &> ST_MakeEnvelope(1, 1, 3, 3)"),
    boxes!(
        "geometry_overbelow",
        "&<|",
        |a, b| a.max.y <= b.max.y,
        "Tests whether the box of `a` reaches no higher than that of `b`."
    )
    .example("ST_MakeEnvelope(0, 0, 2, 2) &<| ST_MakeEnvelope(1, 1, 3, 3)"),
    boxes!(
        "geometry_overabove",
        "|&>",
        |a, b| a.min.y >= b.min.y,
        "Tests whether the box of `a` reaches no lower than that of `b`."
    )
    .example("ST_MakeEnvelope(0, 0, 2, 2) |&> ST_MakeEnvelope(1, 1, 3, 3)"),
    Function::new("geometry_distance_centroid", &[A, B], Kind::Float, "Returns the same as `ST_Distance`.")
        .pair(|tester, a, b, _| ok(tester.distance(Metric::Planar, a, b)?))
        .role(Role::Distance(Metric::Planar))
        .geography(Becomes("ST_DistanceSphere"))
        .operator("<->")
        .example("ST_MakeEnvelope(0, 0, 2, 2) <-> ST_MakeEnvelope(1, 1, 3, 3)"),
    Function::new(
        "geometry_distance_box",
        &[A, B],
        Kind::Float,
        "Returns the distance between the boxes of `a` and `b`, or the largest `real` if either is empty.",
    )
    .pair(|_, a, b, _| ok(of_float_boxes(a, b, |a, b| a.distance(&b)).unwrap_or(f64::from(f32::MAX))))
    .operator("<#>")
    .of_bounds()
    .example("ST_MakeEnvelope(0, 0, 2, 2) <#> ST_MakeEnvelope(1, 1, 3, 3)"),
    Function::new("ST_Envelope(float)", &[GEOM], Kind::Geometry, "Returns the float box.")
        .row(|a| filled(a, Bounds::float_box)),
    Function::new(
        "ST_Envelope(window)",
        &[GEOM],
        Kind::Geometry,
        "Returns a box that meets the exact box of each geometry for which `&&` holds.",
    )
    .row(|a| filled(a, Bounds::float_window)),
];

//! New geometry from old.

use kelir_geometry::{Body, Dims, Geometry, Vertex, geos};

use super::*;

const TOLERANCE: Parameter = parameter("tolerance", Kind::Distance);
const RADIUS: Parameter = float("radius");

/// Moves each vertex to (`a`x + `b`y + `dx`, `d`x + `e`y + `dy`).
fn affine(arguments: &Arguments<'_>, [a, b, d, e, dx, dy]: [f64; 6]) -> Outcome {
    of(arguments, |geometry| {
        geometry.map_vertices(|v| Vertex { x: a * v.x + b * v.y + dx, y: d * v.x + e * v.y + dy, ..v })
    })
}

/// The point that `compute` finds in the first argument; for an empty one, an empty point with its ordinates.
fn point_of(
    arguments: &Arguments<'_>,
    compute: fn(&Geometry) -> kelir_geometry::Result<Geometry>,
) -> Outcome {
    let geometry = arguments.geometry(0)?;
    ok(if geometry.body.is_empty() { geometry.with_body(Body::Point(None)) } else { compute(&geometry)? })
}

/// What `compute` makes of the first argument; an empty one stays as it is.
pub(super) fn unless_empty(
    arguments: &Arguments<'_>,
    compute: impl FnOnce(&Geometry) -> kelir_geometry::Result<Geometry>,
) -> Outcome {
    let geometry = arguments.geometry(0)?;
    ok(if geometry.body.is_empty() { geometry } else { compute(&geometry)? })
}

/// What `repair` makes of the first argument.
pub(super) fn repaired(
    arguments: &Arguments<'_>,
    repair: impl FnOnce(&Geometry) -> kelir_geometry::Result<Geometry>,
) -> Outcome {
    let geometry = arguments.geometry(0)?;
    let Geometry { dims, body } = repair(&geometry)?;
    // A multi-geometry stays one, even if a single part is left.
    let has_lost_members = matches!(geometry.body, Body::Multi(..)) && !matches!(body, Body::Multi(..));
    let body = if has_lost_members { Body::Multi(body.kind().multi(), vec![body]) } else { body };
    ok(Geometry { dims, body })
}

fn extract(geometry: Geometry, dimension: i32) -> Outcome {
    use kelir_geometry::Kind::{GeometryCollection, LineString, Point, Polygon};
    let wanted = match dimension {
        0 => {
            let highest = geometry.body.primitives().into_iter().max_by_key(|part| part.dimension());
            highest.map_or(GeometryCollection, Body::kind)
        }
        1 => Point,
        2 => LineString,
        3 => Polygon,
        _ => {
            return refuse(format!(
                "the type must be 1 for points, 2 for lines or 3 for polygons, but is {dimension}"
            ));
        }
    };
    let mut found =
        geometry.body.primitives().into_iter().filter(|part| part.kind() == wanted && !part.is_empty());
    ok(geometry.with_body(match &geometry.body {
        Body::Multi(..) => Body::Multi(wanted.multi(), found.cloned().collect()),
        _ => found.next().cloned().unwrap_or(Body::empty(wanted)),
    }))
}

/// An overlay. As in PostGIS, an empty argument settles it without GEOS: `if_empty` picks the result
/// if the first argument is empty, if the second is, and if both are.
pub(super) fn overlay(
    arguments: &Arguments<'_>,
    if_empty: [usize; 3],
    compute: impl FnOnce(&Geometry, &Geometry) -> kelir_geometry::Result<Geometry>,
) -> Outcome {
    let both = [arguments.geometry(0)?, arguments.geometry(1)?];
    let result = match (both[0].body.is_empty(), both[1].body.is_empty()) {
        (false, false) => return ok(compute(&both[0], &both[1])?),
        (true, false) => if_empty[0],
        (false, true) => if_empty[1],
        (true, true) => if_empty[2],
    };
    ok(both[result].clone())
}

pub(super) static ALL: &[Function] = &[
    Function::new(
        "ST_Centroid",
        &[GEOM],
        Kind::Geometry,
        "Returns the centre of mass of a geometry, which may lie outside it.",
    )
    .row(|a| point_of(a, |g| Ok(g.body.centroid())))
    .example("ST_Centroid('POLYGON((0 0,4 0,4 3,0 0))'::geometry)"),
    Function::new(
        "ST_PointOnSurface",
        &[GEOM],
        Kind::Geometry,
        "Returns a point that is sure to lie on the geometry.",
    )
    .geos(|a| point_of(a, geos::point_on_surface))
    .z_since_geos(12)
    .example("ST_PointOnSurface('POLYGON((0 0,4 0,4 3,0 0))'::geometry)"),
    Function::new(
        "ST_Envelope",
        &[GEOM],
        Kind::Geometry,
        "Returns the bounding box as a polygon, or as a line or a point if it has no area.",
    )
    .row(|a| of(a, |g| g.envelope()))
    .example("ST_Envelope('LINESTRING(0 0,4 0,4 3)'::geometry)"),
    Function::new(
        "ST_Expand",
        &[GEOM, float("distance")],
        Kind::Geometry,
        "Returns the bounding box, grown by `distance` units of the CRS on each side, in Z and M too.",
    )
    .row(|a| of(a, |g| g.expanded(a.float(1))))
    .example("ST_Expand('POINT(1 2)'::geometry, 1)"),
    Function::new(
        "ST_ConvexHull",
        &[GEOM],
        Kind::Geometry,
        "Returns the smallest convex geometry that covers a geometry.",
    )
    .row(|a| of(a, |g| g.convex_hull()))
    .compared(Comparison::Vertices)
    .example("ST_ConvexHull('MULTIPOINT(0 0,4 0,4 3)'::geometry)"),
    Function::new(
        "ST_Simplify",
        &[GEOM, TOLERANCE],
        Kind::Geometry,
        "Drops vertices by Douglas-Peucker, with `tolerance` in units of the CRS. A collapse gives NULL.",
    )
    .row(|a| of(a, |g| g.body.simplified(a.float(1)).map(|body| g.with_body(body))))
    .example("ST_Simplify('LINESTRING(0 0,2 0.1,4 0)'::geometry, 0.5)"),
    Function::new(
        "ST_SimplifyPreserveTopology",
        &[GEOM, TOLERANCE],
        Kind::Geometry,
        "Drops vertices but keeps the geometry valid, with `tolerance` in the units of its CRS.",
    )
    .geos(|a| unless_empty(a, |g| geos::simplify_keeping_topology(g, a.float(1))))
    .compared(Comparison::Vertices)
    .example("ST_SimplifyPreserveTopology('LINESTRING(0 0,2 0.1,4 0)'::geometry, 0.5)"),
    Function::new(
        "ST_Translate",
        &[GEOM, float("dx"), float("dy")],
        Kind::Geometry,
        "Moves a geometry by `dx` and `dy`, in the units of its CRS.",
    )
    .row(|a| affine(a, [1.0, 0.0, 0.0, 1.0, a.float(1), a.float(2)]))
    .example("ST_Translate('POINT(1 2)'::geometry, 2, 3)"),
    Function::new(
        "ST_Scale",
        &[GEOM, float("x_factor"), float("y_factor")],
        Kind::Geometry,
        "Multiplies each x by `x_factor` and each y by `y_factor`, which scales about the origin.",
    )
    .row(|a| affine(a, [a.float(1), 0.0, 0.0, a.float(2), 0.0, 0.0]))
    .example("ST_Scale('POINT(1 2)'::geometry, 2, 3)"),
    Function::new(
        "ST_Rotate",
        &[GEOM, float("radians"), float("x").or(0.0), float("y").or(0.0)],
        Kind::Geometry,
        "Rotates a geometry anticlockwise by `radians` about the position (`x`, `y`).",
    )
    .row(|a| {
        let (sin, cos) = a.float(1).sin_cos();
        let x = a.float(2);
        let y = a.float(3);
        affine(a, [cos, -sin, sin, cos, x - cos * x + sin * y, y - sin * x - cos * y])
    })
    .example("ST_Rotate('POINT(1 2)'::geometry, pi() / 2)"),
    Function::new(
        "ST_Affine",
        &[GEOM, float("a"), float("b"), float("d"), float("e"), float("x0"), float("y0")],
        Kind::Geometry,
        "Moves each vertex (x, y) to (a·x + b·y + x0, d·x + e·y + y0).",
    )
    .row(|a| affine(a, std::array::from_fn(|i| a.float(i + 1))))
    .example("ST_Affine('POINT(1 2)'::geometry, 2, 0, 0, 2, 10, 20)"),
    Function::new("ST_FlipCoordinates", &[GEOM], Kind::Geometry, "Swaps the x and the y of each vertex.")
        .row(|a| of(a, |g| g.map_vertices(|v| Vertex { x: v.y, y: v.x, ..v })))
        .example("ST_FlipCoordinates('POINT(1 2)'::geometry)"),
    Function::new(
        "ST_Reverse",
        &[GEOM],
        Kind::Geometry,
        "Reverses the order of the vertices in each line and ring.",
    )
    .row(|a| {
        of(a, |mut g| {
            g.body.edit_paths(&mut <[Vertex]>::reverse);
            g
        })
    })
    .example("ST_Reverse('LINESTRING(0 0,4 0,4 3)'::geometry)"),
    Function::new("ST_Force2D", &[GEOM], Kind::Geometry, "Drops the Z and M coordinates of a geometry.")
        .row(|a| of(a, |g| g.with_dims(Dims::default())))
        .example("ST_Force2D('POINT ZM (1 2 3 4)'::geometry)"),
    Function::new(
        "ST_Force3D",
        &[GEOM],
        Kind::Geometry,
        "Gives a geometry Z coordinates, which are 0 if it had none, and drops M.",
    )
    .row(|a| of(a, |g| g.with_dims(Dims { z: true, m: false })))
    .also(&["ST_Force3DZ"])
    .example("ST_Force3D('POINT(1 2)'::geometry)"),
    Function::new(
        "ST_Multi",
        &[GEOM],
        Kind::Geometry,
        "Wraps a single geometry in a multi-geometry. Collections stay as they are.",
    )
    .row(|a| {
        of(a, |g| match &g.body {
            Body::Multi(..) => g.clone(),
            single => g.with_body(Body::Multi(
                single.kind().multi(),
                [single.clone()].into_iter().filter(|it| !it.is_empty()).collect(),
            )),
        })
    })
    .example("ST_Multi('POINT(1 2)'::geometry)"),
    Function::new(
        "ST_CollectionExtract",
        &[GEOM, integer("type").or(0.0)],
        Kind::Geometry,
        "Keeps only the points (`type` 1), lines (2) or polygons (3), or with 0 those of the highest dimension.",
    )
    .row(|a| extract(a.geometry(0)?, a.integer(1)))
    .example("ST_CollectionExtract('GEOMETRYCOLLECTION(POINT(1 2),LINESTRING(0 0,4 3))'::geometry, 2)"),
    Function::new(
        "ST_LineInterpolatePoint",
        &[parameter("line", Kind::Geometry), float("share")],
        Kind::Geometry,
        "Returns the point at the fraction `share` of a line's length, from 0 to 1.",
    )
    .row(|a| {
        let line = a.geometry(0)?;
        ok(line.with_body(line.body.interpolate(a.float(1))?))
    })
    .example("ST_LineInterpolatePoint('LINESTRING(0 0,4 0,4 3)'::geometry, 0.3)"),
    Function::new(
        "ST_MakeValid",
        &[GEOM],
        Kind::Geometry,
        "Repairs an invalid geometry without dropping any of its vertices.",
    )
    .geos(|a| repaired(a, geos::make_valid))
    .compared(Comparison::Vertices)
    .example("ST_MakeValid('POLYGON((0 0,2 2,2 0,0 2,0 0))'::geometry)"),
    Function::new(
        "ST_Buffer",
        &[GEOM, RADIUS, integer("quadsegs").or(8.0)],
        Kind::Geometry,
        "Returns the area within `radius` of a geometry, in the units of its CRS.",
    )
    .geos(|a| ok(geos::buffer(&a.geometry(0)?, a.float(1), a.integer(2))?))
    .compared(Comparison::Vertices)
    .example("ST_Buffer('POINT(1 2)'::geometry, 1, 2)"),
    Function::new(
        "ST_Intersection",
        &[A, B],
        Kind::Geometry,
        "Returns the part that `a` and `b` have in common.",
    )
    .geos(|a| overlay(a, [0, 1, 1], geos::intersection))
    .compared(Comparison::Vertices)
    .z_since_geos(12)
    .example("ST_Intersection(ST_MakeEnvelope(0, 0, 2, 2), ST_MakeEnvelope(1, 1, 3, 3))"),
    Function::new(
        "ST_Union",
        &[A, B],
        Kind::Geometry,
        "Merges `a` and `b` into one geometry that covers both.",
    )
    .geos(|a| overlay(a, [1, 0, 1], geos::union))
    .compared(Comparison::Vertices)
    .z_since_geos(12)
    .partial()
    .example("ST_Union(ST_MakeEnvelope(0, 0, 2, 2), ST_MakeEnvelope(1, 1, 3, 3))"),
    Function::new("ST_Difference", &[A, B], Kind::Geometry, "Returns the part of `a` that is not in `b`.")
        .geos(|a| overlay(a, [0, 0, 0], geos::difference))
        .compared(Comparison::Vertices)
        .z_since_geos(12)
        .example("ST_Difference(ST_MakeEnvelope(0, 0, 2, 2), ST_MakeEnvelope(1, 1, 3, 3))"),
    Function::new(
        "ST_SymDifference",
        &[A, B],
        Kind::Geometry,
        "Returns the parts that are in `a` or in `b`, but not in both.",
    )
    .geos(|a| overlay(a, [1, 0, 0], geos::symmetric_difference))
    .also(&["ST_SymmetricDifference"])
    .compared(Comparison::Vertices)
    .z_since_geos(12)
    .partial()
    // From a mixed collection and another geometry, newer GEOS keeps only the parts of the collection.
    .except(&[Inputs::Collections])
    .example("ST_SymDifference(ST_MakeEnvelope(0, 0, 2, 2), ST_MakeEnvelope(1, 1, 3, 3))"),
    Function::new(
        "ST_UnaryUnion",
        &[GEOM],
        Kind::Geometry,
        "Merges the parts of one geometry where they overlap.",
    )
    .geos(|a| unless_empty(a, geos::unary_union))
    .compared(Comparison::Vertices)
    .example("ST_UnaryUnion(ST_Collect(ST_MakeEnvelope(0, 0, 2, 2), ST_MakeEnvelope(1, 1, 3, 3)))"),
];

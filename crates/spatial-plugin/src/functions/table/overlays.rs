//! Overlays on a grid, buffers with a style, and the aggregates that combine two rows at a time.

use kelir_geometry::{Geometry, MAX_NESTING, geos};

use super::processing::{overlay, unless_empty};
use super::*;

const GEOM1: Parameter = parameter("geom1", Kind::Geometry);
const GEOM2: Parameter = parameter("geom2", Kind::Geometry);
const GRID_SIZE: Parameter = float("gridsize");

fn union_on_grid(rows: &Rows<'_>) -> Outcome {
    let grid_size = rows.iter().find(|row| !row.is_null(1)).map_or(-1.0, |row| row.float(1));
    let parts = rows.geometries()?;
    // The aggregate takes 0 for no grid too.
    if grid_size <= 0.0 || parts.iter().all(|part| part.body.is_empty()) {
        return ok(geos::union_all(parts)?);
    }
    ok(geos::unary_union_on_grid(&geos::collection_of(parts)?, grid_size)?)
}

/// Combines the first two rows, then that with the third, and so on.
fn pairwise(rows: &Rows<'_>, combine: fn(Geometry, Geometry) -> kelir_geometry::Result<Geometry>) -> Outcome {
    let mut parts = rows.geometries()?.into_iter();
    let first = parts.next();
    ok(first.map(|first| parts.try_fold(first, combine)).transpose()?)
}

fn union_of_two(a: Geometry, b: Geometry) -> kelir_geometry::Result<Geometry> {
    if a.body.is_empty() {
        Ok(b)
    } else if b.body.is_empty() {
        Ok(a)
    } else {
        geos::union(&a, &b)
    }
}

fn nested_collection(rows: &Rows<'_>) -> Outcome {
    if rows.iter().len() > MAX_NESTING {
        return refuse(format!(
            "it nests a collection for each row, and takes at most {MAX_NESTING}: use ST_Collect"
        ));
    }
    pairwise(rows, |a, b| Geometry::collect(vec![a, b]))
}

pub(super) static ALL: &[Function] = &[
    Function::new(
        "ST_Buffer",
        &[GEOM, float("radius"), text("options")],
        Kind::Geometry,
        "Buffers in a style, which sets `quad_segs`, `endcap`, `join`, `mitre_limit` or `side`.",
    )
    .geos(|a| ok(geos::styled_buffer(&a.geometry(0)?, a.float(1), a.text(2))?))
    .compared(Comparison::Vertices)
    .z_since_geos(12)
    .example("ST_Buffer('LINESTRING(0 0,4 0,4 3)'::geometry, 1, 'endcap=flat join=bevel')"),
    Function::new(
        "ST_ReducePrecision",
        &[GEOM, GRID_SIZE],
        Kind::Geometry,
        "Rounds the vertices to a grid and keeps the geometry valid. Parts that collapse are dropped.",
    )
    .geos(|a| unless_empty(a, |g| geos::reduce_precision(g, a.float(1))))
    .compared(Comparison::Vertices)
    .z_since_geos(12)
    .example("ST_ReducePrecision('LINESTRING(0.1 0.2,4.4 2.8)'::geometry, 1)"),
    Function::new(
        "ST_Intersection",
        &[GEOM1, GEOM2, GRID_SIZE],
        Kind::Geometry,
        "Returns the part that two geometries have in common, rounded to a grid.",
    )
    .geos(|a| overlay(a, [0, 1, 1], |x, y| geos::intersection_on_grid(x, y, a.float(2))))
    .compared(Comparison::Vertices)
    .since_geos(12)
    .partial()
    .example("ST_Intersection(ST_MakeEnvelope(0, 0, 2.2, 2.2), ST_MakeEnvelope(1, 1, 3, 3), 0.5)"),
    Function::new(
        "ST_Union",
        &[GEOM1, GEOM2, GRID_SIZE],
        Kind::Geometry,
        "Merges two geometries, rounded to a grid.",
    )
    .geos(|a| overlay(a, [1, 0, 1], |x, y| geos::union_on_grid(x, y, a.float(2))))
    .compared(Comparison::Vertices)
    .since_geos(12)
    .partial()
    .example("ST_Union(ST_MakeEnvelope(0, 0, 2.2, 2.2), ST_MakeEnvelope(1, 1, 3, 3), 0.5)"),
    Function::new(
        "ST_Difference",
        &[GEOM1, GEOM2, GRID_SIZE],
        Kind::Geometry,
        "Returns the part of `geom1` that is not in `geom2`, rounded to a grid.",
    )
    .geos(|a| overlay(a, [0, 0, 0], |x, y| geos::difference_on_grid(x, y, a.float(2))))
    .compared(Comparison::Vertices)
    .since_geos(12)
    .partial()
    .example("ST_Difference(ST_MakeEnvelope(0, 0, 2.2, 2.2), ST_MakeEnvelope(1, 1, 3, 3), 0.5)"),
    Function::new(
        "ST_SymDifference",
        &[GEOM1, GEOM2, GRID_SIZE],
        Kind::Geometry,
        "Returns the parts that are in exactly one of two geometries, rounded to a grid.",
    )
    .geos(|a| overlay(a, [1, 0, 0], |x, y| geos::symmetric_difference_on_grid(x, y, a.float(2))))
    .compared(Comparison::Vertices)
    .since_geos(12)
    .partial()
    .example("ST_SymDifference(ST_MakeEnvelope(0, 0, 2.2, 2.2), ST_MakeEnvelope(1, 1, 3, 3), 0.5)"),
    Function::new(
        "ST_UnaryUnion",
        &[GEOM, GRID_SIZE],
        Kind::Geometry,
        "Merges the parts of one geometry, rounded to a grid.",
    )
    .geos(|a| unless_empty(a, |g| geos::unary_union_on_grid(g, a.float(1))))
    .compared(Comparison::Vertices)
    .z_since_geos(12)
    .example("ST_UnaryUnion(ST_Collect(ST_MakeEnvelope(0, 0, 2.2, 2.2), ST_MakeEnvelope(1, 1, 3, 3)), 0.5)"),
    Function::new(
        "ST_Union",
        &[GEOM, GRID_SIZE],
        Kind::Geometry,
        "Merges all geometries into one, rounded to a grid.",
    )
    .aggregate(union_on_grid)
    .unordered()
    .with_geos()
    .called_on_null()
    .compared(Comparison::Vertices)
    .z_since_geos(12)
    .partial()
    .example("ST_Union(ST_MakeEnvelope(i, 0, i + 1.2, 1), 0.5) FROM generate_series(0, 1) i"),
    Function::new(
        "ST_MemUnion",
        &[GEOM],
        Kind::Geometry,
        "Merges all geometries, one after the other. ST_Union is faster.",
    )
    .aggregate(|rows| pairwise(rows, union_of_two))
    .with_geos()
    // Each GEOS keeps other nodes from step to step, and 3.11 keeps some edges twice.
    .compared(Comparison::Measures)
    .since_geos(12)
    .partial()
    .example("ST_MemUnion(ST_MakeEnvelope(i, 0, i + 2, 1)) FROM generate_series(0, 1) i"),
    Function::new(
        "ST_MemCollect",
        &[GEOM],
        Kind::Geometry,
        "Collects each geometry with the collection of those before it.",
    )
    .aggregate(nested_collection)
    .partial()
    .example("ST_MemCollect(ST_Point(i, i) ORDER BY i) FROM generate_series(1, 3) i"),
];

//! Reading the parts of a geometry.

use kelir_geometry::encoding::wkb;
use kelir_geometry::{Body, Bounds, Geometry, Vertex, geos};

use super::*;
use crate::functions::OnGeography::Same;

const N: Parameter = integer("n");

fn ordinate(arguments: &Arguments<'_>, pick: fn(&Geometry, Vertex) -> Option<f64>) -> Outcome {
    let geometry = arguments.geometry(0)?;
    match geometry.body {
        Body::Point(point) => ok(point.and_then(|point| pick(&geometry, point))),
        other => {
            refuse(format!("it needs a Point, but got a {}; try ST_Centroid first", other.kind().name()))
        }
    }
}

fn side(arguments: &Arguments<'_>, pick: fn(Bounds) -> f64) -> Outcome {
    ok(Some(wkb::bounds(arguments.bytes(0))?).filter(|bounds| !bounds.is_empty()).map(pick))
}

fn heights(geometry: &Geometry) -> impl Iterator<Item = f64> {
    geometry.body.outer_paths().into_iter().flatten().map(|vertex| vertex.z)
}

/// The part that `pick` finds in the first argument, with the same ordinates.
fn part(arguments: &Arguments<'_>, pick: impl FnOnce(&Body) -> Option<Body>) -> Outcome {
    of(arguments, |geometry| pick(&geometry.body).map(|body| geometry.with_body(body)))
}

/// The item at a position that counts from 1.
fn nth<T: Clone>(items: &[T], position: i32) -> Option<T> {
    items.get(usize::try_from(position).ok()?.checked_sub(1)?).cloned()
}

fn line(body: &Body) -> Option<&[Vertex]> {
    if let Body::Line(line) = body { Some(line) } else { None }
}

fn rings(body: &Body) -> Option<&[Vec<Vertex>]> {
    if let Body::Polygon(rings) = body { Some(rings) } else { None }
}

fn members(body: &Body) -> &[Body] {
    match body {
        _ if body.is_empty() => &[],
        Body::Multi(_, members) => members,
        single => std::slice::from_ref(single),
    }
}

fn is_closed(body: &Body) -> bool {
    let same_place = |a: &Vertex, b: &Vertex| (a.x, a.y, a.z) == (b.x, b.y, b.z);
    !body.is_empty()
        && !body.primitives().iter().any(|part| part.is_empty())
        && body
            .paths()
            .iter()
            .all(|path| path.first().zip(path.last()).is_some_and(|(a, b)| same_place(a, b)))
}

pub(super) static ALL: &[Function] = &[
    Function::new("ST_X", &[GEOM], Kind::Float, "Returns the x coordinate, or longitude, of a point.")
        .row(|a| ordinate(a, |_, point| Some(point.x)))
        .geography(Same)
        .example("ST_X('POINT(1 2)'::geometry)"),
    Function::new("ST_Y", &[GEOM], Kind::Float, "Returns the y coordinate, or latitude, of a point.")
        .row(|a| ordinate(a, |_, point| Some(point.y)))
        .geography(Same)
        .example("ST_Y('POINT(1 2)'::geometry)"),
    Function::new("ST_Z", &[GEOM], Kind::Float, "Returns the height of a point, or NULL if it has none.")
        .row(|a| ordinate(a, |whole, point| whole.dims.z.then_some(point.z)))
        .example("ST_Z('POINT ZM (1 2 3 4)'::geometry)"),
    Function::new("ST_M", &[GEOM], Kind::Float, "Returns the measure of a point, or NULL if it has none.")
        .row(|a| ordinate(a, |whole, point| whole.dims.m.then_some(point.m)))
        .example("ST_M('POINT ZM (1 2 3 4)'::geometry)"),
    Function::new("ST_XMin", &[GEOM], Kind::Float, "Returns the smallest x of a geometry's bounding box.")
        .row(|a| side(a, |bounds| bounds.min.x))
        .geography(Same)
        .of_bounds()
        .example("ST_XMin('LINESTRING(0 0,4 0,4 3)'::geometry)"),
    Function::new("ST_XMax", &[GEOM], Kind::Float, "Returns the largest x of a geometry's bounding box.")
        .row(|a| side(a, |bounds| bounds.max.x))
        .geography(Same)
        .of_bounds()
        .example("ST_XMax('LINESTRING(0 0,4 0,4 3)'::geometry)"),
    Function::new("ST_YMin", &[GEOM], Kind::Float, "Returns the smallest y of a geometry's bounding box.")
        .row(|a| side(a, |bounds| bounds.min.y))
        .geography(Same)
        .of_bounds()
        .example("ST_YMin('LINESTRING(0 0,4 0,4 3)'::geometry)"),
    Function::new("ST_YMax", &[GEOM], Kind::Float, "Returns the largest y of a geometry's bounding box.")
        .row(|a| side(a, |bounds| bounds.max.y))
        .geography(Same)
        .of_bounds()
        .example("ST_YMax('LINESTRING(0 0,4 0,4 3)'::geometry)"),
    Function::new(
        "ST_ZMin",
        &[GEOM],
        Kind::Float,
        "Returns the smallest height of a geometry, or 0 if it has no heights.",
    )
    .row(|a| of(a, |g| heights(&g).reduce(f64::min)))
    .of_bounds()
    .example("ST_ZMin('LINESTRING Z (0 0 1,4 3 5)'::geometry)"),
    Function::new(
        "ST_ZMax",
        &[GEOM],
        Kind::Float,
        "Returns the largest height of a geometry, or 0 if it has no heights.",
    )
    .row(|a| of(a, |g| heights(&g).reduce(f64::max)))
    .of_bounds()
    .example("ST_ZMax('LINESTRING Z (0 0 1,4 3 5)'::geometry)"),
    Function::new(
        "ST_GeometryType",
        &[GEOM],
        Kind::Text,
        "Returns the type of a geometry, such as `ST_Point`.",
    )
    .row(|a| of(a, |g| format!("ST_{}", g.body.kind().name())))
    .geography(Same)
    .example("ST_GeometryType('POINT(1 2)'::geometry)"),
    Function::new(
        "GeometryType",
        &[GEOM],
        Kind::Text,
        "Returns the type of a geometry in capitals, such as `POINT`.",
    )
    .row(|a| of(a, |g| g.body.kind().name().to_uppercase() + if g.dims.m && !g.dims.z { "M" } else { "" }))
    .geography(Same)
    .example("GeometryType('POINT(1 2)'::geometry)"),
    Function::new(
        "ST_Dimension",
        &[GEOM],
        Kind::Integer,
        "Returns 0 for points, 1 for lines and 2 for polygons.",
    )
    .row(|a| of(a, |g| usize::from(g.body.dimension())))
    .example("ST_Dimension('LINESTRING(0 0,4 0,4 3)'::geometry)"),
    Function::new(
        "ST_NDims",
        &[GEOM],
        Kind::SmallInt,
        "Returns the number of coordinates in each vertex: 2, 3 or 4.",
    )
    .row(|a| of(a, |g| g.dims.count()))
    .also(&["ST_CoordDim"])
    .example("ST_NDims('POINT ZM (1 2 3 4)'::geometry)"),
    Function::new("ST_NPoints", &[GEOM], Kind::Integer, "Counts the vertices of a geometry.")
        .row(|a| of(a, |g| g.body.paths().iter().map(|path| path.len()).sum::<usize>()))
        .geography(Same)
        .example("ST_NPoints('LINESTRING(0 0,4 0,4 3)'::geometry)"),
    Function::new(
        "ST_NRings",
        &[GEOM],
        Kind::Integer,
        "Counts the rings of a geometry's polygons, both shells and holes.",
    )
    .row(|a| of(a, |g| g.body.primitives().into_iter().filter_map(rings).map(<[_]>::len).sum::<usize>()))
    .example("ST_NRings('POLYGON((0 0,9 0,9 9,0 0),(5 1,8 1,8 4,5 1))'::geometry)"),
    Function::new(
        "ST_NumGeometries",
        &[GEOM],
        Kind::Integer,
        "Counts the members of a collection. A single geometry has 1, and an empty one has 0.",
    )
    .row(|a| of(a, |g| members(&g.body).len()))
    .example("ST_NumGeometries('MULTIPOINT(0 0,4 0,4 3)'::geometry)"),
    Function::new(
        "ST_GeometryN",
        &[GEOM, N],
        Kind::Geometry,
        "Returns member `n` of a multi-geometry or collection, counting from 1.",
    )
    .row(|a| part(a, |body| nth(members(body), a.integer(1))))
    .example("ST_GeometryN('MULTIPOINT(0 0,4 0,4 3)'::geometry, 2)"),
    Function::new(
        "ST_NumPoints",
        &[GEOM],
        Kind::Integer,
        "Counts the vertices of a line. Other types give NULL.",
    )
    .row(|a| of(a, |g| line(&g.body).map(<[_]>::len)))
    .example("ST_NumPoints('LINESTRING(0 0,4 0,4 3)'::geometry)"),
    Function::new(
        "ST_PointN",
        &[GEOM, N],
        Kind::Geometry,
        "Returns vertex `n` of a line, counting from 1 at its start or from -1 at its end.",
    )
    .row(|a| {
        let from_start =
            |line: &[Vertex], n: i32| nth(line, if n < 0 { n + line.len() as i32 + 1 } else { n });
        part(a, |body| from_start(line(body)?, a.integer(1)).map(|vertex| Body::Point(Some(vertex))))
    })
    .example("ST_PointN('LINESTRING(0 0,4 0,4 3)'::geometry, 2)"),
    Function::new("ST_StartPoint", &[GEOM], Kind::Geometry, "Returns the first vertex of a geometry.")
        .row(|a| {
            part(a, |body| {
                body.primitives().first()?.paths().first()?.first().map(|vertex| Body::Point(Some(*vertex)))
            })
        })
        .example("ST_StartPoint('LINESTRING(0 0,4 0,4 3)'::geometry)"),
    Function::new(
        "ST_EndPoint",
        &[GEOM],
        Kind::Geometry,
        "Returns the last vertex of a line. Other types give NULL.",
    )
    .row(|a| part(a, |body| line(body)?.last().map(|vertex| Body::Point(Some(*vertex)))))
    .example("ST_EndPoint('LINESTRING(0 0,4 0,4 3)'::geometry)"),
    Function::new(
        "ST_ExteriorRing",
        &[GEOM],
        Kind::Geometry,
        "Returns the outer ring of a polygon, as a line.",
    )
    .row(|a| part(a, |body| Some(Body::Line(nth(rings(body)?, 1).unwrap_or_default()))))
    .example("ST_ExteriorRing('POLYGON((0 0,9 0,9 9,0 0),(5 1,8 1,8 4,5 1))'::geometry)"),
    Function::new(
        "ST_NumInteriorRings",
        &[GEOM],
        Kind::Integer,
        "Counts the holes of a polygon. Other types give NULL.",
    )
    .row(|a| of(a, |g| rings(&g.body).map(|rings| rings.len().saturating_sub(1))))
    .also(&["ST_NumInteriorRing"])
    .example("ST_NumInteriorRings('POLYGON((0 0,9 0,9 9,0 0),(5 1,8 1,8 4,5 1))'::geometry)"),
    Function::new(
        "ST_InteriorRingN",
        &[GEOM, N],
        Kind::Geometry,
        "Returns hole `n` of a polygon as a line, counting from 1.",
    )
    .row(|a| part(a, |body| nth(rings(body)?.get(1..)?, a.integer(1)).map(Body::Line)))
    .example("ST_InteriorRingN('POLYGON((0 0,9 0,9 9,0 0),(5 1,8 1,8 4,5 1))'::geometry, 1)"),
    Function::new(
        "ST_Points",
        &[GEOM],
        Kind::Geometry,
        "Returns all vertices of a geometry as a multipoint.",
    )
    .row(|a| {
        let points = |body: &Body| {
            body.paths().into_iter().flatten().map(|vertex| Body::Point(Some(*vertex))).collect()
        };
        part(a, |body| Some(Body::Multi(kelir_geometry::Kind::MultiPoint, points(body))))
    })
    .example("ST_Points('LINESTRING(0 0,4 0,4 3)'::geometry)"),
    Function::new("ST_IsEmpty", &[GEOM], Kind::Boolean, "Tests whether a geometry has no vertices.")
        .row(|a| of(a, |g| g.body.is_empty()))
        .geography(Same)
        .example("ST_IsEmpty('POINT(1 2)'::geometry)"),
    Function::new(
        "ST_IsClosed",
        &[GEOM],
        Kind::Boolean,
        "Tests whether each line of a geometry ends where it starts.",
    )
    .row(|a| of(a, |g| is_closed(&g.body)))
    .example("ST_IsClosed('LINESTRING(0 0,4 0,4 3)'::geometry)"),
    Function::new(
        "ST_IsCollection",
        &[GEOM],
        Kind::Boolean,
        "Tests whether a geometry is a multi-geometry or a collection.",
    )
    .row(|a| of(a, |g| matches!(g.body, Body::Multi(..))))
    .example("ST_IsCollection('MULTIPOINT(0 0,4 0,4 3)'::geometry)"),
    Function::new(
        "ST_IsSimple",
        &[GEOM],
        Kind::Boolean,
        "Tests whether a geometry neither crosses nor touches itself.",
    )
    .geos(|a| ok(geos::is_simple(&a.geometry(0)?)?))
    .example("ST_IsSimple('LINESTRING(0 0,4 0,4 3)'::geometry)"),
    Function::new(
        "ST_IsValid",
        &[GEOM],
        Kind::Boolean,
        "Tests whether a geometry is valid by the OGC's rules.",
    )
    .geos(|a| ok(geos::is_valid(&a.geometry(0)?)?))
    .example("ST_IsValid('POLYGON((0 0,2 2,2 0,0 2,0 0))'::geometry)"),
    Function::new(
        "ST_IsValidReason",
        &[GEOM],
        Kind::Text,
        "Returns `Valid Geometry`, or says what makes a geometry invalid and where.",
    )
    .geos(|a| ok(geos::validity_reason(&a.geometry(0)?)?))
    .example("ST_IsValidReason('POLYGON((0 0,2 2,2 0,0 2,0 0))'::geometry)"),
];

//! Taking a geometry apart into a set of rows.

use kelir_geometry::{Body, Geometry, Vertex};

use super::*;
use crate::functions::parts::Part;

/// The points, lines and polygons of `body`, each with its position in every collection around it.
fn members(body: &Body) -> Vec<(Vec<i32>, &Body)> {
    let Body::Multi(_, children) = body else {
        return vec![(Vec::new(), body)];
    };
    let mut found = Vec::new();
    for (position, child) in (1..).zip(children) {
        for (mut path, member) in members(child) {
            path.insert(0, position);
            found.push((path, member));
        }
    }
    found
}

fn extended(path: &[i32], position: i32) -> Vec<i32> {
    path.iter().copied().chain([position]).collect()
}

fn dump(geometry: Geometry) -> Vec<Part> {
    if geometry.body.is_empty() {
        return Vec::new();
    }
    let members = members(&geometry.body).into_iter();
    members.map(|(path, member)| (path, geometry.with_body(member.clone()))).collect()
}

/// What `make` gives for each `length` consecutive vertices of a point, a line or a ring.
fn dump_vertices(geometry: Geometry, length: usize, make: fn(&[Vertex]) -> Body) -> Vec<Part> {
    let mut parts = Vec::new();
    for (path, member) in members(&geometry.body) {
        for (ring, vertices) in (1..).zip(member.paths()) {
            let path = if matches!(member, Body::Polygon(_)) { extended(&path, ring) } else { path.clone() };
            for (position, run) in (1..).zip(vertices.windows(length)) {
                parts.push((extended(&path, position), geometry.with_body(make(run))));
            }
        }
    }
    parts
}

fn dump_rings(arguments: &Arguments<'_>) -> Outcome {
    let geometry = arguments.geometry(0)?;
    let Body::Polygon(rings) = &geometry.body else {
        return refuse(format!("it needs a Polygon, but got a {}", geometry.body.kind().name()));
    };
    let mut parts: Vec<Part> = Vec::new();
    for (position, ring) in (0..).zip(rings) {
        parts.push((vec![position], geometry.with_body(Body::Polygon(vec![ring.clone()]))));
    }
    ok(parts)
}

pub(super) static ALL: &[Function] = &[
    Function::new(
        "ST_Dump",
        &[GEOM],
        Kind::Parts,
        "Returns each point, line and polygon as `geom`, with its position in each collection as `path`.",
    )
    .row(|a| of(a, dump)).example("ST_Dump('MULTIPOINT(0 0,4 0,4 3)'::geometry)"),
    Function::new(
        "ST_DumpPoints",
        &[GEOM],
        Kind::Parts,
        "Returns each vertex as `geom`. Its `path` counts members, rings and vertices from 1.",
    )
    .row(|a| of(a, |g| dump_vertices(g, 1, |run| Body::Point(run.first().copied())))).example("ST_DumpPoints('LINESTRING(0 0,4 0,4 3)'::geometry)"),
    Function::new(
        "ST_DumpSegments",
        &[GEOM],
        Kind::Parts,
        "Returns each edge as `geom`, a line of two points, with the `path` of its first vertex.",
    )
    .row(|a| of(a, |g| dump_vertices(g, 2, |run| Body::Line(run.to_vec())))).example("ST_DumpSegments('LINESTRING(0 0,4 0,4 3)'::geometry)"),
    Function::new(
        "ST_DumpRings",
        &[GEOM],
        Kind::Parts,
        "Returns each ring of a polygon as `geom`, a polygon. Its `path` is 0 for the shell, and counts holes from 1.",
    )
    .row(dump_rings).example("ST_DumpRings('POLYGON((0 0,9 0,9 9,0 0),(5 1,8 1,8 4,5 1))'::geometry)"),
];

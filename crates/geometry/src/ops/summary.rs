//! Describing a geometry as PostGIS would store it.

use crate::{Body, Geometry};

/// Whether PostGIS stores a bounding box, which it leaves out where that would be no smaller than the vertices.
fn has_stored_box(body: &Body) -> bool {
    match body {
        _ if body.is_empty() => false,
        Body::Point(_) => false,
        Body::Line(line) => line.len() > 2,
        Body::Multi(kind, members) if kind.member().is_some() && members.len() == 1 => {
            has_stored_box(&members[0])
        }
        _ => true,
    }
}

/// The bytes that the geometry takes in PostGIS, uncompressed.
pub fn stored_size(geometry: &Geometry) -> usize {
    const HEADER: usize = 8;
    let ordinates = geometry.dims.count();
    let float_box = if has_stored_box(&geometry.body) { 2 * 4 * ordinates } else { 0 };
    HEADER + float_box + body_size(&geometry.body, 8 * ordinates)
}

fn body_size(body: &Body, vertex_size: usize) -> usize {
    const TYPE_AND_COUNT: usize = 8;
    let vertices = || vertex_size * body.paths().iter().map(|path| path.len()).sum::<usize>();
    let contents = match body {
        Body::Multi(_, members) => members.iter().map(|member| body_size(member, vertex_size)).sum(),
        // The lengths of the rings are padded, to align the vertices.
        Body::Polygon(rings) => (4 * rings.len()).next_multiple_of(8) + vertices(),
        _ => vertices(),
    };
    TYPE_AND_COUNT + contents
}

/// The text of `ST_Summary`: a line for each member and ring. The flags in brackets are `Z`, `M`, `B` for a stored
/// box, `G` for geography and `S` for an SRID.
pub fn summary(geometry: &Geometry, is_geography: bool, has_srid: bool) -> String {
    let flags = |has_box: bool| -> String {
        let present = [geometry.dims.z, geometry.dims.m, has_box, is_geography, has_srid];
        "ZMBGS".chars().zip(present).filter_map(|(flag, is_present)| is_present.then_some(flag)).collect()
    };
    describe(&geometry.body, &flags(has_stored_box(&geometry.body)), &flags(false), 0)
}

fn describe(body: &Body, flags: &str, member_flags: &str, depth: usize) -> String {
    let list = |noun: &str, lines: Vec<String>| match lines.len() {
        0 => format!(" with 0 {noun}s"),
        1 => format!(" with 1 {noun}:\n{}", lines[0]),
        count => format!(" with {count} {noun}s:\n{}", lines.join("\n")),
    };
    let contents = match body {
        Body::Point(_) => String::new(),
        Body::Line(line) => format!(" with {} points", line.len()),
        Body::Polygon(rings) => {
            let lines =
                rings.iter().enumerate().map(|(i, ring)| format!("   ring {i} has {} points", ring.len()));
            list("ring", lines.collect())
        }
        Body::Multi(_, members) => {
            let lines = members.iter().map(|member| describe(member, member_flags, member_flags, depth + 1));
            list("element", lines.collect())
        }
    };
    format!("{}{}[{flags}]{contents}", "  ".repeat(depth), body.kind().name())
}

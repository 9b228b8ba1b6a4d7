//! The operations on lines that GEOS computes, with what PostGIS does before and after each.

use std::collections::HashSet;
use std::str::FromStr;

pub use self::call::faces;
use crate::error::refuse;
use crate::lines::{multi_kind, prepare, wrong_kind};
use crate::{Body, Dims, Geometry, GeometryError, Kind, Predicate, Result, Vertex};

/// The most pairs of vertices for a Fréchet distance, which may keep a number for each pair.
const MAX_FRECHET_PAIRS: f64 = 2e8;
/// The most pairs of a vertex and an edge for a densified Hausdorff distance.
const MAX_HAUSDORFF_PAIRS: f64 = 2e9;
const MAX_QUADRANT_SEGMENTS: i32 = 10_000;

mod call {
    use super::super::*;
    use super::OffsetStyle;

    with_geos! {
        /// The polygons that the lines of both enclose, once they are noded.
        fn faces(a, b;) -> Geometry = a.union(&b).and_then(|noded| geos::Geometry::polygonize(&[noded]));
        fn shared_paths(a, b;) -> Geometry = a.shared_paths(&b);
        fn line_merge(a; directed: bool) -> Geometry =
            if directed { a.line_merge_directed() } else { a.line_merge() };
        fn noding(a;) -> Geometry = a.node().and_then(|noded| noded.line_merge());
        fn snapping(a, b; tolerance: f64) -> Geometry = a.snap(&b, tolerance);
        fn frechet_distance(a, b; fraction: f64) -> f64 =
            if fraction > 0.0 { a.frechet_distance_densify(&b, fraction) } else { a.frechet_distance(&b) };
        fn hausdorff_distance(a, b; fraction: f64) -> f64 = a.hausdorff_distance_densify(&b, fraction);
        fn offset_curve(a; distance: f64, style: OffsetStyle) -> Geometry = {
            let join = match style.join {
                super::Join::Round => geos::JoinStyle::Round,
                super::Join::Mitre => geos::JoinStyle::Mitre,
                super::Join::Bevel => geos::JoinStyle::Bevel,
            };
            a.offset_curve(distance, style.quadrant_segments, join, style.mitre_limit)
        };
    }
}

/// How an offset curve goes around the outside of a corner.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Join {
    /// By an arc.
    Round,
    /// By extending both edges until they meet.
    Mitre,
    /// By one straight edge.
    Bevel,
}

/// The style of an offset curve. It parses from PostGIS's text, such as `join=mitre mitre_limit=2`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct OffsetStyle {
    /// The shape of corners.
    pub join: Join,
    /// The edges in a quarter circle.
    pub quadrant_segments: i32,
    /// The longest mitre, as a multiple of the offset.
    pub mitre_limit: f64,
}

impl Default for OffsetStyle {
    fn default() -> Self {
        Self { join: Join::Round, quadrant_segments: 8, mitre_limit: 5.0 }
    }
}

impl FromStr for OffsetStyle {
    type Err = GeometryError;

    fn from_str(text: &str) -> Result<Self> {
        let mut style = Self::default();
        for setting in text.split(' ').filter(|setting| !setting.is_empty()) {
            let invalid = || {
                GeometryError::Argument(format!(
                    "`{setting}` is not one of join=round, join=mitre, join=bevel, mitre_limit=<number> and \
                     quad_segs=<integer up to {MAX_QUADRANT_SEGMENTS}>"
                ))
            };
            match setting.split_once('=').ok_or_else(invalid)? {
                ("join", "round") => style.join = Join::Round,
                ("join", "mitre" | "miter") => style.join = Join::Mitre,
                ("join", "bevel") => style.join = Join::Bevel,
                ("mitre_limit" | "miter_limit", limit) => {
                    style.mitre_limit = limit.parse().map_err(|_| invalid())?
                }
                ("quad_segs", count) => style.quadrant_segments = count.parse().map_err(|_| invalid())?,
                _ => return Err(invalid()),
            }
            if style.quadrant_segments > MAX_QUADRANT_SEGMENTS {
                return Err(invalid());
            }
        }
        Ok(style)
    }
}

fn line_or_lines(mut lines: Vec<Body>) -> Body {
    if lines.len() == 1 { lines.remove(0) } else { Body::Multi(Kind::MultiLineString, lines) }
}

/// The lines that run `distance` to the left of the given ones, without Z and M.
pub fn offset_curve(lines: &Geometry, distance: f64, style: OffsetStyle) -> Result<Geometry> {
    if distance == 0.0 || lines.body.is_empty() {
        return Ok(lines.clone());
    }
    let mut curves = Vec::new();
    for part in lines.body.primitives() {
        if part.kind() != Kind::LineString {
            return wrong_kind("lines", part);
        }
        let curve = call::offset_curve(&Geometry::flat(part.clone()), distance, style)?;
        if lines.body.kind() == Kind::LineString {
            return Ok(curve);
        }
        curves.extend(curve.body.primitives().into_iter().filter(|line| !line.is_empty()).cloned());
    }
    Ok(Geometry::flat(line_or_lines(curves)))
}

/// Joins lines where exactly two of them end. If `directed`, none is reversed for that.
pub fn line_merge(lines: &Geometry, directed: bool) -> Result<Geometry> {
    if lines.body.is_empty() { Ok(lines.clone()) } else { call::line_merge(lines, directed) }
}

/// Splits lines wherever they meet, and keeps each shared stretch once. The ends of the lines remain nodes.
pub fn node(lines: &Geometry) -> Result<Geometry> {
    if multi_kind(&lines.body) != Kind::MultiLineString {
        return wrong_kind("a LineString or a MultiLineString", &lines.body);
    }
    if lines.body.is_empty() {
        return Ok(Geometry::flat(Body::empty(lines.body.kind())));
    }
    let merged = call::noding(lines)?;
    if merged.body.is_empty() {
        return Ok(lines.clone().with_dims(Dims { m: false, ..lines.dims }));
    }
    // Merging undoes the needless splits of noding, but also joins lines at their own ends.
    let key = |vertex: &Vertex| [vertex.x, vertex.y].map(|ordinate| (ordinate + 0.0).to_bits());
    let paths = lines.body.paths();
    let ends: HashSet<[u64; 2]> =
        paths.iter().flat_map(|line| [line.first(), line.last()]).flatten().map(key).collect();
    let mut pieces = Vec::new();
    for line in merged.body.paths() {
        let mut start = 0;
        for (i, vertex) in line.iter().enumerate().skip(1) {
            if i + 1 == line.len() || ends.contains(&key(vertex)) {
                pieces.push(Body::Line(line[start..=i].to_vec()));
                start = i;
            }
        }
    }
    Ok(merged.with_body(line_or_lines(pieces)))
}

/// A collection of the edges that both follow in the same direction, and of those in opposite ones.
pub fn shared_paths(a: &Geometry, b: &Geometry) -> Result<Geometry> {
    let mut shared = call::shared_paths(a, b)?;
    if let Body::Multi(_, directions) = &mut shared.body {
        for lines in directions {
            // From 3.15 on GEOS joins the edges, which PostGIS gives one by one.
            let edges = lines.paths().into_iter().flat_map(|line| line.windows(2));
            let edges = edges.map(|ends| Body::Line(ends.to_vec())).collect();
            *lines = Body::Multi(Kind::MultiLineString, edges);
        }
    }
    Ok(shared)
}

/// Moves the vertices and edges of `a` to the vertices of `b` that are within `tolerance`.
pub fn snap(a: &Geometry, b: &Geometry, tolerance: f64) -> Result<Geometry> {
    let mut snapped = call::snapping(a, b, tolerance)?;
    if snapped.body.is_empty() && !matches!(snapped.body, Body::Multi(..)) {
        snapped.dims.z = a.dims.z || b.dims.z;
    }
    Ok(snapped)
}

/// Whether all of `b` is within `distance` of `a`. As in PostGIS, the test is against a buffer with 16 edges in
/// a quarter circle, so it falls short by up to 0.12% around corners.
pub fn is_fully_within(a: &Geometry, b: &Geometry, distance: f64) -> Result<bool> {
    if distance < 0.0 {
        return refuse("the distance must not be negative");
    }
    if a.body.is_empty() || b.body.is_empty() {
        return Ok(false);
    }
    if !a.body.bounds().expanded(distance, distance).intersects(&b.body.bounds()) {
        return Ok(false);
    }
    let buffer = super::buffer(a, distance, 16)?;
    Ok(Predicate::Covers.holds(&prepare(&buffer.body)?, &prepare(&b.body)?))
}

/// The discrete Fréchet distance. A positive `fraction` first divides each edge into parts of that fraction of
/// its length. `None` if either is empty.
pub fn frechet_distance(a: &Geometry, b: &Geometry, fraction: f64) -> Result<Option<f64>> {
    if a.body.is_empty() || b.body.is_empty() {
        return Ok(None);
    }
    let parts = if fraction > 0.0 { 1.0 / fraction } else { 1.0 };
    check_pairs(vertex_count(a) * vertex_count(b) * parts * parts, MAX_FRECHET_PAIRS)?;
    call::frechet_distance(a, b, fraction).map(Some)
}

/// The discrete Hausdorff distance, with each edge divided into parts of `fraction` of its length. `None` if
/// either is empty.
pub fn densified_hausdorff_distance(a: &Geometry, b: &Geometry, fraction: f64) -> Result<Option<f64>> {
    if a.body.is_empty() || b.body.is_empty() {
        return Ok(None);
    }
    if fraction.is_nan() || fraction <= 0.0 || fraction > 1.0 {
        return refuse(format!("the fraction must be greater than 0 and at most 1, but is {fraction}"));
    }
    check_pairs(vertex_count(a) * vertex_count(b) / fraction, MAX_HAUSDORFF_PAIRS)?;
    call::hausdorff_distance(a, b, fraction).map(Some)
}

fn vertex_count(geometry: &Geometry) -> f64 {
    geometry.body.paths().iter().map(|path| path.len() as f64).sum()
}

fn check_pairs(pairs: f64, limit: f64) -> Result<()> {
    if pairs > limit {
        return refuse(format!(
            "it would compare more than {limit} pairs of vertices: simplify the geometries"
        ));
    }
    Ok(())
}

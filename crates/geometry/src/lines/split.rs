//! Splitting lines and polygons.

use std::collections::HashSet;

use super::{interpolate, multi_kind, prepare, refuse, segments, wrong_kind};
use crate::geos::lines::faces;
use crate::primitives::segment::Segment;
use crate::topology::meets_point;
use crate::{Body, Dims, Geometry, Kind, Result, Vertex, Xy, geos};

/// A limit on the vertices of a line times the points that split it, since each point scans the line.
const MAX_POINT_TESTS: usize = 2_000_000_000;

/// The collection of the pieces into which `blade` cuts lines or polygons. Lines are cut by points, lines or
/// the rings of polygons, and polygons by lines. Only a cut by points keeps M and works without GEOS.
pub fn split(input: &Geometry, blade: &Geometry) -> Result<Geometry> {
    let is_by_points = multi_kind(&blade.body) == Kind::MultiPoint;
    if input.body.kind() == Kind::MultiPoint {
        return wrong_kind("lines or polygons to split", &input.body);
    }
    let mut pieces = Vec::new();
    for part in input.body.primitives() {
        pieces.extend(match part {
            Body::Line(line) if is_by_points => line_by_points(line, &blade.body)?,
            Body::Line(_) => line_by_lines(&input.with_body(part.clone()), blade)?,
            Body::Polygon(_) => polygon_by_lines(&input.with_body(part.clone()), blade)?,
            other => return wrong_kind("lines or polygons to split", other),
        });
    }
    // As in PostGIS, an empty result has neither Z nor M, unless it is an empty line cut by points.
    let keeps_dims = !pieces.is_empty() && (is_by_points || !input.body.is_empty());
    let dims = Dims { z: input.dims.z && keeps_dims, m: input.dims.m && keeps_dims && is_by_points };
    let pieces = Geometry { dims, body: Body::Multi(Kind::GeometryCollection, pieces) };
    Ok(if dims.z { pieces } else { pieces.map_vertices(|vertex| Vertex { z: 0.0, ..vertex }) })
}

fn line_by_points(line: &[Vertex], blade: &Body) -> Result<Vec<Body>> {
    let points: Vec<Xy> = blade.paths().into_iter().flatten().map(Vertex::xy).collect();
    if points.len().saturating_mul(line.len() + points.len()) > MAX_POINT_TESTS {
        return refuse(format!("{} points are too many to split a line of {}", points.len(), line.len()));
    }
    let mut pieces = vec![line.to_vec()];
    for point in points {
        let mut i = 0;
        while i < pieces.len() {
            if let Some(halves) = cut(&pieces[i], point) {
                // This leaves the pieces in PostGIS's order.
                pieces.extend(halves);
                pieces.swap_remove(i);
            }
            i += 1;
        }
    }
    if blade.kind() == Kind::Point {
        pieces.reverse();
    }
    Ok(pieces.into_iter().map(Body::Line).collect())
}

/// The line before and after it first passes `point`. `None` if it misses the point, or that is at an end.
fn cut(line: &[Vertex], point: Xy) -> Option<[Vec<Vertex>; 2]> {
    let at = segments(line).position(|segment| passes(&segment, point))?;
    let a = line[at];
    let b = line[at + 1];
    let fraction = if point == a.xy() { 0.0 } else { a.xy().distance(point) / a.xy().distance(b.xy()) };
    let vertex = Vertex { x: point.x, y: point.y, ..interpolate(a, b, fraction) };
    let mut before = [&line[..=at], &[vertex][..]].concat();
    let mut after = [&[vertex][..], &line[at + 1..]].concat();
    before.dedup();
    after.dedup();
    (before.len() > 1 && after.len() > 1).then_some([before, after])
}

/// Whether `point` is on a segment by rounded arithmetic, as in PostGIS. The exact test would reject more
/// of the points that were computed to lie on it.
fn passes(segment: &Segment, point: Xy) -> bool {
    let Segment { a, b } = *segment;
    segment.bounds().holds(point) && (point.x - a.x) * (b.y - a.y) == (point.y - a.y) * (b.x - a.x)
}

fn line_by_lines(line: &Geometry, blade: &Geometry) -> Result<Vec<Body>> {
    let blade = match multi_kind(&blade.body) {
        Kind::MultiLineString => blade.clone(),
        Kind::MultiPolygon => rings_as_lines(blade),
        _ => return wrong_kind("points, lines or polygons to split a line", &blade.body),
    };
    if prepare(&line.body)?.relate(&prepare(&blade.body)?).matches("1********")? {
        return refuse("the blade runs along the line");
    }
    // Since 3.15, GEOS joins the pieces of a difference again, and leaves a vertex where they met.
    let crossings = geos::intersection(line, &blade)?;
    let starts = line.body.paths().into_iter().filter_map(|path| path.first());
    let nodes: HashSet<_> =
        crossings.body.paths().into_iter().flatten().chain(starts).map(node_key).collect();
    let noded = geos::difference(line, &blade)?;
    let mut pieces = Vec::new();
    for part in noded.body.primitives() {
        match part {
            Body::Line(path) => pieces.extend(cut_at_nodes(path, &nodes)),
            other => pieces.push(other.clone()),
        }
    }
    Ok(pieces)
}

/// Adding zero makes -0 and 0 one key.
fn node_key(vertex: &Vertex) -> [u64; 2] {
    [vertex.x, vertex.y].map(|ordinate| (ordinate + 0.0).to_bits())
}

fn cut_at_nodes(path: &[Vertex], nodes: &HashSet<[u64; 2]>) -> Vec<Body> {
    let mut pieces = Vec::new();
    let mut start = 0;
    for end in (1..path.len().saturating_sub(1)).filter(|&i| nodes.contains(&node_key(&path[i]))) {
        pieces.push(Body::Line(path[start..=end].to_vec()));
        start = end;
    }
    pieces.push(Body::Line(path[start..].to_vec()));
    pieces
}

fn polygon_by_lines(polygon: &Geometry, blade: &Geometry) -> Result<Vec<Body>> {
    if multi_kind(&blade.body) != Kind::MultiLineString {
        return wrong_kind("lines to split a polygon", &blade.body);
    }
    let shape = prepare(&polygon.body)?;
    let mut pieces = Vec::new();
    for face in faces(&rings_as_lines(polygon), blade)?.body.primitives() {
        // Holes, and areas that the blade encloses outside the polygon, are faces too.
        if let Body::Point(Some(inner)) = geos::point_on_surface(&Geometry::flat(face.clone()))?.body
            && meets_point(&shape, inner.xy())
        {
            pieces.push(face.clone());
        }
    }
    Ok(pieces)
}

fn rings_as_lines(polygons: &Geometry) -> Geometry {
    let lines = polygons.body.paths().into_iter().map(|ring| Body::Line(ring.to_vec())).collect();
    polygons.with_body(Body::Multi(Kind::MultiLineString, lines))
}

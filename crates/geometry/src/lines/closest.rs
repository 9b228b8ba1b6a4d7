//! The two points, one of each geometry, that are nearest.
//!
//! The search narrows down to one part of each geometry, then to one path of each, then to one edge of each.
//! Every step takes the first of equally near candidates, in an order that gives PostGIS's choice. Large inputs
//! are searched by their edge trees.

use super::{prepare, segments};
use crate::distance::Cutoffs;
use crate::distance::planar::padded;
use crate::primitives::segment::{Contact, RayHit, Segment};
use crate::shape::stop_if;
use crate::{Body, Bounds, Kind, Metric, Result, Shape, Vertex, Xy};

/// If either path has at most this many edges, all pairs of edges are compared.
const MAX_SCANNED_EDGES: usize = 16;

/// A point of the first geometry and a point of the second.
type Pair = [Xy; 2];

/// The point of `a` and the point of `b` that are nearest. `None` if either is empty.
pub fn closest_points(a: &Body, b: &Body) -> Result<Option<[Xy; 2]>> {
    let Some(part_of_a) = nearest_part(a, b)? else {
        return Ok(None);
    };
    let Some(part_of_b) = nearest_part(b, part_of_a)? else {
        return Ok(None);
    };
    between_parts(part_of_a, part_of_b)
}

fn length(pair: &Pair) -> f64 {
    pair[0].distance(pair[1])
}

fn shortest(pairs: impl IntoIterator<Item = Pair>) -> Option<Pair> {
    pairs.into_iter().reduce(|best, next| if length(&next) < length(&best) { next } else { best })
}

fn reversed(pair: Option<Pair>) -> Option<Pair> {
    pair.map(|[a, b]| [b, a])
}

/// The first point, line or polygon of `body` that is nearest to `other`.
fn nearest_part<'a>(body: &'a Body, other: &Body) -> Result<Option<&'a Body>> {
    let mut parts = body.primitives();
    parts.retain(|part| !part.is_empty());
    let mut nearest = parts.first().copied();
    if parts.len() < 2 || other.is_empty() {
        return Ok(nearest);
    }
    let other = prepare(other)?;
    let mut least = f64::INFINITY;
    for part in parts {
        if part.bounds().distance(other.bounds()) > least {
            continue;
        }
        let cutoffs = Cutoffs { near_enough: 0.0, too_far: least };
        let distance = Metric::Planar.between_shapes(&prepare(part)?, &other, cutoffs)?;
        if distance < least {
            least = distance;
            nearest = Some(part);
        }
        if least == 0.0 {
            break;
        }
    }
    Ok(nearest)
}

/// Neither part is empty or a collection.
fn between_parts(a: &Body, b: &Body) -> Result<Option<Pair>> {
    let first = a.paths()[0];
    let second = b.paths()[0];
    if first.is_empty() || second.is_empty() {
        return Ok(None);
    }
    if first.len() > 1 && second.len() > 1 && !a.bounds().intersects(&b.bounds()) {
        return between_separate_paths(first, second);
    }
    match (a, b) {
        (Body::Polygon(a), Body::Polygon(b)) => between_polygons(a, b),
        (Body::Polygon(rings), _) => to_polygon(second, rings).map(reversed),
        (_, Body::Polygon(rings)) => to_polygon(first, rings),
        _ => between_paths(first, second),
    }
}

/// Whether `point` is inside or on a ring.
fn encloses(ring: &[Vertex], point: Xy) -> bool {
    let mut is_inside = false;
    for segment in segments(ring) {
        match segment.ray_hit(point) {
            RayHit::HoldsPoint => return true,
            RayHit::Crosses => is_inside = !is_inside,
            RayHit::Miss => {}
        }
    }
    is_inside
}

fn hole_around(rings: &[Vec<Vertex>], point: Xy) -> Option<&Vec<Vertex>> {
    rings[1..].iter().find(|hole| encloses(hole, point))
}

fn to_polygon(path: &[Vertex], rings: &[Vec<Vertex>]) -> Result<Option<Pair>> {
    let start = path[0].xy();
    if !encloses(&rings[0], start) {
        return between_paths(path, &rings[0]);
    }
    if rings.len() > 1 {
        let holes = Body::Multi(Kind::MultiLineString, rings[1..].iter().cloned().map(Body::Line).collect());
        if let Some(Body::Line(hole)) = nearest_part(&holes, &Body::Line(path.to_vec()))?
            && let Some(pair) = between_paths(path, hole)?
            && (length(&pair) == 0.0 || hole_around(rings, start).is_some())
        {
            return Ok(Some(pair));
        }
    }
    Ok(Some([start; 2]))
}

fn between_polygons(a: &[Vec<Vertex>], b: &[Vec<Vertex>]) -> Result<Option<Pair>> {
    let start_of_a = a[0][0].xy();
    let start_of_b = b[0][0].xy();
    if let Some(hole) = hole_around(a, start_of_b) {
        between_paths(hole, &b[0])
    } else if let Some(hole) = hole_around(b, start_of_a) {
        between_paths(&a[0], hole)
    } else if encloses(&b[0], start_of_a) {
        Ok(Some([start_of_a; 2]))
    } else if encloses(&a[0], start_of_b) {
        Ok(Some([start_of_b; 2]))
    } else {
        between_paths(&a[0], &b[0])
    }
}

fn between_paths(a: &[Vertex], b: &[Vertex]) -> Result<Option<Pair>> {
    let edges = |path: &[Vertex]| -> Vec<Segment> {
        match path {
            [only] => vec![Segment { a: only.xy(), b: only.xy() }],
            _ => segments(path).collect(),
        }
    };
    between_edges(a, &edges(a), b, &edges(b))
}

/// For paths whose boxes do not meet, PostGIS prefers the edges at the vertices that lie farthest towards the
/// other path, along the line between the centres of the boxes.
fn between_separate_paths(a: &[Vertex], b: &[Vertex]) -> Result<Option<Pair>> {
    let centre = |path: &[Vertex]| Bounds::around(path.iter().map(Vertex::xy)).centre();
    let dx = centre(b).x - centre(a).x;
    let dy = centre(b).y - centre(a).y;
    let is_steep = dx.abs() < dy.abs();
    let position = |v: &Vertex| if is_steep { v.y + dx / dy * v.x } else { v.x + dy / dx * v.y };
    let ascending = |path: &[Vertex]| {
        let mut order: Vec<usize> = (0..path.len()).collect();
        order.sort_by(|i, j| (position(&path[*i]) + 0.0).total_cmp(&(position(&path[*j]) + 0.0)));
        order
    };
    let is_reversed = if is_steep { dy < 0.0 } else { dx < 0.0 };
    let [low, high] = if is_reversed { [b, a] } else { [a, b] };
    let low_order = ascending(low);
    let high_order = ascending(high);
    let low_edges = edges_at(low, low_order.iter().rev().copied());
    let high_edges = edges_at(high, high_order.iter().copied());
    // The two lowest vertices win a tie with any pair of edges.
    let lowest = [low[low_order[0]].xy(), high[high_order[0]].xy()];
    let pair = shortest(std::iter::once(lowest).chain(between_edges(low, &low_edges, high, &high_edges)?));
    Ok(if is_reversed { reversed(pair) } else { pair })
}

/// For each vertex, the edges to the one before and the one after it. At an end, that is the vertex itself.
fn edges_at(path: &[Vertex], vertices: impl Iterator<Item = usize>) -> Vec<Segment> {
    let edge = |from: usize, to: usize| Segment { a: path[from].xy(), b: path[to.min(path.len() - 1)].xy() };
    vertices.flat_map(|i| [edge(i, i.saturating_sub(1)), edge(i, i + 1)]).collect()
}

/// The first nearest pair, given the edges of each path in the order of preference.
fn between_edges(a: &[Vertex], of_a: &[Segment], b: &[Vertex], of_b: &[Segment]) -> Result<Option<Pair>> {
    let mut candidates = of_a;
    if of_a.len().min(of_b.len()) > MAX_SCANNED_EDGES {
        let a = prepare(&Body::Line(a.to_vec()))?;
        let b = prepare(&Body::Line(b.to_vec()))?;
        let distance = Metric::Planar.between_shapes(&a, &b, Cutoffs::ANY)?;
        let nearest = nearest_edge(of_a, &b, padded(distance, &a.bounds().union(b.bounds())));
        candidates = &of_a[nearest..=nearest];
    }
    Ok(shortest(
        candidates.iter().flat_map(|edge| of_b.iter().map(move |other| between_segments(edge, other))),
    ))
}

/// The index of the first edge that is nearest to `shape`, which is known to be within `reach` of one.
fn nearest_edge(edges: &[Segment], shape: &Shape, reach: f64) -> usize {
    let mut least = f64::INFINITY;
    let mut nearest = 0;
    for (i, edge) in edges.iter().enumerate() {
        let window = edge.bounds();
        let search = shape.edges_where(
            |bounds| bounds.distance(&window) <= reach,
            |other| {
                let distance = length(&between_segments(edge, &other.segment));
                if distance < least {
                    least = distance;
                    nearest = i;
                }
                stop_if(distance == 0.0)
            },
        );
        if search.is_break() {
            break;
        }
    }
    nearest
}

fn between_segments(first: &Segment, second: &Segment) -> Pair {
    if first.bounds().intersects(&second.bounds()) && first.contact(second) == Contact::Crossing {
        let cross = |from: Xy, to: Xy| {
            (to.x - from.x) * (second.b.y - second.a.y) - (to.y - from.y) * (second.b.x - second.a.x)
        };
        let Segment { a, b } = *first;
        let fraction = cross(a, second.a) / cross(a, b);
        // Rounding can make nearly parallel segments look parallel.
        if fraction.is_finite() {
            let fraction = fraction.clamp(0.0, 1.0);
            return [Xy::new(a.x + fraction * (b.x - a.x), a.y + fraction * (b.y - a.y)); 2];
        }
    }
    let nearest = |segment: &Segment, end: Xy| if segment.holds(end) { end } else { segment.nearest_to(end) };
    let pairs = [
        [first.a, nearest(second, first.a)],
        [first.b, nearest(second, first.b)],
        [nearest(first, second.a), second.a],
        [nearest(first, second.b), second.b],
    ];
    shortest(pairs).unwrap_or(pairs[0])
}

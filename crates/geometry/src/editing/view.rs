//! Removing what a map would not show. As in PostGIS, points and geometry collections are unchanged.

use super::{PathKind, thin};
use crate::{Body, Bounds, Kind, Vertex};

fn is_lineal_or_polygonal(body: &Body) -> bool {
    !matches!(body.kind(), Kind::Point | Kind::MultiPoint | Kind::GeometryCollection)
}

/// Removes the lines and rings whose bounding box is narrower than `min_width` or lower than `min_height`.
pub fn remove_small_parts(body: &mut Body, min_width: f64, min_height: f64) {
    if is_lineal_or_polygonal(body) && (min_width > 0.0 || min_height > 0.0) {
        thin(body, &|path, _| {
            let bounds = Bounds::around(path.iter().map(Vertex::xy));
            if bounds.width() < min_width || bounds.height() < min_height {
                path.clear();
            }
        });
    }
}

/// Removes the vertices that make no difference inside `view`: those that lie beyond the same side of it as both
/// of their neighbours. It computes no intersections, so the result may be invalid outside the view.
pub fn remove_points_outside_view(body: &mut Body, view: &Bounds) {
    if is_lineal_or_polygonal(body) {
        thin(body, &|path, kind| *path = relevant_vertices(path, kind, view));
    }
}

/// The Cohen-Sutherland outcode: one bit for each side of `view` that the vertex is beyond.
fn outcode(vertex: &Vertex, view: &Bounds) -> u8 {
    u8::from(vertex.x < view.min.x)
        | (u8::from(vertex.x > view.max.x) << 1)
        | (u8::from(vertex.y < view.min.y) << 2)
        | (u8::from(vertex.y > view.max.y) << 3)
}

fn relevant_vertices(path: &[Vertex], kind: PathKind, view: &Bounds) -> Vec<Vertex> {
    let code = |vertex: &Vertex| outcode(vertex, view);
    let is_ring = kind == PathKind::Ring;
    let mut kept: Vec<Vertex> = Vec::new();
    if !is_ring && path.windows(2).all(|ends| code(&ends[0]) & code(&ends[1]) != 0) {
        return kept;
    }
    let open = &path[..path.len().saturating_sub(usize::from(is_ring))];
    for (i, vertex) in open.iter().enumerate() {
        let before_start = if is_ring { &open[open.len() - 1] } else { &open[0] };
        let after_end = if is_ring { kept.first().unwrap_or(&open[0]) } else { vertex };
        let previous = kept.last().unwrap_or(before_start);
        let next = open.get(i + 1).unwrap_or(after_end);
        if code(previous) & code(vertex) & code(next) == 0 {
            kept.push(*vertex);
        }
    }
    if is_ring && let Some(&first) = kept.first() {
        kept.push(first);
    }
    kept
}

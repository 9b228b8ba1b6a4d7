//! Simplifying and clipping lines on the grid of a tile.

use crate::{Body, Bounds, Vertex};

/// The vertex on the nearest grid point. Adding zero turns a negative zero into a positive one.
pub(super) fn rounded(vertex: Vertex) -> Vertex {
    Vertex { x: vertex.x.round_ties_even() + 0.0, y: vertex.y.round_ties_even() + 0.0, ..vertex }
}

/// The path without repeated vertices, and without those that lie straight between their neighbours.
pub(super) fn simplified(path: &[Vertex]) -> Vec<Vertex> {
    let mut kept: Vec<Vertex> = Vec::new();
    for next in path {
        match kept[..] {
            [.., last] if last.xy() == next.xy() => continue,
            [.., before, last] if is_between(&before, &last, next) => kept.truncate(kept.len() - 1),
            _ => {}
        }
        kept.push(*next);
    }
    kept
}

fn is_between(a: &Vertex, b: &Vertex, c: &Vertex) -> bool {
    (b.x - a.x) * (c.y - b.y) == (b.y - a.y) * (c.x - b.x) && Bounds::between(a.xy(), c.xy()).holds(b.xy())
}

/// The pieces of `lines` in `window`. As in PostGIS, what runs along its edge is kept only if nothing is outside.
pub(super) fn clipped(lines: &[&Body], window: Option<Bounds>) -> Vec<Body> {
    let mut paths: Vec<Vec<Vertex>> = lines.iter().flat_map(|line| line.paths()).map(simplified).collect();
    paths.retain(|path| path.len() > 1);
    if let Some(window) = window
        && !paths.iter().flatten().all(|vertex| window.holds(vertex.xy()))
    {
        paths = paths.iter().flat_map(|path| pieces(path, &window)).collect();
    }
    paths.into_iter().map(Body::Line).collect()
}

fn pieces(path: &[Vertex], window: &Bounds) -> Vec<Vec<Vertex>> {
    let mut pieces: Vec<Vec<Vertex>> = Vec::new();
    let mut is_continued = false;
    for edge in path.windows(2) {
        let Some([start, end]) = clip_edge(edge[0], edge[1], window) else {
            is_continued = false;
            continue;
        };
        match pieces.last_mut() {
            Some(piece) if is_continued => piece.push(rounded(end)),
            _ => pieces.push(vec![rounded(start), rounded(end)]),
        }
        is_continued = window.holds(edge[1].xy());
    }
    for piece in &mut pieces {
        piece.dedup_by_key(|vertex| vertex.xy());
    }
    pieces.retain(|piece| piece.len() > 1);
    pieces
}

/// The part of an edge that passes through the interior of `window`.
fn clip_edge(mut start: Vertex, mut end: Vertex, window: &Bounds) -> Option<[Vertex; 2]> {
    for side in Side::all(window) {
        let start_depth = side.depth(&start);
        let end_depth = side.depth(&end);
        if start_depth <= 0.0 && end_depth <= 0.0 {
            return None;
        }
        if start_depth < 0.0 {
            start = side.crossing(&start, &end);
        } else if end_depth < 0.0 {
            end = side.crossing(&end, &start);
        }
    }
    Some([start, end])
}

/// One side of a clipping window.
pub(super) struct Side {
    is_vertical: bool,
    position: f64,
    /// 1 if the inside has the greater coordinates, and else -1.
    inward: f64,
}

impl Side {
    pub fn all(window: &Bounds) -> [Side; 4] {
        [
            Side { is_vertical: true, position: window.min.x, inward: 1.0 },
            Side { is_vertical: true, position: window.max.x, inward: -1.0 },
            Side { is_vertical: false, position: window.min.y, inward: 1.0 },
            Side { is_vertical: false, position: window.max.y, inward: -1.0 },
        ]
    }

    /// How far inside a vertex is. It is negative outside.
    pub fn depth(&self, vertex: &Vertex) -> f64 {
        let coordinate = if self.is_vertical { vertex.x } else { vertex.y };
        (coordinate - self.position) * self.inward
    }

    /// Where the edge from a vertex outside to one inside crosses this side.
    pub fn crossing(&self, outside: &Vertex, inside: &Vertex) -> Vertex {
        let gap = -self.depth(outside);
        let span = gap + self.depth(inside);
        let between = |from: f64, to: f64| from + (to - from) * gap / span;
        Vertex {
            x: if self.is_vertical { self.position } else { between(outside.x, inside.x) },
            y: if self.is_vertical { between(outside.y, inside.y) } else { self.position },
            z: between(outside.z, inside.z),
            m: between(outside.m, inside.m),
        }
    }
}

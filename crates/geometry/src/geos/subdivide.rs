//! Cutting a geometry into pieces with few vertices, by halving its bounding box again and again.

use super::*;
use crate::{Bounds, Vertex, Xy};

/// A closed rectangle has five.
const MIN_VERTICES: usize = 5;
const MAX_DEPTH: usize = 50;
/// Ordinates that are closer than this count as equal.
const TOLERANCE: f64 = 1e-12;

/// Pieces with at most `max_vertices` each, cut on a grid unless `grid_size` is negative.
///
/// As in PostGIS, only the parts of the highest dimension are kept, and lines and multi-points that lie in
/// one position are dropped.
pub fn subdivide(geometry: Geometry, max_vertices: usize, grid_size: f64) -> Result<Vec<Geometry>> {
    if geometry.body.is_empty() {
        return Ok(Vec::new());
    }
    if max_vertices < MIN_VERTICES {
        return Err(GeometryError::Argument(format!("a piece needs at least {MIN_VERTICES} vertices")));
    }
    let dimension = geometry.body.dimension();
    // PostGIS makes the first cut in the single-precision box that it stores, which clamps huge values.
    let exact = geometry.body.bounds();
    let bounds = exact.float_box().union(&exact);
    let mut subdivision = Subdivision { max_vertices, grid_size, dimension, pieces: Vec::new() };
    subdivision.add(geometry, bounds, 0)?;
    Ok(subdivision.pieces)
}

struct Subdivision {
    max_vertices: usize,
    grid_size: f64,
    dimension: u8,
    pieces: Vec<Geometry>,
}

impl Subdivision {
    fn add(&mut self, geometry: Geometry, bounds: Bounds, depth: usize) -> Result<()> {
        let kind = geometry.body.kind();
        let has_collapsed = bounds.min == bounds.max && kind != Kind::Point;
        if geometry.body.is_empty() || has_collapsed || geometry.body.dimension() < self.dimension {
            return Ok(());
        }
        if kind != Kind::MultiPoint
            && let Body::Multi(_, members) = &geometry.body
        {
            return members
                .iter()
                .try_for_each(|member| self.add(geometry.with_body(member.clone()), member.bounds(), depth));
        }
        if geometry.body.paths().into_iter().flatten().count() <= self.max_vertices {
            self.pieces.push(geometry);
            return Ok(());
        }
        if depth > MAX_DEPTH || !(bounds.width() + bounds.height()).is_finite() {
            return Err(GeometryError::Argument(format!(
                "the geometry cannot be cut into pieces of {} vertices",
                self.max_vertices
            )));
        }
        for half in halves(&geometry.body, bounds) {
            let mut piece = intersection_on_grid(&geometry, &Geometry::rectangle(&half), self.grid_size)?;
            drop_collinear_vertices(&mut piece.body);
            let piece_bounds = piece.body.bounds();
            self.add(piece, piece_bounds, depth + 1)?;
        }
        Ok(())
    }
}

/// Cuts across the longer side. A polygon is cut through its vertex nearest the middle, to add fewer vertices.
fn halves(body: &Body, bounds: Bounds) -> [Bounds; 2] {
    let margin = |extent: f64| if extent == 0.0 { TOLERANCE } else { 0.0 };
    let Bounds { min, max } = bounds.expanded(margin(bounds.width()), margin(bounds.height()));
    let is_wide = max.x - min.x > max.y - min.y;
    let along = |position: Xy| if is_wide { position.x } else { position.y };
    let middle = (along(min) + along(max)) / 2.0;
    let cut = ring_to_cut(body)
        .iter()
        .map(|vertex| along(vertex.xy()))
        .min_by(|a, b| (a - middle).abs().total_cmp(&(b - middle).abs()))
        .filter(|cut| cut - along(min) > TOLERANCE && along(max) - cut > TOLERANCE)
        .unwrap_or(middle);
    if is_wide {
        [Bounds::new(min.x, min.y, cut, max.y), Bounds::new(cut, min.y, max.x, max.y)]
    } else {
        [Bounds::new(min.x, min.y, max.x, cut), Bounds::new(min.x, cut, max.x, max.y)]
    }
}

/// The shell, or the largest hole if the holes have as many vertices as the shell.
fn ring_to_cut(body: &Body) -> &[Vertex] {
    let Body::Polygon(rings) = body else { return &[] };
    let Some((shell, holes)) = rings.split_first() else { return &[] };
    if holes.iter().map(Vec::len).sum::<usize>() < shell.len() {
        return shell;
    }
    let with_areas = holes.iter().map(|hole| (Body::Polygon(vec![hole.clone()]).area(), hole));
    with_areas.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(shell, |(_, hole)| hole).as_slice()
}

fn drop_collinear_vertices(body: &mut Body) {
    match body {
        Body::Point(_) => {}
        Body::Line(line) => *line = corners(line),
        Body::Polygon(rings) => {
            for ring in rings {
                let kept = corners(ring);
                if kept.len() >= 4 {
                    *ring = kept;
                }
            }
        }
        Body::Multi(_, members) => members.iter_mut().for_each(drop_collinear_vertices),
    }
}

/// The ends of a path, and the vertices at which it turns.
fn corners(path: &[Vertex]) -> Vec<Vertex> {
    let mut kept: Vec<Vertex> = Vec::with_capacity(path.len());
    for &next in path {
        if let [.., a, b] = kept[..]
            && (b.x - a.x) * (next.y - a.y) == (b.y - a.y) * (next.x - a.x)
            && Bounds::between(a.xy(), next.xy()).holds(b.xy())
        {
            kept.pop();
        }
        kept.push(next);
    }
    kept
}

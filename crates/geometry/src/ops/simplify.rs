//! Douglas-Peucker simplification.

use crate::primitives::segment::Segment;
use crate::{Body, Vertex};

impl Body {
    /// Douglas and Peucker's simplification. A ring or line that collapses is dropped, and the
    /// result is `None` if nothing is left. As in PostGIS, a geometry with no vertex to remove stays whole.
    pub fn simplified(&self, tolerance: f64) -> Option<Body> {
        self.simplified_keeping(tolerance, false)
    }

    /// As [`Body::simplified`]. If `keep_collapsed`, a line keeps two vertices and an outer ring four.
    pub fn simplified_keeping(&self, tolerance: f64, keep_collapsed: bool) -> Option<Body> {
        let mut has_changed = false;
        let simplified = self.simplified_with(keep_collapsed, &mut |path, min_vertices| {
            let kept = douglas_peucker(path, tolerance, min_vertices);
            has_changed |= kept.len() < path.len();
            kept
        });
        if has_changed { simplified } else { Some(self.clone()) }
    }

    fn simplified_with(
        &self,
        keep_collapsed: bool,
        simplify_path: &mut impl FnMut(&[Vertex], usize) -> Vec<Vertex>,
    ) -> Option<Body> {
        match self {
            _ if self.is_empty() => Some(self.clone()),
            Body::Point(_) => Some(self.clone()),
            Body::Line(line) => Some(simplify_path(line, 2))
                .filter(|kept| keep_collapsed || kept.len() > 2 || kept[0].xy() != kept[kept.len() - 1].xy())
                .map(Body::Line),
            Body::Polygon(rings) => {
                let mut rings = rings.iter().enumerate().map(|(i, ring)| {
                    let min_vertices = if keep_collapsed && i == 0 { 4 } else { 2 };
                    Some(simplify_path(ring, min_vertices)).filter(|kept| kept.len() >= 4)
                });
                let shell = rings.next()??;
                Some(Body::Polygon(std::iter::once(shell).chain(rings.flatten()).collect()))
            }
            Body::Multi(kind, members) => {
                let kept: Vec<_> = members
                    .iter()
                    .filter_map(|member| member.simplified_with(keep_collapsed, simplify_path))
                    .filter(|member| !member.is_empty())
                    .collect();
                (!kept.is_empty()).then_some(Body::Multi(*kind, kept))
            }
        }
    }
}

fn douglas_peucker(path: &[Vertex], tolerance: f64, min_vertices: usize) -> Vec<Vertex> {
    let mut keep = vec![false; path.len()];
    keep[0] = true;
    keep[path.len() - 1] = true;
    let mut kept = 2;
    let mut open = vec![(0, path.len() - 1)];
    while let Some((first, last)) = open.pop() {
        let chord = Segment { a: path[first].xy(), b: path[last].xy() };
        let gaps = (first + 1..last).map(|i| (path[i].xy().distance(chord.nearest_to(path[i].xy())), i));
        let furthest = gaps.reduce(|best, next| if next.0 > best.0 { next } else { best });
        if let Some((_, i)) = furthest.filter(|(gap, _)| *gap > tolerance || kept < min_vertices) {
            keep[i] = true;
            kept += 1;
            open.extend([(i, last), (first, i)]);
        }
    }
    path.iter().zip(keep).filter(|(_, keep)| *keep).map(|(vertex, _)| *vertex).collect()
}

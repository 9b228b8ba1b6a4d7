//! Douglas-Peucker simplification.

use crate::primitives::segment::Segment;
use crate::{Body, Vertex};

impl Body {
    /// Douglas and Peucker's simplification. A ring or line that collapses is dropped, and the
    /// result is `None` if nothing is left. As in PostGIS, a geometry with no vertex to remove stays whole.
    pub fn simplified(&self, tolerance: f64) -> Option<Body> {
        let mut has_changed = false;
        let simplified = self.simplified_with(&mut |path| {
            let kept = douglas_peucker(path, tolerance);
            has_changed |= kept.len() < path.len();
            kept
        });
        if has_changed { simplified } else { Some(self.clone()) }
    }

    fn simplified_with(&self, simplify_path: &mut impl FnMut(&[Vertex]) -> Vec<Vertex>) -> Option<Body> {
        match self {
            _ if self.is_empty() => Some(self.clone()),
            Body::Point(_) => Some(self.clone()),
            Body::Line(line) => Some(simplify_path(line))
                .filter(|kept| kept.len() > 2 || kept[0].xy() != kept[kept.len() - 1].xy())
                .map(Body::Line),
            Body::Polygon(rings) => {
                let mut rings =
                    rings.iter().map(|ring| Some(simplify_path(ring)).filter(|kept| kept.len() >= 4));
                let shell = rings.next()??;
                Some(Body::Polygon(std::iter::once(shell).chain(rings.flatten()).collect()))
            }
            Body::Multi(kind, members) => {
                let kept: Vec<_> = members
                    .iter()
                    .filter_map(|member| member.simplified_with(simplify_path))
                    .filter(|member| !member.is_empty())
                    .collect();
                (!kept.is_empty()).then_some(Body::Multi(*kind, kept))
            }
        }
    }
}

fn douglas_peucker(path: &[Vertex], tolerance: f64) -> Vec<Vertex> {
    let mut keep = vec![false; path.len()];
    keep[0] = true;
    keep[path.len() - 1] = true;
    let mut open = vec![(0, path.len() - 1)];
    while let Some((first, last)) = open.pop() {
        let chord = Segment { a: path[first].xy(), b: path[last].xy() };
        let gaps = (first + 1..last).map(|i| (path[i].xy().distance(chord.nearest_to(path[i].xy())), i));
        let furthest = gaps.reduce(|best, next| if next.0 > best.0 { next } else { best });
        if let Some((_, i)) = furthest.filter(|(gap, _)| *gap > tolerance) {
            keep[i] = true;
            open.extend([(first, i), (i, last)]);
        }
    }
    path.iter().zip(keep).filter(|(_, keep)| *keep).map(|(vertex, _)| *vertex).collect()
}

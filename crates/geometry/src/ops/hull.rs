//! The convex hull.

use crate::primitives::segment::orientation;
use crate::{Body, Geometry, Vertex};

impl Geometry {
    /// The smallest convex geometry around it: a polygon, clockwise from its lowest vertex, or a
    /// line or a point where that has no area. Z is kept and M is not, as in PostGIS.
    pub fn convex_hull(&self) -> Geometry {
        if self.body.is_empty() {
            return self.clone();
        }
        let mut vertices: Vec<Vertex> = self.body.paths().into_iter().flatten().copied().collect();
        let first = vertices[0].xy();
        vertices
            .sort_by(|a, b| (a.y + 0.0).total_cmp(&(b.y + 0.0)).then((a.x + 0.0).total_cmp(&(b.x + 0.0))));
        vertices.dedup_by_key(|vertex| vertex.xy());
        // Andrew's monotone chain: up the left side, then down the right.
        let side = |vertices: &mut dyn Iterator<Item = &Vertex>| {
            let mut chain: Vec<Vertex> = Vec::new();
            for next in vertices {
                while matches!(chain[..], [.., a, b] if orientation(a.xy(), b.xy(), next.xy()) >= 0) {
                    chain.pop();
                }
                chain.push(*next);
            }
            chain
        };
        let mut ring = side(&mut vertices.iter());
        ring.extend(side(&mut vertices.iter().rev()).into_iter().skip(1));
        let body = match ring[..] {
            [only] => Body::Point(Some(only)),
            // Two points keep their order.
            [low, high, _] if vertices.len() == 2 && high.xy() == first => Body::Line(vec![high, low]),
            [low, high, _] => Body::Line(vec![low, high]),
            _ => Body::Polygon(vec![ring]),
        };
        Geometry { dims: crate::Dims { m: false, ..self.dims }, body }
    }
}

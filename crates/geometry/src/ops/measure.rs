//! Areas, lengths and centroids.

use geo::Centroid;

use crate::{Body, Geometry, Vertex};

fn ring_area(ring: &[Vertex]) -> f64 {
    // The shoelace formula. Measuring x from the first vertex avoids cancellation far from the origin.
    let twice = ring.windows(3).map(|three| (three[1].x - ring[0].x) * (three[0].y - three[2].y));
    twice.sum::<f64>().abs() / 2.0
}

fn path_length(path: &[Vertex]) -> f64 {
    path.windows(2).map(|ends| ends[0].xy().distance(ends[1].xy())).sum()
}

impl Body {
    fn sum_over_polygons(&self, shell: fn(&[Vertex]) -> f64, hole_sign: f64) -> f64 {
        let polygons = self.primitives().into_iter().filter(|part| matches!(part, Body::Polygon(_)));
        let rings = polygons.flat_map(|polygon| polygon.paths().into_iter().enumerate());
        rings.fold(0.0, |sum, (i, ring)| sum + shell(ring) * if i == 0 { 1.0 } else { hole_sign })
    }

    fn sum_over_lines(&self, length: fn(&[Vertex]) -> f64) -> f64 {
        self.primitives()
            .into_iter()
            .fold(0.0, |sum, part| if let Body::Line(line) = part { sum + length(line) } else { sum })
    }

    /// The area of its polygons.
    pub fn area(&self) -> f64 {
        self.sum_over_polygons(ring_area, -1.0)
    }

    /// The length of its lines.
    pub fn length(&self) -> f64 {
        self.sum_over_lines(path_length)
    }

    /// The length of its polygons' rings.
    pub fn perimeter(&self) -> f64 {
        self.sum_over_polygons(path_length, 1.0)
    }

    /// The centre of mass of its parts of the highest dimension.
    pub fn centroid(&self) -> Geometry {
        let centre = geo::Geometry::from(self).centroid();
        centre.map_or(Geometry::flat(Body::Point(None)), |centre| Geometry::point(centre.x(), centre.y()))
    }

    /// 0 for points, 1 for lines and 2 for polygons; for a collection, the highest of its members.
    pub fn dimension(&self) -> u8 {
        match (self, self.kind().member().unwrap_or(self.kind())) {
            (_, crate::Kind::Point) => 0,
            (_, crate::Kind::LineString) => 1,
            (Body::Multi(_, members), crate::Kind::GeometryCollection) => {
                members.iter().map(Body::dimension).max().unwrap_or(0)
            }
            _ => 2,
        }
    }
}

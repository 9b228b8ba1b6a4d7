//! Areas, lengths and centroids.

use geo::Centroid;
use geographiclib_rs::{InverseGeodesic, PolygonArea, Winding};

use crate::distance::{WGS84, check_lon_lat};
use crate::{Body, Geometry, Result, Vertex};

fn ring_area(ring: &[Vertex]) -> f64 {
    // The shoelace formula. Measuring x from the first vertex avoids cancellation far from the origin.
    let twice = ring.windows(3).map(|three| (three[1].x - ring[0].x) * (three[0].y - three[2].y));
    twice.sum::<f64>().abs() / 2.0
}

fn path_length(path: &[Vertex]) -> f64 {
    path.windows(2).map(|ends| ends[0].xy().distance(ends[1].xy())).sum()
}

fn geodesic_area(ring: &[Vertex]) -> f64 {
    let mut area = PolygonArea::new(&WGS84, Winding::CounterClockwise);
    ring.iter().skip(1).for_each(|vertex| area.add_point(vertex.y, vertex.x));
    area.compute(true).1.abs()
}

fn geodesic_length(path: &[Vertex]) -> f64 {
    let step = |ends: &[Vertex]| {
        let flat: f64 = WGS84.inverse(ends[0].y, ends[0].x, ends[1].y, ends[1].x);
        flat.hypot(ends[1].z - ends[0].z)
    };
    path.windows(2).map(step).sum()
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

    fn on_globe(&self) -> Result<&Self> {
        self.paths().into_iter().flatten().try_for_each(|vertex| check_lon_lat(vertex.xy()).map(drop))?;
        Ok(self)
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

    /// [`Body::area`] in square metres on WGS 84.
    pub fn geodesic_area(&self) -> Result<f64> {
        Ok(self.on_globe()?.sum_over_polygons(geodesic_area, -1.0))
    }

    /// [`Body::length`] in metres on WGS 84.
    pub fn geodesic_length(&self) -> Result<f64> {
        Ok(self.on_globe()?.sum_over_lines(geodesic_length))
    }

    /// [`Body::perimeter`] in metres on WGS 84.
    pub fn geodesic_perimeter(&self) -> Result<f64> {
        Ok(self.on_globe()?.sum_over_polygons(geodesic_length, 1.0))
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

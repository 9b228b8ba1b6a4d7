//! The smallest circle around a geometry, by Welzl's incremental algorithm.

use std::f64::consts::TAU;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::{Body, GeometryError, Result, Vertex, Xy};

const MAX_SEGMENTS: i32 = 100_000;
/// Keeps rounding from putting a point that is on a circle outside it.
const RELATIVE_TOLERANCE: f64 = 1e-14;

/// A circle in the plane.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Circle {
    /// The centre.
    pub centre: Xy,
    /// The radius.
    pub radius: f64,
}

impl Circle {
    /// The smallest circle that holds every vertex. `None` if there is none, or if one is not finite.
    pub fn around(body: &Body) -> Option<Self> {
        let mut points = Vec::from_iter(body.paths().into_iter().flatten().map(Vertex::xy));
        if !points.iter().all(|point| point.x.is_finite() && point.y.is_finite()) {
            return None;
        }
        // A shuffle makes the expected time linear. Hashing gives the same one in every run.
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        points.sort_by_cached_key(|point| hasher.hash_one((point.x.to_bits(), point.y.to_bits())));
        let mut circle = Self { centre: *points.first()?, radius: 0.0 };
        for (i, &point) in points.iter().enumerate() {
            if !circle.holds(point) {
                circle = Self::around_through(&points[..i], point);
            }
        }
        Some(circle)
    }

    /// The smallest circle around `points` that passes through `a`.
    fn around_through(points: &[Xy], a: Xy) -> Self {
        let mut circle = Self { centre: a, radius: 0.0 };
        for (i, &b) in points.iter().enumerate() {
            if circle.holds(b) {
                continue;
            }
            circle = Self::reaching(Xy::new((a.x + b.x) / 2.0, (a.y + b.y) / 2.0), &[a, b]);
            for &c in &points[..i] {
                if !circle.holds(c) {
                    circle = Self::reaching(circumcentre(a, b, c).unwrap_or(circle.centre), &[a, b, c]);
                }
            }
        }
        circle
    }

    fn reaching(centre: Xy, points: &[Xy]) -> Self {
        Self { centre, radius: points.iter().map(|&point| centre.distance(point)).fold(0.0, f64::max) }
    }

    fn holds(&self, point: Xy) -> bool {
        self.centre.distance(point) <= self.radius * (1.0 + RELATIVE_TOLERANCE)
    }

    /// The regular polygon around the circle, clockwise from the top, or a point if the radius is 0.
    pub fn circumscribed(&self, segments_per_quarter: i32) -> Result<Body> {
        if self.radius == 0.0 {
            return Ok(Body::Point(Some(self.centre.into())));
        }
        if !(1..=MAX_SEGMENTS).contains(&segments_per_quarter) {
            return Err(GeometryError::Argument(format!(
                "a quarter circle needs 1 to {MAX_SEGMENTS} segments, not {segments_per_quarter}"
            )));
        }
        let segments = 4 * segments_per_quarter;
        let step = TAU / f64::from(segments);
        let reach = self.radius / (step / 2.0).cos();
        let ring = (0..=segments).map(|i| {
            let (sin, cos) = (f64::from(i % segments) * step).sin_cos();
            Vertex::from(Xy::new(self.centre.x + reach * sin, self.centre.y + reach * cos))
        });
        Ok(Body::Polygon(vec![ring.collect()]))
    }
}

/// `None` if the points are collinear.
fn circumcentre(a: Xy, b: Xy, c: Xy) -> Option<Xy> {
    let u = Xy::new(b.x - a.x, b.y - a.y);
    let v = Xy::new(c.x - a.x, c.y - a.y);
    let divisor = 2.0 * (u.x * v.y - u.y * v.x);
    if divisor == 0.0 {
        return None;
    }
    let uu = a.squared_distance(b);
    let vv = a.squared_distance(c);
    Some(Xy::new(a.x + (v.y * uu - u.y * vv) / divisor, a.y + (u.x * vv - v.x * uu) / divisor))
}

//! Positions on the unit sphere, and the great-circle arcs between them.

use std::ops::{Add, Mul, Sub};

use crate::Xy;

/// PostGIS takes positions for the same up to this many radians apart.
pub(crate) const TOUCHING_ANGLE: f64 = 5e-14;

#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub(crate) struct Vector(pub f64, pub f64, pub f64);

impl Add for Vector {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Vector(self.0 + other.0, self.1 + other.1, self.2 + other.2)
    }
}

impl Sub for Vector {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Vector(self.0 - other.0, self.1 - other.1, self.2 - other.2)
    }
}

impl Mul<f64> for Vector {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Vector(self.0 * factor, self.1 * factor, self.2 * factor)
    }
}

impl Vector {
    pub const NORTH: Vector = Vector(0.0, 0.0, 1.0);

    pub fn at(lon_lat: Xy) -> Self {
        let (sin_lon, cos_lon) = lon_lat.x.to_radians().sin_cos();
        let (sin_lat, cos_lat) = lon_lat.y.to_radians().sin_cos();
        Vector(cos_lat * cos_lon, cos_lat * sin_lon, sin_lat)
    }

    pub fn lon_lat(self) -> Xy {
        Xy::new(self.1.atan2(self.0).to_degrees(), self.2.atan2(self.0.hypot(self.1)).to_degrees())
    }

    pub fn dot(self, other: Self) -> f64 {
        self.0 * other.0 + self.1 * other.1 + self.2 * other.2
    }

    pub fn cross(self, other: Self) -> Self {
        Vector(
            self.1 * other.2 - self.2 * other.1,
            self.2 * other.0 - self.0 * other.2,
            self.0 * other.1 - self.1 * other.0,
        )
    }

    pub fn length(self) -> f64 {
        self.dot(self).sqrt()
    }

    /// The unit vector in this direction, or `None` if the vector is too short to have one.
    pub fn unit(self) -> Option<Self> {
        let length = self.length();
        (length > 1e-15).then(|| self * length.recip())
    }

    pub fn angle_to(self, other: Self) -> f64 {
        2.0 * (self - other).length().atan2((self + other).length())
    }
}

/// The shorter way along the great circle between two positions.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Arc {
    pub a: Vector,
    pub b: Vector,
}

impl Arc {
    /// The normal of the arc's plane. The sum and difference of the ends stay accurate for a short arc.
    fn normal(&self) -> Option<Vector> {
        (self.a + self.b).cross(self.b - self.a).unit()
    }

    pub fn nearest_to(&self, p: Vector) -> Vector {
        let inside = self.normal().and_then(|normal| {
            let abreast =
                normal.cross(self.a).dot(p - self.a) > 0.0 && normal.cross(self.b).dot(p - self.b) < 0.0;
            if abreast { (p - normal * normal.dot(p - self.a)).unit() } else { None }
        });
        inside.unwrap_or(if (p - self.a).length() <= (p - self.b).length() { self.a } else { self.b })
    }

    /// The direction in which the arc crosses the plane with this `normal`. An end in the plane counts as
    /// below.
    pub fn through_plane(&self, normal: Vector) -> Option<Vector> {
        let a = normal.dot(self.a);
        let b = normal.dot(self.b);
        ((a > 0.0) != (b > 0.0)).then(|| self.a * b.abs() + self.b * a.abs())
    }

    /// Whether an end of either arc lies on the other.
    pub fn touches(&self, other: &Arc) -> bool {
        let ends = [(self, other.a), (self, other.b), (other, self.a), (other, self.b)];
        ends.into_iter().any(|(arc, end)| (arc.nearest_to(end) - end).length() <= TOUCHING_ANGLE)
    }

    /// Whether the arcs cross at a point that is an end of neither.
    pub fn crosses_properly(&self, other: &Arc) -> bool {
        self.crossing(other).is_some() && !self.touches(other)
    }

    pub fn crossing(&self, other: &Arc) -> Option<Vector> {
        let own = self.through_plane(other.normal()?)?.unit()?;
        let others = other.through_plane(self.normal()?)?.unit()?;
        // For arcs on the same great circle, rounding can fake both crossings, but at different points.
        ((own - others).length() < 1e-12).then_some(own)
    }
}

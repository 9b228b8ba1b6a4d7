//! Exact tests on straight segments. All topology rests on [`orientation`].

use std::hint::select_unpredictable;

use crate::{Bounds, Xy};

/// 1 if `p` lies left of the line from `a` to `b`, -1 if right of it, 0 if on it. Exact.
#[inline]
pub(crate) fn orientation(a: Xy, b: Xy, p: Xy) -> i32 {
    // Shewchuk's bound on the rounding error of this determinant.
    const ERROR: f64 = (3.0 + 8.0 * f64::EPSILON) * f64::EPSILON / 2.0;
    let left = (a.x - p.x) * (b.y - p.y);
    let right = (a.y - p.y) * (b.x - p.x);
    let mut determinant = left - right;
    if determinant.abs() < ERROR * (left.abs() + right.abs()) {
        determinant = exact_determinant(a, b, p);
    }
    i32::from(determinant > 0.0) - i32::from(determinant < 0.0)
}

#[cold]
fn exact_determinant(a: Xy, b: Xy, p: Xy) -> f64 {
    let coord = |Xy { x, y }| robust::Coord { x, y };
    robust::orient2d(coord(a), coord(b), coord(p))
}

/// A closed segment. Its ends may be equal.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Segment {
    pub a: Xy,
    pub b: Xy,
}

/// How two segments meet.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Contact {
    Apart,
    /// At one point inside both.
    Crossing,
    /// At one point that is an end of either.
    Touching,
    /// At a point or along a stretch of their common line.
    Collinear,
}

/// How a segment lies to the ray that runs from a point towards greater x.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum RayHit {
    Miss,
    Crosses,
    HoldsPoint,
}

impl Segment {
    #[inline]
    pub fn bounds(&self) -> Bounds {
        Bounds::between(self.a, self.b)
    }

    #[inline]
    pub fn holds(&self, p: Xy) -> bool {
        self.bounds().holds(p) && orientation(self.a, self.b, p) == 0
    }

    /// Classifies the intersection of two segments. The caller must have checked that their boxes intersect.
    #[inline]
    pub fn contact(&self, other: &Segment) -> Contact {
        let first = orientation(self.a, self.b, other.a);
        let second = orientation(self.a, self.b, other.b);
        if first * second > 0 {
            return Contact::Apart;
        }
        let third = orientation(other.a, other.b, self.a);
        let fourth = orientation(other.a, other.b, self.b);
        if third * fourth > 0 {
            Contact::Apart
        } else if first | second | third | fourth == 0 {
            Contact::Collinear
        } else if first * second * third * fourth == 0 {
            Contact::Touching
        } else {
            Contact::Crossing
        }
    }

    /// An end exactly on the ray counts as below it, so a vertex is never crossed twice.
    #[inline]
    pub fn ray_hit(&self, p: Xy) -> RayHit {
        let a_above = self.a.y > p.y;
        let b_above = self.b.y > p.y;
        if a_above == b_above {
            let level = (self.a.y == p.y) | (self.b.y == p.y);
            return if level && self.holds(p) { RayHit::HoldsPoint } else { RayHit::Miss };
        }
        match orientation(self.a, self.b, p) {
            0 => RayHit::HoldsPoint,
            side if (side > 0) == b_above => RayHit::Crosses,
            _ => RayHit::Miss,
        }
    }

    /// The position on the segment that is nearest to `p`.
    #[inline]
    pub fn nearest_to(&self, p: Xy) -> Xy {
        let dx = self.b.x - self.a.x;
        let dy = self.b.y - self.a.y;
        let along = ((p.x - self.a.x) * dx + (p.y - self.a.y) * dy) / (dx * dx + dy * dy);
        let ordinate = |a: f64, b: f64, length: f64| {
            select_unpredictable(along >= 1.0, b, select_unpredictable(along > 0.0, a + along * length, a))
        };
        Xy::new(ordinate(self.a.x, self.b.x, dx), ordinate(self.a.y, self.b.y, dy))
    }
}

//! A position where edges meet. One between vertices is kept as an exact fraction, and so is never rounded.

use std::cmp::Ordering;
use std::ops::{Mul, Sub};

use num_bigint::BigInt;

use crate::segment::{Segment, orientation};
use crate::{Bounds, Xy};

/// An integer times a power of two, as every float is.
struct Exact(BigInt, i32);

impl From<f64> for Exact {
    fn from(value: f64) -> Self {
        let (exponent, fraction) =
            ((value.to_bits() >> 52 & 0x7ff) as i32, value.to_bits() as i64 & ((1 << 52) - 1));
        let digits = if exponent == 0 { fraction << 1 } else { fraction | 1 << 52 };
        let exponent = if digits == 0 { 0 } else { exponent - 1075 };
        Self(BigInt::from(if value < 0.0 { -digits } else { digits }), exponent)
    }
}

impl Sub for &Exact {
    type Output = Exact;

    fn sub(self, other: &Exact) -> Exact {
        let exponent = self.1.min(other.1);
        Exact((&self.0 << (self.1 - exponent)) - (&other.0 << (other.1 - exponent)), exponent)
    }
}

impl Mul for &Exact {
    type Output = Exact;

    fn mul(self, other: &Exact) -> Exact {
        Exact(&self.0 * &other.0, self.1 + other.1)
    }
}

impl Exact {
    fn sign(&self) -> i32 {
        self.0.cmp(&BigInt::ZERO) as i32
    }
}

fn vector(from: Xy, to: Xy) -> [Exact; 2] {
    [&Exact::from(to.x) - &from.x.into(), &Exact::from(to.y) - &from.y.into()]
}

fn cross(a: &[Exact; 2], b: &[Exact; 2]) -> Exact {
    &(&a[0] * &b[1]) - &(&a[1] * &b[0])
}

pub(super) struct Node {
    /// A box that holds it; just the position, if that is a vertex.
    pub bounds: Bounds,
    /// For a crossing: its x and y, and their denominator.
    fraction: Option<([Exact; 2], Exact)>,
}

impl Node {
    pub fn at(vertex: Xy) -> Self {
        Self { bounds: Bounds::at(vertex), fraction: None }
    }

    pub fn crossing(own: &Segment, other: &Segment) -> Self {
        let (back, along) = (vector(own.b, own.a), vector(other.a, other.b));
        let (share, whole) = (cross(&vector(other.a, own.a), &along), cross(&back, &along));
        let ordinate = |start: f64, back: &Exact| &(&whole * &start.into()) - &(back * &share);
        let numerators = [ordinate(own.a.x, &back[0]), ordinate(own.a.y, &back[1])];
        let (a, b) = (own.bounds(), other.bounds());
        let bounds = Bounds::new(
            a.min.x.max(b.min.x),
            a.min.y.max(b.min.y),
            a.max.x.min(b.max.x),
            a.max.y.min(b.max.y),
        );
        Self { bounds, fraction: Some((numerators, whole)) }
    }

    /// The way from `vertex` to a crossing, times that denominator, and the sign of the denominator.
    fn way_from(&self, vertex: Xy) -> Option<([Exact; 2], i32)> {
        let ([x, y], whole) = self.fraction.as_ref()?;
        Some(([x - &(whole * &vertex.x.into()), y - &(whole * &vertex.y.into())], whole.sign()))
    }

    /// How its x and its y compare with those of `vertex`.
    pub fn compare(&self, vertex: Xy) -> [Ordering; 2] {
        match self.way_from(vertex) {
            Some((way, sign)) => way.map(|ordinate| (ordinate.sign() * sign).cmp(&0)),
            None => [self.bounds.min.x.total_cmp(&vertex.x), self.bounds.min.y.total_cmp(&vertex.y)],
        }
    }

    /// As [`orientation`].
    pub fn side_of(&self, edge: &Segment) -> i32 {
        match self.way_from(edge.a) {
            Some((way, sign)) => cross(&vector(edge.a, edge.b), &way).sign() * sign,
            None => orientation(edge.a, edge.b, self.bounds.min),
        }
    }
}

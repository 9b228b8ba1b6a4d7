//! The nodes of an arrangement. A crossing between vertices is stored as an exact fraction, and never
//! rounded.

use std::cmp::Ordering;
use std::ops::{Mul, Sub};

use num_bigint::BigInt;

use crate::primitives::segment::{Segment, orientation};
use crate::{Bounds, Xy};

/// An integer times a power of two, as every float is.
struct Dyadic {
    mantissa: BigInt,
    exponent: i32,
}

impl From<f64> for Dyadic {
    fn from(value: f64) -> Self {
        let exponent = (value.to_bits() >> 52 & 0x7ff) as i32;
        let fraction = value.to_bits() as i64 & ((1 << 52) - 1);
        let digits = if exponent == 0 { fraction << 1 } else { fraction | 1 << 52 };
        let exponent = if digits == 0 { 0 } else { exponent - 1075 };
        Self { mantissa: BigInt::from(if value < 0.0 { -digits } else { digits }), exponent }
    }
}

impl Sub for &Dyadic {
    type Output = Dyadic;

    fn sub(self, other: &Dyadic) -> Dyadic {
        let exponent = self.exponent.min(other.exponent);
        let mantissa =
            (&self.mantissa << (self.exponent - exponent)) - (&other.mantissa << (other.exponent - exponent));
        Dyadic { mantissa, exponent }
    }
}

impl Mul for &Dyadic {
    type Output = Dyadic;

    fn mul(self, other: &Dyadic) -> Dyadic {
        Dyadic { mantissa: &self.mantissa * &other.mantissa, exponent: self.exponent + other.exponent }
    }
}

impl Dyadic {
    fn sign(&self) -> i32 {
        self.mantissa.cmp(&BigInt::ZERO) as i32
    }
}

fn vector(from: Xy, to: Xy) -> [Dyadic; 2] {
    [&Dyadic::from(to.x) - &from.x.into(), &Dyadic::from(to.y) - &from.y.into()]
}

fn cross(a: &[Dyadic; 2], b: &[Dyadic; 2]) -> Dyadic {
    &(&a[0] * &b[1]) - &(&a[1] * &b[0])
}

pub(super) struct Node {
    /// A box that holds it; just the position, if that is a vertex.
    pub bounds: Bounds,
    /// For a crossing: its x and y, and their denominator.
    fraction: Option<([Dyadic; 2], Dyadic)>,
}

impl Node {
    pub fn at(vertex: Xy) -> Self {
        Self { bounds: Bounds::at(vertex), fraction: None }
    }

    pub fn crossing(own: &Segment, other: &Segment) -> Self {
        let back = vector(own.b, own.a);
        let along = vector(other.a, other.b);
        let share = cross(&vector(other.a, own.a), &along);
        let whole = cross(&back, &along);
        let ordinate = |start: f64, back: &Dyadic| &(&whole * &start.into()) - &(back * &share);
        let numerators = [ordinate(own.a.x, &back[0]), ordinate(own.a.y, &back[1])];
        let a = own.bounds();
        let b = other.bounds();
        let bounds = Bounds::new(
            a.min.x.max(b.min.x),
            a.min.y.max(b.min.y),
            a.max.x.min(b.max.x),
            a.max.y.min(b.max.y),
        );
        Self { bounds, fraction: Some((numerators, whole)) }
    }

    /// For a crossing: the vector from `vertex` to it, multiplied by the denominator, and the denominator's
    /// sign.
    fn offset_from(&self, vertex: Xy) -> Option<([Dyadic; 2], i32)> {
        let ([x, y], whole) = self.fraction.as_ref()?;
        Some(([x - &(whole * &vertex.x.into()), y - &(whole * &vertex.y.into())], whole.sign()))
    }

    /// How its x and its y compare with those of `vertex`.
    pub fn compare(&self, vertex: Xy) -> [Ordering; 2] {
        match self.offset_from(vertex) {
            Some((offset, sign)) => offset.map(|ordinate| (ordinate.sign() * sign).cmp(&0)),
            None => [self.bounds.min.x.total_cmp(&vertex.x), self.bounds.min.y.total_cmp(&vertex.y)],
        }
    }

    /// As [`orientation`].
    pub fn side_of(&self, edge: &Segment) -> i32 {
        match self.offset_from(edge.a) {
            Some((offset, sign)) => cross(&vector(edge.a, edge.b), &offset).sign() * sign,
            None => orientation(edge.a, edge.b, self.bounds.min),
        }
    }
}

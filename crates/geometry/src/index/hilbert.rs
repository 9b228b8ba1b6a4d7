//! The Hilbert space-filling curve.

use super::Axis;
use crate::{Bounds, Xy};

/// A Hilbert curve over a box. Points that are close along the curve are close in the plane, so sorting by
/// position along it groups neighbours.
pub(crate) struct HilbertCurve {
    columns: Axis,
    rows: Axis,
}

const BITS: u32 = 24;

impl HilbertCurve {
    pub fn over(extent: &Bounds) -> Self {
        let side = extent.width().max(extent.height());
        let axis = |from: f64| Axis::new(from, from + side, 1 << BITS);
        Self { columns: axis(extent.min.x), rows: axis(extent.min.y) }
    }

    #[inline]
    pub fn position(&self, point: Xy) -> u64 {
        hilbert_position(self.columns.cell(point.x) as u32, self.rows.cell(point.y) as u32, BITS)
    }
}

/// The position of a cell along the curve through a grid of 2^`bits` columns and rows.
#[inline]
pub(crate) fn hilbert_position(mut x: u32, mut y: u32, bits: u32) -> u64 {
    let mut position = 0;
    for bit in (0..bits).rev() {
        let right = (x >> bit) & 1;
        let up = (y >> bit) & 1;
        position = (position << 2) | u64::from((3 * right) ^ up);
        // The curve runs through each lower quadrant mirrored on one of its diagonals.
        let lower = up.wrapping_sub(1);
        let change = ((x ^ y) ^ right.wrapping_neg()) & lower;
        x ^= change;
        y ^= change;
    }
    position
}

use super::Axis;
use crate::{Bounds, Xy};

/// A Hilbert curve over a box: positions that are close on it are close in the plane.
pub(crate) struct Curve {
    columns: Axis,
    rows: Axis,
}

const BITS: u32 = 24;

impl Curve {
    pub fn over(extent: &Bounds) -> Self {
        let side = extent.width().max(extent.height());
        let axis = |from: f64| Axis::new(from, from + side, 1 << BITS);
        Self { columns: axis(extent.min.x), rows: axis(extent.min.y) }
    }

    #[inline]
    pub fn position(&self, point: Xy) -> u64 {
        let (mut x, mut y) = (self.columns.cell(point.x) as u32, self.rows.cell(point.y) as u32);
        let mut position = 0;
        for bit in (0..BITS).rev() {
            let (right, up) = ((x >> bit) & 1, (y >> bit) & 1);
            position = (position << 2) | u64::from((3 * right) ^ up);
            // The curve runs through each lower quadrant mirrored on one of its diagonals.
            let lower = up.wrapping_sub(1);
            let change = ((x ^ y) ^ right.wrapping_neg()) & lower;
            (x, y) = (x ^ change, y ^ change);
        }
        position
    }
}

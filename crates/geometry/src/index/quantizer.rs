//! Positions as whole steps over a grid's cells, so that a box takes a byte for each side.

use crate::Bounds;

/// The bits of a position that count the steps within its cell.
const STEP_BITS: u32 = 8;
const LAST_STEP: u32 = (1 << STEP_BITS) - 1;
const MOST_CELLS_ALONG: usize = 1 << (31 - STEP_BITS);

/// Columns and rows over an extent. A greater coordinate never has a smaller position, whatever the
/// rounding, which is all that a filter needs to be exact.
#[derive(Debug, Clone, Copy)]
pub(super) struct Lattice {
    pub columns: usize,
    pub rows: usize,
    origin: [f64; 2],
    scale: [f64; 2],
    last: [f64; 2],
}

/// The positions of a box's left, bottom, right and top.
#[derive(Debug, Clone, Copy)]
pub(super) struct Span([u32; 4]);

/// The nearest whole number from 0 to `last`, and 0 for NaN.
#[inline(always)]
pub(crate) fn whole_steps(steps: f64, last: f64) -> u32 {
    // Adding this leaves the number in the low bits, which unlike a cast takes one vector instruction.
    const ROUNDER: f64 = (1u64 << 52) as f64;
    let steps = if steps > 0.0 { steps } else { 0.0 };
    ((if steps < last { steps } else { last }) + ROUNDER).to_bits() as u32
}

impl Lattice {
    /// With cells of about this size, `most` at most.
    pub fn over(extent: &Bounds, width: f64, height: f64, most: usize) -> Self {
        let columns = ((extent.width() / width) as usize).clamp(1, most.min(MOST_CELLS_ALONG));
        let rows = ((extent.height() / height) as usize).clamp(1, (most / columns).min(MOST_CELLS_ALONG));
        let [across, up] = [columns, rows].map(|cells| (cells << STEP_BITS) as f64);
        let scale = [across / extent.width(), up / extent.height()];
        Self {
            columns,
            rows,
            origin: [extent.min.x, extent.min.y],
            scale: scale.map(|scale| if scale.is_normal() { scale } else { 0.0 }),
            last: [across - 1.0, up - 1.0],
        }
    }

    /// A side beyond the extent gets the nearest position.
    #[inline(always)]
    pub fn span(&self, Bounds { min, max }: &Bounds) -> Span {
        let position = |value: f64, axis: usize| {
            whole_steps((value - self.origin[axis]) * self.scale[axis], self.last[axis])
        };
        Span([position(min.x, 0), position(min.y, 1), position(max.x, 0), position(max.y, 1)])
    }
}

impl Span {
    /// Its first column and row, and its last.
    #[inline(always)]
    pub fn cells(self) -> [usize; 4] {
        self.0.map(|position| (position >> STEP_BITS) as usize)
    }

    /// The step of each side within its cell.
    #[inline(always)]
    pub fn steps(self) -> [u8; 4] {
        self.0.map(|position| position as u8)
    }

    /// A byte for each side: how many steps lie between it and the same side of a cell that the box meets.
    #[inline(always)]
    pub fn gaps_in(self, column: usize, row: usize) -> u32 {
        let ([left, bottom, right, top], [x, y]) = (self.0, [column, row].map(|at| (at as u32) << STEP_BITS));
        left.saturating_sub(x)
            | bottom.saturating_sub(y) << 8
            | (x | LAST_STEP).saturating_sub(right) << 16
            | (y | LAST_STEP).saturating_sub(top) << 24
    }

    /// The greatest gaps that a box may have and still meet this window: on its left in the window's last
    /// column, below it in the last row, on its right in the first column, and above it in the first row.
    #[inline(always)]
    pub fn widest_gaps(self) -> u32 {
        let [left, bottom, right, top] = self.0;
        u32::from_le_bytes([right as u8, top as u8, !left as u8, !bottom as u8])
    }
}

/// The byte of each side among the gaps.
pub(super) const LEFT: u32 = 0xff;
pub(super) const BELOW: u32 = LEFT << 8;
pub(super) const RIGHT: u32 = LEFT << 16;
pub(super) const ABOVE: u32 = LEFT << 24;

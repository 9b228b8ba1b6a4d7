//! Quantizing coordinates to integers: the high bits are a grid cell, and the low eight a *step* within it. A
//! box within a cell then takes one byte for each side.

use crate::Bounds;

/// The bits of a position that count the steps within its cell.
const STEP_BITS: u32 = 8;
const LAST_STEP: u32 = (1 << STEP_BITS) - 1;
const MAX_CELLS_ALONG: usize = 1 << (31 - STEP_BITS);

/// A grid over an extent. Quantizing is monotonic despite rounding, so boxes that intersect still do
/// afterwards.
#[derive(Debug, Clone, Copy)]
pub(super) struct Quantizer {
    pub columns: usize,
    pub rows: usize,
    origin: [f64; 2],
    scale: [f64; 2],
    last: [f64; 2],
}

/// The quantized left, bottom, right and top of a box.
#[derive(Debug, Clone, Copy)]
pub(super) struct QuantizedBox([u32; 4]);

/// Rounds to the nearest integer from 0 to `last`. NaN gives 0.
#[inline(always)]
pub(crate) fn quantize(steps: f64, last: f64) -> u32 {
    // Adding this leaves the number in the low bits, which unlike a cast takes one vector instruction.
    const ROUNDER: f64 = (1u64 << 52) as f64;
    let steps = if steps > 0.0 { steps } else { 0.0 };
    ((if steps < last { steps } else { last }) + ROUNDER).to_bits() as u32
}

impl Quantizer {
    /// A grid with cells of about `width` × `height`, and at most `max_cells`.
    pub fn over(extent: &Bounds, width: f64, height: f64, max_cells: usize) -> Self {
        let columns = ((extent.width() / width) as usize).clamp(1, max_cells.min(MAX_CELLS_ALONG));
        let rows = ((extent.height() / height) as usize).clamp(1, (max_cells / columns).min(MAX_CELLS_ALONG));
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

    /// Quantizes a box. A side beyond the extent is clamped to it.
    #[inline(always)]
    pub fn span(&self, Bounds { min, max }: &Bounds) -> QuantizedBox {
        let position = |value: f64, axis: usize| {
            quantize((value - self.origin[axis]) * self.scale[axis], self.last[axis])
        };
        QuantizedBox([position(min.x, 0), position(min.y, 1), position(max.x, 0), position(max.y, 1)])
    }
}

impl QuantizedBox {
    /// The first column, first row, last column and last row that the box overlaps.
    #[inline(always)]
    pub fn cells(self) -> [usize; 4] {
        self.0.map(|position| (position >> STEP_BITS) as usize)
    }

    /// The step of each side within its cell.
    #[inline(always)]
    pub fn steps(self) -> [u8; 4] {
        self.0.map(|position| position as u8)
    }

    /// The box's *gaps* in a cell that it overlaps: a byte for each side, with the steps from that side of
    /// the cell to the same side of the box. A side that lies outside the cell has a gap of 0.
    #[inline(always)]
    pub fn gaps_in(self, column: usize, row: usize) -> u32 {
        let [left, bottom, right, top] = self.0;
        let [x, y] = [column, row].map(|at| (at as u32) << STEP_BITS);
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

/// The mask of each side's byte among the gaps.
pub(super) const LEFT: u32 = 0xff;
pub(super) const BELOW: u32 = LEFT << 8;
pub(super) const RIGHT: u32 = LEFT << 16;
pub(super) const ABOVE: u32 = LEFT << 24;

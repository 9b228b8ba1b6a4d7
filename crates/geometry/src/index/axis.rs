//! Mapping a coordinate to a grid cell.

use crate::Bounds;

/// One axis of a grid. [`Axis::cell`] is monotonic despite rounding, so a filter on cells has no false
/// negatives.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Axis {
    origin: f64,
    scale: f64,
    last: u32,
}

impl Axis {
    pub fn new(from: f64, to: f64, cells: usize) -> Self {
        let scale = cells as f64 / (to - from);
        if scale.is_normal() && scale > 0.0 {
            Self { origin: from, scale, last: cells as u32 - 1 }
        } else {
            Self { origin: 0.0, scale: 0.0, last: 0 }
        }
    }

    /// The column and row axes over `extent`, with cells of about `width` × `height`, and at most
    /// `max_cells`.
    pub fn pair(extent: &Bounds, width: f64, height: f64, max_cells: usize) -> (Self, Self) {
        let columns = ((extent.width() / width) as usize).clamp(1, max_cells);
        let rows = ((extent.height() / height) as usize).clamp(1, max_cells / columns);
        (Self::new(extent.min.x, extent.max.x, columns), Self::new(extent.min.y, extent.max.y, rows))
    }

    #[inline]
    pub fn cells(&self) -> usize {
        self.last as usize + 1
    }

    /// The position in units of cells.
    #[inline]
    pub fn scaled(&self, value: f64) -> f64 {
        (value - self.origin) * self.scale
    }

    /// The cell of `value`; the nearest one if it lies outside.
    #[inline]
    pub fn cell(&self, value: f64) -> usize {
        (self.scaled(value) as u32).min(self.last) as usize
    }
}

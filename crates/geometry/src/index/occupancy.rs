//! An occupancy bitmap: one bit for each cell of a fine grid, set where a build-side box overlaps it.
//!
//! When the boxes are few and small, most probe points fall in a clear cell, and testing the bit rejects them
//! for a tenth of the cost of an index search.

use std::ops::Range;

use super::quantizer::quantize;
use crate::{Bounds, Xy};

const CELLS_PER_BOX: usize = 64;
/// A larger bitmap would not stay in the cache.
const MAX_CELLS: usize = 1 << 21;
const MIN_CELLS: usize = 4096;
/// A denser bitmap rejects too few points to be useful.
const MIN_CELLS_PER_SET_BIT: usize = 4;

#[derive(Debug)]
pub(crate) struct OccupancyBitmap {
    origin: [f64; 2],
    scale: [f64; 2],
    /// The last column and row. The outermost cells also stand for all that lies beyond them.
    last: [f64; 2],
    columns: usize,
    bits: Vec<u64>,
}

impl OccupancyBitmap {
    /// `None` if the boxes cover too much of their extent for it to help.
    pub fn new(boxes: impl ExactSizeIterator<Item = Bounds> + Clone) -> Option<Self> {
        let wanted = (CELLS_PER_BOX * boxes.len()).clamp(MIN_CELLS, MAX_CELLS);
        let mut budget = wanted / MIN_CELLS_PER_SET_BIT;
        if boxes.len() > budget / 2 {
            return None;
        }
        let boxes = boxes.filter(|one| !one.is_empty());
        let extent = boxes.clone().fold(Bounds::EMPTY, |all, one| all.union(&one));
        let side = (extent.width() * extent.height() / wanted as f64).sqrt();
        if !side.is_normal() {
            return None;
        }
        let columns = ((extent.width() / side) as usize).clamp(1, wanted);
        let rows = wanted / columns;
        let scale = [columns as f64 / extent.width(), rows as f64 / extent.height()];
        let mut bitmap = Self {
            origin: [extent.min.x - 1.0 / scale[0], extent.min.y - 1.0 / scale[1]],
            scale,
            last: [columns + 2, rows + 2].map(|last| last as f64),
            columns: columns + 3,
            bits: vec![0; ((columns + 3) * (rows + 3)).div_ceil(64)],
        };
        for one in boxes {
            let [left, bottom] = bitmap.cell_of(one.min);
            let [right, top] = bitmap.cell_of(one.max);
            budget = budget.checked_sub((right + 1 - left) * (top + 1 - bottom))?;
            for row in bottom..top + 1 {
                for at in (left..right + 1).map(|column| row * bitmap.columns + column) {
                    bitmap.bits[at / 64] |= 1 << (at % 64);
                }
            }
        }
        Some(bitmap)
    }

    /// The column and row of `point`. Monotonic despite rounding, so the filter has no false negatives.
    #[inline(always)]
    fn cell_of(&self, point: Xy) -> [usize; 2] {
        let along = |value: f64, axis: usize| {
            quantize((value - self.origin[axis]) * self.scale[axis], self.last[axis]) as usize
        };
        [along(point.x, 0), along(point.y, 1)]
    }

    /// Returns the `rows` of `points` that may lie in a box. `buffer` must be at least as long as `rows`.
    #[inline]
    pub fn passing<'r>(&self, points: &[Bounds], rows: Range<usize>, buffer: &'r mut [u32]) -> &'r [u32] {
        let mut kept = 0;
        for (point, row) in points[rows.clone()].iter().zip(rows) {
            let [x, y] = self.cell_of(point.min);
            let at = y * self.columns + x;
            buffer[kept] = row as u32;
            kept += (self.bits[at / 64] >> (at % 64) & 1) as usize;
        }
        &buffer[..kept]
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    fn passing(bitmap: &OccupancyBitmap, points: &[Xy]) -> usize {
        let points: Vec<_> = points.iter().copied().map(Bounds::at).collect();
        bitmap.passing(&points, 0..points.len(), &mut vec![0; points.len()]).len()
    }

    #[test]
    fn every_corner_passes_and_most_other_points_do_not() {
        let mut random = rand::rngs::StdRng::seed_from_u64(1);
        for (offset, width, height) in [
            (0.0, 1.0, 1.0),
            (1e15, 1e3, 1e3),
            (-7.0, 1e9, 1e-3),
            (0.0, 1e-150, 1e-150),
            (0.0, 1e-305, 1e300),
        ] {
            let reach = f64::min(width, height) / 1e3;
            let mut point =
                || Xy::new(offset + width * random.random::<f64>(), height * random.random::<f64>());
            let mut boxes: Vec<_> = (0..500).map(|_| Bounds::at(point()).expanded(reach, reach)).collect();
            let corners: Vec<_> = boxes.iter().flat_map(Bounds::ring).collect();
            boxes.push(Bounds::EMPTY);
            let bitmap = OccupancyBitmap::new(boxes.iter().copied()).unwrap();
            assert_eq!(passing(&bitmap, &corners), corners.len());
            assert!(passing(&bitmap, &(0..1000).map(|_| point()).collect::<Vec<_>>()) < 250);
            let wild = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY].map(|value| Xy::new(value, value));
            assert_eq!(passing(&bitmap, &wild), 0);
        }
    }

    #[test]
    fn there_is_none_of_boxes_that_fill_their_extent_or_have_none() {
        for one in [
            Bounds::new(0.0, 0.0, 1.0, 1.0),
            Bounds::new(0.0, 0.0, 1.0, 0.0),
            Bounds::EVERYWHERE,
            Bounds::EMPTY,
        ] {
            assert!(OccupancyBitmap::new([one].into_iter()).is_none(), "{one:?}");
        }
    }
}

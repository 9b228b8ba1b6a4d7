//! A uniform grid, stored as one array of entries sorted by cell.
//!
//! Each box has an entry in every cell that it overlaps. The cells of a grid row are adjacent in memory, so a
//! search scans one contiguous [`Run`] for each row of its window. Searches are bound by memory latency, so
//! an entry has only eight bytes: the quantized box and its position.
//!
//! A box and a window may share several cells. The pair is reported only in the lower left one (the reference
//! point method), so the results need no deduplication.

mod build;

pub(super) use self::build::zeros;
use super::quantizer::{ABOVE, BELOW, QuantizedBox, Quantizer};
use super::scan::LANES;
use crate::Bounds;
use crate::memory::prefetch::prefetch;

/// Flags on a box's entries right of its first column, and above its first row. A search accepts a flagged
/// entry only in the window's first column or row, and so finds each box once.
pub(super) const LATER_COLUMN: u32 = 1 << 30;
const LATER_ROW: u32 = 1 << 31;
/// How many runs ahead entries are prefetched. With more in flight, the processor drops the requests.
pub(super) const PREFETCH_DISTANCE: usize = 12;
/// The hardware prefetcher takes over a longer run of entries.
const MAX_PREFETCHED: usize = 64;

/// A box's [gaps](QuantizedBox::gaps_in) in one cell, then its position with flags.
pub(super) type Entry = [u32; 2];

#[derive(Debug)]
pub(crate) struct Grid {
    extent: Bounds,
    quantizer: Quantizer,
    /// Where each cell's entries start, and where the last cell's end.
    starts: Vec<u32>,
    /// Sorted by cell, and padded with [`LANES`] entries so that a vector load stays in bounds.
    pub(super) entries: Vec<Entry>,
}

/// A pending search, whose cell offsets are being prefetched.
#[derive(Clone, Copy)]
pub(super) struct Window<'a> {
    grid: &'a Grid,
    span: QuantizedBox,
    /// What is added to the position of each hit.
    base: u32,
    probe: u32,
}

/// The entries of one row of cells that a window meets.
#[derive(Clone, Copy)]
pub(super) struct Run<'a> {
    pub grid: &'a Grid,
    pub widest_gaps: u32,
    pub start: u32,
    pub first_column_end: u32,
    pub last_column_start: u32,
    pub end: u32,
    /// [`LATER_ROW`] in each row of the window but the first, and otherwise 0.
    pub seen_below: u32,
    pub base: u32,
    pub probe: u32,
}

impl Run<'_> {
    /// Prefetches the entries. The scan loads whole vectors, even past the end of the run.
    #[inline(always)]
    pub fn prefetch(&self) {
        let entries = &self.grid.entries;
        let first = self.start as usize;
        prefetch(entries, first);
        prefetch(entries, first + LANES - 1);
        let mut loaded = LANES;
        while loaded < MAX_PREFETCHED.min((self.end - self.start) as usize) {
            loaded += LANES;
            prefetch(entries, first + loaded - 1);
        }
    }
}

impl<'a> Window<'a> {
    /// The number of grid rows, and of cells, that the window overlaps.
    #[inline(always)]
    pub fn size(&self) -> (usize, usize) {
        let [left, bottom, right, top] = self.span.cells();
        (top + 1 - bottom, (right + 1 - left) * (top + 1 - bottom))
    }

    /// A run without entries.
    pub fn placeholder(&self) -> Run<'a> {
        let Self { grid, base, probe, .. } = *self;
        Run {
            grid,
            widest_gaps: 0,
            start: 0,
            first_column_end: 0,
            last_column_start: 0,
            end: 0,
            seen_below: 0,
            base,
            probe,
        }
    }

    /// Writes the non-empty runs of `windows` to `buffer`, which needs a slot for each of their grid rows.
    /// Returns those runs and their total number of entries.
    #[inline]
    pub fn resolve_all<'r>(windows: &[Self], buffer: &'r mut [Run<'a>]) -> (&'r [Run<'a>], usize) {
        let mut kept = 0;
        let mut entries = 0;
        for &Window { grid, span, base, probe } in windows {
            let [left, bottom, right, top] = span.cells();
            let mut row = bottom;
            let mut widest_gaps = span.widest_gaps();
            let mut seen_below = 0;
            while row <= top {
                let starts = &grid.starts[row * grid.quantizer.columns + left..][..right - left + 2];
                let start = starts[0];
                let end = starts[right - left + 1];
                buffer[kept] = Run {
                    grid,
                    widest_gaps: widest_gaps | (BELOW * u32::from(row < top)),
                    start,
                    first_column_end: starts[1],
                    last_column_start: starts[right - left],
                    end,
                    seen_below,
                    base,
                    probe,
                };
                kept += usize::from(start < end);
                entries += (end - start) as usize;
                row += 1;
                widest_gaps |= ABOVE;
                seen_below = LATER_ROW;
            }
        }
        buffer[..kept.min(PREFETCH_DISTANCE)].iter().for_each(Run::prefetch);
        (&buffer[..kept], entries)
    }
}

impl Grid {
    /// Starts a search. `None` if `bounds` misses the grid's extent.
    #[inline(always)]
    pub(super) fn window(&self, bounds: &Bounds, base: u32, probe: u32) -> Option<Window<'_>> {
        if !self.extent.intersects(bounds) || bounds.is_empty() {
            return None;
        }
        let span = self.quantizer.span(bounds);
        let [left, bottom, _, top] = span.cells();
        [bottom, top].into_iter().for_each(|row| prefetch(&self.starts, row * self.quantizer.columns + left));
        Some(Window { grid: self, span, base, probe })
    }
}

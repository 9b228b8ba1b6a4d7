//! A uniform grid. Each box is listed in every cell that it meets, and the cells of a row lie side
//! by side, so a search scans one run of memory for each row. Searches mostly wait for that memory, so
//! an entry has only eight bytes.

mod build;

pub(super) use self::build::zeros;
use super::lattice::{ABOVE, BELOW, Lattice, Span};
use super::scan::LANES;
use crate::Bounds;
use crate::prefetch::prefetch;

/// Set on a box's entries right of its first column, and above its first row. A search takes such
/// an entry only in its own first column or row, and so meets each box once.
pub(super) const LATER_COLUMN: u32 = 1 << 30;
const LATER_ROW: u32 = 1 << 31;
/// How many runs before its turn a run is prepared. More at once, and the processor drops the requests.
pub(super) const AHEAD: usize = 12;
/// The processor follows a longer run of entries by itself.
const MOST_PREFETCHED: usize = 64;

/// A box's [gaps](Span::gaps_in) in one cell, then its position with flags.
pub(super) type Entry = [u32; 2];

#[derive(Debug)]
pub(crate) struct Grid {
    extent: Bounds,
    lattice: Lattice,
    /// Where each cell's entries start, and where the last cell's end.
    starts: Vec<u32>,
    /// [`LANES`] spare ones follow the last.
    pub(super) entries: Vec<Entry>,
}

/// A window that waits for the starts of its cells to reach the cache.
#[derive(Clone, Copy)]
pub(super) struct Window<'a> {
    grid: &'a Grid,
    span: Span,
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
    pub seen_below: u32,
    pub base: u32,
    pub probe: u32,
}

impl Run<'_> {
    /// Asks for its entries. The scan loads whole vectors, also beyond the run's end.
    #[inline(always)]
    pub fn prepare(&self) {
        let (entries, first) = (&self.grid.entries, self.start as usize);
        prefetch(entries, first);
        prefetch(entries, first + LANES - 1);
        let mut loaded = LANES;
        while loaded < MOST_PREFETCHED.min((self.end - self.start) as usize) {
            loaded += LANES;
            prefetch(entries, first + loaded - 1);
        }
    }
}

impl<'a> Window<'a> {
    /// How many rows of cells it meets, and how many cells.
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

    /// Fills `room`, which has a place for each row of all `windows`, with the runs that have entries.
    /// Returns those, and the number of their entries.
    #[inline]
    pub fn resolve_all<'r>(windows: &[Self], room: &'r mut [Run<'a>]) -> (&'r [Run<'a>], usize) {
        let (mut kept, mut entries) = (0, 0);
        for &Window { grid, span, base, probe } in windows {
            let [left, bottom, right, top] = span.cells();
            let (mut row, mut widest_gaps, mut seen_below) = (bottom, span.widest_gaps(), 0);
            while row <= top {
                let starts = &grid.starts[row * grid.lattice.columns + left..][..right - left + 2];
                let (start, end) = (starts[0], starts[right - left + 1]);
                room[kept] = Run {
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
                (row, widest_gaps, seen_below) = (row + 1, widest_gaps | ABOVE, LATER_ROW);
            }
        }
        room[..kept.min(AHEAD)].iter().for_each(Run::prepare);
        (&room[..kept], entries)
    }
}

impl Grid {
    /// `None` if nothing can be in `bounds`.
    #[inline(always)]
    pub(super) fn window(&self, bounds: &Bounds, base: u32, probe: u32) -> Option<Window<'_>> {
        if !self.extent.intersects(bounds) || bounds.is_empty() {
            return None;
        }
        let span = self.lattice.span(bounds);
        let [left, bottom, _, top] = span.cells();
        [bottom, top].into_iter().for_each(|row| prefetch(&self.starts, row * self.lattice.columns + left));
        Some(Window { grid: self, span, base, probe })
    }
}

//! A uniform grid. Each box is listed in every cell that it meets, and the cells of a row lie side
//! by side, so a search scans one run of memory for each row.

use rayon::prelude::*;

use super::scan::LANES;
use super::{Axis, Threads};
use crate::Bounds;
use crate::prefetch::prefetch;

/// Set on a box's entries right of its first column, and above its first row. A search takes such
/// an entry only in its own first column or row, and so meets each box once.
pub(super) const LATER_COLUMN: u32 = 1 << 30;
const LATER_ROW: u32 = 1 << 31;
/// A tree is faster once the usual box shares its cell with more others than this.
const CROWD: u64 = 256;
const SAMPLE: usize = 512;
/// So many boxes are one task of a build, and about so many one band, whose cells then stay in the cache.
const SHARE: usize = 32_768;
const MOST_BANDS: usize = 256;
const AHEAD: usize = 16;
/// The processor follows a longer run of entries by itself.
const MOST_PREFETCHED: usize = 64;

#[derive(Debug)]
pub(crate) struct Grid {
    extent: Bounds,
    columns: Axis,
    rows: Axis,
    /// Where each cell's entries start, and where the last cell's end.
    starts: Vec<u32>,
    /// Each entry's `min x, min y, -max x, -max y`. [`LANES`] spare ones follow the last.
    pub(super) boxes: Vec<[f32; 4]>,
    /// Each entry's position and flags.
    pub(super) tags: Vec<u32>,
}

/// The entries of one row of cells that a window meets.
#[derive(Clone, Copy)]
pub(super) struct Run<'a> {
    pub grid: &'a Grid,
    pub limits: [f32; 4],
    /// Cells at first, and entries once it is resolved.
    pub start: u32,
    pub first_column_end: u32,
    pub end: u32,
    pub seen_below: u32,
    /// What is added to the position of each hit.
    pub base: u32,
    pub probe: u32,
}

impl Run<'_> {
    /// Looks up the entries of each run, drops the runs that have none, and returns the entries' number.
    #[inline]
    pub fn resolve_all(runs: &mut Vec<Self>) -> usize {
        let (mut kept, mut entries) = (0, 0);
        for at in 0..runs.len() {
            let Run { grid, start, end, .. } = runs[at];
            let [start, first_column_end, end] =
                [start, start + 1, end].map(|cell| grid.starts[cell as usize]);
            let (first, last) = (start as usize, end as usize);
            // The scan loads whole vectors, also beyond the run's end.
            let loaded = first + (last - first).next_multiple_of(LANES).min(MOST_PREFETCHED);
            for at in (first..loaded).step_by(LANES) {
                [at, at + 4, at + 7].into_iter().for_each(|at| prefetch(&grid.boxes, at));
                prefetch(&grid.tags, at + 7);
            }
            prefetch(&grid.tags, first);
            runs[kept] = Run { start, first_column_end, end, ..runs[at] };
            kept += usize::from(start < end);
            entries += last - first;
        }
        runs.truncate(kept);
        entries
    }
}

impl Grid {
    /// `None` if no grid suits these boxes.
    pub fn new(boxes: &[Bounds], margin: f64, threads: Threads) -> Option<Self> {
        let is_shared = threads == Threads::All && boxes.len() > SHARE;
        let shares = || boxes.chunks(if is_shared { SHARE } else { usize::MAX }).collect::<Vec<_>>();
        let extent = Bounds::of_all(&each_of(shares(), |_, share| Bounds::of_all(share)));
        if boxes.len() >= LATER_COLUMN as usize / 8 || !(extent.width() + extent.height()).is_finite() {
            return None;
        }
        // Spare cells are cheap for the one index of a join, but not for each of many slabs.
        let most = match threads {
            Threads::All => (4 * boxes.len()).max((64 * boxes.len()).min(1 << 18)),
            Threads::One => 2 * boxes.len(),
        };
        let by_count = (extent.width() * extent.height() / most as f64).sqrt();
        let side = |size: fn(&Bounds) -> f64| by_count.max(2.0 * median(boxes, size) + margin);
        let (mut width, mut height) = (side(Bounds::width), side(Bounds::height));
        let bands = if is_shared { boxes.len().div_ceil(SHARE).min(MOST_BANDS) } else { 1 };
        for _ in 0..4 {
            let (columns, rows) = Axis::pair(&extent, width, height, most);
            let mut grid =
                Self { extent, columns, rows, starts: Vec::new(), boxes: Vec::new(), tags: Vec::new() };
            if each_of(shares(), |_, share| grid.entry_count(share)).into_iter().sum::<usize>() <= 3 * most {
                let band_rows = grid.rows.cells().div_ceil(bands).next_power_of_two();
                let members = each_of(shares(), |i, share| grid.by_band(share, i * SHARE, band_rows));
                return grid.fill(boxes, &members, band_rows).then_some(grid);
            }
            (width, height) = (2.0 * width, 2.0 * height);
        }
        None
    }

    #[inline]
    fn span(&self, bounds: &Bounds) -> [usize; 4] {
        let (min, max) = (bounds.min, bounds.max);
        [self.columns.cell(min.x), self.rows.cell(min.y), self.columns.cell(max.x), self.rows.cell(max.y)]
    }

    fn entry_count(&self, boxes: &[Bounds]) -> usize {
        let cells = |[left, bottom, right, top]: [usize; 4]| (right - left + 1) * (top - bottom + 1);
        boxes.iter().filter(|one| !one.is_empty()).map(|one| cells(self.span(one))).sum()
    }

    /// For each band of rows, the positions of the boxes that reach into it.
    fn by_band(&self, share: &[Bounds], first: usize, band_rows: usize) -> Vec<Vec<u32>> {
        let bands = self.rows.cells().div_ceil(band_rows);
        let mut members: Vec<_> =
            (0..bands).map(|_| Vec::with_capacity(share.len() / bands * 9 / 8)).collect();
        for (one, position) in share.iter().zip(first as u32..).filter(|(one, _)| !one.is_empty()) {
            let [bottom, top] = [one.min.y, one.max.y].map(|y| self.rows.cell(y) >> band_rows.ilog2());
            members[bottom..top + 1].iter_mut().for_each(|band| band.push(position));
        }
        members
    }

    /// Calls `visit(cell, box, position and flags)` for each entry of the `cells` from `first` on, which
    /// are those of the boxes at `positions`.
    #[inline]
    fn each_entry(
        &self,
        (boxes, positions): (&[Bounds], &[u32]),
        first: usize,
        cells: usize,
        mut visit: impl FnMut(usize, &Bounds, u32),
    ) {
        let width = self.columns.cells();
        let (first_row, end_row) = (first / width, (first + cells) / width);
        for (at, &position) in positions.iter().enumerate() {
            prefetch(boxes, positions[(at + AHEAD).min(positions.len() - 1)] as usize);
            let one = &boxes[position as usize];
            let [left, bottom, right, top] = self.span(one);
            for row in bottom.max(first_row)..(top + 1).min(end_row) {
                let tag = position | if row > bottom { LATER_ROW } else { 0 };
                for column in left..right + 1 {
                    visit(
                        row * width + column - first,
                        one,
                        tag | if column > left { LATER_COLUMN } else { 0 },
                    );
                }
            }
        }
    }

    /// A counting sort, with each thread on a band of rows. `false` if the cells are too crowded.
    fn fill(&mut self, boxes: &[Bounds], members: &[Vec<Vec<u32>>], band_rows: usize) -> bool {
        let band = band_rows * self.columns.cells();
        let mut starts = vec![0u32; self.columns.cells() * self.rows.cells() + 1];
        each_of(starts[1..].chunks_mut(band).collect(), |i, counts| {
            for share in members {
                self.each_entry((boxes, &share[i]), i * band, counts.len(), |cell, _, _| counts[cell] += 1);
            }
        });
        let (mut total, mut crowding) = (0, 0);
        for start in &mut starts {
            crowding += u64::from(*start).pow(2);
            total += std::mem::replace(start, total);
        }
        if crowding > CROWD * u64::from(total) {
            return false;
        }

        // Each cell's start sits one place late, and filling the cell moves it to the next cell's.
        let (mut sides, mut tags) = (vec![[0.0; 4]; total as usize + LANES], vec![0; total as usize + LANES]);
        let (mut free_sides, mut free_tags, mut work) = (&mut sides[..], &mut tags[..], Vec::new());
        for cursors in starts[1..].chunks_mut(band).rev() {
            let (own_sides, own_tags);
            (free_sides, own_sides) = free_sides.split_at_mut(cursors[0] as usize);
            (free_tags, own_tags) = free_tags.split_at_mut(cursors[0] as usize);
            work.insert(0, (cursors, own_sides, own_tags));
        }
        each_of(work, |i, (cursors, sides, tags)| {
            let offset = cursors[0];
            for share in members {
                self.each_entry((boxes, &share[i]), i * band, cursors.len(), |cell, one, tag| {
                    let at = (cursors[cell] - offset) as usize;
                    (sides[at], tags[at]) =
                        ([one.min.x, one.min.y, -one.max.x, -one.max.y].map(|side| side as f32), tag);
                    cursors[cell] += 1;
                });
            }
        });
        (self.starts, self.boxes, self.tags) = (starts, sides, tags);
        true
    }

    /// Adds a run for each row of cells that `window` meets, and returns the number of those cells.
    #[inline(always)]
    pub(super) fn add_runs<'a>(
        &'a self,
        window: &Bounds,
        base: u32,
        probe: u32,
        runs: &mut Vec<Run<'a>>,
    ) -> usize {
        if !self.extent.intersects(window) || window.is_empty() {
            return 0;
        }
        // Rounding both sides the same way keeps every `<=` that held.
        let limits = [window.max.x, window.max.y, -window.min.x, -window.min.y].map(|side| side as f32);
        let [left, bottom, right, top] = self.span(window);
        for row in bottom..top + 1 {
            let (first, seen_below) = (row * self.columns.cells(), if row > bottom { LATER_ROW } else { 0 });
            prefetch(&self.starts, first + left);
            let (start, end) = ((first + left) as u32, (first + right + 1) as u32);
            runs.push(Run { grid: self, limits, start, first_column_end: 0, end, seen_below, base, probe });
        }
        (right + 1 - left) * (top + 1 - bottom)
    }
}

/// A single task stays off the pool.
fn each_of<T: Send, R: Send>(tasks: Vec<T>, work: impl Fn(usize, T) -> R + Sync) -> Vec<R> {
    match tasks.len() {
        0 | 1 => tasks.into_iter().map(|task| work(0, task)).collect(),
        _ => tasks.into_par_iter().enumerate().map(|(i, task)| work(i, task)).collect(),
    }
}

fn median(boxes: &[Bounds], size: fn(&Bounds) -> f64) -> f64 {
    let sample = boxes.iter().step_by(boxes.len() / SAMPLE + 1).filter(|one| !one.is_empty());
    let mut sizes: Vec<f64> = sample.map(size).collect();
    sizes.sort_unstable_by(f64::total_cmp);
    sizes.get(sizes.len() / 2).copied().unwrap_or(0.0)
}

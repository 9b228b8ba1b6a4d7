//! A uniform grid. Each box is listed in every cell that it meets, and the cells of a row lie side
//! by side, so a search scans one run of memory for each row. Searches mostly wait for that memory, so
//! an entry has only eight bytes.

use std::ops::Range;

use rayon::prelude::*;

use super::Threads;
use super::lattice::{ABOVE, BELOW, Lattice, Span};
use super::scan::LANES;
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
/// How many runs before its turn a run is prepared. More at once, and the processor drops the requests.
pub(super) const AHEAD: usize = 12;
/// The processor follows a longer run of entries by itself.
const MOST_PREFETCHED: usize = 64;

/// A box's [gaps](Span::gaps_in) in one cell, then its position with flags.
pub(super) type Entry = [u32; 2];

/// A box and its position.
type Member = (Span, u32);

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
    /// `None` if no grid suits these boxes.
    pub fn new(boxes: &[Bounds], margin: f64, threads: Threads) -> Option<Self> {
        let is_shared = threads == Threads::All && boxes.len() > SHARE;
        let shares = || boxes.chunks(if is_shared { SHARE } else { usize::MAX }).collect::<Vec<_>>();
        let extent = Bounds::of_all(&each_of(shares(), |_, share| Bounds::of_all(share)));
        if boxes.len() >= LATER_COLUMN as usize / 16 || !(extent.width() + extent.height()).is_finite() {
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
            let lattice = Lattice::over(&extent, width, height, most);
            let band_rows = lattice.rows.div_ceil(bands).next_power_of_two();
            let (counts, members): (Vec<usize>, Vec<_>) =
                each_of(shares(), |i, share| by_band(&lattice, share, i * SHARE, band_rows))
                    .into_iter()
                    .unzip();
            if counts.into_iter().sum::<usize>() <= 3 * most {
                return Self::filled(extent, lattice, &members, band_rows);
            }
            (width, height) = (2.0 * width, 2.0 * height);
        }
        None
    }

    /// A counting sort, with each thread on a band of rows. `None` if the cells are too crowded.
    fn filled(
        extent: Bounds,
        lattice: Lattice,
        shares: &[Vec<Vec<Member>>],
        band_rows: usize,
    ) -> Option<Self> {
        let (columns, band_cells) = (lattice.columns, band_rows * lattice.columns);
        let members = |band: usize| shares.iter().flat_map(move |share| &share[band]);
        let rows = |band: usize| band * band_rows..(band + 1) * band_rows;
        // Each cell's start sits one place late, and filling the cell moves it to the next cell's.
        let mut starts = zeros::<u32>(columns * lattice.rows + 1, shares.len());
        let sizes = each_of(starts[1..].chunks_mut(band_cells).collect(), |band, counts| {
            members(band).for_each(|one| each_entry(one, columns, rows(band), |cell, _| counts[cell] += 1));
            let squares = counts.iter().map(|&count| u64::from(count).pow(2));
            (counts.iter().sum::<u32>(), squares.sum::<u64>())
        });
        let total: u32 = sizes.iter().map(|(entries, _)| entries).sum();
        if sizes.iter().map(|(_, crowding)| crowding).sum::<u64>() > CROWD * u64::from(total) {
            return None;
        }

        let mut entries = zeros(total as usize + LANES, shares.len());
        let (mut free, mut before, mut work) = (&mut entries[..], 0, Vec::new());
        for (cursors, (size, _)) in starts[1..].chunks_mut(band_cells).zip(sizes) {
            let own;
            (own, free) = free.split_at_mut(size as usize);
            work.push((cursors, own, before));
            before += size;
        }
        each_of(work, |band, (cursors, own, before)| {
            cursors.iter_mut().fold(before, |start, count| start + std::mem::replace(count, start));
            members(band).for_each(|one| {
                each_entry(one, columns, rows(band), |cell, entry| {
                    own[(cursors[cell] - before) as usize] = entry;
                    cursors[cell] += 1;
                })
            });
        });
        Some(Self { extent, lattice, starts, entries })
    }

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

/// How many entries the boxes of `share` make, and for each band of rows the boxes that reach into it.
fn by_band(lattice: &Lattice, share: &[Bounds], first: usize, band_rows: usize) -> (usize, Vec<Vec<Member>>) {
    let (bands, mut entries) = (lattice.rows.div_ceil(band_rows), 0);
    let mut members: Vec<_> = (0..bands).map(|_| Vec::with_capacity(share.len() / bands * 9 / 8)).collect();
    for (one, position) in share.iter().zip(first as u32..).filter(|(one, _)| !one.is_empty()) {
        let span = lattice.span(one);
        let [left, bottom, right, top] = span.cells();
        entries += (right - left + 1) * (top - bottom + 1);
        let [lowest, highest] = [bottom, top].map(|row| row >> band_rows.ilog2());
        members[lowest..highest + 1].iter_mut().for_each(|band| band.push((span, position)));
    }
    (entries, members)
}

/// Calls `visit` with each entry that a box has in `rows`, and its cell among those rows.
#[inline(always)]
fn each_entry(
    &(span, position): &Member,
    columns: usize,
    rows: Range<usize>,
    mut visit: impl FnMut(usize, Entry),
) {
    let [left, bottom, right, top] = span.cells();
    for row in bottom.max(rows.start)..(top + 1).min(rows.end) {
        let tag = position | if row > bottom { LATER_ROW } else { 0 };
        for column in left..right + 1 {
            let tag = tag | if column > left { LATER_COLUMN } else { 0 };
            visit((row - rows.start) * columns + column, [span.gaps_in(column, row), tag]);
        }
    }
}

/// A single task stays off the pool.
fn each_of<T: Send, R: Send>(tasks: Vec<T>, work: impl Fn(usize, T) -> R + Sync) -> Vec<R> {
    match tasks.len() {
        0 | 1 => tasks.into_iter().map(|task| work(0, task)).collect(),
        _ => tasks.into_par_iter().enumerate().map(|(i, task)| work(i, task)).collect(),
    }
}

/// New memory is slow to touch, so a build of several `tasks` shares that too.
pub(super) fn zeros<T: Copy + Default + Send>(len: usize, tasks: usize) -> Vec<T> {
    if tasks > 1 {
        rayon::iter::repeat_n(T::default(), len).with_min_len(1 << 18).collect()
    } else {
        vec![T::default(); len]
    }
}

fn median(boxes: &[Bounds], size: fn(&Bounds) -> f64) -> f64 {
    let sample = boxes.iter().step_by(boxes.len() / SAMPLE + 1).filter(|one| !one.is_empty());
    let mut sizes: Vec<f64> = sample.map(size).collect();
    sizes.sort_unstable_by(f64::total_cmp);
    sizes.get(sizes.len() / 2).copied().unwrap_or(0.0)
}

//! Filling a grid by a counting sort in two rounds: the entries go to bands of rows first, and then to the cells
//! of one band, which stay in the cache.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::{Entry, Grid, LATER_COLUMN, LATER_ROW};
use crate::Bounds;
use crate::index::Threads;
use crate::index::lattice::{Lattice, Span};
use crate::index::scan::LANES;
use crate::pages::{will_push, will_write};

/// A tree is faster once the usual box shares its cell with more others than this.
const CROWD: u64 = 256;
const SAMPLE: usize = 512;
/// So many boxes are one task of a build.
const SHARE: usize = 32_768;
/// In a large grid. While it is built each takes 20 bytes, and a join reserves memory by its rows.
const MOST_ENTRIES_PER_BOX: usize = 6;
const BAND_CELLS: usize = 16_384;
const MOST_BANDS: usize = 256;
/// So many items of new memory are one task.
const NEW_ITEMS: usize = 1 << 18;

/// The entries of some boxes by band, each with its cell.
struct Share {
    entries: Vec<(u32, Entry)>,
    /// Where each band's entries start, and where the last band's end.
    starts: Vec<usize>,
}

impl Grid {
    /// `None` if no grid suits these boxes.
    pub fn new(boxes: &[Bounds], margin: f64, threads: Threads) -> Option<Self> {
        let is_shared = threads == Threads::All && boxes.len() > SHARE;
        let chunks = || boxes.chunks(if is_shared { SHARE } else { usize::MAX }).collect::<Vec<_>>();
        let extent = Bounds::of_all(&each_of(chunks(), |_, chunk| Bounds::of_all(chunk)));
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
        for _ in 0..4 {
            let lattice = Lattice::over(&extent, width, height, most);
            let bands = if is_shared { (lattice.columns * lattice.rows).div_ceil(BAND_CELLS) } else { 1 };
            let band_rows = lattice.rows.div_ceil(bands.min(MOST_BANDS)).next_power_of_two();
            let room = AtomicUsize::new((3 * most).min(MOST_ENTRIES_PER_BOX * boxes.len().max(1 << 17)));
            let shares =
                each_of(chunks(), |i, chunk| Share::new(&lattice, band_rows, (chunk, i * SHARE), &room));
            if let Some(shares) = shares.into_iter().collect::<Option<Vec<_>>>() {
                return Self::filled(extent, lattice, &shares, band_rows);
            }
            (width, height) = (2.0 * width, 2.0 * height);
        }
        None
    }

    /// `None` if the cells are too crowded.
    fn filled(extent: Bounds, lattice: Lattice, shares: &[Share], band_rows: usize) -> Option<Self> {
        let (total, band_cells) =
            (shares.iter().map(|share| share.entries.len()).sum::<usize>(), band_rows * lattice.columns);
        let mut starts = zeros::<u32>(lattice.columns * lattice.rows + 1, shares.len());
        let mut entries = zeros(total + LANES, shares.len());
        let (mut free, mut before, mut work) = (&mut entries[..], 0, Vec::new());
        // Each cell's start sits one place late, and filling the cell moves it to the next cell's.
        for (band, cursors) in starts[1..].chunks_mut(band_cells).enumerate() {
            let size = shares.iter().map(|share| share.band(band).len()).sum();
            let own;
            (own, free) = free.split_at_mut(size);
            work.push((cursors, own, before));
            before += size as u32;
        }
        let crowding = each_of(work, |band, (cursors, own, before)| {
            let all = || shares.iter().flat_map(|share| share.band(band));
            let within = |cell: u32| cell as usize - band * band_cells;
            // To write them in order is the quickest way to get them into the cache.
            cursors.fill(0);
            own.fill(Entry::default());
            all().for_each(|&(cell, _)| cursors[within(cell)] += 1);
            let crowding: u64 = cursors.iter().map(|&count| u64::from(count).pow(2)).sum();
            cursors.iter_mut().fold(before, |start, count| start + std::mem::replace(count, start));
            all().for_each(|&(cell, entry)| {
                let cursor = &mut cursors[within(cell)];
                own[(*cursor - before) as usize] = entry;
                *cursor += 1;
            });
            crowding
        });
        let is_even = crowding.into_iter().sum::<u64>() <= CROWD * total as u64;
        is_even.then_some(Self { extent, lattice, starts, entries })
    }
}

impl Share {
    /// Of `boxes`, whose positions count from `first`. `None` if their entries exceed what is left of `room`.
    fn new(
        lattice: &Lattice,
        band_rows: usize,
        (boxes, first): (&[Bounds], usize),
        room: &AtomicUsize,
    ) -> Option<Self> {
        let shift = band_rows.ilog2();
        let spans = || {
            let filled = boxes.iter().zip(first as u32..).filter(|(one, _)| !one.is_empty());
            filled.map(|(one, position)| (lattice.span(one), position))
        };
        // As in the grid, each start sits one place late at first.
        let mut starts = vec![0; lattice.rows.div_ceil(band_rows) + 1];
        for (span, _) in spans() {
            let [left, mut row, right, top] = span.cells();
            while row <= top {
                let end = (((row >> shift) + 1) << shift).min(top + 1);
                starts[(row >> shift) + 1] += (right + 1 - left) * (end - row);
                row = end;
            }
        }
        let total = starts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        room.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(total)).ok()?;
        let mut entries = zeros(total, 1);
        for (span, position) in spans() {
            each_entry(span, position, |[column, row], entry| {
                let cursor = &mut starts[(row >> shift) + 1];
                entries[*cursor] = ((row * lattice.columns + column) as u32, entry);
                *cursor += 1;
            });
        }
        Some(Self { entries, starts })
    }

    fn band(&self, band: usize) -> &[(u32, Entry)] {
        &self.entries[self.starts[band]..self.starts[band + 1]]
    }
}

/// Calls `visit` with each column and row that a box meets, and its entry there.
#[inline(always)]
fn each_entry(span: Span, position: u32, mut visit: impl FnMut([usize; 2], Entry)) {
    let [left, bottom, right, top] = span.cells();
    for row in bottom..top + 1 {
        let tag = position | if row > bottom { LATER_ROW } else { 0 };
        for column in left..right + 1 {
            let tag = tag | if column > left { LATER_COLUMN } else { 0 };
            visit([column, row], [span.gaps_in(column, row), tag]);
        }
    }
}

/// A single task stays off the pool.
fn each_of<T: Send, R: Send>(tasks: Vec<T>, work: impl Fn(usize, T) -> R + Sync) -> Vec<R> {
    match tasks.len() {
        0 | 1 => tasks.into_iter().map(|task| work(0, task)).collect(),
        _ => tasks.into_par_iter().with_max_len(1).enumerate().map(|(i, task)| work(i, task)).collect(),
    }
}

/// New memory is slow to touch, so a build of several `tasks` shares that too.
pub(in crate::index) fn zeros<T: Copy + Default + Send>(len: usize, tasks: usize) -> Vec<T> {
    let mut all = Vec::with_capacity(len);
    if tasks > 1 {
        all.spare_capacity_mut().par_chunks_mut(NEW_ITEMS).for_each(will_write);
        all.par_extend(rayon::iter::repeat_n(T::default(), len).with_min_len(NEW_ITEMS));
    } else {
        will_push(&mut all, len);
        all.resize(len, T::default());
    }
    all
}

fn median(boxes: &[Bounds], size: fn(&Bounds) -> f64) -> f64 {
    let sample = boxes.iter().step_by(boxes.len() / SAMPLE + 1).filter(|one| !one.is_empty());
    let mut sizes: Vec<f64> = sample.map(size).collect();
    sizes.sort_unstable_by(f64::total_cmp);
    sizes.get(sizes.len() / 2).copied().unwrap_or(0.0)
}

//! Building a grid by a two-pass counting sort.
//!
//! The first pass scatters the entries into horizontal strips of the grid. The second sorts each strip by
//! cell, and a strip is small enough to stay in the cache. Both passes run in parallel.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::{Entry, Grid, LATER_COLUMN, LATER_ROW};
use crate::Bounds;
use crate::index::Threads;
use crate::index::quantizer::{QuantizedBox, Quantizer};
use crate::index::scan::LANES;
use crate::memory::pages::{prefault, reserve_and_prefault};

/// An R-tree is faster once the average entry shares its cell with more entries than this.
const MAX_MEAN_OCCUPANCY: u64 = 256;
const SAMPLE_SIZE: usize = 512;
/// The size of one task of a parallel build.
const BOXES_PER_TASK: usize = 32_768;
/// Limits the replication in a large grid: an entry takes 20 bytes during the build, and a join reserves
/// memory by its number of rows.
const MAX_ENTRIES_PER_BOX: usize = 6;
const STRIP_CELLS: usize = 16_384;
const MAX_STRIPS: usize = 256;
/// The size of one task that initializes new memory.
const ZEROS_PER_TASK: usize = 1 << 18;

/// One task's output from the first pass: its entries with their cells, sorted by strip.
struct TaskEntries {
    entries: Vec<(u32, Entry)>,
    /// Where each strip's entries start, and where the last strip's end.
    starts: Vec<usize>,
}

impl Grid {
    /// `None` if no grid suits these boxes.
    pub fn new(boxes: &[Bounds], margin: f64, threads: Threads) -> Option<Self> {
        let is_parallel = threads == Threads::All && boxes.len() > BOXES_PER_TASK;
        let chunks =
            || boxes.chunks(if is_parallel { BOXES_PER_TASK } else { usize::MAX }).collect::<Vec<_>>();
        let extent = Bounds::of_all(&map_tasks(chunks(), |_, chunk| Bounds::of_all(chunk)));
        if boxes.len() >= LATER_COLUMN as usize / 16 || !(extent.width() + extent.height()).is_finite() {
            return None;
        }
        // Spare cells are cheap for the one index of a join, but not for each of many slabs.
        let max_cells = match threads {
            Threads::All => (4 * boxes.len()).max((64 * boxes.len()).min(1 << 18)),
            Threads::One => 2 * boxes.len(),
        };
        let by_count = (extent.width() * extent.height() / max_cells as f64).sqrt();
        let side = |size: fn(&Bounds) -> f64| by_count.max(2.0 * median(boxes, size) + margin);
        let mut width = side(Bounds::width);
        let mut height = side(Bounds::height);
        for _ in 0..4 {
            let quantizer = Quantizer::over(&extent, width, height, max_cells);
            let strips =
                if is_parallel { (quantizer.columns * quantizer.rows).div_ceil(STRIP_CELLS) } else { 1 };
            let strip_rows = quantizer.rows.div_ceil(strips.min(MAX_STRIPS)).next_power_of_two();
            let budget =
                AtomicUsize::new((3 * max_cells).min(MAX_ENTRIES_PER_BOX * boxes.len().max(1 << 17)));
            let partials = map_tasks(chunks(), |i, chunk| {
                TaskEntries::new(&quantizer, strip_rows, chunk, i * BOXES_PER_TASK, &budget)
            });
            if let Some(partials) = partials.into_iter().collect::<Option<Vec<_>>>() {
                return Self::filled(extent, quantizer, &partials, strip_rows);
            }
            width *= 2.0;
            height *= 2.0;
        }
        None
    }

    /// `None` if the cells are too crowded.
    fn filled(
        extent: Bounds,
        quantizer: Quantizer,
        partials: &[TaskEntries],
        strip_rows: usize,
    ) -> Option<Self> {
        let total = partials.iter().map(|partial| partial.entries.len()).sum::<usize>();
        let strip_cells = strip_rows * quantizer.columns;
        let mut starts = zeros::<u32>(quantizer.columns * quantizer.rows + 1, partials.len());
        let mut entries = zeros(total + LANES, partials.len());
        let mut free = &mut entries[..];
        let mut before = 0;
        let mut work = Vec::new();
        // Each cell's start is stored one slot late and used as its write cursor, which leaves the start of
        // the next cell there.
        for (strip, cursors) in starts[1..].chunks_mut(strip_cells).enumerate() {
            let size = partials.iter().map(|partial| partial.strip(strip).len()).sum();
            let own;
            (own, free) = free.split_at_mut(size);
            work.push((cursors, own, before));
            before += size as u32;
        }
        let crowding = map_tasks(work, |strip, (cursors, own, before)| {
            let all = || partials.iter().flat_map(|partial| partial.strip(strip));
            let within = |cell: u32| cell as usize - strip * strip_cells;
            // A sequential write is the quickest way to bring both arrays into the cache.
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
        let is_even = crowding.into_iter().sum::<u64>() <= MAX_MEAN_OCCUPANCY * total as u64;
        is_even.then_some(Self { extent, quantizer, starts, entries })
    }
}

impl TaskEntries {
    /// Scatters `boxes`, numbered from `first`. `None` if their entries exceed the remaining `budget`.
    fn new(
        quantizer: &Quantizer,
        strip_rows: usize,
        boxes: &[Bounds],
        first: usize,
        budget: &AtomicUsize,
    ) -> Option<Self> {
        let shift = strip_rows.ilog2();
        let spans = || {
            let filled = boxes.iter().zip(first as u32..).filter(|(one, _)| !one.is_empty());
            filled.map(|(one, position)| (quantizer.span(one), position))
        };
        // As in the grid, each start is stored one slot late and used as a write cursor.
        let mut starts = vec![0; quantizer.rows.div_ceil(strip_rows) + 1];
        for (span, _) in spans() {
            let [left, mut row, right, top] = span.cells();
            while row <= top {
                let end = (((row >> shift) + 1) << shift).min(top + 1);
                starts[(row >> shift) + 1] += (right + 1 - left) * (end - row);
                row = end;
            }
        }
        let total = starts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        budget.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(total)).ok()?;
        let mut entries = zeros(total, 1);
        for (span, position) in spans() {
            each_entry(span, position, |[column, row], entry| {
                let cursor = &mut starts[(row >> shift) + 1];
                entries[*cursor] = ((row * quantizer.columns + column) as u32, entry);
                *cursor += 1;
            });
        }
        Some(Self { entries, starts })
    }

    fn strip(&self, strip: usize) -> &[(u32, Entry)] {
        &self.entries[self.starts[strip]..self.starts[strip + 1]]
    }
}

/// Calls `visit` with each column and row that a box meets, and its entry there.
#[inline(always)]
fn each_entry(span: QuantizedBox, position: u32, mut visit: impl FnMut([usize; 2], Entry)) {
    let [left, bottom, right, top] = span.cells();
    for row in bottom..top + 1 {
        let tag = position | if row > bottom { LATER_ROW } else { 0 };
        for column in left..right + 1 {
            let tag = tag | if column > left { LATER_COLUMN } else { 0 };
            visit([column, row], [span.gaps_in(column, row), tag]);
        }
    }
}

/// Runs `work` on each task and its index, in parallel. A single task runs on the calling thread.
fn map_tasks<T: Send, R: Send>(tasks: Vec<T>, work: impl Fn(usize, T) -> R + Sync) -> Vec<R> {
    match tasks.len() {
        0 | 1 => tasks.into_iter().map(|task| work(0, task)).collect(),
        _ => tasks.into_par_iter().with_max_len(1).enumerate().map(|(i, task)| work(i, task)).collect(),
    }
}

/// A vector of default values. Page faults are slow, so a build of several `tasks` takes them in parallel.
pub(in crate::index) fn zeros<T: Copy + Default + Send>(len: usize, tasks: usize) -> Vec<T> {
    let mut all = Vec::with_capacity(len);
    if tasks > 1 {
        all.spare_capacity_mut().par_chunks_mut(ZEROS_PER_TASK).for_each(prefault);
        all.par_extend(rayon::iter::repeat_n(T::default(), len).with_min_len(ZEROS_PER_TASK));
    } else {
        reserve_and_prefault(&mut all, len);
        all.resize(len, T::default());
    }
    all
}

fn median(boxes: &[Bounds], size: fn(&Bounds) -> f64) -> f64 {
    let sample = boxes.iter().step_by(boxes.len() / SAMPLE_SIZE + 1).filter(|one| !one.is_empty());
    let mut sizes: Vec<f64> = sample.map(size).collect();
    sizes.sort_unstable_by(f64::total_cmp);
    sizes.get(sizes.len() / 2).copied().unwrap_or(0.0)
}

//! A space-time grid of points.
//!
//! Space is divided into coarse cells, and each cell's time axis into *slots*, in proportion to its number of
//! points. Entries are sorted by cell and slot, so a search scans one short run of memory in each of a few
//! cells, and the build is one counting sort.
//!
//! Time comes in as a *tick*, a `u32`. A *moment* is a tick scaled to a cell: the slot in the high bits, and
//! the offset within it in the low bits.

use std::ops::Range;

use rayon::prelude::*;

use super::grid::zeros;
use super::quantizer::Quantizer;
use crate::Bounds;
use crate::memory::prefetch::prefetch;

/// The minimum width of a cell, in search distances, so that most windows overlap only one or two cells.
const MARGINS_PER_CELL: f64 = 8.0;
const POINTS_PER_SLOT: usize = 4;
/// The sampling interval for counting the points in each cell.
const SAMPLE_STEP: usize = 8;
/// The bits of a moment that lie within its slot.
const MOMENT_BITS: u32 = 8;
/// The size of one task of the build.
const POINTS_PER_TASK: usize = 65_536;
const MAX_STRIPS: usize = 256;
/// How many visits ahead entries are prefetched.
const PREFETCH_DISTANCE: usize = 16;

/// A point's steps within its cell, and the low bits of its moment.
#[derive(Clone, Copy, Default)]
struct Entry {
    steps: [u8; 2],
    moment: u16,
    position: u32,
}

/// The part of one search that falls in one cell.
pub(crate) struct Visit {
    /// A range of slots, which [`SpaceTimeGrid::resolve`] replaces by their range of entries.
    range: Range<u32>,
    /// The lowest steps and moment that match. Its `position` holds the probe row.
    low: Entry,
    /// How far above `low` the steps in x and y may lie.
    step_spans: [u8; 2],
    /// How far above `low` the moment may lie.
    moment_span: u16,
}

/// The index. Ticks should be spread evenly over the whole range of `u32`.
pub(crate) struct SpaceTimeGrid {
    extent: Bounds,
    quantizer: Quantizer,
    /// The first slot of each cell, and the end of the last.
    cells: Vec<u32>,
    /// The first entry of each slot, and the end of the last.
    slots: Vec<u32>,
    entries: Vec<Entry>,
}

impl SpaceTimeGrid {
    /// Leaves out the empty `points` and those without a tick. `None` if no grid suits them.
    pub fn new(points: &[Bounds], tick: impl Fn(usize) -> Option<u32> + Sync, margin: f64) -> Option<Self> {
        let extent =
            Bounds::of_all(&points.par_chunks(POINTS_PER_TASK).map(Bounds::of_all).collect::<Vec<_>>());
        if !(extent.width() + extent.height()).is_finite() {
            return None;
        }
        let max_cells = points.len() / 4 + 1;
        let side =
            (extent.width() * extent.height() / max_cells as f64).sqrt().max(MARGINS_PER_CELL * margin);
        let quantizer = Quantizer::over(&extent, side, side, max_cells);
        let mut cells = vec![0; quantizer.columns * quantizer.rows + 1];
        for point in points.iter().step_by(SAMPLE_STEP).filter(|point| !point.is_empty()) {
            let [column, row, ..] = quantizer.span(point).cells();
            cells[row * quantizer.columns + column] += (SAMPLE_STEP / POINTS_PER_SLOT) as u32;
        }
        cells.iter_mut().fold(0, |first, slots| first + std::mem::replace(slots, first).max(1));
        let mut index = Self { extent, quantizer, cells, slots: Vec::new(), entries: Vec::new() };
        index.fill(points, tick);
        Some(index)
    }

    /// The moment of a tick in a cell: its slot, followed by [`MOMENT_BITS`] bits of offset.
    #[inline(always)]
    fn moment(&self, cell: usize, tick: u32) -> u64 {
        let [first, end] = [self.cells[cell], self.cells[cell + 1]].map(u64::from);
        (first << MOMENT_BITS) + ((u64::from(tick) * (end - first)) >> (u32::BITS - MOMENT_BITS))
    }

    /// A two-pass counting sort, in which each thread sorts a strip of slots that stays in its cache.
    fn fill(&mut self, points: &[Bounds], tick: impl Fn(usize) -> Option<u32> + Sync) {
        let count = self.cells[self.cells.len() - 1] as usize;
        let strip_slots = count.div_ceil(MAX_STRIPS).max(POINTS_PER_TASK / 4).next_power_of_two();
        let by_strip = |(task, points): (usize, &[Bounds])| {
            let capacity = points.len().min(points.len() * strip_slots / count * 3 / 2);
            let mut strips: Vec<_> =
                (0..count.div_ceil(strip_slots)).map(|_| Vec::with_capacity(capacity)).collect();
            for (point, position) in points.iter().zip(task * POINTS_PER_TASK..) {
                let Some(tick) = tick(position) else { continue };
                if point.is_empty() {
                    continue;
                }
                let span = self.quantizer.span(point);
                let [column, row, ..] = span.cells();
                let [x, y, ..] = span.steps();
                let moment = self.moment(row * self.quantizer.columns + column, tick);
                let slot = (moment >> MOMENT_BITS) as usize;
                let entry = Entry { steps: [x, y], moment: moment as u16, position: position as u32 };
                strips[slot >> strip_slots.ilog2()].push(((slot & (strip_slots - 1)) as u32, entry));
            }
            strips
        };
        let partials: Vec<Vec<Vec<(u32, Entry)>>> =
            points.par_chunks(POINTS_PER_TASK).enumerate().map(by_strip).collect();
        let members = |strip: usize| partials.iter().map(move |task| &task[strip]);

        let total = partials.iter().flatten().map(Vec::len).sum();
        let mut slots = vec![0; count + 1];
        let mut entries = zeros(total, partials.len());
        let mut free = &mut entries[..];
        let mut before = 0;
        let mut work = Vec::new();
        // Each slot's start is stored one place late and used as its write cursor, which leaves the start of
        // the next slot there.
        for (strip, cursors) in slots[1..].chunks_mut(strip_slots).enumerate() {
            let size = members(strip).map(Vec::len).sum();
            let own;
            (own, free) = free.split_at_mut(size);
            work.push((cursors, own, before));
            before += size as u32;
        }
        work.into_par_iter().enumerate().for_each(|(strip, (cursors, own, before))| {
            members(strip).flatten().for_each(|&(slot, _)| cursors[slot as usize] += 1);
            cursors.iter_mut().fold(before, |start, count| start + std::mem::replace(count, start));
            members(strip).flatten().for_each(|&(slot, entry)| {
                own[(cursors[slot as usize] - before) as usize] = entry;
                cursors[slot as usize] += 1;
            });
        });
        self.slots = slots;
        self.entries = entries;
    }

    /// Adds a visit to each cell of `window`, for the ticks from `first` to `last`.
    #[inline(always)]
    pub fn plan(&self, window: &Bounds, [first, last]: [u32; 2], probe: u32, visits: &mut Vec<Visit>) {
        if !self.extent.intersects(window) || window.is_empty() || first > last {
            return;
        }
        let span = self.quantizer.span(window);
        let [left, bottom, right, top] = span.cells();
        let steps = span.steps();
        for row in bottom..top + 1 {
            let y = [if row == bottom { steps[1] } else { 0 }, if row == top { steps[3] } else { u8::MAX }];
            for column in left..right + 1 {
                let x = [
                    if column == left { steps[0] } else { 0 },
                    if column == right { steps[2] } else { u8::MAX },
                ];
                let [from, to] =
                    [first, last].map(|tick| self.moment(row * self.quantizer.columns + column, tick));
                prefetch(&self.slots, (from >> MOMENT_BITS) as usize);
                visits.push(Visit {
                    range: (from >> MOMENT_BITS) as u32..(to >> MOMENT_BITS) as u32 + 1,
                    low: Entry { steps: [x[0], y[0]], moment: from as u16, position: probe },
                    step_spans: [x[1] - x[0], y[1] - y[0]],
                    moment_span: (to - from).min(u16::MAX.into()) as u16,
                });
            }
        }
    }

    /// Finds the entries of the planned `visits`, and returns their number.
    #[inline]
    pub fn resolve(&self, visits: &mut [Visit]) -> usize {
        let resolve = |Visit { range, .. }: &mut Visit| {
            *range = self.slots[range.start as usize]..self.slots[range.end as usize];
            (range.end - range.start) as usize
        };
        visits.iter_mut().map(resolve).sum()
    }

    /// Writes a probe and a position for each point that matches the resolved `visits`, with a few false
    /// positives, and returns their number. Both outputs need space for all entries of the visits.
    #[inline]
    pub fn scan(&self, visits: &[Visit], probes: &mut [u32], matches: &mut [u32]) -> usize {
        let prefetch_entries = |Visit { range, .. }: &Visit| {
            [range.start, range.end].into_iter().for_each(|end| prefetch(&self.entries, end as usize))
        };
        visits.iter().take(PREFETCH_DISTANCE).for_each(prefetch_entries);
        let probes = &mut probes[..matches.len()];
        let mut len = 0;
        for (i, Visit { range, low, step_spans, moment_span }) in visits.iter().enumerate() {
            if let Some(ahead) = visits.get(i + PREFETCH_DISTANCE) {
                prefetch_entries(ahead);
            }
            for entry in &self.entries[range.start as usize..range.end as usize] {
                let is_near =
                    |axis: usize| entry.steps[axis].wrapping_sub(low.steps[axis]) <= step_spans[axis];
                let is_in_time = entry.moment.wrapping_sub(low.moment) <= *moment_span;
                (probes[len], matches[len]) = (low.position, entry.position);
                len += usize::from(is_near(0) & is_near(1) & is_in_time);
            }
        }
        len
    }
}

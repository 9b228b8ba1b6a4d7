//! Points in a coarse grid, where each cell is cut into stretches of time by how many points it has.
//!
//! A search reads one short run of memory in each of its few cells, and a build is one counting sort.

use std::ops::Range;

use rayon::prelude::*;

use super::grid::zeros;
use super::lattice::Lattice;
use crate::Bounds;
use crate::prefetch::prefetch;

/// A cell is so many margins wide, so that most windows lie in one or two.
const MARGINS_PER_CELL: f64 = 8.0;
const POINTS_PER_SLOT: usize = 4;
/// One point in so many is counted to size the cells.
const SAMPLE_STEP: usize = 8;
/// The bits of a moment that lie within its slot.
const MOMENT_BITS: u32 = 8;
/// So many points are one task of a build.
const SHARE: usize = 65_536;
const MOST_BANDS: usize = 256;
/// How many visits before its turn the entries of a visit are asked for.
const AHEAD: usize = 16;

/// A point's steps within its cell, and the low bits of its moment.
#[derive(Clone, Copy, Default)]
struct Entry {
    steps: [u8; 2],
    moment: u16,
    position: u32,
}

/// What one search wants of one cell. The position of its least entry is the probe.
pub(crate) struct Visit {
    /// First of slots, and then of their entries.
    range: Range<u32>,
    least: Entry,
    /// How far beyond the least each value may lie.
    leeway: ([u8; 2], u16),
}

/// Times are ticks, which should spread evenly over all of `u32`.
pub(crate) struct Timelines {
    extent: Bounds,
    lattice: Lattice,
    /// The first slot of each cell, and the end of the last.
    cells: Vec<u32>,
    /// The first entry of each slot, and the end of the last.
    slots: Vec<u32>,
    entries: Vec<Entry>,
}

impl Timelines {
    /// Leaves out the empty `points` and those without a tick. `None` if no grid suits them.
    pub fn new(points: &[Bounds], tick: impl Fn(usize) -> Option<u32> + Sync, margin: f64) -> Option<Self> {
        let extent = Bounds::of_all(&points.par_chunks(SHARE).map(Bounds::of_all).collect::<Vec<_>>());
        if !(extent.width() + extent.height()).is_finite() {
            return None;
        }
        let most = points.len() / 4 + 1;
        let side = (extent.width() * extent.height() / most as f64).sqrt().max(MARGINS_PER_CELL * margin);
        let lattice = Lattice::over(&extent, side, side, most);
        let mut cells = vec![0; lattice.columns * lattice.rows + 1];
        for point in points.iter().step_by(SAMPLE_STEP).filter(|point| !point.is_empty()) {
            let [column, row, ..] = lattice.span(point).cells();
            cells[row * lattice.columns + column] += (SAMPLE_STEP / POINTS_PER_SLOT) as u32;
        }
        cells.iter_mut().fold(0, |first, slots| first + std::mem::replace(slots, first).max(1));
        let mut index = Self { extent, lattice, cells, slots: Vec::new(), entries: Vec::new() };
        index.fill(points, tick);
        Some(index)
    }

    /// The slot of a tick in a cell, with [`MOMENT_BITS`] more.
    #[inline(always)]
    fn moment(&self, cell: usize, tick: u32) -> u64 {
        let [first, end] = [self.cells[cell], self.cells[cell + 1]].map(u64::from);
        (first << MOMENT_BITS) + ((u64::from(tick) * (end - first)) >> (u32::BITS - MOMENT_BITS))
    }

    /// A counting sort, with each thread on a band of slots that stays in its cache.
    fn fill(&mut self, points: &[Bounds], tick: impl Fn(usize) -> Option<u32> + Sync) {
        let count = self.cells[self.cells.len() - 1] as usize;
        let band_slots = count.div_ceil(MOST_BANDS).max(SHARE / 4).next_power_of_two();
        let by_band = |(share, points): (usize, &[Bounds])| {
            let room = points.len().min(points.len() * band_slots / count * 3 / 2);
            let mut bands: Vec<_> =
                (0..count.div_ceil(band_slots)).map(|_| Vec::with_capacity(room)).collect();
            for (point, position) in points.iter().zip(share * SHARE..) {
                let Some(tick) = tick(position).filter(|_| !point.is_empty()) else { continue };
                let span = self.lattice.span(point);
                let ([column, row, ..], [x, y, ..]) = (span.cells(), span.steps());
                let moment = self.moment(row * self.lattice.columns + column, tick);
                let slot = (moment >> MOMENT_BITS) as usize;
                let entry = Entry { steps: [x, y], moment: moment as u16, position: position as u32 };
                bands[slot >> band_slots.ilog2()].push(((slot & (band_slots - 1)) as u32, entry));
            }
            bands
        };
        let shares: Vec<Vec<Vec<(u32, Entry)>>> = points.par_chunks(SHARE).enumerate().map(by_band).collect();
        let members = |band: usize| shares.iter().map(move |share| &share[band]);

        let total = shares.iter().flatten().map(Vec::len).sum();
        let (mut slots, mut entries) = (vec![0; count + 1], zeros(total, shares.len()));
        let (mut free, mut before, mut work) = (&mut entries[..], 0, Vec::new());
        // Each slot's start sits one place late, and filling the slot moves it to the next slot's.
        for (band, cursors) in slots[1..].chunks_mut(band_slots).enumerate() {
            let size = members(band).map(Vec::len).sum();
            let own;
            (own, free) = free.split_at_mut(size);
            work.push((cursors, own, before));
            before += size as u32;
        }
        work.into_par_iter().enumerate().for_each(|(band, (cursors, own, before))| {
            members(band).flatten().for_each(|&(slot, _)| cursors[slot as usize] += 1);
            cursors.iter_mut().fold(before, |start, count| start + std::mem::replace(count, start));
            members(band).flatten().for_each(|&(slot, entry)| {
                own[(cursors[slot as usize] - before) as usize] = entry;
                cursors[slot as usize] += 1;
            });
        });
        (self.slots, self.entries) = (slots, entries);
    }

    /// Adds a visit to each cell of `window`, for the ticks from `first` to `last`.
    #[inline(always)]
    pub fn plan(&self, window: &Bounds, [first, last]: [u32; 2], probe: u32, visits: &mut Vec<Visit>) {
        if !self.extent.intersects(window) || window.is_empty() || first > last {
            return;
        }
        let span = self.lattice.span(window);
        let ([left, bottom, right, top], steps) = (span.cells(), span.steps());
        for row in bottom..top + 1 {
            let y = [if row == bottom { steps[1] } else { 0 }, if row == top { steps[3] } else { u8::MAX }];
            for column in left..right + 1 {
                let x = [
                    if column == left { steps[0] } else { 0 },
                    if column == right { steps[2] } else { u8::MAX },
                ];
                let [from, to] =
                    [first, last].map(|tick| self.moment(row * self.lattice.columns + column, tick));
                prefetch(&self.slots, (from >> MOMENT_BITS) as usize);
                visits.push(Visit {
                    range: (from >> MOMENT_BITS) as u32..(to >> MOMENT_BITS) as u32 + 1,
                    least: Entry { steps: [x[0], y[0]], moment: from as u16, position: probe },
                    leeway: ([x[1] - x[0], y[1] - y[0]], (to - from).min(u16::MAX.into()) as u16),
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

    /// Writes a probe and a position for each point that the resolved `visits` want, and for a few that
    /// they just miss. Returns how many. There must be room for all their entries.
    #[inline]
    pub fn scan(&self, visits: &[Visit], probes: &mut [u32], matches: &mut [u32]) -> usize {
        let prepare = |Visit { range, .. }: &Visit| {
            [range.start, range.end].into_iter().for_each(|end| prefetch(&self.entries, end as usize))
        };
        visits.iter().take(AHEAD).for_each(prepare);
        let (probes, mut len) = (&mut probes[..matches.len()], 0);
        for (i, Visit { range, least, leeway: (steps, moments) }) in visits.iter().enumerate() {
            visits.get(i + AHEAD).into_iter().for_each(prepare);
            for entry in &self.entries[range.start as usize..range.end as usize] {
                let is_near = |axis: usize| entry.steps[axis].wrapping_sub(least.steps[axis]) <= steps[axis];
                let is_in_time = entry.moment.wrapping_sub(least.moment) <= *moments;
                (probes[len], matches[len]) = (least.position, entry.position);
                len += usize::from(is_near(0) & is_near(1) & is_in_time);
            }
        }
        len
    }
}

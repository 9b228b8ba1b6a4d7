//! An adaptive index for points with bands.
//!
//! A [`SpaceTimeGrid`] is the fastest index as long as each search scans few points, but the width of the
//! probes' ranges is not known in advance. The index therefore counts its work, and falls back to [time
//! slabs](super::bands) once the excess is about what those cost to build.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::bands::{BandIndex, Rows};
use super::{Band, PAIRS_PER_BATCH};
use crate::Bounds;
use crate::index::{SearchBatch, SpaceTimeGrid, Threads, quantize};

/// The cost of one search of the slabs, and of adding one row to them. The unit is one scanned entry.
const WORK_OF_SLABS: usize = 64;
const WORK_OF_VISIT: usize = 8;
/// The number of cells that are visited in one batch, so that their cache misses overlap.
const VISITS_AT_ONCE: usize = 256;
/// Bounds the memory of a batch, since every entry may become a pair.
const MAX_ENTRIES_AT_ONCE: usize = 8 * PAIRS_PER_BATCH;
const SAMPLE_SIZE: usize = 1024;

/// Maps a key and an end of a band to a tick. The mapping is monotonic within each key.
struct TimeScale {
    first: f64,
    per_unit: f64,
    per_key: f64,
}

impl TimeScale {
    fn over(bands: &[Band], keys: u32) -> Self {
        let lows =
            || bands.iter().step_by(bands.len() / SAMPLE_SIZE + 1).filter_map(|band| Some(band.range()?.0));
        let [first, last] = [lows().min(), lows().max()].map(|end| end.unwrap_or(0) as f64);
        let per_key = f64::from(u32::MAX) / f64::from(keys.max(1));
        Self { first, per_unit: per_key / (last - first).max(1.0), per_key }
    }

    #[inline(always)]
    fn tick(&self, key: u32, end: i64) -> u32 {
        let within_key = ((end as f64 - self.first) * self.per_unit).clamp(0.0, self.per_key);
        quantize(f64::from(key) * self.per_key + within_key, f64::from(u32::MAX))
    }
}

pub(super) struct TimedPoints {
    /// Indexed by the low end of each band.
    grid: SpaceTimeGrid,
    time_scale: TimeScale,
    longest_band: u64,
    /// How much more work than the slabs the grid may still do before the fallback.
    credit: AtomicIsize,
    margin: f64,
    slabs: OnceLock<BandIndex>,
}

impl TimedPoints {
    /// `None` if no grid suits the points.
    pub fn new((points, bands): Rows<'_>, margin: f64) -> Option<Self> {
        let max_of_each = |a: (u32, u64), b: (u32, u64)| (a.0.max(b.0), a.1.max(b.1));
        let size = |band: &Band| {
            band.range().zip(band.key()).map(|((low, high), key)| (key + 1, high.abs_diff(low)))
        };
        let sizes = bands
            .par_chunks(PAIRS_PER_BATCH)
            .map(|some| some.iter().filter_map(size).fold((0, 0), max_of_each));
        let (keys, longest_band) = sizes.reduce(|| (0, 0), max_of_each);
        let time_scale = TimeScale::over(bands, keys);
        let tick = |row: usize| Some(time_scale.tick(bands[row].key()?, bands[row].range()?.0));
        let grid = SpaceTimeGrid::new(points, tick, margin)?;
        let credit = AtomicIsize::new((WORK_OF_SLABS * points.len()) as isize);
        Some(Self { grid, time_scale, longest_band, credit, margin, slabs: OnceLock::new() })
    }

    /// The fallback index over the same `rows`, built on first use.
    pub fn slabs(&self, rows: Rows<'_>) -> &BandIndex {
        self.slabs.get_or_init(|| BandIndex::new(rows, self.margin, Threads::One))
    }

    /// Finds the candidates of the next batch of `rows`, and advances `rows` past it. Once the credit is
    /// spent, `rows` is left unchanged, and the caller must use [`TimedPoints::slabs`].
    #[inline]
    pub fn search(
        &self,
        build_bands: &[Band],
        (window, bands): (impl Fn(usize) -> Bounds, &[Band]),
        rows: &mut Range<usize>,
        searches: &mut SearchBatch<'_>,
    ) {
        let mut visits = Vec::with_capacity(2 * VISITS_AT_ONCE);
        let mut saved = 0;
        let credit = self.credit.load(Relaxed);
        while searches.found() < PAIRS_PER_BATCH && rows.start < rows.end && credit + saved >= 0 {
            let mut end = rows.start;
            visits.clear();
            while visits.len() < VISITS_AT_ONCE && end < rows.end {
                if let Some((key, (low, high))) = bands[end].key().zip(bands[end].range()) {
                    let lows = [low.saturating_sub_unsigned(self.longest_band), high];
                    let ticks = lows.map(|end| self.time_scale.tick(key, end));
                    self.grid.plan(&window(end), ticks, end as u32, &mut visits);
                }
                end += 1;
            }
            let entries = self.grid.resolve(&mut visits);
            if entries > MAX_ENTRIES_AT_ONCE {
                self.credit.store(isize::MIN / 2, Relaxed);
                break;
            }
            searches.extend_by(entries, |probes, matches| self.grid.scan(&visits, probes, matches));
            saved += (WORK_OF_SLABS * (end - rows.start)) as isize;
            saved -= (WORK_OF_VISIT * visits.len() + entries) as isize;
            rows.start = end;
        }
        self.credit.fetch_add(saved, Relaxed);
        searches.look_up(build_bands, |row, point, own| (point, bands[row as usize].overlaps(own)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Xy;

    #[test]
    fn it_gives_way_only_to_probes_that_meet_many_points() {
        const ROWS: usize = 4000;
        let points: Vec<_> = (0..ROWS).map(|row| Bounds::at(Xy::new((row % 7) as f64, 0.0))).collect();
        let around = |by: i64| Vec::from_iter((0..ROWS as i64).map(|at| Band::new(0, at - by, at + by)));
        let rows_taken = |by: i64| {
            let own = around(0);
            let bands = around(by);
            let mut rows = 0..ROWS;
            let index = TimedPoints::new((&points, &own), 0.5).unwrap();
            for _ in 0..ROWS {
                index.search(&own, (|row| points[row], &bands), &mut rows, &mut SearchBatch::default());
            }
            rows.start
        };
        assert_eq!(rows_taken(10), ROWS);
        assert!((1..ROWS).contains(&rows_taken(150)), "its credit runs out");
        assert_eq!(rows_taken(4000), 0, "the first probes would take too much memory");
    }
}

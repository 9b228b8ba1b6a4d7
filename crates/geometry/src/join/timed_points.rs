//! The quickest index for points with bands, as long as a search meets few of them.
//!
//! How wide the probes are shows only as they come. So it counts its work, and gives way to the
//! [slabs](super::bands) once it has wasted about as much as those cost to build.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::bands::{BandIndex, Rows};
use super::{Band, CHUNK};
use crate::Bounds;
use crate::index::{Searches, Threads, Timelines, whole_steps};

/// Work is counted in entries that are scanned. This is what a search of the slabs takes, and what one
/// row adds to their build.
const WORK_OF_SLABS: usize = 64;
const WORK_OF_VISIT: usize = 8;
/// So many cells are visited together, so that their waits for memory overlap.
const VISITS_AT_ONCE: usize = 256;
/// Any entry may become a pair, which takes memory.
const MOST_ENTRIES_AT_ONCE: usize = 8 * CHUNK;
const SAMPLE: usize = 1024;

/// Turns a key and an end into a tick. Under one key a later end never has an earlier tick.
struct Clock {
    first: f64,
    per_unit: f64,
    per_key: f64,
}

impl Clock {
    fn over(bands: &[Band], keys: u32) -> Self {
        let lows = || bands.iter().step_by(bands.len() / SAMPLE + 1).filter_map(|band| Some(band.range()?.0));
        let [first, last] = [lows().min(), lows().max()].map(|end| end.unwrap_or(0) as f64);
        let per_key = f64::from(u32::MAX) / f64::from(keys.max(1));
        Self { first, per_unit: per_key / (last - first).max(1.0), per_key }
    }

    #[inline(always)]
    fn tick(&self, key: u32, end: i64) -> u32 {
        let within_key = ((end as f64 - self.first) * self.per_unit).clamp(0.0, self.per_key);
        whole_steps(f64::from(key) * self.per_key + within_key, f64::from(u32::MAX))
    }
}

pub(super) struct TimedPoints {
    /// By the low end of each band.
    timelines: Timelines,
    clock: Clock,
    longest_band: u64,
    /// The work that it may yet do beyond what the slabs would.
    credit: AtomicIsize,
    margin: f64,
    slabs: OnceLock<BandIndex>,
}

impl TimedPoints {
    /// `None` if no grid suits the points.
    pub fn new((points, bands): Rows<'_>, margin: f64) -> Option<Self> {
        let most = |a: (u32, u64), b: (u32, u64)| (a.0.max(b.0), a.1.max(b.1));
        let size = |band: &Band| {
            band.range().zip(band.key()).map(|((low, high), key)| (key + 1, high.abs_diff(low)))
        };
        let sizes = bands.par_chunks(CHUNK).map(|some| some.iter().filter_map(size).fold((0, 0), most));
        let (keys, longest_band) = sizes.reduce(|| (0, 0), most);
        let clock = Clock::over(bands, keys);
        let tick = |row: usize| Some(clock.tick(bands[row].key()?, bands[row].range()?.0));
        let timelines = Timelines::new(points, tick, margin)?;
        let credit = AtomicIsize::new((WORK_OF_SLABS * points.len()) as isize);
        Some(Self { timelines, clock, longest_band, credit, margin, slabs: OnceLock::new() })
    }

    /// The index of the same `rows` that serves the probes which this one does not take.
    pub fn slabs(&self, rows: Rows<'_>) -> &BandIndex {
        self.slabs.get_or_init(|| BandIndex::new(rows, self.margin, Threads::One))
    }

    /// Pairs the first few `rows` with the points that may lie in their window, if their bands overlap, and
    /// takes them off that range. Once it has given way, it takes none.
    #[inline]
    pub fn search(
        &self,
        own_bands: &[Band],
        (window, bands): (impl Fn(usize) -> Bounds, &[Band]),
        rows: &mut Range<usize>,
        searches: &mut Searches<'_>,
    ) {
        let (mut visits, mut saved) = (Vec::with_capacity(2 * VISITS_AT_ONCE), 0);
        let credit = self.credit.load(Relaxed);
        while searches.found() < CHUNK && rows.start < rows.end && credit + saved >= 0 {
            let mut end = rows.start;
            visits.clear();
            while visits.len() < VISITS_AT_ONCE && end < rows.end {
                if let Some((key, (low, high))) = bands[end].key().zip(bands[end].range()) {
                    let lows = [low.saturating_sub_unsigned(self.longest_band), high];
                    let ticks = lows.map(|end| self.clock.tick(key, end));
                    self.timelines.plan(&window(end), ticks, end as u32, &mut visits);
                }
                end += 1;
            }
            let entries = self.timelines.resolve(&mut visits);
            if entries > MOST_ENTRIES_AT_ONCE {
                self.credit.store(isize::MIN / 2, Relaxed);
                break;
            }
            searches.extend_by(entries, |probes, matches| self.timelines.scan(&visits, probes, matches));
            saved += (WORK_OF_SLABS * (end - rows.start)) as isize;
            saved -= (WORK_OF_VISIT * visits.len() + entries) as isize;
            rows.start = end;
        }
        self.credit.fetch_add(saved, Relaxed);
        searches.look_up(own_bands, |row, point, own| (point, bands[row as usize].overlaps(own)));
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
            let (own, bands, mut rows) = (around(0), around(by), 0..ROWS);
            let index = TimedPoints::new((&points, &own), 0.5).unwrap();
            for _ in 0..ROWS {
                index.search(&own, (|row| points[row], &bands), &mut rows, &mut Searches::default());
            }
            rows.start
        };
        assert_eq!(rows_taken(10), ROWS);
        assert!((1..ROWS).contains(&rows_taken(150)), "its credit runs out");
        assert_eq!(rows_taken(4000), 0, "the first probes would take too much memory");
    }
}

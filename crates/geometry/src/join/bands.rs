//! Time slabs: pruning by an equality key and a range, such as time, as well as by bounding box.
//!
//! The build rows are sorted by key and by the start of their range, so the rows that a probe can match are
//! contiguous in that order. The order is cut into *slabs* at several sizes, and each slab gets a spatial
//! index on first use. A probe picks the smallest size that is at least the length of its rows, and so
//! searches at most two slabs:
//!
//! ```text
//! slabs of 1024   |-------------------------------|
//! slabs of  256   |-------|-------|-------|-------|
//! a probe's rows              [=====]                 searches the second and third slab of 256
//! ```
//!
//! The index thus suits narrow and wide ranges alike, without knowing them in advance.

use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::ranks::{Buckets, RankDirectory, rank};
use crate::Bounds;
use crate::index::{BoxIndex, SearchBatch, Threads};

/// Up to this many rows are scanned without an index.
const MAX_SCANNED: usize = 12;
const MIN_SLAB_ROWS: usize = 256;
const SLAB_GROWTH: usize = 4;

/// The number of consecutive rows that share one entry of a [`RankDirectory`].
const BLOCK: usize = 64;

/// The approximate number of buckets into which probes are sorted for locality.
const PROBE_BUCKETS: usize = 256;

/// A row's equality key and closed range, as in a band join. They rule out pairs before any geometry is read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(C, packed(4))]
pub struct Band {
    low: i64,
    high: i64,
    key: u32,
}

impl Band {
    /// Stands for NULL, and overlaps nothing.
    pub const NONE: Band = Band { key: u32::MAX, low: 0, high: 0 };

    /// A band from `low` to `high`. Two bands overlap if their keys are equal and their ranges intersect.
    pub fn new(key: u32, low: i64, high: i64) -> Self {
        Self { key, low, high }
    }

    /// The same range with another key, or [`Band::NONE`] for no key.
    pub fn with_key(self, key: Option<u32>) -> Self {
        self.key().and(key).map_or(Self::NONE, |key| Self { key, ..self })
    }

    /// Its key, unless it is [`Band::NONE`].
    #[inline]
    pub fn key(&self) -> Option<u32> {
        (self.key != u32::MAX).then_some(self.key)
    }

    /// Its low end and its high end, unless it is [`Band::NONE`].
    pub fn range(&self) -> Option<(i64, i64)> {
        self.key().map(|_| (self.low, self.high))
    }

    #[inline]
    fn rank(&self) -> i128 {
        rank(self.key, self.low)
    }

    /// Whether two rows with these bands can be a pair.
    #[inline]
    pub fn overlaps(&self, other: &Band) -> bool {
        (self.key == other.key) & (self.key != u32::MAX) & (self.low <= other.high) & (other.low <= self.high)
    }
}

#[derive(Clone, Copy)]
struct Entry {
    band: Band,
    row: u32,
}

/// The whole order, cut into slabs of one size.
struct Level {
    /// The number of rows in a slab: a power of two.
    size: usize,
    slabs: Vec<OnceLock<Box<BoxIndex>>>,
}

pub(super) struct BandIndex {
    /// The build rows, sorted by key and `low`.
    order: Vec<Entry>,
    /// The running maximum of the ranks of `high`, and of `low`, at the end of each block of the order.
    directories: [RankDirectory; 2],
    /// From the smallest slabs to the largest.
    levels: Vec<Level>,
    margin: f64,
}

/// The build side's boxes and bands, by row.
pub(super) type Rows<'a> = (&'a [Bounds], &'a [Band]);

impl BandIndex {
    pub fn new((boxes, bands): Rows<'_>, margin: f64, threads: Threads) -> Self {
        let usable = bands
            .iter()
            .zip(0u32..)
            .filter(|(band, row)| band.key().is_some() && !boxes[*row as usize].is_empty());
        let mut order = Vec::with_capacity(bands.len());
        order.extend(usable.map(|(&band, row)| Entry { band, row }));
        match threads {
            Threads::All => order.par_sort_unstable_by_key(|entry| entry.band.rank()),
            Threads::One => order.sort_unstable_by_key(|entry| entry.band.rank()),
        }
        let mut highest = i128::MIN;
        let highs = order.chunks(BLOCK).map(|block| {
            highest =
                block.iter().map(|entry| rank(entry.band.key, entry.band.high)).fold(highest, i128::max);
            highest
        });
        let lows = order.chunks(BLOCK).map(|block| block[block.len() - 1].band.rank());
        let sizes = std::iter::successors(Some(MIN_SLAB_ROWS), |size| {
            (*size < order.len()).then(|| size * SLAB_GROWTH)
        });
        Self {
            levels: sizes
                .map(|size| Level {
                    size,
                    slabs: (0..order.len().div_ceil(size)).map(|_| OnceLock::new()).collect(),
                })
                .collect(),
            directories: [highs.collect(), lows.collect()].map(RankDirectory::new),
            order,
            margin,
        }
    }

    /// A range of the order that contains all rows that `band` overlaps.
    #[inline]
    pub fn row_range(&self, band: &Band) -> Range<usize> {
        let [highs, lows] = &self.directories;
        let low = rank(band.key, band.low);
        let past_high = rank(band.key, band.high) + 1;
        let starts = highs.around(low);
        let ends = lows.around(past_high);
        // A long range can afford a few extra rows at its ends, which avoids cache misses on the ranks.
        let blocks = if starts.start + 4 * (starts.len() + ends.len() + 1) < ends.end {
            [starts.start, ends.end + 1]
        } else {
            [highs.count_below(low, starts), lows.count_below(past_high, ends) + 1]
        };
        let [start, end] = blocks.map(|block| self.order.len().min(block * BLOCK));
        match self.order.get(start..end) {
            Some(few) if few.len() <= 2 * BLOCK => {
                start + few.partition_point(|entry| entry.band.key < band.key)
                    ..start + few.partition_point(|entry| entry.band.rank() < past_high)
            }
            _ => start..end,
        }
    }

    /// Orders the `rows` of `bands` so that probes which search the same slabs are adjacent.
    pub fn grouped(&self, bands: &[Band], rows: Range<usize>) -> Vec<u32> {
        let ends =
            [self.order.first(), self.order.last()].map(|end| end.map_or(0, |entry| entry.band.rank()));
        let mut sorted = Buckets::over(ends[0], ends[1], PROBE_BUCKETS).sort(rows, |row| bands[row].rank());
        // If all threads began at one end, each would wait for the slab that the first is building.
        let start =
            rayon::current_thread_index().map_or(0, |own| own * sorted.len() / rayon::current_num_threads());
        sorted.rotate_left(start);
        sorted
    }

    pub fn everything(&self) -> Range<usize> {
        0..self.order.len()
    }

    /// Pairs `probe` with the positions in `row_range` whose boxes intersect `window`, and with some others
    /// of the same slabs.
    #[inline]
    pub fn search<'a>(
        &'a self,
        boxes: &[Bounds],
        window: &Bounds,
        row_range: Range<usize>,
        probe: u32,
        searches: &mut SearchBatch<'a>,
    ) {
        let box_at = |entry: &Entry| boxes[entry.row as usize];
        if row_range.len() <= MAX_SCANNED {
            return searches.extend_where(
                probe,
                row_range.map(|at| (at as u32, box_at(&self.order[at]).intersects(window))),
            );
        }
        let Some(Level { size, slabs }) = self.levels.iter().find(|level| level.size >= row_range.len())
        else {
            return;
        };
        let shift = size.ilog2();
        let first = row_range.start >> shift;
        for (index, slab) in slabs[first..=(row_range.end - 1) >> shift].iter().zip(first..) {
            let build = || {
                let boxes: Vec<_> = self.order[slab << shift..].iter().take(*size).map(box_at).collect();
                Box::new(BoxIndex::new(&boxes, self.margin, Threads::One))
            };
            searches.add(index.get_or_init(build), window, (slab << shift) as u32, probe);
        }
    }

    /// Maps the positions that [`BandIndex::search`] found to rows, and keeps those whose band overlaps the
    /// probe's.
    pub fn resolve_rows(&self, probing: Option<&[Band]>, searches: &mut SearchBatch<'_>) {
        searches.look_up(&self.order, |probe, _, entry| {
            (entry.row, probing.is_none_or(|bands| bands[probe as usize].overlaps(&entry.band)))
        });
    }
}

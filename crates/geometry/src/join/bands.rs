//! Pruning by an equality key and a range, such as time, beside the boxes.
//!
//! Rows are sorted by key and the start of their range, so the rows that a probe can pair with are
//! one stretch of that order. The order is cut into slabs of several sizes, each with a box index
//! that is built when first needed, and a probe searches the one or two slabs that fit its stretch.
//! So the index suits narrow and wide ranges alike without knowing them beforehand.

use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::ranks::{Buckets, Signposts, rank};
use crate::Bounds;
use crate::index::{BoxIndex, Searches, Threads};

/// A stretch this short is scanned.
const SCAN_LIMIT: usize = 12;
const SMALLEST_SLAB: usize = 256;
const SLAB_GROWTH: usize = 4;

/// How many places of the order share a signpost.
const BLOCK: usize = 64;

/// Into about so many groups probes are sorted.
const PROBE_BUCKETS: usize = 256;

/// A key and a closed range, which rule out pairs before their geometry is looked at.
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

    /// Keys must be equal on both sides, and each `low` at most the other side's `high`.
    pub fn new(key: u32, low: i64, high: i64) -> Self {
        Self { key, low, high }
    }

    /// The same range under another key, or under none.
    pub fn with_key(self, key: Option<u32>) -> Self {
        self.key().and(key).map_or(Self::NONE, |key| Self { key, ..self })
    }

    /// Its key, unless it is [`Band::NONE`].
    #[inline]
    pub fn key(&self) -> Option<u32> {
        Some(self.key).filter(|key| *key != u32::MAX)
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

pub(super) struct BandIndex {
    /// By key and `low`.
    order: Vec<Entry>,
    /// The greatest rank of a `high` and of a `low` up to the end of each block of the order.
    signposts: [Signposts; 2],
    /// The size of each level's slabs, and the slabs.
    levels: Vec<(usize, Vec<OnceLock<Box<BoxIndex>>>)>,
    margin: f64,
}

/// The indexed side's boxes and bands, by row.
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
        let sizes = std::iter::successors(Some(SMALLEST_SLAB), |size| {
            (*size < order.len()).then(|| size * SLAB_GROWTH)
        });
        Self {
            levels: sizes
                .map(|size| (size, (0..order.len().div_ceil(size)).map(|_| OnceLock::new()).collect()))
                .collect(),
            signposts: [highs.collect(), lows.collect()].map(Signposts::new),
            order,
            margin,
        }
    }

    /// A stretch of the order that holds all rows that `band` overlaps.
    #[inline]
    pub fn stretch(&self, band: &Band) -> Range<usize> {
        let ([highs, lows], low, past_high) =
            (&self.signposts, rank(band.key, band.low), rank(band.key, band.high) + 1);
        let (starts, ends) = (highs.around(low), lows.around(past_high));
        // A long stretch can take a little more at its ends, and the ranks are seldom in the cache.
        let blocks = match starts.start + 4 * (starts.len() + ends.len() + 1) < ends.end {
            true => [starts.start, ends.end + 1],
            false => [highs.count_below(low, starts), lows.count_below(past_high, ends) + 1],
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

    /// The `rows` of `bands`, with those together that search the same slabs.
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

    /// Pairs `probe` with places in the order: those in `stretch` that meet `window`, and some more.
    #[inline]
    pub fn search<'a>(
        &'a self,
        boxes: &[Bounds],
        window: &Bounds,
        stretch: Range<usize>,
        probe: u32,
        searches: &mut Searches<'a>,
    ) {
        let box_at = |entry: &Entry| boxes[entry.row as usize];
        if stretch.len() <= SCAN_LIMIT {
            return searches.extend_where(
                probe,
                stretch.map(|at| (at as u32, box_at(&self.order[at]).intersects(window))),
            );
        }
        let Some((size, slabs)) = self.levels.iter().find(|(size, _)| *size >= stretch.len()) else {
            return;
        };
        let shift = size.ilog2();
        let first = stretch.start >> shift;
        for (index, slab) in slabs[first..=(stretch.end - 1) >> shift].iter().zip(first..) {
            let build = || {
                let boxes: Vec<_> = self.order[slab << shift..].iter().take(*size).map(box_at).collect();
                Box::new(BoxIndex::new(&boxes, self.margin, Threads::One))
            };
            searches.add(index.get_or_init(build), window, (slab << shift) as u32, probe);
        }
    }

    /// Turns the places that [`BandIndex::search`] found into rows, and keeps those that their probe's band overlaps.
    pub fn name_rows(&self, probing: Option<&[Band]>, searches: &mut Searches<'_>) {
        searches.look_up(&self.order, |probe, _, entry| {
            (entry.row, probing.is_none_or(|bands| bands[probe as usize].overlaps(&entry.band)))
        });
    }
}

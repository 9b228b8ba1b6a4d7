//! Pruning by an equality key and a range, such as time, beside the boxes.
//!
//! Rows are sorted by key and the start of their range, so the rows that a probe can pair with are
//! one stretch of that order. The order is cut into slabs of several sizes, each with a box index
//! that is built when first needed, and a probe searches the one or two slabs that fit its stretch.
//! So the index suits narrow and wide ranges alike without knowing them beforehand.

use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;

use crate::Bounds;
use crate::index::{BoxIndex, Searches, Threads};

/// A stretch this short is scanned.
const SCAN_LIMIT: usize = 12;
const SMALLEST_SLAB: usize = 256;
const SLAB_GROWTH: usize = 4;

/// How many probes look for their stretches side by side.
pub(super) const TOGETHER: usize = 32;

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

    /// Whether two rows with these bands can be a pair.
    #[inline]
    pub fn overlaps(&self, other: &Band) -> bool {
        (self.key == other.key) & (self.key != u32::MAX) & (self.low <= other.high) & (other.low <= self.high)
    }
}

#[derive(Clone, Copy)]
struct Entry {
    low: i64,
    /// The greatest `high` so far within its key.
    high_so_far: i64,
    key: u32,
    row: u32,
}

/// A key and an end as one number, which compares without a branch.
#[inline]
fn rank(key: u32, end: i64) -> i128 {
    (i128::from(key) << 64) + i128::from(end)
}

pub(super) struct BandIndex {
    /// By key and `low`.
    order: Vec<Entry>,
    /// The ranks of `high_so_far` and of `low` at the end of each block of the order. They stay in the cache, and are exact enough for slabs.
    signposts: [Vec<i128>; 2],
    /// The size of each level's slabs, and the slabs.
    levels: Vec<(usize, Vec<OnceLock<Box<BoxIndex>>>)>,
    margin: f64,
}

const BLOCK: usize = 64;

/// For each of several targets, how many of `entries` are below it. The searches take their steps in
/// turn, so that their waits for memory overlap.
#[inline]
fn counts_below<const N: usize>(entries: &[i128], targets: &[i128; N]) -> [usize; N] {
    let is_before = |i: usize, entry: &i128| *entry < targets[i];
    let (mut bases, mut size) = ([0; N], entries.len());
    while size > 1 {
        let half = size / 2;
        for (i, base) in bases.iter_mut().enumerate() {
            *base =
                std::hint::select_unpredictable(is_before(i, &entries[*base + half]), *base + half, *base);
        }
        size -= half;
    }
    std::array::from_fn(|i| {
        bases[i] + usize::from(entries.get(bases[i]).is_some_and(|entry| is_before(i, entry)))
    })
}

/// The indexed side's boxes and bands, by row.
pub(super) type Rows<'a> = (&'a [Bounds], &'a [Band]);

impl BandIndex {
    pub fn new((boxes, bands): Rows<'_>, margin: f64) -> Self {
        let usable = bands
            .iter()
            .zip(0u32..)
            .filter(|(band, row)| band.key().is_some() && !boxes[*row as usize].is_empty());
        let mut order = Vec::with_capacity(bands.len());
        order.extend(usable.map(|(band, row)| Entry {
            low: band.low,
            high_so_far: band.high,
            key: band.key,
            row,
        }));
        order.par_sort_unstable_by_key(|entry| rank(entry.key, entry.low));
        for at in 1..order.len() {
            if order[at].key == order[at - 1].key {
                order[at].high_so_far = order[at].high_so_far.max(order[at - 1].high_so_far);
            }
        }
        let sizes = std::iter::successors(Some(SMALLEST_SLAB), |size| {
            (*size < order.len()).then(|| size * SLAB_GROWTH)
        });
        let lasts = || order.chunks(BLOCK).map(|block| block[block.len() - 1]);
        Self {
            levels: sizes
                .map(|size| (size, (0..order.len().div_ceil(size)).map(|_| OnceLock::new()).collect()))
                .collect(),
            signposts: [
                lasts().map(|last| rank(last.key, last.high_so_far)).collect(),
                lasts().map(|last| rank(last.key, last.low)).collect(),
            ],
            order,
            margin,
        }
    }

    /// For each band, a stretch of the order that holds all rows that it overlaps.
    pub fn stretches(&self, bands: &[Band]) -> [Range<usize>; TOGETHER] {
        let bands: [Band; TOGETHER] = std::array::from_fn(|i| bands.get(i).copied().unwrap_or(Band::NONE));
        let (lows, past_highs) =
            (bands.map(|band| rank(band.key, band.low)), bands.map(|band| rank(band.key, band.high) + 1));
        let ends_early = |i: usize, entry: &Entry| rank(entry.key, entry.high_so_far) < lows[i];
        let starts_in_time = |i: usize, entry: &Entry| rank(entry.key, entry.low) < past_highs[i];
        let (starts, ends) =
            (counts_below(&self.signposts[0], &lows), counts_below(&self.signposts[1], &past_highs));
        std::array::from_fn(|i| {
            let rough = self.order.len().min(starts[i] * BLOCK)..self.order.len().min((ends[i] + 1) * BLOCK);
            match self.order.get(rough.clone()) {
                Some(few) if few.len() <= 2 * BLOCK => {
                    rough.start + few.partition_point(|entry| ends_early(i, entry))
                        ..rough.start + few.partition_point(|entry| starts_in_time(i, entry))
                }
                _ => rough,
            }
        })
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

    /// The row at a place in the order.
    #[inline]
    pub fn row_at(&self, place: u32) -> u32 {
        self.order[place as usize].row
    }
}

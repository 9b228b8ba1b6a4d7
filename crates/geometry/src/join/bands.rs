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
use crate::index::{BoxIndex, Hits, Threads};

/// A stretch this short is scanned.
const SCAN_LIMIT: usize = 48;
const SMALLEST_SLAB: usize = 256;
const SLAB_GROWTH: usize = 4;

/// A key and a closed range, which rule out pairs before their geometry is looked at.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Band {
    /// Must be equal on both sides.
    pub key: u64,
    /// Must be at most the other side's `high`.
    pub low: i64,
    /// Must be at least the other side's `low`.
    pub high: i64,
}

impl Band {
    /// Whether two rows with these bands can be a pair.
    #[inline]
    pub fn overlaps(&self, other: &Band) -> bool {
        (self.key == other.key) & (self.low <= other.high) & (other.low <= self.high)
    }
}

/// A sorted list with every 64th item repeated in a short one, which stays in the cache.
struct Sorted {
    all: Vec<(u64, i64)>,
    signposts: Vec<(u64, i64)>,
}

impl Sorted {
    const STEP: usize = 64;

    fn new(all: Vec<(u64, i64)>) -> Self {
        Self { signposts: all.iter().step_by(Self::STEP).copied().collect(), all }
    }

    #[inline]
    fn count_while(&self, before: impl Fn(&(u64, i64)) -> bool) -> usize {
        let start = self.signposts.partition_point(&before).saturating_sub(1) * Self::STEP;
        start + self.all[start..].iter().take(Self::STEP).filter(|item| before(item)).count()
    }
}

pub(super) struct BandIndex {
    /// Each row's `high` and number, in the order of `lows`.
    rows: Vec<(i64, u32)>,
    boxes: Vec<Bounds>,
    lows: Sorted,
    /// The greatest `high` so far within each key.
    highs_so_far: Sorted,
    /// The size of each level's slabs, and the slabs.
    levels: Vec<(usize, Vec<OnceLock<Box<BoxIndex>>>)>,
    margin: f64,
}

impl BandIndex {
    pub fn new(boxes: &[Bounds], bands: &[Option<Band>], margin: f64) -> Self {
        let usable = bands.iter().zip(0u32..).filter(|(_, row)| !boxes[*row as usize].is_empty());
        let mut order: Vec<(Band, u32)> = usable.filter_map(|(band, row)| Some(((*band)?, row))).collect();
        order.par_sort_unstable_by_key(|(band, _)| (band.key, band.low));
        let highs_so_far = order.iter().scan((0, i64::MIN), |greatest, (band, _)| {
            *greatest = (band.key, band.high).max(*greatest);
            Some(*greatest)
        });
        let sizes = std::iter::successors(Some(SMALLEST_SLAB), |size| {
            (*size < order.len()).then(|| size * SLAB_GROWTH)
        });
        Self {
            rows: order.par_iter().map(|(band, row)| (band.high, *row)).collect(),
            boxes: order.par_iter().map(|(_, row)| boxes[*row as usize]).collect(),
            lows: Sorted::new(order.par_iter().map(|(band, _)| (band.key, band.low)).collect()),
            highs_so_far: Sorted::new(highs_so_far.collect()),
            levels: sizes
                .map(|size| (size, (0..order.len().div_ceil(size)).map(|_| OnceLock::new()).collect()))
                .collect(),
            margin,
        }
    }

    fn stretch(&self, band: &Band) -> Range<usize> {
        self.highs_so_far.count_while(|high| *high < (band.key, band.low))
            ..self.lows.count_while(|low| *low <= (band.key, band.high))
    }

    pub fn search(&self, window: &Bounds, band: Option<&Band>, hits: &mut Hits) {
        let (stretch, low) =
            band.map_or((0..self.rows.len(), i64::MIN), |band| (self.stretch(band), band.low));
        if stretch.len() <= SCAN_LIMIT {
            let test =
                |at: usize| (self.rows[at].1, (self.rows[at].0 >= low) & self.boxes[at].intersects(window));
            return hits.extend_where(stretch.map(test));
        }
        let Some((size, slabs)) = self.levels.iter().find(|(size, _)| *size >= stretch.len()) else {
            return;
        };
        for first in (stretch.start / size * size..stretch.end).step_by(*size) {
            let boxes = &self.boxes[first..self.boxes.len().min(first + size)];
            let start = hits.len();
            slabs[first / size]
                .get_or_init(|| Box::new(BoxIndex::new(boxes, self.margin, Threads::One)))
                .search(window, hits);
            hits.rewrite_from(start, |position| (position, stretch.contains(&(first + position as usize))));
            hits.rewrite_from(start, |position| {
                let (high, row) = self.rows[first + position as usize];
                (row, high >= low)
            });
        }
    }
}

//! In-memory spatial indexes for the filter step of a join.
//!
//! A window search returns each box that intersects the window exactly once, and may add a few false
//! positives, because coordinates are stored with reduced precision. The refine step removes those.
//!
//! - [`grid`]: a uniform grid, the default for window searches.
//! - [`rtree`]: a packed Hilbert R-tree, for skewed data and for the nearest neighbours of any geometry.
//! - [`packed`]: the same kind of tree as plain bytes, for indexes that are stored in files.
//! - [`kd_tree`]: nearest neighbours among points.
//! - [`space_time`]: points with a time, for distance joins with a time range.
//! - [`occupancy`]: a bitmap that rejects probe points before any search.

mod axis;
mod grid;
mod hilbert;
mod kd_tree;
mod occupancy;
mod packed;
mod quantizer;
mod rtree;
mod scan;
mod search_batch;
mod space_time;

pub(crate) use self::axis::Axis;
use self::grid::Grid;
pub(crate) use self::hilbert::{HilbertCurve, hilbert_position};
pub(crate) use self::kd_tree::{KdTree, MAX_NEAREST};
pub(crate) use self::occupancy::OccupancyBitmap;
pub use self::packed::PackedTree;
pub(crate) use self::quantizer::quantize;
pub(crate) use self::rtree::{NearestSearch, RTree};
pub(crate) use self::search_batch::SearchBatch;
pub(crate) use self::space_time::SpaceTimeGrid;
use crate::Bounds;

/// Whether a build may use the thread pool. A build under a lock must not: a waiting worker steals other
/// tasks, and would deadlock on one that needs the same lock.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Threads {
    One,
    All,
}

/// An index for window searches: a grid if the boxes are spread evenly enough, and otherwise an R-tree.
#[derive(Debug)]
pub(crate) enum BoxIndex {
    Grid(Grid),
    RTree(RTree),
    /// Used only when the user sets a node size.
    Packed(PackedTree, Vec<u8>),
    /// A linear scan, used only when the user turns indexes off.
    Plain(Vec<Bounds>),
}

impl BoxIndex {
    /// Indexes `boxes` by position, leaving out the empty ones. Windows are expected to be larger
    /// than the boxes by `margin` on each side.
    pub fn new(boxes: &[Bounds], margin: f64, threads: Threads) -> Self {
        Grid::new(boxes, margin, threads).map_or_else(|| Self::RTree(RTree::new(boxes, threads)), Self::Grid)
    }
}

/// A list with branch-free conditional append: every item is written, and the length advances only for a hit.
#[derive(Debug, Default)]
pub(crate) struct Hits {
    slots: Vec<u32>,
    len: usize,
}

impl Hits {
    /// Appends the items that come with `true`.
    #[inline]
    pub fn extend_where(&mut self, items: impl ExactSizeIterator<Item = (u32, bool)>) {
        if self.slots.len() < self.len + items.len() {
            self.slots.resize(2 * (self.len + items.len()), 0);
        }
        let slots = &mut self.slots[..];
        let mut len = self.len;
        for (item, keep) in items {
            slots[len] = item;
            len += usize::from(keep);
        }
        self.len = len;
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    pub fn items(&self) -> &[u32] {
        &self.slots[..self.len]
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn into_vec(mut self) -> Vec<u32> {
        self.slots.truncate(self.len);
        self.slots
    }
}

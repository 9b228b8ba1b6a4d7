//! Indexes over boxes. They only filter: a search gives each box that meets the window once, and
//! perhaps a few that just miss it.

mod axis;
mod curve;
mod footprint;
mod grid;
mod lattice;
mod packed;
mod points;
mod scan;
mod searches;
mod timelines;
mod tree;

pub(crate) use self::axis::Axis;
pub(crate) use self::curve::Curve;
pub(crate) use self::footprint::Footprint;
use self::grid::Grid;
pub(crate) use self::lattice::whole_steps;
pub use self::packed::PackedTree;
pub(crate) use self::points::{MOST_NEAREST, PointTree};
pub(crate) use self::searches::Searches;
pub(crate) use self::timelines::Timelines;
pub(crate) use self::tree::{NearestSearch, Tree};
use crate::Bounds;

/// Whether a build may use the thread pool. One that holds a lock must not, since a waiting
/// worker takes up other tasks, and one of those may need the same lock.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Threads {
    One,
    All,
}

/// A grid where the boxes spread evenly enough for one, and a tree where they do not.
#[derive(Debug)]
pub(crate) enum BoxIndex {
    Grid(Grid),
    Tree(Tree),
    /// Only where a node size is asked for.
    Packed(PackedTree, Vec<u8>),
    /// Only where no index is asked for.
    Plain(Vec<Bounds>),
}

impl BoxIndex {
    /// Indexes `boxes` by position, leaving out the empty ones. Windows are expected to be larger
    /// than the boxes by `margin` on each side.
    pub fn new(boxes: &[Bounds], margin: f64, threads: Threads) -> Self {
        Grid::new(boxes, margin, threads).map_or_else(|| Self::Tree(Tree::new(boxes, threads)), Self::Grid)
    }
}

/// A list that can be appended to without a branch: write always, then count it or not.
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
        let (slots, mut len) = (&mut self.slots[..], self.len);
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

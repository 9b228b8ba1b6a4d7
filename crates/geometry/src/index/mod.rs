//! Indexes over boxes. They only filter: a search gives each box that meets the window once, and
//! perhaps a few that just miss it.

mod axis;
mod curve;
mod grid;
mod tree;

pub(crate) use self::axis::Axis;
pub(crate) use self::curve::Curve;
use self::grid::Grid;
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
}

impl BoxIndex {
    /// Indexes `boxes` by position, leaving out the empty ones. Windows are expected to be larger
    /// than the boxes by `margin` on each side.
    pub fn new(boxes: &[Bounds], margin: f64, threads: Threads) -> Self {
        Grid::new(boxes, margin, threads).map_or_else(|| Self::Tree(Tree::new(boxes, threads)), Self::Grid)
    }

    /// Appends the positions of the boxes that meet `window` to `hits`.
    #[inline]
    pub fn search(&self, window: &Bounds, hits: &mut Hits) {
        match self {
            Self::Grid(grid) => grid.search(window, hits),
            Self::Tree(tree) => tree.search(window, hits),
        }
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

    /// Replaces each item from `start` on by what `change` makes of it, or drops it.
    #[inline]
    pub fn rewrite_from(&mut self, start: usize, mut change: impl FnMut(u32) -> (u32, bool)) {
        let end = std::mem::replace(&mut self.len, start);
        for at in start..end {
            let (item, keep) = change(self.slots[at]);
            self.slots[self.len] = item;
            self.len += usize::from(keep);
        }
    }

    pub fn dedup_from(&mut self, start: usize) {
        self.slots[start..self.len].sort_unstable();
        let mut last = None;
        self.rewrite_from(start, |item| (item, last.replace(item) != Some(item)));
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

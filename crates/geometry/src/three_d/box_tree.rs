//! Bounding boxes in space, and a tree of them that prunes a search for the least of some measure.

use std::ops::Range;

use crate::distance::Vector;

const FAN_OUT: usize = 8;

/// A box is padded by this share of its coordinates, which is far more than the rounding of a computed point.
const RELATIVE_PADDING: f64 = 1e-12;

#[derive(Debug, Clone, Copy)]
pub(super) struct Box3 {
    min: [f64; 3],
    max: [f64; 3],
}

impl Box3 {
    const EMPTY: Self = Self { min: [f64::INFINITY; 3], max: [f64::NEG_INFINITY; 3] };

    /// The box of everything within `margin` of the points along each axis.
    pub fn around(points: impl IntoIterator<Item = Vector>, margin: f64) -> Self {
        let padded = |Vector(x, y, z): Vector| {
            let padding = margin + (x.abs() + y.abs() + z.abs()) * RELATIVE_PADDING;
            Self { min: [x, y, z].map(|value| value - padding), max: [x, y, z].map(|value| value + padding) }
        };
        points.into_iter().map(padded).fold(Self::EMPTY, Self::union)
    }

    fn union(self, other: Self) -> Self {
        Self {
            min: [0, 1, 2].map(|axis| self.min[axis].min(other.min[axis])),
            max: [0, 1, 2].map(|axis| self.max[axis].max(other.max[axis])),
        }
    }

    /// A lower bound on the distance between anything in the two boxes.
    pub fn min_distance(&self, other: &Self) -> f64 {
        let gap =
            |axis: usize| (self.min[axis] - other.max[axis]).max(other.min[axis] - self.max[axis]).max(0.0);
        Vector(gap(0), gap(1), gap(2)).length()
    }

    /// An upper bound on the distance between anything in the two boxes.
    pub fn max_distance(&self, other: &Self) -> f64 {
        let span = |axis: usize| (self.max[axis] - other.min[axis]).max(other.max[axis] - self.min[axis]);
        Vector(span(0), span(1), span(2)).length()
    }
}

/// Groups consecutive items, which lie together along a path. So a search meets the items in their order, and
/// finds the first of several that are equally good.
pub(super) struct BoxTree {
    /// The boxes of the items, then those of ever larger groups.
    levels: Vec<Vec<Box3>>,
}

impl BoxTree {
    pub fn new(items: impl IntoIterator<Item = Box3>) -> Self {
        let mut levels = vec![Vec::from_iter(items)];
        while let Some(top) = levels.last().filter(|top| top.len() > FAN_OUT) {
            let groups =
                top.chunks(FAN_OUT).map(|group| group.iter().copied().fold(Box3::EMPTY, Box3::union));
            let groups = Vec::from_iter(groups);
            levels.push(groups);
        }
        Self { levels }
    }

    /// The positions on `level` of the children of `parent`. The top level has the parent 0.
    fn children(&self, level: usize, parent: usize) -> Range<usize> {
        parent * FAN_OUT..self.levels[level].len().min((parent + 1) * FAN_OUT)
    }

    /// An item that is probably among the best, found by following the least `bound`. `None` if there are so few
    /// items that a guess saves nothing.
    pub fn guess(&self, bound: &impl Fn(&Box3) -> f64) -> Option<usize> {
        if self.levels.len() == 1 {
            return None;
        }
        let mut node = 0;
        for (level, boxes) in self.levels.iter().enumerate().rev() {
            let bounds = self.children(level, node).map(|child| (bound(&boxes[child]), child));
            (_, node) = bounds.min_by(|a, b| a.0.total_cmp(&b.0))?;
        }
        Some(node)
    }

    /// Calls `visit` for each item whose `bound` is not above `limit`. What it returns can lower the limit.
    pub fn search(&self, bound: &impl Fn(&Box3) -> f64, mut limit: f64, mut visit: impl FnMut(usize) -> f64) {
        self.descend(self.levels.len() - 1, 0, bound, &mut limit, &mut visit);
    }

    fn descend(
        &self,
        level: usize,
        parent: usize,
        bound: &impl Fn(&Box3) -> f64,
        limit: &mut f64,
        visit: &mut impl FnMut(usize) -> f64,
    ) {
        for node in self.children(level, parent) {
            if bound(&self.levels[level][node]) > *limit {
                continue;
            }
            if level == 0 {
                *limit = limit.min(visit(node));
            } else {
                self.descend(level - 1, node, bound, limit, visit);
            }
        }
    }
}

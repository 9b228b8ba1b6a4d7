//! A k-d tree for the nearest of many points in the plane. Its leaves hold the coordinates
//! themselves, so a search reads a few neighbouring places and nothing else.

use std::hint::select_unpredictable;

use crate::prefetch::prefetch_start;
use crate::{Bounds, Xy};

const LEAF: usize = 16;

/// Beyond this a sorted list of the nearest is slower than a heap.
pub(crate) const MOST_NEAREST: usize = 32;

/// Below this many points a half is built on the same thread.
const PARALLEL_POINTS: usize = 4096;

/// Unused places hold NaN, which is near nothing.
#[derive(Clone)]
#[repr(align(64))]
struct Leaf {
    x: [f64; LEAF],
    y: [f64; LEAF],
    rows: [u32; LEAF],
}

#[derive(Clone, Copy, Default)]
struct Split {
    at: f64,
    /// 0 for x, and 1 for y.
    axis: u32,
}

/// Node 1 is the root, the children of node `i` are `2i` and `2i + 1`, and the leaves follow the splits.
pub(crate) struct PointTree {
    splits: Vec<Split>,
    leaves: Vec<Leaf>,
}

/// A position, and the leaf whose cell holds it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Start {
    from: Xy,
    leaf: usize,
}

type Point = (Xy, u32);

/// `splits` are those of a subtree from left to right, with its root in the middle.
fn build(points: &mut [Point], splits: &mut [Split], leaves: &mut [Leaf]) {
    if let [leaf] = leaves {
        for (i, (point, row)) in points.iter().enumerate() {
            (leaf.x[i], leaf.y[i], leaf.rows[i]) = (point.x, point.y, *row);
        }
        return;
    }
    let extent = Bounds::around(points.iter().step_by(points.len() / 32 + 1).map(|(point, _)| *point));
    let (axis, middle, count) = (u32::from(extent.height() > extent.width()), points.len() / 2, points.len());
    let at = match axis {
        0 => points.select_nth_unstable_by(middle, |a, b| a.0.x.total_cmp(&b.0.x)).1.0.x,
        _ => points.select_nth_unstable_by(middle, |a, b| a.0.y.total_cmp(&b.0.y)).1.0.y,
    };
    splits[splits.len() / 2] = Split { at, axis };
    let ((low, high), (low_splits, rest)) =
        (points.split_at_mut(middle), splits.split_at_mut(splits.len() / 2));
    let (low_leaves, high_leaves) = leaves.split_at_mut(leaves.len() / 2);
    let (mut first, mut second) =
        (|| build(low, low_splits, low_leaves), || build(high, &mut rest[1..], high_leaves));
    if count > PARALLEL_POINTS {
        rayon::join(first, second);
    } else {
        first();
        second();
    }
}

/// One search. Its nearest so far are in order, by the bits of their squared distances.
struct Search<'a> {
    tree: &'a PointTree,
    from: [f64; 2],
    keys: &'a mut [u64],
    rows: &'a mut [u32],
    /// Anything further cannot be among them.
    bound: f64,
    examined: usize,
}

impl Search<'_> {
    #[inline]
    fn offer(&mut self, node: usize) {
        let leaf = &self.tree.leaves[node - self.tree.leaves.len()];
        let squares: [f64; LEAF] = std::array::from_fn(|i| {
            let (dx, dy) = (leaf.x[i] - self.from[0], leaf.y[i] - self.from[1]);
            dx * dx + dy * dy
        });
        let mut near = (0..LEAF).fold(0u32, |set, i| set | u32::from(squares[i] <= self.bound) << i);
        self.examined += near.count_ones() as usize;
        while near != 0 {
            let i = near.trailing_zeros() as usize % LEAF;
            near &= near - 1;
            // Where it belongs cannot be foreseen, so it passes all places without a branch.
            let (mut key, mut row) = (squares[i].to_bits(), leaf.rows[i]);
            for (kept_key, kept_row) in self.keys.iter_mut().zip(&mut *self.rows) {
                let is_nearer = key < *kept_key;
                (*kept_key, key) = (key.min(*kept_key), key.max(*kept_key));
                (*kept_row, row) = (
                    select_unpredictable(is_nearer, row, *kept_row),
                    select_unpredictable(is_nearer, *kept_row, row),
                );
            }
        }
        // Only a strictly nearer one matters now, which ends ties quickly.
        self.bound = self.keys[self.keys.len() - 1].checked_sub(1).map_or(-1.0, f64::from_bits);
    }

    #[inline]
    fn gap_at(&self, node: usize) -> f64 {
        let split = self.tree.splits[node];
        self.from[split.axis as usize & 1] - split.at
    }

    /// Searches `leaf`, then what may be near of the rest below `top`. The cell of `top` is the squared
    /// `gaps` away along either axis.
    fn outwards(&mut self, leaf: usize, top: usize, gaps: (f64, f64)) {
        self.offer(leaf);
        let is_near = |level: u32| u32::from(self.gap_at(leaf >> (level + 1)).powi(2) <= self.bound) << level;
        let mut levels = (0..leaf.ilog2() - top.ilog2()).fold(0, |set, level| set | is_near(level));
        while levels != 0 {
            let other = (leaf >> levels.trailing_zeros()) ^ 1;
            levels &= levels - 1;
            let (gap, is_x) = (self.gap_at(other / 2).powi(2), self.tree.splits[other / 2].axis == 0);
            let gaps = (select_unpredictable(is_x, gap, gaps.0), select_unpredictable(is_x, gaps.1, gap));
            if gaps.0 + gaps.1 <= self.bound {
                let mut node = other;
                while node < self.tree.leaves.len() {
                    node = 2 * node + usize::from(self.gap_at(node) >= 0.0);
                }
                self.outwards(node, other, gaps);
            }
        }
    }
}

impl PointTree {
    /// Each point with its row. All coordinates must be finite.
    pub fn new(mut points: Vec<Point>) -> Self {
        let count = points.len().div_ceil(LEAF).next_power_of_two();
        let mut leaves = vec![Leaf { x: [f64::NAN; LEAF], y: [f64::NAN; LEAF], rows: [0; LEAF] }; count];
        let mut in_order = vec![Split::default(); count - 1];
        build(&mut points, &mut in_order, &mut leaves);
        let by_level = |node: usize| {
            let (level, stride) = (node.ilog2(), count >> node.ilog2());
            in_order[(node - (1 << level)) * stride + stride / 2 - 1]
        };
        Self { splits: [Split::default()].into_iter().chain((1..count).map(by_level)).collect(), leaves }
    }

    /// The leaf in which a search from each of these points starts. It is asked for, with its neighbours.
    #[inline]
    pub fn starts<const N: usize>(&self, points: [Xy; N]) -> [Start; N] {
        let mut nodes = [1; N];
        for _ in 0..self.leaves.len().ilog2() {
            for (node, point) in nodes.iter_mut().zip(&points) {
                let split = self.splits[*node];
                *node = 2 * *node
                    + usize::from(select_unpredictable(split.axis == 0, point.x, point.y) >= split.at);
            }
        }
        for leaf in nodes.into_iter().flat_map(|node| [node, node ^ 1, node ^ 2, node ^ 3]) {
            prefetch_start(
                self.leaves.get(leaf.wrapping_sub(self.leaves.len())).map_or(&[], std::slice::from_ref),
            );
        }
        std::array::from_fn(|i| Start { from: points[i], leaf: nodes[i] })
    }

    /// Appends the rows of the `k` nearest points, none of them beyond `limit`. Returns how many were
    /// examined.
    #[inline]
    pub fn nearest(&self, Start { from, leaf }: Start, k: usize, limit: f64, found: &mut Vec<u32>) -> usize {
        if limit < 0.0 || limit.is_nan() {
            return 0;
        }
        let bound = (limit * limit).next_up() * (1.0 + 1e-12);
        let (mut keys, mut rows) = ([0; MOST_NEAREST], [0; MOST_NEAREST]);
        let (keys, rows, unfilled) = (&mut keys[..k], &mut rows[..k], bound.to_bits() + 1);
        keys.fill(unfilled);
        let mut search = Search { tree: self, from: [from.x, from.y], keys, rows, bound, examined: 0 };
        search.outwards(leaf, 1, (0.0, 0.0));
        let is_within =
            |key: u64| key != unfilled && (limit == f64::INFINITY || f64::from_bits(key).sqrt() <= limit);
        found.extend(
            search.keys.iter().zip(&*search.rows).filter(|(key, _)| is_within(**key)).map(|(_, row)| row),
        );
        search.examined
    }
}

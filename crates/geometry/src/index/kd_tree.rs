//! A k-d tree for the k nearest neighbours among points in the plane.
//!
//! Each inner node splits its points at the median of their wider axis, so the tree is complete and needs no
//! pointers. A search descends to the leaf that contains the probe, takes a first bound from it, and
//! backtracks into the siblings whose splitting line lies within the bound. Leaves store the coordinates
//! themselves, and are scanned with vector instructions.

use std::hint::select_unpredictable;

use rayon::prelude::*;
use wide::f64x4;

use crate::memory::prefetch::prefetch_start;
use crate::{Bounds, Xy};

const LEAF_SIZE: usize = 32;
/// The number of groups into which [`initial_bound`] divides a leaf.
const GROUPS: usize = 8;
/// How many probes descend the tree in lockstep, so that their cache misses overlap.
const PROBES_PER_DESCENT: usize = 8;
/// How many probes ahead a leaf is prefetched.
const PREFETCH_DISTANCE: usize = 4;

/// The largest supported `k`. Beyond it a sorted list of the nearest is slower than a heap.
pub(crate) const MAX_NEAREST: usize = 32;

/// A subtree of up to this many points is built on one thread.
const MAX_SERIAL_POINTS: usize = 4096;

/// Unused slots hold NaN, which fails every comparison of distances.
#[derive(Clone)]
#[repr(align(64))]
struct Leaf {
    x: [f64; LEAF_SIZE],
    y: [f64; LEAF_SIZE],
    rows: [u32; LEAF_SIZE],
}

/// The squared distances to a leaf's points, in fours.
type Squares = [f64x4; LEAF_SIZE / 4];

impl Leaf {
    #[inline(always)]
    fn squares_from(&self, from: [f64; 2]) -> Squares {
        std::array::from_fn(|i| {
            let [x, y] = [&self.x, &self.y].map(|all| f64x4::from_array(all.as_chunks().0[i]));
            let dx = x - from[0];
            let dy = y - from[1];
            dx * dx + dy * dy
        })
    }
}

/// The smaller value, or `kept` if `new` is NaN. Unlike `f64::min`, this is one instruction.
#[inline(always)]
fn fast_min(new: f64, kept: f64) -> f64 {
    if new < kept { new } else { kept }
}

/// An upper bound on the `CAPACITY`th smallest of `squares`, from the minimum of each group. May be infinite.
#[inline(always)]
fn initial_bound<const CAPACITY: usize>(squares: &Squares) -> f64 {
    let mut minima = [f64x4::splat(f64::INFINITY); GROUPS / 4];
    for one_of_each in squares.as_chunks::<{ GROUPS / 4 }>().0 {
        minima = std::array::from_fn(|i| minima[i].min(one_of_each[i]));
    }
    let mut sorted = [f64::INFINITY; CAPACITY];
    for mut one in minima.map(f64x4::to_array).as_flattened().iter().copied() {
        for kept in &mut sorted {
            (*kept, one) = (fast_min(one, *kept), if one > *kept { one } else { *kept });
        }
    }
    sorted[CAPACITY - 1]
}

/// A splitting line. Packed, so that more of them stay in the cache.
#[derive(Clone, Copy, Default)]
#[repr(C, packed)]
struct Split {
    at: f64,
    /// 0 for x, and 1 for y.
    axis: u8,
}

impl Split {
    /// The signed distance from the line to `position`. Indexing by the axis avoids a branch.
    #[inline]
    fn gap_to(self, position: &[f64; 2]) -> f64 {
        position[usize::from(self.axis & 1)] - self.at
    }
}

/// Node 1 is the root, the children of node `i` are `2i` and `2i + 1`, and the leaves follow the splits.
pub(crate) struct KdTree {
    splits: Vec<Split>,
    leaves: Vec<Leaf>,
}

type Point = (Xy, u32);

/// Builds a subtree. `splits` is filled in order from left to right, with the root in the middle.
fn build(points: &mut [Point], splits: &mut [Split], leaves: &mut [Leaf]) {
    if let [leaf] = leaves {
        for (i, (point, row)) in points.iter().enumerate() {
            (leaf.x[i], leaf.y[i], leaf.rows[i]) = (point.x, point.y, *row);
        }
        return;
    }
    let extent = Bounds::around(points.iter().step_by(points.len() / 32 + 1).map(|(point, _)| *point));
    let axis = u8::from(extent.height() > extent.width());
    let middle = points.len() / 2;
    let count = points.len();
    let at = match axis {
        0 => points.select_nth_unstable_by(middle, |a, b| a.0.x.total_cmp(&b.0.x)).1.0.x,
        _ => points.select_nth_unstable_by(middle, |a, b| a.0.y.total_cmp(&b.0.y)).1.0.y,
    };
    splits[splits.len() / 2] = Split { at, axis };
    let (low, high) = points.split_at_mut(middle);
    let (low_splits, rest) = splits.split_at_mut(splits.len() / 2);
    let (low_leaves, high_leaves) = leaves.split_at_mut(leaves.len() / 2);
    let mut first = || build(low, low_splits, low_leaves);
    let mut second = || build(high, &mut rest[1..], high_leaves);
    if count > MAX_SERIAL_POINTS {
        rayon::join(first, second);
    } else {
        first();
        second();
    }
}

/// The state of one search: the nearest points so far, sorted by the bits of their squared distances.
struct Search<'a, const CAPACITY: usize> {
    tree: &'a KdTree,
    from: [f64; 2],
    /// Only the first `k` matter. A fixed length lets the array stay in registers.
    keys: [u64; CAPACITY],
    rows: [u32; CAPACITY],
    k: usize,
    /// The squared distance beyond which a point cannot be among the nearest.
    bound: f64,
    examined: usize,
}

impl<const CAPACITY: usize> Search<'_, CAPACITY> {
    /// Scans the probe's own leaf. A branch-free initial bound avoids inserting most of its points.
    #[inline(always)]
    fn start(&mut self, node: usize) {
        let leaf = self.tree.leaf(node);
        let squares = leaf.squares_from(self.from);
        if CAPACITY <= GROUPS {
            self.bound = fast_min(initial_bound::<CAPACITY>(&squares), self.bound);
        }
        self.offer(leaf, &squares);
    }

    #[inline(always)]
    fn offer(&mut self, leaf: &Leaf, squares: &Squares) {
        let near_in = |i: usize| squares[i].simd_le(f64x4::splat(self.bound)).to_bitmask();
        let mut near = (0..squares.len()).fold(0, |set, i| set | near_in(i) << (4 * i));
        let squares = squares.map(f64x4::to_array);
        let mut keys = self.keys;
        let mut rows = self.rows;
        while near != 0 {
            let i = near.trailing_zeros() as usize % LEAF_SIZE;
            near &= near - 1;
            self.examined += 1;
            // The insertion point is unpredictable, so the point is swapped through all slots without a
            // branch.
            let mut key = squares.as_flattened()[i].to_bits();
            let mut row = leaf.rows[i];
            for (kept_key, kept_row) in keys.iter_mut().zip(&mut rows) {
                let is_nearer = key < *kept_key;
                (*kept_key, key) = (key.min(*kept_key), key.max(*kept_key));
                (*kept_row, row) = (
                    select_unpredictable(is_nearer, row, *kept_row),
                    select_unpredictable(is_nearer, *kept_row, row),
                );
            }
        }
        self.keys = keys;
        self.rows = rows;
        // Only a strictly nearer one matters now, which ends ties quickly.
        self.bound = self.keys[self.k - 1].checked_sub(1).map_or(-1.0, f64::from_bits);
    }

    #[inline]
    fn gap_at(&self, node: usize) -> f64 {
        self.tree.splits[node].gap_to(&self.from)
    }

    /// Searches the leaves below `top`, other than `leaf`, that may lie within the bound. `gaps` holds the
    /// squared distance from the probe to the region of `top` along each axis.
    fn backtrack(&mut self, leaf: usize, top: usize, gaps: [f64; 2]) {
        let is_near = |level: u32| u32::from(self.gap_at(leaf >> (level + 1)).powi(2) <= self.bound) << level;
        let mut levels = (0..leaf.ilog2() - top.ilog2()).fold(0, |set, level| set | is_near(level));
        while levels != 0 {
            let other = (leaf >> levels.trailing_zeros()) ^ 1;
            levels &= levels - 1;
            let axis = self.tree.splits[other / 2].axis & 1;
            let gap = self.gap_at(other / 2).powi(2);
            if gap + gaps[usize::from(axis ^ 1)] <= self.bound {
                let mut gaps = gaps;
                gaps[usize::from(axis)] = gap;
                let mut node = other;
                while node < self.tree.leaves.len() {
                    node = 2 * node + usize::from(self.gap_at(node) >= 0.0);
                }
                let leaf = self.tree.leaf(node);
                self.offer(leaf, &leaf.squares_from(self.from));
                if node != other {
                    self.backtrack(node, other, gaps);
                }
            }
        }
    }
}

impl KdTree {
    /// Indexes points with their row numbers. All coordinates must be finite.
    pub fn new(mut points: Vec<Point>) -> Self {
        let count = points.len().div_ceil(LEAF_SIZE).next_power_of_two();
        let unused = Leaf { x: [f64::NAN; LEAF_SIZE], y: [f64::NAN; LEAF_SIZE], rows: [0; LEAF_SIZE] };
        let mut leaves: Vec<_> =
            rayon::iter::repeat_n(unused, count).with_min_len(MAX_SERIAL_POINTS / LEAF_SIZE).collect();
        let mut in_order = vec![Split::default(); count - 1];
        build(&mut points, &mut in_order, &mut leaves);
        let by_level = |node: usize| {
            let level = node.ilog2();
            let stride = count >> node.ilog2();
            in_order[(node - (1 << level)) * stride + stride / 2 - 1]
        };
        Self { splits: [Split::default()].into_iter().chain((1..count).map(by_level)).collect(), leaves }
    }

    /// For each probe, appends the rows of its `k` nearest points within `limit` to `found`, and the probe's
    /// row as often to `own`. Returns how many points were examined.
    ///
    /// Probes are processed in the order of their leaves, so that consecutive searches share cached leaves.
    pub fn nearest(
        &self,
        probes: &[Point],
        k: usize,
        limit: f64,
        own: &mut Vec<u32>,
        found: &mut Vec<u32>,
    ) -> usize {
        let mut order = Vec::with_capacity(probes.len());
        let mut examined = 0;
        for some in probes.chunks(PROBES_PER_DESCENT) {
            let leaves = match some {
                [(only, _)] => [self.leaves_of([*only])[0]; PROBES_PER_DESCENT],
                _ => self.leaves_of(std::array::from_fn(|i| some[i.min(some.len() - 1)].0)),
            };
            let first = order.len();
            order.extend(
                leaves[..some.len()].iter().zip(first as u64..).map(|(leaf, at)| (*leaf as u64) << 32 | at),
            );
        }
        order.sort_unstable();
        let search = match k {
            ..=1 => Self::search::<1>,
            2..=3 => Self::search::<3>,
            4..=5 => Self::search::<5>,
            6..=10 => Self::search::<10>,
            11..=20 => Self::search::<20>,
            _ => Self::search::<MAX_NEAREST>,
        };
        let start = |key: u64| (probes[key as u32 as usize], (key >> 32) as usize);
        for (at, &key) in order.iter().enumerate() {
            let (_, later) = start(order[(at + PREFETCH_DISTANCE).min(order.len() - 1)]);
            prefetch_start(std::slice::from_ref(self.leaf(later)));
            let ((from, row), leaf) = start(key);
            examined += search(self, from, leaf, k, limit, found);
            own.resize(found.len(), row);
        }
        examined
    }

    #[inline(always)]
    fn leaf(&self, node: usize) -> &Leaf {
        &self.leaves[node - self.leaves.len()]
    }

    /// The leaf whose cell holds each of these points.
    #[inline]
    fn leaves_of<const N: usize>(&self, points: [Xy; N]) -> [usize; N] {
        let mut nodes = [1; N];
        let positions = points.map(|point| [point.x, point.y]);
        for _ in 0..self.leaves.len().ilog2() {
            for (node, position) in nodes.iter_mut().zip(&positions) {
                *node = 2 * *node + usize::from(self.splits[*node].gap_to(position) >= 0.0);
            }
        }
        nodes
    }

    #[inline]
    fn search<const CAPACITY: usize>(
        &self,
        from: Xy,
        leaf: usize,
        k: usize,
        limit: f64,
        found: &mut Vec<u32>,
    ) -> usize {
        if limit < 0.0 || limit.is_nan() {
            return 0;
        }
        let bound = (limit * limit).next_up() * (1.0 + 1e-12);
        let unfilled = bound.to_bits() + 1;
        let keys = [unfilled; CAPACITY];
        let rows = [0; CAPACITY];
        let mut search = Search { tree: self, from: [from.x, from.y], keys, rows, k, bound, examined: 0 };
        search.start(leaf);
        search.backtrack(leaf, 1, [0.0; 2]);
        let is_within =
            |key: u64| key != unfilled && (limit == f64::INFINITY || f64::from_bits(key).sqrt() <= limit);
        found.extend(
            search.keys[..k].iter().zip(&search.rows).filter(|(key, _)| is_within(**key)).map(|(_, row)| row),
        );
        search.examined
    }
}

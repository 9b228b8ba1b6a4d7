//! A k-d tree for the nearest of many points in the plane. Its leaves hold the coordinates
//! themselves, so a search reads a few neighbouring places and nothing else.

use std::hint::select_unpredictable;

use rayon::prelude::*;
use wide::f64x4;

use crate::prefetch::prefetch_start;
use crate::{Bounds, Xy};

const LEAF: usize = 32;
/// How many groups a leaf is taken as, to find a first bound.
const GROUPS: usize = 8;
/// How many probes go down the tree side by side, and how many probes ahead a leaf is asked for.
const TOGETHER: usize = 8;
const AHEAD: usize = 4;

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

/// The squared distances to a leaf's points, in fours.
type Squares = [f64x4; LEAF / 4];

impl Leaf {
    #[inline(always)]
    fn squares_from(&self, from: [f64; 2]) -> Squares {
        std::array::from_fn(|i| {
            let [x, y] = [&self.x, &self.y].map(|all| f64x4::from_array(all.as_chunks().0[i]));
            let (dx, dy) = (x - from[0], y - from[1]);
            dx * dx + dy * dy
        })
    }
}

/// `kept` if `new` is NaN. Unlike `f64::min`, it is one instruction.
#[inline(always)]
fn lesser(new: f64, kept: f64) -> f64 {
    if new < kept { new } else { kept }
}

/// A number that at least `ROOM` of `squares` do not exceed, or infinity. It looks only at the least of each group.
#[inline(always)]
fn enough_within<const ROOM: usize>(squares: &Squares) -> f64 {
    let mut least = [f64x4::splat(f64::INFINITY); GROUPS / 4];
    for one_of_each in squares.as_chunks::<{ GROUPS / 4 }>().0 {
        least = std::array::from_fn(|i| least[i].min(one_of_each[i]));
    }
    let mut sorted = [f64::INFINITY; ROOM];
    for mut one in least.map(f64x4::to_array).as_flattened().iter().copied() {
        for kept in &mut sorted {
            (*kept, one) = (lesser(one, *kept), if one > *kept { one } else { *kept });
        }
    }
    sorted[ROOM - 1]
}

/// Packed, so that more of them stay in the cache.
#[derive(Clone, Copy, Default)]
#[repr(C, packed)]
struct Split {
    at: f64,
    /// 0 for x, and 1 for y.
    axis: u8,
}

impl Split {
    /// How far beyond it a position lies. An index, since a choice between floats would be a branch.
    #[inline]
    fn gap_to(self, position: &[f64; 2]) -> f64 {
        position[usize::from(self.axis & 1)] - self.at
    }
}

/// Node 1 is the root, the children of node `i` are `2i` and `2i + 1`, and the leaves follow the splits.
pub(crate) struct PointTree {
    splits: Vec<Split>,
    leaves: Vec<Leaf>,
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
    let (axis, middle, count) = (u8::from(extent.height() > extent.width()), points.len() / 2, points.len());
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
struct Search<'a, const ROOM: usize> {
    tree: &'a PointTree,
    from: [f64; 2],
    /// Those beyond the first `k` are of no use. A fixed number of them stays in registers.
    keys: [u64; ROOM],
    rows: [u32; ROOM],
    k: usize,
    /// Anything further cannot be among them.
    bound: f64,
    examined: usize,
}

impl<const ROOM: usize> Search<'_, ROOM> {
    /// Takes the nearest of the first leaf. A bound that is found without a branch spares sorting most of its points.
    #[inline(always)]
    fn start(&mut self, node: usize) {
        let leaf = self.tree.leaf(node);
        let squares = leaf.squares_from(self.from);
        if ROOM <= GROUPS {
            self.bound = lesser(enough_within::<ROOM>(&squares), self.bound);
        }
        self.offer(leaf, &squares);
    }

    #[inline(always)]
    fn offer(&mut self, leaf: &Leaf, squares: &Squares) {
        let near_in = |i: usize| squares[i].simd_le(f64x4::splat(self.bound)).to_bitmask();
        let mut near = (0..squares.len()).fold(0, |set, i| set | near_in(i) << (4 * i));
        let squares = squares.map(f64x4::to_array);
        let (mut keys, mut rows) = (self.keys, self.rows);
        while near != 0 {
            let i = near.trailing_zeros() as usize % LEAF;
            near &= near - 1;
            self.examined += 1;
            // Where it belongs cannot be foreseen, so it passes all places without a branch.
            let (mut key, mut row) = (squares.as_flattened()[i].to_bits(), leaf.rows[i]);
            for (kept_key, kept_row) in keys.iter_mut().zip(&mut rows) {
                let is_nearer = key < *kept_key;
                (*kept_key, key) = (key.min(*kept_key), key.max(*kept_key));
                (*kept_row, row) = (
                    select_unpredictable(is_nearer, row, *kept_row),
                    select_unpredictable(is_nearer, *kept_row, row),
                );
            }
        }
        (self.keys, self.rows) = (keys, rows);
        // Only a strictly nearer one matters now, which ends ties quickly.
        self.bound = self.keys[self.k - 1].checked_sub(1).map_or(-1.0, f64::from_bits);
    }

    #[inline]
    fn gap_at(&self, node: usize) -> f64 {
        self.tree.splits[node].gap_to(&self.from)
    }

    /// Searches what may be near of the leaves below `top` other than `leaf`. The cell of `top` is the squared
    /// `gaps` away along either axis.
    fn outwards(&mut self, leaf: usize, top: usize, gaps: [f64; 2]) {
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
                    self.outwards(node, other, gaps);
                }
            }
        }
    }
}

impl PointTree {
    /// Each point with its row. All coordinates must be finite.
    pub fn new(mut points: Vec<Point>) -> Self {
        let count = points.len().div_ceil(LEAF).next_power_of_two();
        let unused = Leaf { x: [f64::NAN; LEAF], y: [f64::NAN; LEAF], rows: [0; LEAF] };
        let mut leaves: Vec<_> =
            rayon::iter::repeat_n(unused, count).with_min_len(PARALLEL_POINTS / LEAF).collect();
        let mut in_order = vec![Split::default(); count - 1];
        build(&mut points, &mut in_order, &mut leaves);
        let by_level = |node: usize| {
            let (level, stride) = (node.ilog2(), count >> node.ilog2());
            in_order[(node - (1 << level)) * stride + stride / 2 - 1]
        };
        Self { splits: [Split::default()].into_iter().chain((1..count).map(by_level)).collect(), leaves }
    }

    /// Appends the rows of the `k` nearest points to each probe, none of them beyond `limit`, and as
    /// often the probe's own row. Returns how many points were examined.
    ///
    /// Probes are taken in the order of their leaves, so that each finds the last one's in the cache.
    pub fn nearest(
        &self,
        probes: &[Point],
        k: usize,
        limit: f64,
        own: &mut Vec<u32>,
        found: &mut Vec<u32>,
    ) -> usize {
        let (mut order, mut examined) = (Vec::with_capacity(probes.len()), 0);
        for some in probes.chunks(TOGETHER) {
            let leaves = match some {
                [(only, _)] => [self.leaves_of([*only])[0]; TOGETHER],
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
            _ => Self::search::<MOST_NEAREST>,
        };
        let start = |key: u64| (probes[key as u32 as usize], (key >> 32) as usize);
        for (at, &key) in order.iter().enumerate() {
            let (_, later) = start(order[(at + AHEAD).min(order.len() - 1)]);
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
        let (mut nodes, positions) = ([1; N], points.map(|point| [point.x, point.y]));
        for _ in 0..self.leaves.len().ilog2() {
            for (node, position) in nodes.iter_mut().zip(&positions) {
                *node = 2 * *node + usize::from(self.splits[*node].gap_to(position) >= 0.0);
            }
        }
        nodes
    }

    #[inline]
    fn search<const ROOM: usize>(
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
        let (keys, rows) = ([unfilled; ROOM], [0; ROOM]);
        let mut search = Search { tree: self, from: [from.x, from.y], keys, rows, k, bound, examined: 0 };
        search.start(leaf);
        search.outwards(leaf, 1, [0.0; 2]);
        let is_within =
            |key: u64| key != unfilled && (limit == f64::INFINITY || f64::from_bits(key).sqrt() <= limit);
        found.extend(
            search.keys[..k].iter().zip(&search.rows).filter(|(key, _)| is_within(**key)).map(|(_, row)| row),
        );
        search.examined
    }
}

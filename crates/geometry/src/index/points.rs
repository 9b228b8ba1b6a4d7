//! A k-d tree for the nearest of many points in the plane. Its leaves hold the coordinates
//! themselves, so a search reads a few neighbouring places and nothing else.

use crate::prefetch::prefetch;
use crate::{Bounds, Xy};

const LEAF: usize = 16;

/// Below this many points a half is built on the same thread.
const PARALLEL_POINTS: usize = 4096;

/// Unused places hold NaN, which is near nothing.
#[derive(Clone)]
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

/// The nearest so far, in order, by their squared distances.
struct Best<'a> {
    found: &'a mut [(f64, u32)],
    len: usize,
    /// Anything further cannot be among them.
    bound: f64,
    examined: usize,
}

impl Best<'_> {
    #[inline]
    fn offer(&mut self, leaf: &Leaf, from: Xy) {
        let squares: [f64; LEAF] = std::array::from_fn(|i| {
            let (dx, dy) = (leaf.x[i] - from.x, leaf.y[i] - from.y);
            dx * dx + dy * dy
        });
        let mut near = (0..LEAF).fold(0u32, |set, i| set | u32::from(squares[i] <= self.bound) << i);
        self.examined += near.count_ones() as usize;
        while near != 0 {
            let i = near.trailing_zeros() as usize % LEAF;
            near &= near - 1;
            if squares[i] > self.bound {
                continue;
            }
            self.len = (self.len + 1).min(self.found.len());
            let mut at = self.len - 1;
            while at > 0 && self.found[at - 1].0 > squares[i] {
                self.found[at] = self.found[at - 1];
                at -= 1;
            }
            self.found[at] = (squares[i], leaf.rows[i]);
            // Once there are k, only a strictly nearer one matters, which ends ties quickly.
            if self.len == self.found.len() {
                self.bound = self.found[self.len - 1].0.next_down();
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

    /// Asks for the leaves in which searches from these points will start.
    #[inline]
    pub fn prepare_for<const N: usize>(&self, points: [Xy; N]) {
        let mut nodes = [1; N];
        for _ in 0..self.leaves.len().ilog2() {
            for (node, point) in nodes.iter_mut().zip(&points) {
                let split = self.splits[*node];
                *node = 2 * *node + usize::from([point.x, point.y][split.axis as usize & 1] >= split.at);
            }
        }
        for leaf in nodes.into_iter().flat_map(|node| [node, (node ^ 1).max(self.leaves.len())]) {
            let leaf = &self.leaves[leaf - self.leaves.len()];
            [0, 8]
                .into_iter()
                .for_each(|at| [&leaf.x, &leaf.y].into_iter().for_each(|values| prefetch(values, at)));
            prefetch(&leaf.rows, 0);
            prefetch(&leaf.rows, LEAF - 1);
        }
    }

    /// Fills the start of `found` with the squared distances and the rows of the nearest points, none
    /// of them beyond the squared `limit`. Returns how many there are, and how many were examined.
    #[inline]
    pub fn nearest(&self, from: Xy, limit: f64, found: &mut [(f64, u32)]) -> (usize, usize) {
        let mut best = Best { found, len: 0, bound: limit, examined: 0 };
        // Each with the squared distance to its cell along either axis.
        let (mut open, mut depth) = ([(1, [0.0; 2]); 32], 1);
        while depth > 0 {
            depth -= 1;
            let (mut node, gaps) = open[depth];
            if gaps[0] + gaps[1] > best.bound {
                continue;
            }
            while let Some(split) = self.splits.get(node) {
                let (axis, mut far_gaps) = (split.axis as usize & 1, gaps);
                let gap = [from.x, from.y][axis] - split.at;
                far_gaps[axis] = gap * gap;
                node = 2 * node + usize::from(gap >= 0.0);
                open[depth] = (node ^ 1, far_gaps);
                depth += usize::from(far_gaps[0] + far_gaps[1] <= best.bound);
            }
            best.offer(&self.leaves[node - self.leaves.len()], from);
        }
        (best.len, best.examined)
    }
}

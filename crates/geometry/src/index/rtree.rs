//! A packed Hilbert R-tree in one flat array.
//!
//! The tree is bulk-loaded and immutable: the boxes are sorted by the Hilbert position of their centres, each
//! run of [`FAN_OUT`] becomes a leaf, and each run of nodes becomes a parent, up to the root. Unlike a grid,
//! the tree adapts to skewed data and stores each box once.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rayon::prelude::*;

use super::{HilbertCurve, Hits, Threads};
use crate::{Bounds, Result};

const FAN_OUT: usize = 16;

/// The children's boxes, rounded outwards to `f32`, as a structure of arrays for vector instructions.
#[derive(Debug, Clone)]
struct Node {
    min_x: [f32; FAN_OUT],
    min_y: [f32; FAN_OUT],
    max_x: [f32; FAN_OUT],
    max_y: [f32; FAN_OUT],
    /// Nodes, or in a leaf the positions of the boxes.
    children: [u32; FAN_OUT],
    len: usize,
}

impl Node {
    fn new(children: impl ExactSizeIterator<Item = (Bounds, u32)>) -> Self {
        let unused = [f32::NAN; FAN_OUT];
        let mut node = Self {
            min_x: unused,
            min_y: unused,
            max_x: unused,
            max_y: unused,
            children: [0; FAN_OUT],
            len: children.len(),
        };
        for (i, (bounds, child)) in children.enumerate() {
            [node.min_x[i], node.min_y[i], node.max_x[i], node.max_y[i]] = bounds.outer_sides();
            node.children[i] = child;
        }
        node
    }

    #[inline]
    fn child_bounds(&self, i: usize) -> Bounds {
        Bounds::new(self.min_x[i].into(), self.min_y[i].into(), self.max_x[i].into(), self.max_y[i].into())
    }

    fn bounds(&self) -> Bounds {
        (0..self.len).fold(Bounds::EMPTY, |all, i| all.union(&self.child_bounds(i)))
    }

    #[inline]
    fn meeting(&self, [min_x, min_y, max_x, max_y]: [f32; 4]) -> [bool; FAN_OUT] {
        std::array::from_fn(|i| {
            (self.min_x[i] <= max_x)
                & (self.min_y[i] <= max_y)
                & (self.max_x[i] >= min_x)
                & (self.max_y[i] >= min_y)
        })
    }
}

/// The leaves come first in `nodes`, and the root last.
#[derive(Debug)]
pub(crate) struct RTree {
    nodes: Vec<Node>,
    leaves: usize,
}

impl RTree {
    pub fn new(boxes: &[Bounds], threads: Threads) -> Self {
        let filled = || boxes.iter().zip(0u32..).filter(|(one, _)| !one.is_empty());
        let finite = filled().map(|(one, _)| one.centre()).filter(|centre| (centre.x + centre.y).is_finite());
        let curve = HilbertCurve::over(&Bounds::around(finite));
        let mut order: Vec<(u64, u32)> = filled().map(|(_, position)| (0, position)).collect();
        let place =
            |(key, position): &mut (u64, u32)| *key = curve.position(boxes[*position as usize].centre());
        let leaf = |group: &[(u64, u32)]| {
            Node::new(group.iter().map(|&(_, position)| (boxes[position as usize], position)))
        };
        let mut nodes: Vec<Node> = if threads == Threads::All {
            order.par_iter_mut().for_each(place);
            order.par_sort_unstable();
            order.par_chunks(FAN_OUT).map(leaf).collect()
        } else {
            order.iter_mut().for_each(place);
            order.sort_unstable();
            order.chunks(FAN_OUT).map(leaf).collect()
        };
        let leaves = nodes.len();
        let mut level = 0..leaves;
        while level.len() > 1 {
            for first in level.clone().step_by(FAN_OUT) {
                let children = (first..level.end.min(first + FAN_OUT)).map(|i| (nodes[i].bounds(), i as u32));
                nodes.push(Node::new(children));
            }
            level = level.end..nodes.len();
        }
        Self { nodes, leaves }
    }

    pub fn search(&self, window: &Bounds, hits: &mut Hits) {
        if !self.nodes.is_empty() && !window.is_empty() {
            let sides = [window.min.x, window.min.y, window.max.x, window.max.y];
            self.descend(self.nodes.len() - 1, sides.map(|side| side as f32), hits);
        }
    }

    fn descend(&self, at: usize, window: [f32; 4], hits: &mut Hits) {
        let node = &self.nodes[at];
        let meeting = node.meeting(window);
        if at < self.leaves {
            return hits.extend_where(node.children.into_iter().zip(meeting));
        }
        let mut bytes = u128::from_le_bytes(meeting.map(u8::from));
        while bytes != 0 {
            self.descend(node.children[bytes.trailing_zeros() as usize / 8] as usize, window, hits);
            bytes &= bytes - 1;
        }
    }
}

/// A best-first search for the `k` nearest boxes, which reuses its heaps between searches.
///
/// Nodes are visited in order of their lower bound, until that exceeds the `k`th best distance. Distances are
/// not negative, so they are stored as their bits, which sort in the same order.
#[derive(Debug, Default)]
pub(crate) struct NearestSearch {
    open: BinaryHeap<Reverse<(u64, u32)>>,
    best: BinaryHeap<(u64, u32)>,
}

impl NearestSearch {
    /// Appends the positions of the `k` nearest within `limit` to `found`, nearest first.
    ///
    /// `lower_bound` bounds the distance to anything in a box. `distance` takes a position and the distance
    /// to beat, and may return any larger value for a row that does not beat it.
    #[inline]
    pub fn run(
        &mut self,
        tree: &RTree,
        (k, mut limit): (usize, f64),
        lower_bound: impl Fn(&Bounds) -> f64,
        mut distance: impl FnMut(u32, f64) -> Result<f64>,
        found: &mut Vec<u32>,
    ) -> Result<()> {
        self.open.clear();
        self.best.clear();
        self.open.extend(tree.nodes.len().checked_sub(1).map(|root| Reverse((0, root as u32))));
        while let Some(Reverse((bound, at))) = self.open.pop() {
            if f64::from_bits(bound) > limit {
                break;
            }
            let node = &tree.nodes[at as usize];
            let bounds: [f64; FAN_OUT] = std::array::from_fn(|i| lower_bound(&node.child_bounds(i)));
            for (&child, bound) in node.children[..node.len].iter().zip(bounds) {
                if bound > limit {
                    continue;
                }
                if at as usize >= tree.leaves {
                    self.open.push(Reverse((bound.to_bits(), child)));
                    continue;
                }
                let exact = distance(child, limit)?;
                if exact <= limit {
                    if self.best.len() == k {
                        self.best.pop();
                    }
                    self.best.push((exact.to_bits(), child));
                    // Once there are k, only a strictly nearer one matters, which ends ties quickly.
                    if self.best.len() == k
                        && let Some(&(worst, _)) = self.best.peek()
                    {
                        limit = f64::from_bits(worst).next_down();
                    }
                }
            }
        }
        let start = found.len();
        found.extend(std::iter::from_fn(|| self.best.pop()).map(|(_, position)| position));
        found[start..].reverse();
        Ok(())
    }
}

//! A packed Hilbert R-tree as plain bytes, which can be stored in a file and searched without decoding.

use std::ops::Range;

use crate::partition::sort_along_curve;
use crate::{Bounds, GeometryError, Result};

const ENTRY_BYTES: usize = 20;
const NODE_SIZES: std::ops::RangeInclusive<usize> = 2..=4096;

/// The layout of a tree that is packed along a Hilbert curve.
///
/// Its bytes are entries: four `f32` (least x and y, greatest x and y, rounded outwards) and a `u32`,
/// all little-endian. First comes one for each box, with its position. Then, level by level, comes
/// one for each node-size entries of the level below, until a level is one node.
#[derive(Debug, Clone)]
pub struct PackedTree {
    node_size: usize,
    /// The entries of each level, from the boxes up.
    levels: Vec<Range<usize>>,
}

fn sides(entry: &[u8; ENTRY_BYTES]) -> [f32; 4] {
    std::array::from_fn(|i| f32::from_le_bytes(entry.as_chunks().0[i]))
}

fn push(bytes: &mut Vec<u8>, sides: [f32; 4], position: u32) {
    sides.iter().for_each(|side| bytes.extend(side.to_le_bytes()));
    bytes.extend(position.to_le_bytes());
}

impl PackedTree {
    /// The layout for `len` boxes.
    pub fn new(len: usize, node_size: usize) -> Result<Self> {
        if !NODE_SIZES.contains(&node_size) {
            return Err(GeometryError::Argument(format!(
                "a node size must be from {} to {}, but is {node_size}",
                NODE_SIZES.start(),
                NODE_SIZES.end()
            )));
        }
        let above = |level: &Range<usize>| {
            (level.len() > node_size).then(|| level.end..level.end + level.len().div_ceil(node_size))
        };
        Ok(Self { node_size, levels: std::iter::successors(Some(0..len), above).collect() })
    }

    /// The layout and the bytes of a tree over those of `boxes` that are not empty.
    pub fn build(boxes: &[Bounds], node_size: usize) -> Result<(Self, Vec<u8>)> {
        let mut order: Vec<u32> =
            (0..boxes.len() as u32).filter(|&position| !boxes[position as usize].is_empty()).collect();
        let tree = Self::new(order.len(), node_size)?;
        sort_along_curve(&mut order, boxes);
        let mut bytes = Vec::with_capacity(tree.bytes());
        order
            .into_iter()
            .for_each(|position| push(&mut bytes, boxes[position as usize].outer_sides(), position));
        for level in &tree.levels[..tree.levels.len() - 1] {
            for first in level.clone().step_by(node_size) {
                let children = bytes[first * ENTRY_BYTES..level.end.min(first + node_size) * ENTRY_BYTES]
                    .as_chunks()
                    .0
                    .iter()
                    .map(sides);
                let around =
                    children.reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])]);
                push(&mut bytes, around.unwrap_or_default(), 0);
            }
        }
        Ok((tree, bytes))
    }

    /// The most children of a node.
    pub fn node_size(&self) -> usize {
        self.node_size
    }

    /// The number of boxes.
    pub fn len(&self) -> usize {
        self.levels[0].len()
    }

    /// Whether it has no box.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The size of the tree in bytes.
    pub fn bytes(&self) -> usize {
        self.levels[self.levels.len() - 1].end * ENTRY_BYTES
    }

    /// Calls `found` with the position of each box that may intersect `window`. `read` supplies ranges of the
    /// tree's bytes. Stops with `None` as soon as `read` returns `None` or `found` returns false.
    pub fn search<B: AsRef<[u8]>>(
        &self,
        read: &impl Fn(Range<usize>) -> Option<B>,
        window: &Bounds,
        found: &mut impl FnMut(u32) -> bool,
    ) -> Option<()> {
        if window.is_empty() {
            Some(())
        } else {
            self.descend(self.levels.len() - 1, 0, read, window.outer_sides(), found)
        }
    }

    fn descend<B: AsRef<[u8]>>(
        &self,
        level: usize,
        node: usize,
        read: &impl Fn(Range<usize>) -> Option<B>,
        window: [f32; 4],
        found: &mut impl FnMut(u32) -> bool,
    ) -> Option<()> {
        let first = self.levels[level].start + node * self.node_size;
        let entries =
            read(first * ENTRY_BYTES..self.levels[level].end.min(first + self.node_size) * ENTRY_BYTES)?;
        for (i, entry) in entries.as_ref().as_chunks().0.iter().enumerate() {
            let [left, bottom, right, top] = sides(entry);
            let intersects =
                (left <= window[2]) & (bottom <= window[3]) & (right >= window[0]) & (top >= window[1]);
            if !intersects {
                continue;
            }
            if level > 0 {
                self.descend(level - 1, node * self.node_size + i, read, window, found)?;
            } else if !found(u32::from_le_bytes(entry.as_chunks().0[4])) {
                return None;
            }
        }
        Some(())
    }
}

//! The packed R-tree: its levels from the root down, each node four sides and an offset.
//!
//! The `flatgeobuf` crate's search trusts the offsets in inner nodes and cannot stop early. Here the position of a
//! node's children is computed from its own, so a damaged offset is never followed.

use std::ops::Range;

use kelir_core::Result;
use kelir_geometry::Bounds;
use parking_lot::Mutex;

use crate::input::{BufferedInput, Input};

const NODE_BYTES: u64 = 40;

/// The number and the offset of each feature.
type Matches = Option<Vec<(usize, u64)>>;

#[derive(Debug)]
pub(super) struct Tree {
    start: u64,
    node_size: usize,
    /// The positions of each level's nodes.
    levels: Vec<Range<usize>>,
    /// The last search is cached: planning and execution repeat it, and each node may cost a request to a server.
    last_search: Mutex<Option<(Vec<Bounds>, Matches)>>,
}

impl Tree {
    pub fn new(start: u64, features: usize, node_size: u16) -> Self {
        let node_size = usize::from(node_size);
        let mut sizes = vec![features];
        while sizes.len() == 1 || sizes[sizes.len() - 1] > 1 {
            sizes.push(sizes[sizes.len() - 1].div_ceil(node_size));
        }
        let levels =
            sizes.iter().rev().scan(0, |end, size| Some(std::mem::replace(end, *end + size)..*end)).collect();
        Self { start, node_size, levels, last_search: Mutex::default() }
    }

    fn leaves(&self) -> &Range<usize> {
        &self.levels[self.levels.len() - 1]
    }

    pub fn end(&self) -> u64 {
        self.start + NODE_BYTES * self.leaves().end as u64
    }

    fn node(&self, position: usize, window: &mut BufferedInput) -> Result<(Bounds, u64)> {
        let bytes: [u8; NODE_BYTES as usize] = window.array(self.start + NODE_BYTES * position as u64)?;
        let words = bytes.as_chunks().0;
        let side = |i: usize| f64::from_le_bytes(words[i]);
        Ok((Bounds::new(side(0), side(1), side(2), side(3)), u64::from_le_bytes(words[4])))
    }

    pub fn offset_of(&self, feature: usize, input: &Input) -> Result<u64> {
        Ok(self.node(self.leaves().start + feature, &mut BufferedInput::new(input.clone(), 0))?.1)
    }

    /// The features whose boxes meet one of `windows`, in order. `None` if they are more than `max`.
    pub fn search(&self, input: &Input, windows: &[Bounds], max: usize) -> Result<Matches> {
        if let Some((_, found)) = self.last_search.lock().as_ref().filter(|(asked, _)| asked == windows) {
            return Ok(found.clone());
        }
        let found = self.descend(input, windows, max)?;
        *self.last_search.lock() = Some((windows.to_vec(), found.clone()));
        Ok(found)
    }

    fn descend(&self, input: &Input, windows: &[Bounds], max: usize) -> Result<Matches> {
        let mut window = BufferedInput::new(input.ready_for(&[])?, BufferedInput::SHORT);
        let mut met = vec![(0, 0)];
        for level in &self.levels[1..] {
            for (parent, _) in std::mem::take(&mut met) {
                for child in parent * self.node_size..level.len().min((parent + 1) * self.node_size) {
                    let (bounds, offset) = self.node(level.start + child, &mut window)?;
                    if windows.iter().any(|wanted| wanted.intersects(&bounds)) {
                        met.push((child, offset));
                    }
                }
                if met.len() > max {
                    return Ok(None);
                }
            }
        }
        Ok(Some(met))
    }
}

//! The boxes of a small shape's edges as a byte for each side, so that one instruction tests sixteen.

use std::ops::ControlFlow;

use super::Shape;
use crate::index::whole_steps;
use crate::prefetch::prefetch_start;
use crate::{Bounds, Xy};

const LANES: usize = 16;
/// The greatest byte is left for places that hold no edge.
const LAST_STEP: f64 = 254.0;

/// The left, bottom, right and top of the edges that start at sixteen vertices in a row.
#[derive(Debug, Clone, Copy)]
#[repr(align(64))]
struct Block([[u8; LANES]; 4]);

#[derive(Debug)]
pub(super) struct EdgeBlocks {
    origin: Xy,
    scale: Xy,
    blocks: Box<[Block]>,
}

impl EdgeBlocks {
    pub fn new(shape: &Shape) -> Self {
        let scale = Xy::new(LAST_STEP / shape.bounds.width(), LAST_STEP / shape.bounds.height());
        let scale = [scale.x, scale.y].map(|scale| if scale.is_normal() { scale } else { 0.0 });
        let blocks = vec![Block([[u8::MAX; LANES]; 4]); shape.vertices.len().div_ceil(LANES)].into();
        let mut all = Self { origin: shape.bounds.min, scale: Xy::new(scale[0], scale[1]), blocks };
        for start in shape.paths.iter().flat_map(|path| path.start as usize..path.end as usize - 1) {
            let sides = all.steps(&Bounds::between(shape.vertices[start], shape.vertices[start + 1]));
            for (lanes, side) in all.blocks[start / LANES].0.iter_mut().zip(sides) {
                lanes[start % LANES] = side;
            }
        }
        all
    }

    /// A greater coordinate never has a smaller step, so boxes that meet still do.
    #[inline]
    fn steps(&self, Bounds { min, max }: &Bounds) -> [u8; 4] {
        let x = |value: f64| whole_steps((value - self.origin.x) * self.scale.x, LAST_STEP) as u8;
        let y = |value: f64| whole_steps((value - self.origin.y) * self.scale.y, LAST_STEP) as u8;
        [x(min.x), y(min.y), x(max.x), y(max.y)]
    }

    #[inline]
    pub fn prepare(&self) {
        prefetch_start(&self.blocks);
    }

    /// Calls `visit` with the first vertex of each edge whose box meets `window`, and of a few that just miss it.
    #[inline]
    pub fn starts_in(
        &self,
        window: &Bounds,
        mut visit: impl FnMut(usize) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let [left, bottom, right, top] = self.steps(window);
        for (Block([lefts, bottoms, rights, tops]), first) in self.blocks.iter().zip((0..).step_by(LANES)) {
            let mut meets = [0; LANES];
            for (i, meets) in meets.iter_mut().enumerate() {
                *meets = u8::from(
                    (lefts[i] <= right) & (bottoms[i] <= top) & (rights[i] >= left) & (tops[i] >= bottom),
                );
            }
            let mut meets = u128::from_le_bytes(meets);
            while meets != 0 {
                visit(first + meets.trailing_zeros() as usize / 8)?;
                meets &= meets - 1;
            }
        }
        ControlFlow::Continue(())
    }
}

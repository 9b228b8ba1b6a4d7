//! The bounding boxes of a small shape's edges, quantized to a byte for each side, so that one vector
//! instruction tests sixteen.

use std::ops::ControlFlow;

use wide::u8x16;

use super::Shape;
use crate::distance::planar::padded;
use crate::index::quantize;
use crate::memory::prefetch::{prefetch, prefetch_start};
use crate::primitives::segment::Segment;
use crate::{Bounds, Xy};

const LANES: usize = 16;
/// The value 255 is reserved for lanes without an edge.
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

    /// Quantizes a box. This is monotonic, so boxes that intersect still do afterwards.
    #[inline]
    fn steps(&self, Bounds { min, max }: &Bounds) -> [u8; 4] {
        let x = |value: f64| quantize((value - self.origin.x) * self.scale.x, LAST_STEP) as u8;
        let y = |value: f64| quantize((value - self.origin.y) * self.scale.y, LAST_STEP) as u8;
        [x(min.x), y(min.y), x(max.x), y(max.y)]
    }

    #[inline]
    pub fn prefetch(&self) {
        prefetch_start(&self.blocks);
    }

    /// For each block, its first vertex and a bit for each edge whose box meets `window` or just misses it.
    #[inline(always)]
    fn meeting(&self, window: &Bounds) -> impl Iterator<Item = (usize, u32)> {
        let [left, bottom, right, top] = self.steps(window);
        self.blocks.iter().enumerate().map(move |(block, &Block([lefts, bottoms, rights, tops]))| {
            let gaps = u8x16::from_array(lefts).saturating_sub(u8x16::splat(right))
                | u8x16::from_array(bottoms).saturating_sub(u8x16::splat(top))
                | u8x16::splat(left).saturating_sub(u8x16::from_array(rights))
                | u8x16::splat(bottom).saturating_sub(u8x16::from_array(tops));
            (block * LANES, gaps.simd_eq(u8x16::splat(0)).to_bitmask())
        })
    }

    /// Calls `visit` with the first vertex of each edge whose box meets `window`, and of a few that just miss it.
    #[inline]
    pub fn starts_in(
        &self,
        window: &Bounds,
        mut visit: impl FnMut(usize) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        self.meeting(window).try_for_each(|(first, edges)| bits(edges).try_for_each(|at| visit(first + at)))
    }
}

#[inline]
fn bits(mut set: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        if set == 0 {
            return None;
        }
        let lowest = set.trailing_zeros() as usize;
        set &= set - 1;
        Some(lowest)
    })
}

/// The edges of one block that may be near enough to a point.
#[derive(Clone, Copy, Default)]
struct NearEdges<'a> {
    vertices: &'a [Xy],
    edges: u32,
    label: u32,
    point: Xy,
    limit: f64,
}

/// A batch of distance tests, each between a point and its own line. All are filtered by edge blocks first,
/// so that only the vertices that matter are prefetched, and the cache misses overlap.
#[derive(Default)]
pub(crate) struct WithinBatch<'a> {
    all: Vec<NearEdges<'a>>,
    len: usize,
}

impl<'a> WithinBatch<'a> {
    /// Queues a test. Returns `false` instead unless `shape` is a line with edge blocks, and `limit` is
    /// finite and above the rounding error.
    #[inline]
    pub fn add(&mut self, shape: &'a Shape, point: Xy, limit: f64, label: usize) -> bool {
        let is_plain = (padded(0.0, &shape.bounds)..f64::INFINITY).contains(&limit);
        let Some(blocks) = shape.blocks_of_lines() else { return false };
        if !is_plain {
            return false;
        }
        if self.all.len() < self.len + blocks.blocks.len() {
            self.all.resize(2 * (self.len + blocks.blocks.len()), NearEdges::default());
        }
        let reach = padded(limit, &shape.bounds);
        let all = &mut self.all[..];
        let mut len = self.len;
        for (first, edges) in blocks.meeting(&Bounds::at(point).expanded(reach, reach)) {
            all[len] =
                NearEdges { vertices: &shape.vertices[first..], edges, label: label as u32, point, limit };
            len += usize::from(edges != 0);
        }
        self.len = len;
        true
    }

    /// Sets `is_near[label]` for each point that is within its limit.
    #[inline]
    pub fn finish(&mut self, is_near: &mut [bool]) {
        let all = &self.all[..std::mem::take(&mut self.len)];
        for NearEdges { vertices, edges, .. } in all {
            prefetch(vertices, edges.trailing_zeros() as usize);
            prefetch(vertices, (u32::BITS - edges.leading_zeros()) as usize);
        }
        for &NearEdges { vertices, edges, label, point, limit } in all {
            let nearest =
                |start: usize| Segment { a: vertices[start], b: vertices[start + 1] }.nearest_to(point);
            let is_near = &mut is_near[label as usize];
            *is_near = *is_near || bits(edges).any(|start| point.distance(nearest(start)) <= limit);
        }
    }
}

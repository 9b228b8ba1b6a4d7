//! The boxes of a small shape's edges as a byte for each side, so that one instruction tests sixteen.

use std::ops::ControlFlow;

use wide::u8x16;

use super::Shape;
use crate::distance::planar::padded;
use crate::index::whole_steps;
use crate::prefetch::{prefetch, prefetch_start};
use crate::segment::Segment;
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
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lowest)
    })
}

/// The edges of one block that may be near enough to a point.
#[derive(Clone, Copy, Default)]
struct Approach<'a> {
    vertices: &'a [Xy],
    edges: u32,
    label: u32,
    point: Xy,
    limit: f64,
}

/// Many points that may be near a line, each its own. All are filtered before a vertex is read, so only the
/// vertices that matter are asked for, and their waits for memory overlap.
#[derive(Default)]
pub(crate) struct Approaches<'a> {
    all: Vec<Approach<'a>>,
    len: usize,
}

impl<'a> Approaches<'a> {
    /// `false` unless `shape` is a line with blocks, and `limit` is finite and more than rounding could hide.
    #[inline]
    pub fn add(&mut self, shape: &'a Shape, point: Xy, limit: f64, label: usize) -> bool {
        let is_plain = (padded(0.0, &shape.bounds)..f64::INFINITY).contains(&limit);
        let Some(blocks) = shape.blocks_of_lines().filter(|_| is_plain) else { return false };
        if self.all.len() < self.len + blocks.blocks.len() {
            self.all.resize(2 * (self.len + blocks.blocks.len()), Approach::default());
        }
        let reach = padded(limit, &shape.bounds);
        let (all, mut len) = (&mut self.all[..], self.len);
        for (first, edges) in blocks.meeting(&Bounds::at(point).expanded(reach, reach)) {
            all[len] =
                Approach { vertices: &shape.vertices[first..], edges, label: label as u32, point, limit };
            len += usize::from(edges != 0);
        }
        self.len = len;
        true
    }

    /// Sets the label of each point that is at most its limit away.
    #[inline]
    pub fn finish(&mut self, is_near: &mut [bool]) {
        let all = &self.all[..std::mem::take(&mut self.len)];
        for Approach { vertices, edges, .. } in all {
            prefetch(vertices, edges.trailing_zeros() as usize);
            prefetch(vertices, (u32::BITS - edges.leading_zeros()) as usize);
        }
        for &Approach { vertices, edges, label, point, limit } in all {
            let nearest =
                |start: usize| Segment { a: vertices[start], b: vertices[start + 1] }.nearest_to(point);
            let is_near = &mut is_near[label as usize];
            *is_near = *is_near || bits(edges).any(|start| point.distance(nearest(start)) <= limit);
        }
    }
}

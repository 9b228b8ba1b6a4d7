//! Finding the edges of a [`Shape`] in a window, by a scan, by edge blocks or by the edge tree.

use std::ops::ControlFlow;

use super::edge_blocks::EdgeBlocks;
use super::edge_tree::{EdgeTree, Run};
use super::{Edge, Path, Shape};
use crate::Bounds;
use crate::primitives::segment::Segment;

/// Up to this many vertices a plain scan beats a tree.
const MAX_SCANNED: usize = 24;
/// A rectangle has fewer vertices than this, and so allocates no edge blocks.
const MIN_VERTICES_FOR_BLOCKS: usize = 6;

impl Shape {
    /// The edge tree, built on first use. `None` for a shape that is small enough to scan.
    pub(super) fn tree(&self) -> Option<&EdgeTree> {
        (self.vertices.len() > MAX_SCANNED).then(|| self.tree.get_or_init(|| EdgeTree::new(self)))
    }

    /// Calls `visit` with each edge in a box that `wanted` accepts, until it breaks.
    ///
    /// `wanted` must be monotonic: if it accepts a box, it must accept every box that contains that one.
    #[inline]
    pub(crate) fn edges_where(
        &self,
        wanted: impl Fn(&Bounds) -> bool,
        mut visit: impl FnMut(Edge) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let mut scan = |run| self.scan(run, &wanted, &mut visit);
        match self.tree() {
            Some(tree) => tree.runs_where(&wanted, &mut scan),
            None => self.whole_runs().try_for_each(scan),
        }
    }

    /// Calls `visit` with each edge whose box meets `window`, until it breaks.
    #[inline]
    pub(crate) fn edges_in(
        &self,
        window: &Bounds,
        visit: impl FnMut(Edge) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        self.search(self.tree(), window, visit)
    }

    /// As [`Shape::edges_in`], for a search that may be the only one: it builds no tree.
    #[inline]
    pub(crate) fn edges_once_in(
        &self,
        window: &Bounds,
        visit: impl FnMut(Edge) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        self.search(self.tree.get(), window, visit)
    }

    #[inline]
    pub(super) fn search(
        &self,
        tree: Option<&EdgeTree>,
        window: &Bounds,
        mut visit: impl FnMut(Edge) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let mut scan = |run| self.scan(run, |bounds| bounds.intersects(window), &mut visit);
        match tree {
            Some(tree) => tree.runs_in(window, &mut scan),
            None => self.whole_runs().try_for_each(scan),
        }
    }

    #[inline]
    fn whole_runs(&self) -> impl Iterator<Item = Run> {
        self.paths.iter().zip(0..).map(|(&Path { start, end, .. }, path)| Run { path, start, end })
    }

    #[inline]
    fn scan(
        &self,
        Run { path, start, end }: Run,
        wanted: impl Fn(&Bounds) -> bool,
        mut visit: impl FnMut(Edge) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        for (ends, start) in self.vertices[start as usize..end as usize].windows(2).zip(start..) {
            let segment = Segment { a: ends[0], b: ends[1] };
            if wanted(&segment.bounds()) {
                visit(Edge { segment, path, is_first: start == self.paths[path as usize].start, start })?;
            }
        }
        ControlFlow::Continue(())
    }

    /// Calls `visit` with each edge whose box intersects `window`, and a few others, until it breaks. This is
    /// a linear scan with a small constant.
    #[inline]
    pub(crate) fn segments_near(
        &self,
        window: &Bounds,
        mut visit: impl FnMut(Segment) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        if self.vertices.len() < MIN_VERTICES_FOR_BLOCKS || window.covers(&self.bounds) {
            return self.edges_once_in(window, |edge| visit(edge.segment));
        }
        let segment = |start: usize| Segment { a: self.vertices[start], b: self.vertices[start + 1] };
        self.blocks.get_or_init(|| EdgeBlocks::new(self)).starts_in(window, |start| visit(segment(start)))
    }
}

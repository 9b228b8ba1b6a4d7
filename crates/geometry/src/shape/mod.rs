//! Prepared geometries.
//!
//! A [`Shape`] starts as flat arrays of vertices and paths, and builds each auxiliary index only once its use
//! justifies the cost. An index changes the speed, never the answer.
//!
//! - [`edge_tree`]: a bounding volume hierarchy over the edges, for segment intersection and distance.
//! - [`edge_blocks`]: quantized edge boxes, scanned with vector instructions, for distances to small shapes.
//! - [`cell_grid`]: a grid for point-in-polygon tests, most of which then read no edge.

mod cell_grid;
mod decode;
mod edge_blocks;
mod edge_search;
mod edge_tree;
mod locate;
mod ray;
mod row_crossings;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;

use self::cell_grid::CellGrid;
pub(crate) use self::cell_grid::LocateBatch;
use self::edge_blocks::EdgeBlocks;
pub(crate) use self::edge_blocks::WithinBatch;
use self::edge_tree::EdgeTree;
use crate::distance::SphericalShape;
use crate::memory::prefetch::prefetch_start;
use crate::primitives::segment::{Segment, orientation};
use crate::{Bounds, Result, Xy};

/// What a shape consists of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub(crate) enum Form {
    #[default]
    Empty,
    Points,
    Lines,
    Area,
    /// A collection of several dimensions, or a `GeometryCollection` of polygons, which may overlap.
    Mixed,
}

/// Where a position lies with respect to a shape.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Location {
    Interior,
    Boundary,
    Exterior,
}

/// A point, line or ring: at least two vertices, so that a point is an edge of no length.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Path {
    start: u32,
    end: u32,
    /// For a hole, the path of its polygon's outer ring. For any other path, its own number.
    shell: u32,
    form: Form,
    pub is_hole: bool,
}

/// An edge, with the path that it belongs to.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Edge {
    pub segment: Segment,
    pub path: u32,
    pub is_first: bool,
    /// The position of its first vertex.
    pub start: u32,
}

/// A geometry as flat arrays of x and y, ready for predicates and distances.
///
/// A shape that is searched builds a tree over its edges, and an area in which many points are located a grid
/// of cells. Both only speed up the same exact answer.
#[derive(Debug, Default)]
// The fields that a distance reads come first, so that they fit in two cache lines.
/// A prepared geometry: flat arrays of x and y, for evaluating predicates and distances.
///
/// A shape that is searched builds a tree over its edges, and a polygon in which many points are located
/// builds a grid of cells. Both give the same exact answers as a scan.
#[repr(C, align(64))]
pub struct Shape {
    pub(crate) form: Form,
    searches: AtomicU32,
    pub(crate) bounds: Bounds,
    vertices: Vec<Xy>,
    blocks: OnceLock<EdgeBlocks>,
    paths: Vec<Path>,
    /// The parts of a [`Form::Mixed`] shape, none of them mixed or empty.
    pub(crate) members: Vec<Shape>,
    tree: OnceLock<EdgeTree>,
    cells: OnceLock<Option<Box<CellGrid>>>,
    interior_on_left: OnceLock<Box<[bool]>>,
    line_ends: OnceLock<Box<[Xy]>>,
    spherical: OnceLock<Box<Result<SphericalShape>>>,
}

impl Shape {
    /// The bounding box.
    pub fn bounds(&self) -> &Bounds {
        &self.bounds
    }

    /// Whether it has no point.
    pub fn is_empty(&self) -> bool {
        self.form == Form::Empty
    }

    pub(crate) fn vertex_count(&self) -> usize {
        self.vertices.len()
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = (&Path, &[Xy])> {
        self.paths.iter().map(|path| (path, &self.vertices[path.start as usize..path.end as usize]))
    }

    /// Prefetches what a scan reads. For a line with edge blocks, [`WithinBatch`] prefetches the few vertices
    /// that it needs.
    #[inline]
    pub(crate) fn prefetch_for_scan(&self) {
        match self.blocks.get() {
            Some(blocks) => blocks.prefetch(),
            None => prefetch_start(&self.paths),
        }
        if self.blocks_of_lines().is_none() {
            prefetch_start(&self.vertices);
        }
    }

    #[inline]
    fn blocks_of_lines(&self) -> Option<&EdgeBlocks> {
        if self.form == Form::Lines { self.blocks.get() } else { None }
    }

    /// The vertex at `position`, if that is on `path`.
    #[inline]
    pub(crate) fn vertex_on(&self, path: u32, position: u32) -> Option<Xy> {
        let Path { start, end, .. } = self.paths[path as usize];
        (start..end).contains(&position).then(|| self.vertices[position as usize])
    }

    /// The first vertex of each path; for [`Form::Points`], the points.
    pub(crate) fn starts(&self) -> impl Iterator<Item = Xy> {
        self.paths().map(|(_, vertices)| vertices[0])
    }

    /// What `path` is: a point, a line or a ring.
    pub(crate) fn form_of(&self, path: u32) -> Form {
        self.paths[path as usize].form
    }

    /// The outer ring of the polygon that `ring` belongs to.
    #[inline]
    pub(crate) fn shell_of(&self, ring: u32) -> u32 {
        self.paths[ring as usize].shell
    }

    /// Whether `edge` is the last of its path.
    pub(crate) fn is_last(&self, edge: &Edge) -> bool {
        edge.start + 2 == self.paths[edge.path as usize].end
    }

    /// This shape with its coordinates taken as longitude and latitude.
    pub(crate) fn spherical(&self) -> Result<&SphericalShape> {
        self.spherical
            .get_or_init(|| Box::new(SphericalShape::new(self)))
            .as_ref()
            .as_ref()
            .map_err(Clone::clone)
    }

    /// The location of a position that is known to lie on an edge.
    pub(crate) fn location_on_edge(&self, p: Xy) -> Location {
        let is_end = || self.line_ends().binary_search_by(|end| end.order(&p)).is_ok();
        if self.form == Form::Area || is_end() { Location::Boundary } else { Location::Interior }
    }

    /// The boundary of lines by the OGC's mod-2 rule, sorted: the points where an odd number of them end.
    pub(crate) fn line_ends(&self) -> &[Xy] {
        if self.form != Form::Lines {
            return &[];
        }
        self.line_ends.get_or_init(|| {
            let mut ends: Vec<Xy> =
                self.paths().flat_map(|(_, line)| [line[0], line[line.len() - 1]]).collect();
            ends.sort_unstable_by(Xy::order);
            ends.chunk_by(Xy::eq).filter(|same| same.len() % 2 == 1).map(|same| same[0]).collect()
        })
    }

    /// Whether an area's interior lies to the left of this ring's edges.
    pub(crate) fn interior_on_left(&self, ring: u32) -> bool {
        let sides = || self.paths().map(|(path, ring)| runs_anticlockwise(ring) != path.is_hole).collect();
        self.interior_on_left.get_or_init(sides)[ring as usize]
    }
}

/// The orientation of a ring, which is that of the turn at its leftmost vertex (the lowest, if several tie).
pub(crate) fn runs_anticlockwise(ring: &[Xy]) -> bool {
    let corners = &ring[..ring.len() - 1];
    let left = Bounds::around_slice(corners, |p| *p).min.x;
    let leftmost = corners.iter().enumerate().filter(|(_, corner)| corner.x == left);
    let at = leftmost.min_by(|a, b| a.1.y.total_cmp(&b.1.y)).map_or(0, |(at, _)| at);
    orientation(corners[(at + corners.len() - 1) % corners.len()], ring[at], ring[at + 1]) > 0
}

#[inline]
pub(crate) fn stop_if(condition: bool) -> ControlFlow<()> {
    if condition { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

//! A geometry decoded for predicates, which prepares itself as it is used.

mod cells;
mod edge_blocks;
mod edge_tree;
mod ray;
mod row_crossings;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use self::cells::CellGrid;
pub(crate) use self::cells::Lookups;
pub(crate) use self::edge_blocks::Approaches;
use self::edge_blocks::EdgeBlocks;
use self::edge_tree::{EdgeTree, Run};
use self::ray::RayCast;
use crate::distance::GlobeShape;
use crate::encoding::wkb::{self, Event};
use crate::pages::will_push;
use crate::prefetch::prefetch_start;
use crate::segment::{Segment, orientation};
use crate::{Bounds, Geometry, Kind, Result, Xy};

/// Up to this many vertices a plain scan beats a tree.
const SCAN_LIMIT: usize = 24;
/// A rectangle stays below this, and so allocates nothing.
const FEWEST_FOR_BLOCKS: usize = 6;

/// An area gets its cells after so many searches: a large one sooner, but not within the test of one pair.
const SEARCHES_BEFORE_CELLS: u32 = 16;
const SEARCHES_BEFORE_CELLS_IF_LARGE: u32 = 5;
const LARGE_VERTICES: usize = 1000;

/// What a shape consists of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub(crate) enum Form {
    #[default]
    Empty,
    Points,
    Lines,
    Area,
    /// A collection of several forms, or of polygons that may overlap.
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
// What a distance reads comes first, and so lies in two cache lines.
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
    globe: OnceLock<Box<Result<GlobeShape>>>,
}

impl Shape {
    /// Decodes WKB or EWKB.
    pub fn from_wkb(wkb: &[u8]) -> Result<Self> {
        let mut shape = Self::default();
        shape.load(wkb)?;
        Ok(shape)
    }

    /// Replaces this shape, keeping its buffers.
    pub fn load(&mut self, wkb: &[u8]) -> Result<()> {
        self.clear();
        self.vertices.reserve(wkb.len() / 16 + 1);
        let (mut kind, mut rings, mut is_collection) = (Kind::Point, 0, false);
        wkb::walk(wkb, |event| match event {
            Event::Open(opened) => {
                (kind, rings) = (opened, 0);
                is_collection |= opened == Kind::GeometryCollection;
            }
            Event::Path(path) => {
                let form = match kind {
                    Kind::Point => Form::Points,
                    Kind::LineString => Form::Lines,
                    _ => Form::Area,
                };
                let second_polygon = is_collection && form == Form::Area && rings == 0;
                let mixes = self.form != Form::Empty && (self.form != form || second_polygon);
                self.form = if mixes { Form::Mixed } else { form };
                will_push(&mut self.vertices, path.xy().len());
                path.copy_into(&mut self.vertices);
                self.end_path(form, rings > 0);
                rings += 1;
            }
            Event::Close => {}
        })?;
        if self.form == Form::Lines && self.paths().all(|(_, line)| line[0] == line[1]) {
            self.form = Form::Points;
        }
        if self.form == Form::Mixed {
            let whole = Geometry::from_wkb(wkb)?.body;
            for part in whole.primitives().into_iter().filter(|part| !part.is_empty()) {
                self.members.push(Self::from_wkb(&Geometry::flat(part.clone()).to_wkb())?);
            }
        }
        Ok(())
    }

    /// Becomes the point or the rectangle that fills `bounds`.
    pub(crate) fn load_box(&mut self, bounds: &Bounds) {
        self.clear();
        self.form = if bounds.min == bounds.max { Form::Points } else { Form::Area };
        let ring = bounds.ring().map(Xy::without_negative_zero);
        self.vertices.extend(&ring[..if self.form == Form::Area { ring.len() } else { 1 }]);
        self.end_path(self.form, false);
    }

    fn clear(&mut self) {
        let (mut vertices, mut paths) = (std::mem::take(&mut self.vertices), std::mem::take(&mut self.paths));
        vertices.clear();
        paths.clear();
        *self = Self { vertices, paths, ..Self::default() };
    }

    /// Makes a path of the vertices that belong to none yet.
    fn end_path(&mut self, form: Form, is_hole: bool) {
        let start = self.paths.last().map_or(0, |last| last.end as usize);
        let path = &self.vertices[start..];
        self.bounds = self.bounds.union(&Bounds::around_many(path, |p| *p));
        // Repeats are rare, and looking for any is quicker than leaving them out.
        if path.windows(2).fold(false, |any, ends| any | (ends[0].x == ends[1].x) & (ends[0].y == ends[1].y))
        {
            let mut path = self.vertices.split_off(start);
            path.dedup();
            self.vertices.extend(path);
        }
        if self.vertices.len() == start + 1 {
            self.vertices.push(self.vertices[start]);
        }
        let shell = match self.paths.last() {
            Some(previous) if is_hole => previous.shell,
            _ => self.paths.len() as u32,
        };
        self.paths.push(Path { start: start as u32, end: self.vertices.len() as u32, shell, form, is_hole });
    }

    /// The box around it.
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

    /// Of a line with blocks, [`Approaches`] asks for just the vertices that it needs.
    #[inline]
    pub(crate) fn prepare_for_scan(&self) {
        self.blocks.get().map_or_else(|| prefetch_start(&self.paths), EdgeBlocks::prepare);
        if self.blocks_of_lines().is_none() {
            prefetch_start(&self.vertices);
        }
    }

    #[inline]
    fn blocks_of_lines(&self) -> Option<&EdgeBlocks> {
        self.blocks.get().filter(|_| self.form == Form::Lines)
    }

    /// Shows `visit` each edge whose box meets `window` and a few more, until it breaks. It takes time in
    /// proportion to all edges, though little.
    #[inline]
    pub(crate) fn segments_near(
        &self,
        window: &Bounds,
        mut visit: impl FnMut(Segment) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        if self.vertices.len() < FEWEST_FOR_BLOCKS || window.covers(&self.bounds) {
            return self.edges_once_in(window, |edge| visit(edge.segment));
        }
        let segment = |start: usize| Segment { a: self.vertices[start], b: self.vertices[start + 1] };
        self.blocks.get_or_init(|| EdgeBlocks::new(self)).starts_in(window, |start| visit(segment(start)))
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

    /// Whether its path ends with `edge`.
    pub(crate) fn is_last(&self, edge: &Edge) -> bool {
        edge.start + 2 == self.paths[edge.path as usize].end
    }

    /// This shape with its coordinates taken as longitude and latitude.
    pub(crate) fn globe(&self) -> Result<&GlobeShape> {
        self.globe.get_or_init(|| Box::new(GlobeShape::new(self))).as_ref().as_ref().map_err(Clone::clone)
    }

    fn tree(&self) -> Option<&EdgeTree> {
        (self.vertices.len() > SCAN_LIMIT).then(|| self.tree.get_or_init(|| EdgeTree::new(self)))
    }

    /// Shows `visit` each edge in a box that `wanted` accepts, until it breaks.
    ///
    /// `wanted` must accept every box around one that it accepts.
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

    /// Shows `visit` each edge whose box meets `window`, until it breaks.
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
    fn search(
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

    /// The cell grid of an area, once it has been searched often enough to repay building one.
    #[inline]
    fn cells(&self) -> Option<&CellGrid> {
        if let Some(cells) = self.cells.get() {
            return cells.as_deref();
        }
        let due = if self.vertices.len() > LARGE_VERTICES {
            SEARCHES_BEFORE_CELLS_IF_LARGE
        } else {
            SEARCHES_BEFORE_CELLS
        };
        let repaid = self.searches.fetch_add(1, Relaxed) == due;
        // Exactly one thread builds it, while the others go on without.
        repaid.then(|| self.cells.get_or_init(|| CellGrid::new(self).map(Box::new)).as_deref())?
    }

    /// Where `p` lies. Not for [`Form::Mixed`].
    ///
    /// Where the polygons of a multipolygon overlap, the first that `p` is not outside of decides, as in PostGIS.
    #[inline]
    pub(crate) fn locate(&self, p: Xy) -> Location {
        if !self.bounds.holds(p) {
            return Location::Exterior;
        }
        if self.form == Form::Area {
            let found = self.cells().and_then(|cells| cells.locate(p, &self.vertices));
            return found.unwrap_or_else(|| self.cast_ray(p));
        }
        let on_edge = self.edges_in(&Bounds::at(p), |edge| stop_if(edge.segment.holds(p)));
        if on_edge.is_break() { self.location_on_edge(p) } else { Location::Exterior }
    }

    #[inline(never)]
    fn cast_ray(&self, p: Xy) -> Location {
        let ray = Bounds::new(p.x, p.y, f64::INFINITY, p.y);
        // No tree is built unless the cells have turned out to be no help.
        let tree = if self.cells.get().is_some() { self.tree() } else { self.tree.get() };
        let mut cast = RayCast::new();
        let _ =
            self.search(tree, &ray, |edge| cast.add(edge.segment.ray_hit(p), || self.shell_of(edge.path)));
        cast.location()
    }

    /// The location of all of `window`, if this is an area whose boundary stays clear of it.
    pub(crate) fn locate_box(&self, window: &Bounds) -> Option<Location> {
        let is_settled = self.form == Form::Area && self.bounds.covers(window) && self.is_clear_of(window);
        is_settled.then(|| self.locate(window.min))
    }

    /// `true` only if no edge of an area meets `window`, and mostly so if none comes near it.
    pub(crate) fn is_clear_of(&self, window: &Bounds) -> bool {
        if self.cells().is_none() && self.cells.get().is_none() {
            // The cells will soon be there, and may spare the tree.
            return self.edges_once_in(window, |_| ControlFlow::Break(())).is_continue();
        }
        !self.any_edge_in(window, |_| true)
    }

    /// Whether `test` holds for an edge whose box meets `window`. One that does not itself meet it may be left out.
    #[inline]
    pub(crate) fn any_edge_in(&self, window: &Bounds, test: impl Fn(&Segment) -> bool) -> bool {
        let passes = |edge: Segment| edge.bounds().intersects(window) && test(&edge);
        let cells = self.cells.get().and_then(Option::as_deref);
        cells
            .and_then(|cells| cells.any_edge_in(window, &self.vertices, passes))
            .unwrap_or_else(|| self.edges_in(window, |edge| stop_if(test(&edge.segment))).is_break())
    }

    /// The location of a position that is known to lie on an edge.
    pub(crate) fn location_on_edge(&self, p: Xy) -> Location {
        let is_end = || self.line_ends().binary_search_by(|end| end.order(&p)).is_ok();
        if self.form == Form::Area || is_end() { Location::Boundary } else { Location::Interior }
    }

    /// The boundary of lines, sorted: the positions where an odd number of them end.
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

/// A ring turns the way that it does at its lowest, leftmost vertex.
pub(crate) fn runs_anticlockwise(ring: &[Xy]) -> bool {
    let corners = &ring[..ring.len() - 1];
    let left = Bounds::around_many(corners, |p| *p).min.x;
    let leftmost = corners.iter().enumerate().filter(|(_, corner)| corner.x == left);
    let at = leftmost.min_by(|a, b| a.1.y.total_cmp(&b.1.y)).map_or(0, |(at, _)| at);
    orientation(corners[(at + corners.len() - 1) % corners.len()], ring[at], ring[at + 1]) > 0
}

#[inline]
pub(crate) fn stop_if(condition: bool) -> ControlFlow<()> {
    if condition { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

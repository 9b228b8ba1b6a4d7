//! A grid over an area whose cells are inside, outside or on its boundary.
//!
//! Boundary cells that follow each other in a row form a *span*. An edge meets a row in one span
//! only, and the cell after a span is wholly inside or outside. So a point in a span is located by
//! counting crossings with that span's edges alone.

use super::{Location, Shape};
use crate::index::Axis;
use crate::prefetch::prefetch;
use crate::segment::{RayHit, Segment};
use crate::{Bounds, Xy};

const CELLS_PER_VERTEX: usize = 3;
const CELL_LIMITS: (usize, usize) = (256, 1 << 21);
/// In cells; far more than the rounding error of a position within the grid.
const MARGIN: f64 = 1e-6;
const OUTSIDE: u32 = 0;
const INSIDE: u32 = 1;
/// Any higher cell value is this plus an index into `boundary`.
const BOUNDARY: u32 = 2;

#[derive(Debug)]
struct BoundaryCell {
    /// The edges of the span that end in this cell or right of it.
    edges: std::ops::Range<u32>,
    inside_after_span: bool,
}

/// The cells of one row that an edge passes through.
#[derive(Clone, Copy, Default)]
struct Piece {
    first: u32,
    last: u32,
    edge: u32,
}

#[derive(Debug)]
pub(super) struct CellGrid {
    columns: Axis,
    rows: Axis,
    cells: Vec<u32>,
    boundary: Vec<BoundaryCell>,
    /// Each edge by the index of its first vertex.
    edges: Vec<u32>,
}

impl CellGrid {
    /// `None` where the coordinates are too coarse or too wild for a grid.
    pub fn new(shape: &Shape) -> Option<Self> {
        let wanted = (shape.vertices.len() * CELLS_PER_VERTEX).clamp(CELL_LIMITS.0, CELL_LIMITS.1);
        let side = (shape.bounds.width() * shape.bounds.height() / wanted as f64).sqrt();
        if !side.is_normal() || shape.vertices.iter().any(|p| p.x.is_nan() || p.y.is_nan()) {
            return None;
        }
        let (columns, rows) = Axis::pair(&shape.bounds, side, side, wanted);
        let cells = vec![OUTSIDE; columns.cells() * rows.cells()];
        let mut grid = Self { columns, rows, cells, boundary: Vec::new(), edges: Vec::new() };
        let mut by_row = grid.pieces(shape)?;
        grid.edges.reserve_exact(by_row.iter().map(Vec::len).sum());
        for (row, pieces) in by_row.iter_mut().enumerate() {
            grid.fill_row(row, pieces, &shape.vertices)?;
        }
        grid.boundary.shrink_to_fit();
        Some(grid)
    }

    fn pieces(&self, shape: &Shape) -> Option<Vec<Vec<Piece>>> {
        let mut by_row = vec![Vec::new(); self.rows.cells()];
        // Thousands of edges that each span the whole area would fill the memory.
        let mut budget = 16 * shape.vertices.len() + 4096;
        for edge in shape.paths.iter().flat_map(|path| path.start..path.end - 1) {
            let (a, b) = (shape.vertices[edge as usize], shape.vertices[edge as usize + 1]);
            let (low, high) = if a.y <= b.y { (a, b) } else { (b, a) };
            let (first, last) = (self.columns.cell(a.x.min(b.x)), self.columns.cell(a.x.max(b.x)));
            let (bottom, top) = (self.rows.cell(low.y), self.rows.cell(high.y));
            budget = budget.checked_sub(top - bottom + 1)?;
            let (x0, y0) = (self.columns.scaled(low.x), self.rows.scaled(low.y));
            let slope = (self.columns.scaled(high.x) - x0) / (self.rows.scaled(high.y) - y0);
            for (row, pieces) in by_row.iter_mut().enumerate().take(top + 1).skip(bottom) {
                let (mut first, mut last) = (first, last);
                if top - bottom > 1 {
                    let enters = x0 + (row as f64 - MARGIN - y0) * slope;
                    let leaves = x0 + (row as f64 + 1.0 + MARGIN - y0) * slope;
                    first = ((enters.min(leaves) - MARGIN) as usize).clamp(first, last);
                    last = ((enters.max(leaves) + MARGIN) as usize).clamp(first, last);
                }
                pieces.push(Piece { first: first as u32, last: last as u32, edge });
            }
        }
        Some(by_row)
    }

    /// Sweeps a row from its right end, which is outside.
    fn fill_row(&mut self, row: usize, pieces: &mut [Piece], vertices: &[Xy]) -> Option<()> {
        let y = self.rows.middle(row)?;
        let width = self.columns.cells();
        let cells = &mut self.cells[row * width..][..width];
        pieces.sort_unstable_by_key(|piece| std::cmp::Reverse(piece.last));
        let (mut inside, mut unfilled, mut rest) = (false, width, &*pieces);
        while let Some(rightmost) = rest.first() {
            let (mut first, last) = (rightmost.first, rightmost.last);
            let joins_span = |piece: &&Piece| {
                let joins = piece.last + 1 >= first;
                first = if joins { first.min(piece.first) } else { first };
                joins
            };
            let span;
            (span, rest) = rest.split_at(rest.iter().take_while(joins_span).count());
            cells[last as usize + 1..unfilled].fill(if inside { INSIDE } else { OUTSIDE });
            unfilled = first as usize;

            let start = self.edges.len() as u32;
            self.edges.extend(span.iter().map(|piece| piece.edge));
            for column in first..=last {
                let reaching = span.partition_point(|piece| piece.last >= column) as u32;
                cells[column as usize] = BOUNDARY + self.boundary.len() as u32;
                self.boundary
                    .push(BoundaryCell { edges: start..start + reaching, inside_after_span: inside });
            }
            for piece in span {
                inside ^= (vertices[piece.edge as usize].y > y) != (vertices[piece.edge as usize + 1].y > y);
            }
        }
        Some(())
    }

    /// `p` must lie in the area's box.
    #[inline]
    pub fn locate(&self, p: Xy, vertices: &[Xy]) -> Location {
        match self.cells[self.cell_of(p)] {
            OUTSIDE => Location::Exterior,
            INSIDE => Location::Interior,
            cell => self.locate_in(&self.boundary[(cell - BOUNDARY) as usize], p, vertices),
        }
    }

    #[inline]
    fn cell_of(&self, p: Xy) -> usize {
        self.rows.cell(p.y) * self.columns.cells() + self.columns.cell(p.x)
    }

    #[inline]
    fn locate_in(&self, cell: &BoundaryCell, p: Xy, vertices: &[Xy]) -> Location {
        let mut inside = cell.inside_after_span;
        for &edge in &self.edges[cell.edges.start as usize..cell.edges.end as usize] {
            match (Segment { a: vertices[edge as usize], b: vertices[edge as usize + 1] }).ray_hit(p) {
                RayHit::Miss => {}
                RayHit::Crosses => inside = !inside,
                RayHit::HoldsPoint => return Location::Boundary,
            }
        }
        if inside { Location::Interior } else { Location::Exterior }
    }

    /// The location of a small `window` within the area's box, if it meets no boundary cell.
    pub fn locate_box(&self, window: &Bounds) -> Option<Location> {
        let (left, right) = (self.columns.cell(window.min.x), self.columns.cell(window.max.x));
        let (bottom, top) = (self.rows.cell(window.min.y), self.rows.cell(window.max.y));
        let row = |row: usize| &self.cells[row * self.columns.cells()..][left..=right];
        let state = row(bottom)[0];
        let few = (right - left + 1) * (top - bottom + 1) <= 256;
        let settled = few && state < BOUNDARY && (bottom..=top).flat_map(row).all(|&cell| cell == state);
        settled.then_some(if state == INSIDE { Location::Interior } else { Location::Exterior })
    }
}

#[derive(Clone, Copy)]
struct Lookup<'a> {
    grid: &'a CellGrid,
    area: &'a Shape,
    point: Xy,
    /// The cell at first, and later its place among the boundary cells.
    place: u32,
    label: u32,
}

/// Many points to locate, each in an area of its own. Each step is taken for all before the next, so
/// that their waits for memory overlap.
#[derive(Default)]
pub(crate) struct Lookups<'a>(Vec<Lookup<'a>>);

impl<'a> Lookups<'a> {
    /// `false` if `area` has no cells yet, or its box does not hold the point.
    #[inline]
    pub fn add(&mut self, area: &'a Shape, point: Xy, label: usize) -> bool {
        let Some(grid) = area.cells.get().and_then(Option::as_deref).filter(|_| area.bounds.holds(point))
        else {
            return false;
        };
        let cell = grid.cell_of(point);
        prefetch(&grid.cells, cell);
        self.0.push(Lookup { grid, area, point, place: cell as u32, label: label as u32 });
        true
    }

    /// Tells the location of each by its label. One may be told twice, and then the second counts.
    #[inline]
    pub fn finish(&mut self, mut tell: impl FnMut(usize, Location)) {
        let mut open = 0;
        for at in 0..self.0.len() {
            let lookup = self.0[at];
            let cell = lookup.grid.cells[lookup.place as usize];
            tell(
                lookup.label as usize,
                std::hint::select_unpredictable(cell == INSIDE, Location::Interior, Location::Exterior),
            );
            self.0[open] = Lookup { place: cell.wrapping_sub(BOUNDARY), ..lookup };
            open += usize::from(cell >= BOUNDARY);
        }
        let open =
            || self.0[..open].iter().map(|lookup| (lookup, &lookup.grid.boundary[lookup.place as usize]));
        open().for_each(|(lookup, _)| prefetch(&lookup.grid.boundary, lookup.place as usize));
        for (lookup, cell) in open() {
            [cell.edges.start, cell.edges.end - 1]
                .into_iter()
                .for_each(|at| prefetch(&lookup.grid.edges, at as usize));
        }
        for (lookup, cell) in open() {
            let edges = &lookup.grid.edges[cell.edges.start as usize..cell.edges.end as usize];
            (0..4).for_each(|i| prefetch(&lookup.area.vertices, edges[(edges.len() - 1) * i / 3] as usize));
        }
        open().for_each(|(lookup, cell)| {
            tell(lookup.label as usize, lookup.grid.locate_in(cell, lookup.point, &lookup.area.vertices))
        });
        self.0.clear();
    }
}

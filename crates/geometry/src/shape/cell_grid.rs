//! A grid over a polygon for point-in-polygon tests, in which each cell is inside, outside or on the
//! boundary.
//!
//! By the even-odd rule, a point is inside if an odd number of edges cross the ray to its right. The grid
//! precomputes that parity for the edges beyond each cell, so only the edges in the point's own cell are
//! tested, and most cells have none.
//!
//! The precomputed part works because the edges to the right of a cell form chains, and a chain crosses the
//! ray an odd number of times exactly if one of its ends lies above the point and the other does not. Each
//! such end is of one of two kinds:
//!
//! - Outside the cell's row. The end is then above or below the whole cell, and is counted in the cell's
//!   flag.
//! - Shared with one of the cell's own chains. The end is then compared with the point during the lookup.
//!
//! The polygons of a multipolygon may overlap, so each has its own parity. A cell lists its chains polygon by
//! polygon, from the last polygon to the first.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::row_crossings::{Place, RowCrossings};
use super::{Location, Shape};
use crate::index::Axis;
use crate::memory::pages::reserve_and_prefault;
use crate::memory::prefetch::prefetch;
use crate::primitives::segment::{RayHit, Segment};
use crate::{Bounds, Xy};

const CELLS_PER_VERTEX: usize = 2;
const MIN_CELLS: usize = 256;
const MAX_CELLS: usize = 1 << 21;
/// Bounds the memory for polygons with many edges that each span the whole grid.
const MAX_CHAINS_PER_VERTEX: usize = 15;
/// A search of more cells or vertices than these is quicker in the edge tree.
const MAX_SEARCHED_CELLS: usize = 1024;
const MAX_SEARCHED_VERTICES: usize = 512;
/// A safety margin in cells, far larger than the rounding error of a position in the grid.
const MARGIN: f64 = 1e-6;
const NO_CHAIN: u32 = 0;

/// The head of a list of chains, with two flags in its lowest bits.
#[derive(Debug, Clone, Copy, Default)]
struct Cell(u32);

impl Cell {
    /// The precomputed parity of the polygon at the head of the list.
    const ODD: u32 = 1;
    /// Only in [`Chain::next`]: the rest of the list belongs to earlier polygons.
    const EARLIER_POLYGON: u32 = 2;
    const FLAG_BITS: u32 = 2;

    #[inline]
    fn chain(self) -> u32 {
        self.0 >> Self::FLAG_BITS
    }

    #[inline]
    fn is_odd(self) -> bool {
        self.0 & Self::ODD != 0
    }

    #[inline]
    fn is_earlier_polygon(self) -> bool {
        self.0 & Self::EARLIER_POLYGON != 0
    }
}

/// Consecutive edges that pass through one cell, given by their first and last vertex.
#[derive(Debug, Clone, Copy, Default)]
struct Chain {
    from: u32,
    to: u32,
    /// The rest of the cell's list.
    next: Cell,
}

/// The polygon that is being added to a grid.
struct Polygon {
    first_chain: u32,
    crossings: RowCrossings,
}

#[derive(Debug)]
pub(super) struct CellGrid {
    columns: Axis,
    rows: Axis,
    cells: Vec<Cell>,
    chains: Vec<Chain>,
}

/// The location in one polygon, or `otherwise` for a point outside it.
#[inline]
fn location(is_on_edge: bool, is_inside: bool, otherwise: Location) -> Location {
    if is_on_edge {
        Location::Boundary
    } else {
        select_unpredictable(is_inside, Location::Interior, otherwise)
    }
}

impl CellGrid {
    /// `None` for a degenerate extent, NaN coordinates, or too many long edges.
    pub fn new(shape: &Shape) -> Option<Self> {
        let wanted = (shape.vertices.len() * CELLS_PER_VERTEX).clamp(MIN_CELLS, MAX_CELLS);
        let side = (shape.bounds.width() * shape.bounds.height() / wanted as f64).sqrt();
        if !side.is_normal() || shape.vertices.iter().fold(false, |any, p| any | p.x.is_nan() | p.y.is_nan())
        {
            return None;
        }
        let (columns, rows) = Axis::pair(&shape.bounds, side, side, wanted);
        let mut cells = Vec::new();
        let count = columns.cells() * rows.cells();
        reserve_and_prefault(&mut cells, count);
        cells.resize(count, Cell::default());
        let mut grid = Self { columns, rows, cells, chains: Vec::with_capacity(shape.vertices.len() / 2) };
        grid.chains.push(Chain::default());
        let max_chains = (MAX_CHAINS_PER_VERTEX * shape.vertices.len() + 4096).min(1 << 29);
        let crossings = RowCrossings::new(columns.cells(), rows.cells());
        let mut polygon = Polygon { first_chain: NO_CHAIN, crossings };
        for rings in shape.paths.chunk_by(|a, b| a.shell == b.shell) {
            let first_chain = grid.chains.len() as u32;
            polygon.first_chain = first_chain;
            for path in rings {
                let ring = &shape.vertices[path.start as usize..path.end as usize];
                grid.add_ring(ring, path.start, &mut polygon, max_chains)?;
            }
            polygon.crossings.drain(|cells| grid.mark_odd(cells, first_chain));
            if grid.chains.len() > max_chains {
                return None;
            }
        }
        grid.chains.shrink_to_fit();
        Some(grid)
    }

    fn add_ring(&mut self, ring: &[Xy], first: u32, polygon: &mut Polygon, max_chains: usize) -> Option<()> {
        let mut place = self.place_of(ring[0]);
        let mut from = first;
        for (ends, start) in ring.windows(2).zip(first..) {
            let next = self.place_of(ends[1]);
            if next == place {
                continue;
            }
            self.add_chain(self.index_of(place), from, start + 1, polygon.first_chain);
            if place.0.abs_diff(next.0) + place.1.abs_diff(next.1) > 1 {
                self.add_long_edge([(ends[0], place), (ends[1], next)], start, polygon);
                if self.chains.len() > max_chains {
                    return None;
                }
            } else if place.1 != next.1 {
                polygon.crossings.add((place.0, place.1.min(next.1)));
            }
            place = next;
            from = start;
        }
        self.add_chain(self.index_of(place), from, first + ring.len() as u32 - 1, polygon.first_chain);
        Some(())
    }

    /// Lists an edge in the cells between those of its ends.
    fn add_long_edge(&mut self, [a, b]: [(Xy, Place); 2], start: u32, polygon: &mut Polygon) {
        let ((low, low_place), (high, high_place)) = if a.0.y <= b.0.y { (a, b) } else { (b, a) };
        let left = low_place.0.min(high_place.0);
        let right = low_place.0.max(high_place.0);
        let x0 = self.columns.scaled(low.x);
        let y0 = self.rows.scaled(low.y);
        let slope = (self.columns.scaled(high.x) - x0) / (self.rows.scaled(high.y) - y0);
        for row in low_place.1..high_place.1 + 1 {
            let mut first = left;
            let mut last = right;
            if high_place.1 - low_place.1 > 1 {
                let enters = x0 + (row as f64 - MARGIN - y0) * slope;
                let leaves = x0 + (row as f64 + 1.0 + MARGIN - y0) * slope;
                first = ((enters.min(leaves) - MARGIN) as usize).clamp(left, right);
                last = ((enters.max(leaves) + MARGIN) as usize).clamp(first, right);
            }
            for place in (first..last + 1).map(|column| (column, row)) {
                if place != low_place && place != high_place {
                    self.add_chain(self.index_of(place), start, start + 1, polygon.first_chain);
                }
            }
            if row < high_place.1 {
                polygon.crossings.add((high_place.0.clamp(first, last + 1), row));
            }
        }
    }

    /// Puts a chain at the head of a cell, for the polygon whose chains begin at `first_chain`.
    #[inline]
    fn add_chain(&mut self, at: usize, from: u32, to: u32, first_chain: u32) {
        let rest = self.cells[at];
        let is_earlier = (rest.0 != 0) & (rest.chain() < first_chain);
        let next = Cell(rest.0 | (u32::from(is_earlier) * Cell::EARLIER_POLYGON));
        self.cells[at] = Cell((self.chains.len() as u32) << Cell::FLAG_BITS);
        self.chains.push(Chain { from, to, next });
    }

    /// Notes an odd count in `cells` for the polygon whose chains begin at `first_chain`.
    #[inline]
    fn mark_odd(&mut self, cells: Range<usize>, first_chain: u32) {
        for at in cells {
            if (NO_CHAIN + 1..first_chain).contains(&self.cells[at].chain()) {
                // The flag is taken by an earlier polygon. A chain without edges gives this one its own.
                self.add_chain(at, 0, 0, first_chain);
            }
            self.cells[at].0 |= Cell::ODD;
        }
    }

    #[inline]
    fn place_of(&self, p: Xy) -> Place {
        (self.columns.cell(p.x), self.rows.cell(p.y))
    }

    #[inline]
    fn index_of(&self, (column, row): Place) -> usize {
        row * self.columns.cells() + column
    }

    /// The vertices of each chain in `cell`, and what follows it.
    #[inline]
    fn chains_in<'a>(&'a self, cell: Cell, vertices: &'a [Xy]) -> impl Iterator<Item = (&'a [Xy], Cell)> {
        let mut at = cell.chain();
        std::iter::from_fn(move || {
            if at == NO_CHAIN {
                return None;
            }
            let Chain { from, to, next } = *self.chains.get(at as usize)?;
            at = next.chain();
            Some((&vertices[from as usize..to as usize + 1], next))
        })
    }

    /// Locates `p`, which must lie in the area's bounding box. `None` if its cell has too many edges.
    #[inline]
    pub fn locate(&self, p: Xy, vertices: &[Xy]) -> Option<Location> {
        self.locate_in(self.cells[self.index_of(self.place_of(p))], p, vertices)
    }

    #[inline]
    fn locate_in(&self, cell: Cell, p: Xy, vertices: &[Xy]) -> Option<Location> {
        let column = self.columns.cell(p.x);
        let mut budget = MAX_SEARCHED_VERTICES;
        let mut is_inside = cell.is_odd();
        let mut is_on_edge = false;
        let mut in_later_polygons = Location::Exterior;
        for (chain, next) in self.chains_in(cell, vertices) {
            budget = budget.checked_sub(chain.len())?;
            for end in [chain[0], chain[chain.len() - 1]] {
                is_inside ^= (self.columns.cell(end.x) > column) & (end.y > p.y);
            }
            for ends in chain.windows(2) {
                match (Segment { a: ends[0], b: ends[1] }).ray_hit(p) {
                    RayHit::HoldsPoint => {
                        is_on_edge = true;
                        break;
                    }
                    hit => is_inside ^= hit == RayHit::Crosses,
                }
            }
            if next.is_earlier_polygon() {
                in_later_polygons = location(is_on_edge, is_inside, in_later_polygons);
                is_inside = next.is_odd();
                is_on_edge = false;
            }
        }
        Some(location(is_on_edge, is_inside, in_later_polygons))
    }

    /// Whether `test` holds for an edge in the cells of `window`. `None` if those are too many, or crowded.
    #[inline]
    pub fn any_edge_in(
        &self,
        window: &Bounds,
        vertices: &[Xy],
        test: impl Fn(Segment) -> bool,
    ) -> Option<bool> {
        let (left, bottom) = self.place_of(window.min);
        let (right, top) = self.place_of(window.max);
        let width = right.checked_sub(left)? + 1;
        let height = top.checked_sub(bottom)? + 1;
        if width * height > MAX_SEARCHED_CELLS {
            return None;
        }
        let mut budget = MAX_SEARCHED_VERTICES;
        for row in bottom..top + 1 {
            let cells = self.cells[self.index_of((left, row))..][..width].iter();
            for &cell in cells.filter(|cell| cell.chain() != NO_CHAIN) {
                for (chain, _) in self.chains_in(cell, vertices) {
                    budget = budget.checked_sub(chain.len())?;
                    if chain.windows(2).any(|ends| test(Segment { a: ends[0], b: ends[1] })) {
                        return Some(true);
                    }
                }
            }
        }
        Some(false)
    }
}

#[derive(Clone, Copy)]
struct PointLookup<'a> {
    grid: &'a CellGrid,
    area: &'a Shape,
    point: Xy,
    cell: &'a Cell,
    label: u32,
}

/// A batch of point-in-polygon tests, each with its own polygon. Each stage runs for the whole batch before
/// the next, so that the cache misses overlap.
#[derive(Default)]
pub(crate) struct LocateBatch<'a>(Vec<PointLookup<'a>>);

impl<'a> LocateBatch<'a> {
    /// Queues a test. Returns `false` instead if `area` has no cell grid yet, or its box does not contain the
    /// point.
    #[inline]
    pub fn add(&mut self, area: &'a Shape, point: Xy, label: usize) -> bool {
        let Some(grid) = area.cells.get().and_then(Option::as_deref) else { return false };
        if !area.bounds.holds(point) {
            return false;
        }
        let at = grid.index_of(grid.place_of(point));
        prefetch(&grid.cells, at);
        self.0.push(PointLookup { grid, area, point, cell: &grid.cells[at], label: label as u32 });
        true
    }

    /// Calls `report` with each label and its location. A label may be reported twice, and the second report
    /// is final.
    #[inline]
    pub fn finish(&mut self, mut report: impl FnMut(usize, Location)) {
        let mut open = 0;
        for at in 0..self.0.len() {
            let lookup = self.0[at];
            report(lookup.label as usize, location(false, lookup.cell.is_odd(), Location::Exterior));
            self.0[open] = lookup;
            open += usize::from(lookup.cell.chain() != NO_CHAIN);
        }
        let open = &self.0[..open];
        open.iter().for_each(|lookup| prefetch(&lookup.grid.chains, lookup.cell.chain() as usize));
        for PointLookup { grid, area, cell, .. } in open {
            let Chain { from, to, next } = grid.chains[cell.chain() as usize];
            [from, to].into_iter().for_each(|end| prefetch(&area.vertices, end as usize));
            prefetch(&grid.chains, next.chain() as usize);
        }
        for PointLookup { grid, area, point, cell, label } in open {
            let found = grid.locate_in(**cell, *point, &area.vertices);
            report(*label as usize, found.unwrap_or_else(|| area.cast_ray(*point)));
        }
        self.0.clear();
    }
}

//! Locating points and boxes in a [`Shape`]: by its cell grid once that exists, and otherwise by ray casting.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;

use super::cell_grid::CellGrid;
use super::ray::RayCast;
use super::{Form, Location, Shape, stop_if};
use crate::primitives::segment::Segment;
use crate::{Bounds, Xy};

/// The number of searches after which an area builds its cell grid. A large area builds it sooner, but never
/// within the test of a single pair.
const SEARCHES_BEFORE_CELLS: u32 = 16;
const SEARCHES_BEFORE_CELLS_IF_LARGE: u32 = 5;
const LARGE_VERTICES: usize = 1000;

impl Shape {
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
        // Exactly one thread builds the grid. The others continue without it instead of waiting.
        if repaid { self.cells.get_or_init(|| CellGrid::new(self).map(Box::new)).as_deref() } else { None }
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
    pub(super) fn cast_ray(&self, p: Xy) -> Location {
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

    /// Whether no edge of an area intersects `window`. Conservative: an edge that only comes near may give
    /// `false`.
    pub(crate) fn is_clear_of(&self, window: &Bounds) -> bool {
        if self.cells().is_none() && self.cells.get().is_none() {
            // The cell grid will soon be built, and may make the edge tree unnecessary.
            return self.edges_once_in(window, |_| ControlFlow::Break(())).is_continue();
        }
        !self.any_edge_in(window, |_| true)
    }

    /// Whether `test` holds for an edge whose box intersects `window`. An edge that itself misses the window
    /// may be skipped.
    #[inline]
    pub(crate) fn any_edge_in(&self, window: &Bounds, test: impl Fn(&Segment) -> bool) -> bool {
        let passes = |edge: Segment| edge.bounds().intersects(window) && test(&edge);
        let cells = self.cells.get().and_then(Option::as_deref);
        cells
            .and_then(|cells| cells.any_edge_in(window, &self.vertices, passes))
            .unwrap_or_else(|| self.edges_in(window, |edge| stop_if(test(&edge.segment))).is_break())
    }
}

//! Clipping polygons to a tile, and making them valid on its grid.
//!
//! Each ring is clipped by itself (Sutherland and Hodgman) and snap rounded. An overlay on integers then builds
//! polygons of what the rings enclose an odd number of times, as in PostGIS.

use std::cmp::Reverse;

use i_overlay::core::fill_rule::FillRule;
use i_overlay::core::overlay::{Overlay, ShapeType};
use i_overlay::core::overlay_rule::OverlayRule;
use i_overlay::i_float::int::point::IntPoint;

use super::lines::{Side, simplified};
use super::refuse;
use crate::{Body, Bounds, Result, Vertex, Xy};

/// The overlay's arithmetic is exact within this range.
const MAX_COORDINATE: f64 = (1 << 29) as f64;

/// A point of the grid, as x and y.
type Cell = (i64, i64);

/// The valid polygons that cover `polygons` within `window`. With y pointing down, shells run clockwise.
pub(super) fn clipped(polygons: &[&Body], window: Option<Bounds>) -> Result<Vec<Body>> {
    let mut rings = Vec::new();
    let mut around_shells = Bounds::EMPTY;
    for polygon in polygons {
        let mut own = polygon.paths().into_iter().map(simplified);
        if let Some(shell) = own.next().filter(|shell| shell.len() >= 4) {
            around_shells = around_shells.union(&Bounds::around(shell.iter().map(Vertex::xy)));
            rings.push(shell);
            rings.extend(own.filter(|hole| hole.len() >= 4));
        }
    }
    let window = window.unwrap_or(around_shells);
    let rings =
        rings.into_iter().map(|ring| to_cells(&clip_ring(ring, &window))).collect::<Result<Vec<_>>>()?;
    let mut occupied = rings.concat();
    occupied.sort_unstable();
    occupied.dedup();

    let mut overlay = Overlay::<i32>::new(occupied.len());
    overlay.options.ogc = true;
    for ring in rings.iter().filter(|ring| ring.len() >= 3) {
        let snapped = snap_ring(ring, &occupied);
        let contour = Vec::from_iter(snapped.into_iter().map(|(x, y)| IntPoint::new(x as i32, y as i32)));
        overlay.add_contour(&contour, ShapeType::Subject);
    }
    let shapes = overlay.overlay(OverlayRule::Subject, FillRule::EvenOdd);
    Ok(shapes.into_iter().map(|shape| Body::Polygon(shape.into_iter().map(to_ring).collect())).collect())
}

/// The result is not closed. Where the ring leaves the window, it runs along its sides.
fn clip_ring(mut ring: Vec<Vertex>, window: &Bounds) -> Vec<Vertex> {
    for side in Side::all(window) {
        let Some(mut previous) = ring.last().copied() else { break };
        let mut kept = Vec::with_capacity(ring.len());
        for vertex in ring {
            match (side.depth(&previous) >= 0.0, side.depth(&vertex) >= 0.0) {
                (true, true) => kept.push(vertex),
                (true, false) => kept.push(side.crossing(&vertex, &previous)),
                (false, true) => kept.extend([side.crossing(&previous, &vertex), vertex]),
                (false, false) => {}
            }
            previous = vertex;
        }
        ring = kept;
    }
    ring
}

/// Only the crossings of the window have fractions, and PostGIS truncates them.
fn to_cells(ring: &[Vertex]) -> Result<Vec<Cell>> {
    if !ring.iter().all(|vertex| vertex.x.abs() < MAX_COORDINATE && vertex.y.abs() < MAX_COORDINATE) {
        return refuse(format!("a polygon reaches more than {MAX_COORDINATE} cells from the tile: clip it"));
    }
    Ok(ring.iter().map(|vertex| (vertex.x as i64, vertex.y as i64)).collect())
}

/// Bends each edge through the `occupied` cells that it touches, which are sorted. Slivers thereby collapse.
fn snap_ring(ring: &[Cell], occupied: &[Cell]) -> Vec<Cell> {
    let mut snapped = Vec::with_capacity(ring.len());
    for (&start, &end) in ring.iter().zip(ring.iter().cycle().skip(1)) {
        // An edge that two rings share must bend alike in both directions.
        let left = start.min(end);
        let right = start.max(end);
        let dx = right.0 - left.0;
        let dy = right.1 - left.1;
        let rows = left.1.min(right.1)..=left.1.max(right.1);
        let is_touched = |cell: &Cell| {
            let cross = dx * (cell.1 - left.1) - dy * (cell.0 - left.0);
            rows.contains(&cell.1) && *cell != start && *cell != end && 2 * cross.abs() <= dx + dy.abs()
        };
        let first = occupied.partition_point(|cell| cell.0 < left.0);
        let in_columns = occupied[first..].iter().copied().take_while(|cell| cell.0 <= right.0);
        let mut touched: Vec<Cell> = in_columns.filter(is_touched).collect();
        touched.sort_by_key(|cell| dx * (cell.0 - left.0) + dy * (cell.1 - left.1));
        if start != left {
            touched.reverse();
        }
        snapped.push(start);
        snapped.append(&mut touched);
    }
    snapped
}

/// Closes a contour. It starts at its top right vertex, as most of PostGIS's rings do.
fn to_ring(mut contour: Vec<IntPoint<i32>>) -> Vec<Vertex> {
    let start = (0..contour.len()).min_by_key(|&i| (contour[i].y, Reverse(contour[i].x))).unwrap_or(0);
    contour.rotate_left(start);
    let closed = contour.iter().chain(contour.first());
    closed.map(|point| Vertex::from(Xy::new(f64::from(point.x), f64::from(point.y)))).collect()
}

//! Carrying a bounding box from one CRS to another, so that a test of transformed geometry can be filtered
//! by the boxes of the stored geometry.
//!
//! A projection bends the sides of a box. So a grid of positions in the box is transformed, and their box is
//! padded by how much the grid bends. Near a pole, a seam or the edge of a projection the grid bends sharply,
//! or a position does not come back to where it was, and there is no answer.

use super::system::System;
use super::transformer::{Transformer, Way};
use crate::distance::windows::wrap_longitude;
use crate::geography::is_in_range;
use crate::partitioning::periodic_copies;
use crate::{Bounds, Xy};

/// The positions along each side of the grid.
const GRID_SIZE: usize = 7;

/// How far a position may move by a projection and its inverse, in metres or feet and in degrees.
const MAX_PROJECTED_ERROR: f64 = 0.05;
const MAX_ANGULAR_ERROR: f64 = 1e-6;

/// Degrees that cover those errors, and the difference from the answer of PROJ.
const PADDING: f64 = 1e-5;

/// Degrees that cover the jump between the datum shifts of neighbouring areas.
const SHIFT_PADDING: f64 = 0.01;

impl Transformer {
    /// A box that holds each geometry in `bounds` once it is transformed. `None` if none is sure to.
    pub(crate) fn image(&self, bounds: &Bounds) -> Option<Bounds> {
        let Some(way) = &self.way else {
            return Some(*bounds);
        };
        projected(&way.padded(&unprojected(bounds, &way.from)?)?, &way.to)
    }

    /// Boxes of which a geometry's box meets one if it meets `window` once it is transformed.
    ///
    /// Only vertices are transformed, and the straight edge between two may pass anywhere. So there is no
    /// answer for lines and polygons, unless each axis is transformed by itself.
    pub(crate) fn preimage(&self, window: &Bounds, has_edges: bool) -> Option<Vec<Bounds>> {
        let Some(way) = &self.way else {
            return Some(vec![*window]);
        };
        let keeps_boxes = way.shifts.is_empty() && way.from.is_rectangular() && way.to.is_rectangular();
        if has_edges && !keeps_boxes {
            return None;
        }
        let degrees = way.padded(&unprojected(window, &way.to)?)?;
        let stored = projected(&degrees, &way.from)?;
        if has_edges {
            // A vertex beyond the antimeridian wraps around, and draws its edges across the map.
            let seam = way.from.project(Xy::new(180.0, 0.0)).ok()?.x;
            let west = Bounds::new(f64::NEG_INFINITY, stored.min.y, -seam, stored.max.y);
            let east = Bounds::new(seam, stored.min.y, f64::INFINITY, stored.max.y);
            return Some(vec![stored, west, east]);
        }
        Some(match period(&way.from, degrees.centre().x) {
            Some(period) => periodic_copies(&stored, period).to_vec(),
            None => vec![stored],
        })
    }
}

impl Way {
    /// A box of degrees that holds `degrees` on either datum.
    fn padded(&self, degrees: &Bounds) -> Option<Bounds> {
        let mut padding = PADDING;
        if !self.shifts.is_empty() {
            let centre = degrees.centre();
            let shifted = self.shifts.iter().try_fold(centre, |at, shift| shift.apply(at)).ok()?;
            padding += SHIFT_PADDING + 2.0 * centre.distance(shifted);
        }
        let max_latitude = degrees.min.y.abs().max(degrees.max.y.abs()).min(90.0);
        let sideways = (padding / max_latitude.to_radians().cos()).min(360.0);
        let padded = degrees.expanded(sideways, padding);
        // A datum shift may wrap a longitude around.
        (self.shifts.is_empty() || is_in_range(&padded)).then_some(padded)
    }
}

fn unprojected(bounds: &Bounds, system: &System) -> Option<Bounds> {
    mapped(bounds, |at| {
        let degrees = system.unproject(at).ok()?;
        (system.project(degrees).ok()?.distance(at) <= MAX_PROJECTED_ERROR).then_some(degrees)
    })
}

fn projected(degrees: &Bounds, system: &System) -> Option<Bounds> {
    mapped(degrees, |at| {
        let position = system.project(at).ok()?;
        let back = system.unproject(position).ok()?;
        let error = wrap_longitude(back.x - at.x).hypot(back.y - at.y);
        (error <= MAX_ANGULAR_ERROR).then_some(position)
    })
}

/// A box around all that `map` makes of `bounds`. `None` if it fails there, or is not smooth.
fn mapped(bounds: &Bounds, map: impl Fn(Xy) -> Option<Xy>) -> Option<Bounds> {
    let share = |step: usize| step as f64 / (GRID_SIZE - 1) as f64;
    let mut grid = Vec::new();
    for row in 0..GRID_SIZE {
        for column in 0..GRID_SIZE {
            let x = bounds.min.x + bounds.width() * share(column);
            let y = bounds.min.y + bounds.height() * share(row);
            if !(x + y).is_finite() {
                return None;
            }
            grid.push(map(Xy::new(x, y)).filter(|at| (at.x + at.y).is_finite())?);
        }
    }
    // The second difference of a smooth curve is about eight times its distance from a chord.
    let mut bend = Xy::default();
    for line in 0..GRID_SIZE {
        for step in 1..GRID_SIZE - 1 {
            for (middle, stride) in [(line * GRID_SIZE + step, 1), (step * GRID_SIZE + line, GRID_SIZE)] {
                let [before, at, after] = [middle - stride, middle, middle + stride].map(|i| grid[i]);
                bend.x = bend.x.max((before.x + after.x - 2.0 * at.x).abs());
                bend.y = bend.y.max((before.y + after.y - 2.0 * at.y).abs());
            }
        }
    }
    let all = Bounds::around(grid);
    let is_smooth = bend.x.max(bend.y) <= all.width().max(all.height()) / 4.0;
    is_smooth.then(|| all.expanded(bend.x, bend.y))
}

/// The distance along x after which the map repeats, if meridians are parallel as in a cylindrical projection.
fn period(system: &System, longitude: f64) -> Option<f64> {
    let degree_at = |latitude: f64| {
        let x = |offset: f64| system.project(Xy::new(longitude + offset, latitude)).ok().map(|at| at.x);
        let own = x(0.0)?;
        // One neighbour may lie across the seam.
        [-1.0, 1.0].into_iter().filter_map(x).map(|other| (other - own).abs()).reduce(f64::min)
    };
    let low = degree_at(10.0)?;
    let high = degree_at(40.0)?;
    ((low - high).abs() <= 1e-9 * low).then_some(360.0 * low)
}

//! The vertices that stand for a circular arc: those of PostGIS's `ST_CurveToLine` with its defaults.
//!
//! From the arc's start, a vertex follows every 1/32 of a quarter circle, so the last edge is shorter than the
//! others. The arc's middle point is usually not among the vertices.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use crate::{Vertex, Xy};

const STEP_RADIANS: f64 = FRAC_PI_2 / 32.0;

/// In the units of the coordinates, as in PostGIS.
const TOLERANCE: f64 = 1e-8;

/// The arc from a start through a middle point to an end.
pub(super) struct CircularArc {
    points: [Vertex; 3],
    centre: Xy,
    is_clockwise: bool,
    is_full_circle: bool,
}

impl CircularArc {
    /// `None` if the points lie on a straight line. An arc that ends at its start is a full circle, whose middle
    /// point lies opposite, and runs counterclockwise.
    pub fn through(points: [Vertex; 3]) -> Option<Self> {
        let [start, middle, end] = points;
        let u = Xy::new(middle.x - start.x, middle.y - start.y);
        let v = Xy::new(end.x - start.x, end.y - start.y);
        let determinant = 2.0 * (u.x * v.y - v.x * u.y);
        let is_full_circle = start.xy() == end.xy();
        let ends_meet = v.x.abs() < TOLERANCE && v.y.abs() < TOLERANCE;
        let centre = if ends_meet && (is_full_circle || determinant != 0.0) {
            Xy::new(start.x + u.x / 2.0, start.y + u.y / 2.0)
        } else if determinant.abs() >= TOLERANCE {
            let u_squared = u.x * u.x + u.y * u.y;
            let v_squared = v.x * v.x + v.y * v.y;
            Xy::new(
                start.x + (u_squared * v.y - v_squared * u.y) / determinant,
                start.y - (u_squared * v.x - v_squared * u.x) / determinant,
            )
        } else {
            return None;
        };
        Some(Self { points, centre, is_clockwise: determinant < 0.0, is_full_circle })
    }

    fn angle_of(&self, point: Vertex) -> f64 {
        (point.y - self.centre.y).atan2(point.x - self.centre.x)
    }

    /// The angle that the arc turns through from its start to `point`.
    fn sweep_to(&self, point: Vertex) -> f64 {
        let difference = self.angle_of(point) - self.angle_of(self.points[0]);
        let sweep = if self.is_clockwise { -difference } else { difference };
        if sweep < 0.0 { sweep + TAU } else { sweep }
    }

    /// The vertices before the end. Z and M change evenly with the angle on each side of the middle point.
    pub fn vertices(&self) -> Vec<Vertex> {
        let [start, middle, end] = self.points;
        let to_middle = if self.is_full_circle { PI } else { self.sweep_to(middle) };
        let to_end = if self.is_full_circle { TAU } else { self.sweep_to(end) };
        let step = if to_end > STEP_RADIANS { STEP_RADIANS } else { to_end / 2.0 };
        let edges = ((to_end / STEP_RADIANS).ceil() as usize).max(2);
        let radius = ((start.x - self.centre.x).powi(2) + (start.y - self.centre.y).powi(2)).sqrt();
        let start_angle = self.angle_of(start);

        let mut vertices = vec![start];
        for i in 1..edges {
            let sweep = step * i as f64;
            let angle = if self.is_clockwise { start_angle - sweep } else { start_angle + sweep };
            let (from, to, fraction) = if sweep <= to_middle {
                (start, middle, sweep / to_middle)
            } else {
                (middle, end, (sweep - to_middle) / (to_end - to_middle))
            };
            vertices.push(Vertex {
                x: self.centre.x + radius * angle.cos(),
                y: self.centre.y + radius * angle.sin(),
                z: from.z + (to.z - from.z) * fraction,
                m: from.m + (to.m - from.m) * fraction,
            });
        }
        // PostGIS closes a circle one step early, so that its last edge spans two.
        if self.is_full_circle {
            vertices[edges - 1] = start;
        }
        vertices
    }
}

//! Point-in-polygon by ray casting (the even-odd rule), counted separately for each polygon.

use std::ops::ControlFlow;

use super::Location::{self, Boundary, Exterior, Interior};
use super::stop_if;
use crate::primitives::segment::RayHit;

/// Where the point lies in one polygon.
#[derive(Clone, Copy)]
struct InPolygon {
    shell: u32,
    location: Location,
}

/// The edges of one polygon must be added one after another. The polygons may come in any order.
pub(super) struct RayCast {
    current: InPolygon,
    /// Of the finished polygons that hold the point, the first in the geometry.
    first: InPolygon,
}

impl RayCast {
    #[inline]
    pub fn new() -> Self {
        let none = InPolygon { shell: u32::MAX, location: Exterior };
        Self { current: none, first: none }
    }

    /// Counts an edge of the polygon with that `shell`. Breaks once no further edge can change the result.
    #[inline]
    pub fn add(&mut self, hit: RayHit, shell: impl FnOnce() -> u32) -> ControlFlow<()> {
        if hit == RayHit::Miss {
            return ControlFlow::Continue(());
        }
        let shell = shell();
        if shell != self.current.shell {
            self.finish_polygon();
            self.current = InPolygon { shell, location: Exterior };
        }
        self.current.location = match (hit, self.current.location) {
            (RayHit::HoldsPoint, _) | (_, Boundary) => Boundary,
            (_, Interior) => Exterior,
            (_, Exterior) => Interior,
        };
        stop_if(hit == RayHit::HoldsPoint && shell == 0)
    }

    #[inline]
    fn finish_polygon(&mut self) {
        if self.current.location != Exterior && self.current.shell < self.first.shell {
            self.first = self.current;
        }
    }

    #[inline]
    pub fn location(mut self) -> Location {
        self.finish_polygon();
        self.first.location
    }
}

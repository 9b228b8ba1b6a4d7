//! Classes of functions that take about the same time, for a call and for each vertex.

use kelir_geometry::Metric;

use super::{Function, OnGeography, Role};

/// The kind of work that a function does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CostClass {
    /// At most one pass of arithmetic over the vertices.
    Linear,
    /// An exact test or a distance in the plane.
    Test,
    /// A map projection of each vertex.
    Projection,
    /// A measure or a test on the globe.
    Geodesic,
    /// An overlay, a buffer or another geometry that GEOS builds.
    Overlay,
}

impl Function {
    /// The declared class, or else the one that follows from the rest of the declaration.
    pub fn cost_class(&self) -> CostClass {
        if let Some(declared) = self.cost {
            return declared;
        }
        let is_on_globe = self.on_geography == OnGeography::Native;
        match self.role {
            Role::Boxes(_) => CostClass::Linear,
            Role::Predicate(_) | Role::Distance(Metric::Planar) | Role::WithinDistance(Metric::Planar) => {
                CostClass::Test
            }
            Role::Distance(_) | Role::WithinDistance(_) => CostClass::Geodesic,
            _ if self.needs_geos && self.returns.holds_geometry() => CostClass::Overlay,
            _ if is_on_globe => CostClass::Geodesic,
            _ if self.needs_geos => CostClass::Test,
            _ => CostClass::Linear,
        }
    }
}

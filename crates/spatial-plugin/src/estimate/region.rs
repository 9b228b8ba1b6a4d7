//! Where a column's geometry must lie to pass a test against a constant.

use kelir_core::Expr;
use kelir_core::plugin::{Range, Region};
use kelir_geometry::encoding::wkb;
use kelir_geometry::{Bounds, Covering, Metric, Predicate};

use crate::bind::constant_number;
use crate::functions::covering_test;
use crate::operators::{SpatialFilter, SpatialRelation, constant_wkb};

pub(super) fn sides(bounds: &Bounds) -> Vec<Range> {
    vec![Range { min: bounds.min.x, max: bounds.max.x }, Range { min: bounds.min.y, max: bounds.max.y }]
}

pub(super) fn covering_boxes(covering: &Expr) -> Option<Vec<Vec<Range>>> {
    Some(Covering::from_wkb(constant_wkb(covering)?).ok()?.boxes().iter().map(sides).collect())
}

/// On the globe an edge leaves the box of its ends, so only tests in the plane have a region.
pub(super) fn of(predicate: &Expr) -> Option<Region> {
    if let Some((geometry, covering)) = covering_test(predicate) {
        return Some(Region::new(geometry.try_as_col()?.clone(), covering_boxes(covering)?));
    }
    let condition = SpatialFilter::condition_in(predicate).filter(|condition| condition.is_selective())?;
    let bounds = wkb::bounds(constant_wkb(&condition.b)?).ok()?;
    let reach = match &condition.relation {
        SpatialRelation::Predicate(Predicate::Equals) if bounds.is_empty() => return None,
        SpatialRelation::Predicate(_) => 0.0,
        SpatialRelation::WithinDistance { metric: Metric::Planar, limit, .. } => constant_number(limit)?,
        _ => return None,
    };
    let mut window = Covering::default();
    window.add(&bounds, reach);
    Some(Region::new(condition.a.try_as_col()?.clone(), window.boxes().iter().map(sides).collect()))
}

//! Where a column's geometry must lie to pass a test against a constant.

use kelir_core::Expr;
use kelir_core::plugin::{Range, Region};
use kelir_geometry::{Bounds, Covering};

use crate::functions::covering_test;
use crate::operators::{SpatialFilter, constant_wkb};

pub(super) fn sides(bounds: &Bounds) -> Vec<Range> {
    vec![Range { min: bounds.min.x, max: bounds.max.x }, Range { min: bounds.min.y, max: bounds.max.y }]
}

pub(super) fn covering_boxes(covering: &Expr) -> Option<Vec<Vec<Range>>> {
    Some(Covering::from_wkb(constant_wkb(covering)?).ok()?.boxes().iter().map(sides).collect())
}

pub(super) fn of(predicate: &Expr) -> Option<Region> {
    if let Some((geometry, covering)) = covering_test(predicate) {
        return Some(Region::new(geometry.try_as_col()?.clone(), covering_boxes(covering)?));
    }
    let condition = SpatialFilter::condition_in(predicate)?;
    let (bounds, reach) = condition.constant_window()?;
    let mut window = Covering::default();
    window.add(&bounds, reach);
    Some(Region::new(condition.a.try_as_col()?.clone(), window.boxes().iter().map(sides).collect()))
}

//! Where a column's geometry must lie to pass a test against a constant.

use kelir_core::Expr;
use kelir_core::plugin::common::ScalarValue;
use kelir_core::plugin::{Range, Region};
use kelir_geometry::encoding::wkb;
use kelir_geometry::{Bounds, Covering, Metric, Predicate};

use crate::bind::number;
use crate::functions::covering_test;
use crate::operators::{Relation, SpatialFilter};

pub(super) fn sides(bounds: &Bounds) -> Vec<Range> {
    vec![Range { min: bounds.min.x, max: bounds.max.x }, Range { min: bounds.min.y, max: bounds.max.y }]
}

fn constant(expr: &Expr) -> Option<&[u8]> {
    match expr.as_literal()? {
        ScalarValue::BinaryView(wkb) => wkb.as_deref(),
        _ => None,
    }
}

pub(super) fn covering_boxes(covering: &Expr) -> Option<Vec<Vec<Range>>> {
    Some(Covering::from_wkb(constant(covering)?).ok()?.boxes().iter().map(sides).collect())
}

/// On the globe an edge leaves the box of its ends, so only tests in the plane have a region.
pub(super) fn of(predicate: &Expr) -> Option<Region> {
    if let Some((geometry, covering)) = covering_test(predicate) {
        return Some(Region::new(geometry.try_as_col()?.clone(), covering_boxes(covering)?));
    }
    let test = SpatialFilter::test_in(predicate).filter(|test| test.is_selective())?;
    let bounds = wkb::bounds(constant(&test.b)?).ok()?;
    let reach = match &test.relation {
        Relation::Holds(Predicate::Equals) if bounds.is_empty() => return None,
        Relation::Holds(_) => 0.0,
        Relation::Near { metric: Metric::Planar, limit, .. } => number(limit)?,
        _ => return None,
    };
    let mut window = Covering::default();
    window.add(&bounds, reach);
    Some(Region::new(test.a.try_as_col()?.clone(), window.boxes().iter().map(sides).collect()))
}

//! Where a column's geometry must lie to pass a test against a constant.

use kelir_core::Expr;
use kelir_core::plugin::common::DFSchema;
use kelir_core::plugin::{Estimate, Planner, Range, Region};
use kelir_geometry::Bounds;

use super::extents;
use crate::operators::ColumnWindows;

pub(super) fn sides(bounds: &Bounds) -> Vec<Range> {
    vec![Range { min: bounds.min.x, max: bounds.max.x }, Range { min: bounds.min.y, max: bounds.max.y }]
}

/// The share of the rows of `input` that pass `predicate`, a test against a covering.
pub(super) fn share_in_covering(
    predicate: &Expr,
    schema: &DFSchema,
    input: &Estimate,
    planner: &Planner<'_>,
) -> Option<f64> {
    let windows = ColumnWindows::of(predicate)?;
    let column = planner.estimate_column(&Expr::Column(windows.tested.column.clone()), schema, input);
    // The further boxes for lines and polygons have next to no area.
    let Some(boxes) = windows.search_boxes(false) else {
        return Some(1.0);
    };
    Some(extents::share_within(&column, &Vec::from_iter(boxes.iter().map(sides))))
}

/// A file does not promise to hold only points, so this is the region for any geometry.
pub(super) fn of(predicate: &Expr) -> Option<Region> {
    let windows = ColumnWindows::of(predicate)?;
    let column = windows.tested.column.clone();
    let boxes = windows.search_boxes(true).map(|boxes| Vec::from_iter(boxes.iter().map(sides)));
    if !windows.is_on_globe() && !windows.tested.is_transformed() {
        return Some(Region::new(column, boxes?));
    }
    Some(Region::by_test(column, boxes, move |ranges| match ranges {
        [x, y] => windows.may_meet(&Bounds::new(x.min, y.min, x.max, y.max)),
        _ => true,
    }))
}

//! Filter there, refine here: a server finds the rows whose boxes meet a constant geometry's, and the
//! exact test runs in this process. This plan is used once the server has declined the exact test.
//!
//! ```text
//! SpatialFilter: ST_Within(geom, 'POLYGON(…)')        SpatialFilter: ST_Within(geom, 'POLYGON(…)')
//!   Scan: pg.parks                              =>      Filter: geom meets the polygon's box
//!                                                         Scan: pg.parks
//! ```
//!
//! `ST_Disjoint` and `ST_Equals` get no such filter, since they hold for rows with no box in the window.

use kelir_core::plugin::Variant;
use kelir_core::plugin::common::ScalarValue;
use kelir_core::plugin::logical::LogicalPlan;
use kelir_core::{Expr, Result, lit};
use kelir_geometry::Covering;

use super::everywhere;
use super::filters::filtered;
use crate::functions::{covering_test, meets_covering};
use crate::operators::{SpatialFilter, into_plan, operator};

pub(super) fn variant(plan: &LogicalPlan) -> Result<Option<Variant>> {
    let split = everywhere(plan.clone(), split_filter)?;
    Ok((split != *plan).then(|| Variant::new("boxes tested before the exact filter", split)))
}

fn split_filter(plan: &LogicalPlan) -> Result<Option<LogicalPlan>> {
    let Some(filter) = operator::<SpatialFilter>(plan) else {
        return Ok(None);
    };
    let is_split =
        matches!(&filter.input, LogicalPlan::Filter(below) if covering_test(&below.predicate).is_some());
    match box_test(&filter.predicate) {
        Some(boxes) if !is_split => {
            let input = filtered(filter.input.clone(), vec![boxes])?;
            Ok(Some(into_plan(SpatialFilter { input, predicate: filter.predicate.clone() })))
        }
        _ => Ok(None),
    }
}

fn box_test(predicate: &Expr) -> Option<Expr> {
    let condition =
        SpatialFilter::condition_in(predicate).filter(|condition| condition.needs_intersecting_boxes())?;
    let (bounds, reach) = condition.constant_window()?;
    let mut covering = Covering::default();
    covering.add(&bounds, reach);
    Some(meets_covering(condition.a, lit(ScalarValue::BinaryView(Some(covering.to_wkb())))))
}

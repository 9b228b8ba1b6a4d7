//! Filter there, refine here: a server finds the rows whose boxes meet a constant geometry's, and the
//! exact test runs in this process. It is the plan for a query whose exact test the server has declined.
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
use kelir_geometry::encoding::wkb;
use kelir_geometry::{Covering, Metric};

use super::everywhere;
use super::filters::filtered;
use crate::bind::number;
use crate::functions::{covering_test, meets_covering};
use crate::operators::{Relation, SpatialFilter, into_plan, operator};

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
    match box_test(&filter.condition) {
        Some(boxes) if !is_split => {
            let input = filtered(filter.input.clone(), vec![boxes])?;
            Ok(Some(into_plan(SpatialFilter { input, condition: filter.condition.clone() })))
        }
        _ => Ok(None),
    }
}

fn box_test(condition: &Expr) -> Option<Expr> {
    let test = SpatialFilter::test_in(condition).filter(|test| test.needs_boxes_to_meet())?;
    let reach = match &test.relation {
        Relation::Holds(_) => 0.0,
        Relation::Near { metric: Metric::Planar, limit, .. } => number(limit)?,
        _ => return None,
    };
    let ScalarValue::BinaryView(Some(constant)) = test.b.as_literal()? else {
        return None;
    };
    let mut covering = Covering::default();
    covering.add(&wkb::bounds(constant).ok()?, reach);
    Some(meets_covering(test.a, lit(ScalarValue::BinaryView(Some(covering.to_wkb())))))
}

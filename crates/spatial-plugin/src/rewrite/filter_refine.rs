//! Filter there, refine here: a server finds the rows whose boxes meet a constant geometry's, and the
//! exact test runs in this process. This plan is used once the server has declined the exact test,
//! for a column under `ST_Transform`, whose index only such boxes can reach, and for an `OR` of windows.
//!
//! ```text
//! SpatialFilter: ST_Within(geom, 'POLYGON(…)')        SpatialFilter: ST_Within(geom, 'POLYGON(…)')
//!   Scan: pg.parks                              =>      Filter: geom meets the polygon's box
//!                                                         Scan: pg.parks
//! ```
//!
//! `ST_Disjoint` and `ST_Equals` get no such filter, since they hold for rows with no box in the window.

use kelir_core::plugin::common::ScalarValue;
use kelir_core::plugin::logical::utils::split_conjunction;
use kelir_core::plugin::logical::{Filter, LogicalPlan};
use kelir_core::plugin::{Variant, scanned_source};
use kelir_core::{Expr, Result, lit};

use super::everywhere;
use super::filters::filtered;
use super::runtime_filter::scan_under;
use crate::functions::{covering_test, meets_covering};
use crate::operators::{SpatialFilter, TestedColumn, into_plan, meets_any_window, operator};

pub(super) fn variant(plan: &LogicalPlan, was_declined: bool) -> Result<Option<Variant>> {
    let split = everywhere(plan.clone(), |plan| split_filter(plan, was_declined))?;
    Ok((split != *plan).then(|| Variant::new("boxes tested before the exact filter", split)))
}

fn transforms_a_table(filter: &SpatialFilter) -> bool {
    let tested =
        SpatialFilter::condition_in(&filter.predicate).and_then(|condition| TestedColumn::of(&condition.a));
    let source = scan_under(&filter.input).and_then(scanned_source);
    tested.is_some_and(|tested| tested.is_transformed())
        && source.is_some_and(|(source, _)| !source.is_readable())
}

fn split_disjunction(filter: &Filter) -> Result<Option<LogicalPlan>> {
    // No scan is found under a covering that is already there.
    let source = scan_under(&filter.input).and_then(scanned_source);
    if source.is_none_or(|(source, _)| source.is_readable()) {
        return Ok(None);
    }
    let Some(boxes) = split_conjunction(&filter.predicate).into_iter().find_map(meets_any_window) else {
        return Ok(None);
    };
    let input = filtered(filter.input.as_ref().clone(), vec![boxes])?;
    Ok(Some(filtered(input, vec![filter.predicate.clone()])?))
}

fn split_filter(plan: &LogicalPlan, was_declined: bool) -> Result<Option<LogicalPlan>> {
    if let LogicalPlan::Filter(filter) = plan {
        return split_disjunction(filter);
    }
    let Some(filter) = operator::<SpatialFilter>(plan) else {
        return Ok(None);
    };
    if !was_declined && !transforms_a_table(filter) {
        return Ok(None);
    }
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
    let covering = lit(ScalarValue::BinaryView(Some(condition.constant_window()?.to_wkb())));
    let metric = condition.metric();
    Some(meets_covering(condition.a, covering, metric))
}

//! Turns each spatial condition between a row and a constant into a [`SpatialFilter`].
//!
//! ```text
//! Filter: ST_Within(geom, 'POLYGON(…)') AND age > 9   =>   SpatialFilter: ST_Within(geom, 'POLYGON(…)')
//!   Scan: trees                                              Filter: age > 9
//!                                                              Scan: trees
//! ```
//!
//! The rule must not fire for a condition under `OR`, which a row need not pass, nor for one between two
//! columns, which has no constant to prepare or to search an index with.

use kelir_core::Result;
use kelir_core::plugin::common::tree_node::TreeNode;
use kelir_core::plugin::logical::utils::{conjunction, split_conjunction_owned};
use kelir_core::plugin::logical::{Expr, Filter, LogicalPlan};

use crate::functions::bound_call;
use crate::operators::{SpatialFilter, into_plan};

/// `input` under a filter by all `terms`, if there are any.
pub(super) fn filtered(input: LogicalPlan, terms: Vec<Expr>) -> Result<LogicalPlan> {
    match conjunction(terms) {
        Some(all) => Ok(LogicalPlan::Filter(Filter::try_new(all, input.into())?)),
        None => Ok(input),
    }
}

/// Each test against a constant geometry becomes an operator of its own, above the other terms,
/// which are usually cheaper. Other functions of two geometries are not, and come last.
pub(super) fn extract(plan: &LogicalPlan) -> Result<Option<LogicalPlan>> {
    let LogicalPlan::Filter(filter) = plan else {
        return Ok(None);
    };
    let terms = split_conjunction_owned(filter.predicate.clone());
    let (spatial, plain): (Vec<_>, Vec<_>) =
        terms.into_iter().partition(|term| SpatialFilter::condition_in(term).is_some());
    if spatial.is_empty() {
        return Ok(None);
    }
    let (costly, cheap): (Vec<_>, Vec<_>) = plain.into_iter().partition(relates_geometries);
    let input = filtered(filter.input.as_ref().clone(), cheap)?;
    let tested =
        spatial.into_iter().fold(input, |input, predicate| into_plan(SpatialFilter { input, predicate }));
    Ok(Some(filtered(tested, costly)?))
}

/// Whether `term` calls a function of two geometries, such as `ST_Relate` or `ST_Intersection`.
fn relates_geometries(term: &Expr) -> bool {
    let takes_two = |part: &Expr| {
        bound_call(part).is_some_and(|(function, _)| {
            function.parameters.iter().filter(|parameter| parameter.kind.is_wkb()).count() > 1
        })
    };
    term.exists(|part| Ok(takes_two(part))).unwrap_or(false)
}

//! Adds to a test that no index answers a spatial condition that it implies. The test stays, and decides.
//!
//! ```text
//! Join: ST_Distance(a.g, b.g) / 1000 < 2   =>   Join: ST_Distance(a.g, b.g) / 1000 < 2
//!   Scan: a                                           AND ST_DWithin(a.g, b.g, 2000.06)
//!   Scan: b                                       Scan: a
//!                                                 Scan: b
//! ```
//!
//! The rule must not fire under `NOT`, since the added term can turn a NULL into false. Nor does it fire for a
//! volatile test, whose operands would be computed twice.

mod contact;
mod distance;
mod numbers;

use std::sync::Arc;

use kelir_core::plugin::common::DFSchema;
use kelir_core::plugin::common::tree_node::{Transformed, TreeNode};
use kelir_core::plugin::logical::utils::{conjunction, disjunction, split_binary, split_conjunction};
use kelir_core::plugin::logical::{Filter, Join, LogicalPlan, Operator, Projection};
use kelir_core::{Expr, Result};

use super::filters::filtered;
use super::joins::sides_of;
use crate::operators::{SpatialCondition, SpatialFilter, SpatialRelation, TestedColumn};

pub(super) fn add_terms(plan: &LogicalPlan) -> Result<Option<LogicalPlan>> {
    match plan {
        LogicalPlan::Filter(filter) => in_filter(filter),
        LogicalPlan::Join(join) => in_join(join),
        _ => Ok(None),
    }
}

fn in_join(join: &Join) -> Result<Option<LogicalPlan>> {
    let (Some(condition), Some(sides)) = (&join.filter, sides_of(join)) else {
        return Ok(None);
    };
    let schema = sides.both_schemas()?;
    let stronger = with_implied(condition, &schema, &|term| sides.indexable(term).is_some());
    Ok(stronger.map(|filter| LogicalPlan::Join(Join { filter: Some(filter), ..join.clone() })))
}

fn in_filter(filter: &Filter) -> Result<Option<LogicalPlan>> {
    if let LogicalPlan::Projection(projection) = filter.input.as_ref()
        && let Some(swapped) = below_projection(&filter.predicate, projection)?
    {
        return Ok(Some(swapped));
    }
    let stronger = with_implied(&filter.predicate, filter.input.schema(), &is_against_constant);
    stronger.map(|predicate| filtered(filter.input.as_ref().clone(), vec![predicate])).transpose()
}

fn is_against_constant(term: &Expr) -> bool {
    SpatialFilter::condition_in(term).is_some()
}

/// The filter moved below `projection`, if an index could answer it there.
///
/// DataFusion computes what a filter reads twice in such a projection, as it does the distance in
/// `ST_Distance(…) BETWEEN 1 AND 2`.
fn below_projection(predicate: &Expr, projection: &Projection) -> Result<Option<LogicalPlan>> {
    if predicate.is_volatile() || projection.expr.iter().any(Expr::is_volatile) {
        return Ok(None);
    }
    let inlined = predicate.clone().transform_up(|part| {
        let Expr::Column(column) = &part else { return Ok(Transformed::no(part)) };
        Ok(Transformed::yes(projection.expr[projection.schema.index_of_column(column)?].clone().unalias()))
    })?;
    let inlined = inlined.data;
    let predicate =
        with_implied(&inlined, projection.input.schema(), &is_against_constant).unwrap_or(inlined);
    let searches_column = |term: &Expr| {
        SpatialFilter::condition_in(term)
            .is_some_and(|condition| condition.is_selective() && TestedColumn::of(&condition.a).is_some())
    };
    let branches =
        split_conjunction(&predicate).into_iter().flat_map(|term| split_binary(term, Operator::Or));
    if !branches.flat_map(split_conjunction).any(searches_column) {
        return Ok(None);
    }
    let input = Arc::new(filtered(projection.input.as_ref().clone(), vec![predicate])?);
    let swapped = Projection::try_new_with_schema(projection.expr.clone(), input, projection.schema.clone())?;
    Ok(Some(LogicalPlan::Projection(swapped)))
}

/// A predicate that is true where `predicate` is, with the implied terms that are of use. `None` if it would be the
/// same.
fn with_implied(predicate: &Expr, schema: &DFSchema, is_useful: &dyn Fn(&Expr) -> bool) -> Option<Expr> {
    let mut terms = Vec::new();
    let mut implied = Vec::new();
    let mut is_changed = false;
    for term in split_conjunction(predicate) {
        let stronger = match term {
            _ if term.is_volatile() || SpatialCondition::of(term).is_some() => None,
            Expr::IsTrue(tested) => with_implied(tested, schema, is_useful).or_else(|| {
                let branches = split_binary(tested, Operator::Or);
                branches.into_iter().flat_map(split_conjunction).any(is_useful).then(|| (**tested).clone())
            }),
            _ => match implied_by(term, schema).filter(is_useful) {
                Some(condition) => {
                    implied.push(condition);
                    None
                }
                None => in_branches(term, schema, is_useful),
            },
        };
        is_changed |= stronger.is_some();
        terms.push(stronger.unwrap_or_else(|| term.clone()));
    }
    for condition in implied {
        if !terms.iter().any(|term| makes_redundant(term, &condition)) {
            terms.push(condition);
            is_changed = true;
        }
    }
    if is_changed { conjunction(terms) } else { None }
}

/// [`with_implied`] for each branch, if `term` is an `OR`.
fn in_branches(term: &Expr, schema: &DFSchema, is_useful: &dyn Fn(&Expr) -> bool) -> Option<Expr> {
    let branches = split_binary(term, Operator::Or);
    if branches.len() < 2 {
        return None;
    }
    let stronger = Vec::from_iter(branches.iter().map(|branch| with_implied(branch, schema, is_useful)));
    if stronger.iter().all(Option::is_none) {
        return None;
    }
    disjunction(stronger.into_iter().zip(branches).map(|(new, old)| new.unwrap_or_else(|| old.clone())))
}

/// The spatial condition that `term` implies. For an `OR`, each branch must imply the same one.
fn implied_by(term: &Expr, schema: &DFSchema) -> Option<Expr> {
    let mut each = split_binary(term, Operator::Or)
        .into_iter()
        .map(|test| contact::implied_by(test, schema).or_else(|| distance::implied_by(test, schema)));
    let first = each.next()??;
    each.all(|other| other.as_ref() == Some(&first)).then_some(first)
}

/// Whether `term` is `implied`, or already asks that the boxes of the same two geometries meet.
fn makes_redundant(term: &Expr, implied: &Expr) -> bool {
    let (Some(written), Some(added)) = (SpatialCondition::of(term), SpatialCondition::of(implied)) else {
        return false;
    };
    let is_contact = matches!(written.relation, SpatialRelation::Predicate(_) | SpatialRelation::Boxes(_))
        && written.needs_intersecting_boxes();
    term == implied || (is_contact && written.is_between(&added.a, &added.b))
}

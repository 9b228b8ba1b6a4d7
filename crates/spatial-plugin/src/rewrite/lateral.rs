//! Turns a lateral subquery that sorts by distance and has a limit into a kNN join.
//!
//! ```text
//! Join                                    =>   Projection: h.*, s.name AS n.name
//!   Scan: h                                      NearestJoin: (WHERE s.id <> h.id ORDER BY distance LIMIT 3)
//!   Subquery: n                                               AND s.kind = h.kind
//!     Limit: 3                                     Scan: h
//!       Sort: s.g <-> h.g                          Filter: s.open
//!         Filter: s.open AND s.kind = h.kind         Scan: s
//!                 AND s.id <> h.id
//!           Scan: s
//! ```
//!
//! A term without the outer row narrows the candidates, an equality with it makes groups, and the join tests any
//! other term before it counts the rows.
//!
//! The rule must not fire with `DESC` or `NULLS FIRST`, which pick other rows. Nor does it fire if a spatial term
//! such as `ST_Intersects(h.zone, s.g)` rules out most pairs without limiting their distance: a search would then
//! read all candidates for each row that has too few, while a join on that term reads only its matches.

use std::mem::take;
use std::sync::Arc;

use kelir_core::plugin::common::tree_node::{Transformed, TreeNode};
use kelir_core::plugin::common::{Column, DFSchema};
use kelir_core::plugin::fold_constant;
use kelir_core::plugin::logical::expr::Case;
use kelir_core::plugin::logical::utils::{conjunction, split_conjunction_owned};
use kelir_core::plugin::logical::{Expr, Join, LogicalPlan, Projection, SubqueryAlias};
use kelir_core::{JoinType, Result, lit};
use kelir_geometry::Metric;

use super::filters::filtered;
use super::joins::terms_of;
use super::nearest::has_subquery;
use super::top_k::{TopK, as_lateral, columns_of, is_correlated, substituted};
use crate::bind::constant_number;
use crate::functions::{Role, bound_call};
use crate::operators::{LateralNearest, SpatialCondition, SpatialJoin, SpatialRelation, into_plan};

/// Distances on the sphere and on the spheroid differ by less than this factor.
const METRIC_MARGIN: f64 = 1.01;

/// Moves the terms that read only the outer rows below each lateral join. No filter passes through a kNN join
/// until DataFusion's rules have run, and these terms may be what joins the outer tables.
pub(super) fn push_filters(plan: LogicalPlan) -> Result<LogicalPlan> {
    let pushed = plan.transform_down_with_subqueries(|plan| {
        Ok(push_filter(&plan)?.map_or(Transformed::no(plan), Transformed::yes))
    });
    Ok(pushed?.data)
}

fn push_filter(plan: &LogicalPlan) -> Result<Option<LogicalPlan>> {
    let LogicalPlan::Filter(filter) = plan else {
        return Ok(None);
    };
    let Some((join, ..)) = as_lateral(&filter.input) else {
        return Ok(None);
    };
    let is_outer = |term: &Expr| {
        !term.is_volatile()
            && !has_subquery(term)
            && term.column_refs().into_iter().all(|column| join.left.schema().has_column(column))
    };
    let (early, late): (Vec<_>, Vec<_>) =
        split_conjunction_owned(filter.predicate.clone()).into_iter().partition(is_outer);
    let left = Arc::new(filtered(join.left.as_ref().clone(), early)?);
    filtered(LogicalPlan::Join(Join { left, ..join.clone() }), late).map(Some)
}

pub(super) fn extract(plan: &LogicalPlan) -> Result<Option<LogicalPlan>> {
    let Some((join, alias, subquery)) = as_lateral(plan) else {
        return Ok(None);
    };
    let Some(mut query) = TopK::of(subquery)? else {
        return Ok(None);
    };
    let outer = join.left.schema();
    if is_correlated(&join.left)? || outer.join(query.candidates.schema()).is_err() {
        return Ok(None);
    }
    for expr in query.expressions() {
        *expr = with_outer_columns(take(expr), outer)?;
        if has_subquery(expr) {
            return Ok(None);
        }
    }

    let mut on = terms_of(join);
    on.retain(|term| *term != lit(true));
    let mut residual = None;
    if join.join_type == JoinType::Left {
        if let Some(all) = conjunction(take(&mut on)) {
            if has_subquery(&all) {
                return Ok(None);
            }
            // `IS TRUE` keeps an equality from making groups: `ON` applies to the rows that were chosen.
            residual = Some(substituted(all, &alias.schema, &query.outputs)?.is_true());
        }
        null_outputs_if_unmatched(&mut query, alias)?;
    }
    let Some(mut nearest) = nearest_join(join, &query)? else {
        return Ok(None);
    };
    nearest.terms.extend(residual);

    let mut columns = columns_of(outer);
    for (output, (table, field)) in query.outputs.into_iter().zip(alias.schema.iter()) {
        columns.push(output.alias_qualified(table.cloned(), field.name()));
    }
    let projection = Projection::try_new(columns, Arc::new(into_plan(nearest)))?;
    filtered(LogicalPlan::Projection(projection), on).map(Some)
}

/// `expr` with its references to the columns of `outer` as plain columns.
fn with_outer_columns(expr: Expr, outer: &DFSchema) -> Result<Expr> {
    let replaced = expr.transform_up(|part| {
        Ok(match part {
            Expr::OuterReferenceColumn(_, column) if outer.has_column(&column) => {
                Transformed::yes(Expr::Column(column))
            }
            other => Transformed::no(other),
        })
    });
    Ok(replaced?.data)
}

fn nearest_join(join: &Join, query: &TopK) -> Result<Option<SpatialJoin>> {
    let Some((first, then_by)) = query.keys.split_first() else {
        return Ok(None);
    };
    let (metric, operands) = match bound_call(&first.expr).map(|(function, all)| (function.role, all)) {
        Some((Role::Distance(metric), [a, b])) if first.asc && !first.nulls_first => (metric, [a, b]),
        _ => return Ok(None),
    };
    let inputs = [join.left.as_ref().clone(), query.candidates.clone()];
    let mut nearest = SpatialJoin::new(inputs, join.join_type, Vec::new())?;
    let Some(([probe, neighbour], _)) = nearest.across(operands[0], operands[1]) else {
        return Ok(None);
    };

    let (groups, others): (Vec<_>, Vec<_>) =
        query.correlated.iter().cloned().partition(|term| nearest.equality(term).is_some());
    let spatial: Vec<_> = others.iter().filter_map(|term| nearest.indexable(term)).collect();
    let limit = spatial
        .iter()
        .filter(|condition| condition.is_between(probe, neighbour))
        .filter_map(|condition| distance_limit(condition, metric))
        .fold(f64::INFINITY, f64::min);
    if limit.is_infinite() && spatial.iter().any(SpatialCondition::is_selective) {
        return Ok(None);
    }
    let lateral = LateralNearest {
        metric,
        skip: query.skip,
        k: query.k,
        limit,
        filter: conjunction(others),
        then_by: then_by.to_vec(),
    };
    nearest.terms.push(lateral.into_term(probe.clone(), neighbour.clone()));
    nearest.terms.extend(groups);
    Ok(Some(nearest))
}

/// A distance in `metric` beyond which `condition` holds for no pair.
fn distance_limit(condition: &SpatialCondition, metric: Metric) -> Option<f64> {
    let SpatialRelation::WithinDistance { limit, .. } = &condition.relation else {
        return None;
    };
    if (condition.metric() == Metric::Planar) != (metric == Metric::Planar) {
        return None;
    }
    let limit = constant_number(&lit(fold_constant(limit)?))?;
    (limit >= 0.0).then_some(limit * METRIC_MARGIN)
}

/// The select list is computed after the join, also for the rows without a match. So an output such as a constant
/// is made to depend on a column that only a match has.
fn null_outputs_if_unmatched(query: &mut TopK, alias: &SubqueryAlias) -> Result<()> {
    let schema = query.candidates.schema().clone();
    if query.outputs.iter().all(|output| is_null_without(output, &schema)) {
        return Ok(());
    }
    let marker = Column::new(Some(alias.alias.clone()), "__matched");
    let mut columns = columns_of(&schema);
    columns.push(lit(true).alias_qualified(marker.relation.clone(), marker.name.clone()));
    let marked = Projection::try_new(columns, Arc::new(query.candidates.clone()))?;
    query.candidates = LogicalPlan::Projection(marked);
    for output in query.outputs.iter_mut().filter(|output| !is_null_without(output, &schema)) {
        let branch = (Box::new(Expr::Column(marker.clone())), Box::new(take(output)));
        *output = Expr::Case(Case::new(None, vec![branch], None));
    }
    Ok(())
}

/// Whether `expr` is sure to be NULL if all columns of `schema` are.
fn is_null_without(expr: &Expr, schema: &DFSchema) -> bool {
    if let Some((function, arguments)) = bound_call(expr) {
        return function.is_strict && arguments.iter().any(|argument| is_null_without(argument, schema));
    }
    match expr {
        Expr::Column(column) => schema.has_column(column),
        Expr::Cast(cast) => is_null_without(&cast.expr, schema),
        _ => false,
    }
}

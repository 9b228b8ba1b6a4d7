//! Finds nearest-neighbour queries, as a join and as a search.
//!
//! `ST_KNN` makes a kNN join. A filter on the probe side alone then moves below it:
//!
//! ```text
//! Filter: h.sold AND s.open     =>   Filter: s.open
//!   Join: ST_KNN(h.g, s.g, 3)          NearestJoin: ST_KNN(h.g, s.g, 3)
//!     Scan: h                            Filter: h.sold
//!     Scan: s                              Scan: h
//!                                        Scan: s
//! ```
//!
//! `s.open` must not move: the open shops among the 3 nearest are not the 3 nearest open shops.
//!
//! A sort by distance with a limit gets a search below it, which an index can answer:
//!
//! ```text
//! Sort: ST_Distance(g, 'POINT(1 2)'), fetch 3   =>   Sort: ST_Distance(g, 'POINT(1 2)'), fetch 3
//!   Scan: s                                            NearestSearch: 3
//!                                                        Scan: s
//! ```
//!
//! That must not fire with `DESC`, `NULLS FIRST` or a second sort key, each of which picks other rows.

use kelir_core::plugin::common::tree_node::{Transformed, TreeNode};
use kelir_core::plugin::logical::utils::split_conjunction_owned;
use kelir_core::plugin::logical::{Expr, LogicalPlan, Sort};
use kelir_core::{Error, JoinType, Result};

use super::filters::filtered;
use super::joins::{spatial_join, terms_of};
use crate::functions::{Role, bound_call};
use crate::operators::{NearestSearch, SpatialCondition, SpatialJoin, into_plan, operator};

fn is_knn(expr: &Expr) -> bool {
    bound_call(expr).is_some_and(|(function, _)| function.role == Role::Nearest)
}

/// `ST_KNN` in a join's `ON`, or in the `WHERE` right above a comma join.
pub(super) fn extract_join(plan: &LogicalPlan) -> Result<Option<LogicalPlan>> {
    let rank = |condition: &SpatialCondition| condition.is_nearest().then_some(0);
    match (plan, plan.inputs().first()) {
        (LogicalPlan::Join(join), _) => Ok(spatial_join(join, terms_of(join), rank)?.map(into_plan)),
        (LogicalPlan::Filter(filter), Some(LogicalPlan::Join(join))) if join.join_type == JoinType::Inner => {
            let (knn, rest): (Vec<_>, Vec<_>) =
                split_conjunction_owned(filter.predicate.clone()).into_iter().partition(is_knn);
            spatial_join(join, [terms_of(join), knn].concat(), rank)?
                .map(|join| filtered(into_plan(join), rest))
                .transpose()
        }
        _ => Ok(None),
    }
}

pub(super) fn refuse_stray_calls(plan: &LogicalPlan) -> Result<Option<LogicalPlan>> {
    for expr in plan.expressions().iter().skip(operator::<SpatialJoin>(plan).is_some().into()) {
        if expr.exists(|part| Ok(is_knn(part)))? {
            return Err(Error::Query(
                "ST_KNN must stand once in a join's ON, joined to any other condition by AND, with a geometry from each side".into(),
            ));
        }
    }
    Ok(None)
}

/// A subquery can refer to the other side without naming a column of the term.
pub(super) fn has_subquery(term: &Expr) -> bool {
    let is_one = |part: &Expr| {
        matches!(
            part,
            Expr::ScalarSubquery(_)
                | Expr::Exists(_)
                | Expr::InSubquery(_)
                | Expr::SetComparison(_)
                | Expr::OuterReferenceColumn(..)
        )
    };
    term.exists(|part| Ok(is_one(part))).unwrap_or(true)
}

/// Pushes the terms that read only the probe side below a kNN join.
pub(super) fn push_filter_to_probes(plan: &LogicalPlan) -> Result<Option<LogicalPlan>> {
    let LogicalPlan::Filter(filter) = plan else {
        return Ok(None);
    };
    let Some(mut join) = operator::<SpatialJoin>(&filter.input).cloned() else {
        return Ok(None);
    };
    let Some(&neighbours) = join.indexable_sides().first().filter(|&&neighbours| !join.preserves(neighbours))
    else {
        return Ok(None);
    };
    let probes = neighbours.other();
    let (early, late) = split_conjunction_owned(filter.predicate.clone())
        .into_iter()
        .partition(|term| join.side_of(term) == Some(probes) && !has_subquery(term));
    join.inputs[probes as usize] = filtered(join.inputs[probes as usize].clone(), early)?;
    filtered(into_plan(join), late).map(Some)
}

/// `ORDER BY ST_Distance(geom, constant) LIMIT k` finds its rows first, and sorts only those. A
/// second key would decide among equally near rows, so it rules this out.
pub(super) fn extract_search(plan: &LogicalPlan) -> Result<Option<LogicalPlan>> {
    match plan {
        LogicalPlan::Sort(sort @ Sort { expr, fetch: Some(k @ 1..), input })
            if expr.len() == 1 && expr[0].asc && !expr[0].nulls_first =>
        {
            Ok(with_search(input, &expr[0].expr, *k)?
                .map(|input| LogicalPlan::Sort(Sort { input: input.into(), ..sort.clone() })))
        }
        _ => Ok(None),
    }
}

/// `plan` with a search by `key`, below the projections that compute that key.
fn with_search(plan: &LogicalPlan, key: &Expr, k: usize) -> Result<Option<LogicalPlan>> {
    if let Some((function, [a, b])) = bound_call(key) {
        let is_search = matches!(function.role, Role::Distance(_))
            && a.any_column_refs() != b.any_column_refs()
            && !key.is_volatile();
        return Ok(is_search
            .then(|| into_plan(NearestSearch { input: plan.clone(), distance: key.clone().unalias(), k })));
    }
    let inner = match (plan, key.try_as_col().and_then(|column| plan.schema().maybe_index_of_column(column)))
    {
        (LogicalPlan::Projection(projection), Some(i)) => {
            with_search(&projection.input, &projection.expr[i].clone().unalias(), k)?
        }
        (LogicalPlan::SubqueryAlias(alias), Some(i)) => {
            with_search(&alias.input, &Expr::Column(alias.input.schema().qualified_field(i).into()), k)?
        }
        _ => None,
    };
    Ok(inner
        .map(|inner| plan.clone().map_children(|_| Ok(Transformed::yes(inner.clone()))))
        .transpose()?
        .map(|plan| plan.data))
}

//! Orders three or more tables that inner joins link by spatial conditions.
//!
//! DataFusion orders joins only by their equality keys, and would leave a cross product between two tables
//! that are each linked to a third. This rule is greedy: it repeatedly joins the linked pair with the
//! smallest estimated cardinality, so a cross product remains only where the query has no link.
//!
//! ```text
//! Join: ST_Within(a.g, c.g) AND ST_Within(b.g, c.g)   =>   Join: ST_Within(b.g, c.g)
//!   Cross Join                                               Join: ST_Within(a.g, c.g)
//!     Scan: a                                                  Scan: a
//!     Scan: b                                                  Scan: c
//!   Scan: c                                                  Scan: b
//! ```
//!
//! The rule must not reorder across an outer join, or a join with a volatile term such as `random() < 0.5`,
//! since the result would change. Such a join counts as one table.

use kelir_core::plugin::Planner;
use kelir_core::plugin::common::tree_node::{Transformed, TreeNode};
use kelir_core::plugin::logical::utils::{split_binary, split_conjunction};
use kelir_core::plugin::logical::{Expr, LogicalPlan, LogicalPlanBuilder, Operator};
use kelir_core::{Error, JoinType, Result};

use super::filters::filtered;
use super::joins::{plain_join, terms_of};
use crate::operators::SpatialCondition;

pub(super) fn reorder(plan: LogicalPlan, planner: &Planner<'_>) -> Result<LogicalPlan> {
    let reordered = reorder_from(plan, planner)?;
    if reordered.transformed { planner.prune_columns(reordered.data) } else { Ok(reordered.data) }
}

fn reorder_from(plan: LogicalPlan, planner: &Planner<'_>) -> Result<Transformed<LogicalPlan>> {
    let mut tables = Vec::new();
    let mut terms = Vec::new();
    flatten(&plan, &mut tables, &mut terms);
    let names_differ = || {
        tables[1..]
            .iter()
            .try_fold(tables[0].schema().as_ref().clone(), |all, table| all.join(table.schema()))
            .is_ok()
    };
    if tables.len() < 3 || !terms.iter().any(is_spatial) || !names_differ() {
        let below = |input| Ok(reorder_from(input, planner)?);
        return Ok(plan.map_subqueries(below)?.transform_data(|plan| plan.map_children(below))?);
    }
    let mut parts = tables
        .into_iter()
        .map(|table| Ok(reorder_from(table.clone(), planner)?.data))
        .collect::<Result<Vec<_>>>()?;
    while parts.len() > 1 {
        let mut best: Option<((bool, f64), _, _, _)> = None;
        for (i, j) in (0..parts.len()).flat_map(|j| (0..j).map(move |i| (i, j))) {
            let (joined, unused) = join(&parts[i], &parts[j], &terms)?;
            let rank = (unused.len() == terms.len(), planner.estimate(&joined).rows);
            if best.as_ref().is_none_or(|(least, ..)| rank < *least) {
                best = Some((rank, (i, j), joined, unused));
            }
        }
        let (_, (i, j), joined, unused) = best.ok_or_else(|| Error::internal("no two tables to join"))?;
        parts[i] = joined;
        terms = unused;
        parts.remove(j);
    }
    let columns = plan.schema().columns().into_iter().map(Expr::Column);
    Ok(Transformed::yes(
        LogicalPlanBuilder::from(filtered(parts.remove(0), terms)?).project(columns)?.build()?,
    ))
}

/// Whether `term` is a spatial condition, or an `OR` with one in a branch.
fn is_spatial(term: &Expr) -> bool {
    let branches = split_binary(term, Operator::Or).into_iter();
    branches.flat_map(split_conjunction).any(|test| SpatialCondition::of(test).is_some())
}

/// The tables under a tree of inner joins, and all their conditions.
fn flatten<'a>(plan: &'a LogicalPlan, tables: &mut Vec<&'a LogicalPlan>, terms: &mut Vec<Expr>) {
    match plan {
        LogicalPlan::Join(join)
            if join.join_type == JoinType::Inner && !terms_of(join).iter().any(Expr::is_volatile) =>
        {
            terms.extend(terms_of(join));
            flatten(&join.left, tables, terms);
            flatten(&join.right, tables, terms);
        }
        LogicalPlan::Projection(only_drops)
            if only_drops.expr.iter().all(|expr| expr.try_as_col().is_some())
                && matches!(*only_drops.input, LogicalPlan::Join(_)) =>
        {
            flatten(&only_drops.input, tables, terms);
        }
        table => tables.push(table),
    }
}

/// The inner join on all `terms` that the two have the columns for, and the other terms.
fn join(left: &LogicalPlan, right: &LogicalPlan, terms: &[Expr]) -> Result<(LogicalPlan, Vec<Expr>)> {
    let applies = |term: &Expr| {
        term.column_refs()
            .iter()
            .all(|column| left.schema().has_column(column) || right.schema().has_column(column))
    };
    let (used, unused): (Vec<_>, Vec<_>) = terms.iter().cloned().partition(applies);
    Ok((plain_join(left.clone(), right.clone(), JoinType::Inner, used)?, unused))
}

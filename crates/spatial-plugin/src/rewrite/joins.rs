//! Turns a join with a spatial condition into a [`SpatialJoin`], whose other terms become its residual
//! filter. The join is then narrowed to the columns that the operator above it reads.
//!
//! ```text
//! Projection: p.name                             =>   Projection: p.name
//!   Join: p.id <> t.id AND ST_Covers(p.g, t.g)          SpatialJoin: ST_Covers(p.g, t.g), gives p.name
//!     Scan: p                                             residual: p.id <> t.id
//!     Scan: t                                             Scan: p
//!                                                         Scan: t
//! ```
//!
//! The rule must not fire unless each geometry comes from one side alone: no index answers
//! `ST_Intersects(ST_Union(p.g, t.g), t.g)`. Nor does it fire for the null-aware anti join of `NOT IN`.

use std::collections::BTreeSet;

use kelir_core::plugin::common::NullEquality;
use kelir_core::plugin::common::tree_node::{Transformed, TreeNode};
use kelir_core::plugin::logical::utils::{conjunction, find_valid_equijoin_key_pair, split_conjunction};
use kelir_core::plugin::logical::{
    BinaryExpr, Expr, Join, JoinConstraint, LogicalPlan, Operator, binary_expr,
};
use kelir_core::{JoinType, Result};
use kelir_geometry::Predicate;

use crate::operators::{SpatialCondition, SpatialJoin, SpatialRelation, into_plan, operator};

/// All terms of a join's condition, including its equality keys.
pub(super) fn terms_of(join: &Join) -> Vec<Expr> {
    let equal = if join.null_equality == NullEquality::NullEqualsNull {
        Operator::IsNotDistinctFrom
    } else {
        Operator::Eq
    };
    let keys = join.on.iter().map(|(left, right)| binary_expr(left.clone(), equal, right.clone()));
    keys.chain(join.filter.iter().flat_map(split_conjunction).cloned()).collect()
}

/// A join of SQL on all `terms`, with the equalities between its sides as keys.
pub(super) fn plain_join(
    left: LogicalPlan,
    right: LogicalPlan,
    join_type: JoinType,
    terms: Vec<Expr>,
) -> Result<LogicalPlan> {
    let mut keys = Vec::new();
    let mut rest = Vec::new();
    for term in terms {
        let key = match &term {
            Expr::BinaryExpr(BinaryExpr { left: a, op: Operator::Eq, right: b }) => {
                find_valid_equijoin_key_pair(a, b, left.schema(), right.schema())?
            }
            _ => None,
        };
        match key {
            Some(key) => keys.push(key),
            None => rest.push(term),
        }
    }
    let join = Join::try_new(
        left.into(),
        right.into(),
        keys,
        conjunction(rest),
        join_type,
        JoinConstraint::On,
        NullEquality::NullEqualsNothing,
        false,
    )?;
    Ok(LogicalPlan::Join(join))
}

/// The inputs of `join` as a spatial join that has no terms yet. `None` if it cannot become one.
pub(super) fn sides_of(join: &Join) -> Option<SpatialJoin> {
    if join.null_aware || join.left.schema().join(join.right.schema()).is_err() {
        return None;
    }
    SpatialJoin::new([join.left.as_ref().clone(), join.right.as_ref().clone()], join.join_type, Vec::new())
        .ok()
}

/// The spatial join for these terms, on the condition with the lowest `rank`. `None` if no term has a rank.
pub(super) fn spatial_join(
    join: &Join,
    terms: Vec<Expr>,
    rank: impl Fn(&SpatialCondition) -> Option<u8>,
) -> Result<Option<SpatialJoin>> {
    if join.null_aware || join.left.schema().join(join.right.schema()).is_err() {
        return Ok(None);
    }
    let mut spatial =
        SpatialJoin::new([join.left.as_ref().clone(), join.right.as_ref().clone()], join.join_type, terms)?;
    let ranked =
        spatial.terms.iter().enumerate().filter_map(|(i, term)| Some((rank(&spatial.indexable(term)?)?, i)));
    Ok(ranked.min().map(|(_, best)| {
        spatial.terms[..=best].rotate_right(1);
        spatial
    }))
}

pub(super) fn extract(plan: &LogicalPlan) -> Result<Option<LogicalPlan>> {
    let LogicalPlan::Join(join) = plan else {
        return Ok(None);
    };
    // A residual term prepares no geometry, which costs a comparison of boxes the least.
    let rank = |condition: &SpatialCondition| match condition.relation {
        _ if !condition.is_selective() => Some(2),
        SpatialRelation::Boxes(_) => Some(1),
        _ => Some(0),
    };
    Ok(spatial_join(join, terms_of(join), rank)?.map(without_implied_box_test).map(into_plan))
}

/// Drops the first term of `a && b AND ST_Intersects(a, b)`, which the join tests anyway.
fn without_implied_box_test(mut join: SpatialJoin) -> SpatialJoin {
    if let Some(exact) = SpatialCondition::of(join.predicate())
        && matches!(exact.relation, SpatialRelation::Predicate(_))
        && exact.needs_intersecting_boxes()
    {
        let is_implied = |other: SpatialCondition| {
            matches!(other.relation, SpatialRelation::Boxes(Predicate::Intersects))
                && other.is_between(&exact.a, &exact.b)
        };
        join.terms.retain(|term| !SpatialCondition::of(term).is_some_and(is_implied));
    }
    join
}

/// Lets a spatial join give only the columns that the operator above it reads.
pub(super) fn narrow(plan: &LogicalPlan) -> Result<Option<LogicalPlan>> {
    let (LogicalPlan::Projection(_) | LogicalPlan::Aggregate(_)) = plan else {
        return Ok(None);
    };
    let input = plan.inputs()[0];
    let Some(join) = operator::<SpatialJoin>(input) else {
        return Ok(None);
    };
    let exprs = plan.expressions();
    let read: BTreeSet<_> = exprs
        .iter()
        .flat_map(Expr::column_refs)
        .filter_map(|column| input.schema().maybe_index_of_column(column))
        .collect();
    let narrowed = into_plan(join.clone().narrowed(&Vec::from_iter(read))?);
    Ok(Some(plan.clone().map_children(|_| Ok(Transformed::yes(narrowed.clone())))?.data))
}

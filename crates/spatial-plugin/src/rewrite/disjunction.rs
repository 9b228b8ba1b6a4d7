//! Splits a join on an `OR` of spatial tests into one join for each branch, which can then use an index.
//!
//! A later branch leaves out the pairs that an earlier one has given. So each pair comes once, and duplicate
//! input rows stay. The result is a variant of the plan, which runs only if it is the cheaper one.
//!
//! ```text
//! Join: ST_Covers(p.g, t.g) OR p.id = t.park   =>   Union
//!   Scan: p                                           SpatialJoin: ST_Covers(p.g, t.g)
//!   Scan: t                                             Scan: p
//!                                                       Scan: t
//!                                                     Join: p.id = t.park AND ST_Covers(p.g, t.g) IS NOT TRUE
//!                                                       Scan: p
//!                                                       Scan: t
//! ```
//!
//! The rows with no match are those that pass an anti join on each branch in turn. An outer join adds them to the
//! pairs. A semi join tries each branch on the rows that the earlier branches have not matched.
//!
//! The rule must not fire for a volatile condition, which would be evaluated more than once for a pair.

use std::collections::BTreeSet;
use std::sync::Arc;

use kelir_core::plugin::common::tree_node::{Transformed, TreeNode};
use kelir_core::plugin::common::{Column, DFSchema, ScalarValue};
use kelir_core::plugin::logical::utils::{split_binary, split_conjunction};
use kelir_core::plugin::logical::{Join, LogicalPlan, Operator, Projection, Union};
use kelir_core::plugin::{Planner, Variant};
use kelir_core::{Expr, JoinType, Result, lit};

use super::filters::filtered;
use super::joins::{self, plain_join, sides_of, terms_of};
use crate::operators::{JoinSide, SpatialJoin};

/// Each branch reads both inputs, and tests all earlier branches.
const MAX_BRANCHES: usize = 12;

pub(super) fn variant(plan: &LogicalPlan, planner: &Planner<'_>) -> Result<Option<Variant>> {
    // From the top down, so that a join is met together with the operator that reads it.
    let rewritten = plan.clone().transform_down_with_subqueries(|node| {
        Ok(split(&node, planner)?.map_or(Transformed::no(node), Transformed::yes))
    })?;
    Ok(rewritten.transformed.then(|| Variant::new("one join for each branch of an OR", rewritten.data)))
}

fn split(plan: &LogicalPlan, planner: &Planner<'_>) -> Result<Option<LogicalPlan>> {
    let reads_some_columns = matches!(plan, LogicalPlan::Projection(_) | LogicalPlan::Aggregate(_));
    let LogicalPlan::Join(join) = (if reads_some_columns { plan.inputs()[0] } else { plan }) else {
        return Ok(None);
    };
    let Some(disjunction) = Disjunction::of(join, planner) else {
        return Ok(None);
    };
    let parts = disjunction.parts(join.join_type)?;
    if !reads_some_columns {
        return Ok(Some(union(parts, &join.schema, &Vec::from_iter(0..join.schema.fields().len()))?));
    }
    let exprs = plan.expressions();
    let columns = exprs.iter().flat_map(Expr::column_refs);
    let read: BTreeSet<_> = columns.filter_map(|column| join.schema.maybe_index_of_column(column)).collect();
    let narrowed = union(parts, &join.schema, &Vec::from_iter(read))?;
    Ok(Some(plan.clone().map_children(|_| Ok(Transformed::yes(narrowed.clone())))?.data))
}

/// A join on `common AND (branch OR branch …)`.
struct Disjunction {
    inputs: [LogicalPlan; 2],
    common: Vec<Expr>,
    branches: Vec<Expr>,
}

/// Some of a join's rows. Of the join's columns that `rows` lacks, a mark has the value `mark`, and any other is NULL.
struct Part {
    rows: LogicalPlan,
    mark: Option<bool>,
}

impl Disjunction {
    fn of(join: &Join, planner: &Planner<'_>) -> Option<Self> {
        let sides = sides_of(join)?;
        let mut common = terms_of(join);
        if common.iter().any(Expr::is_volatile) {
            return None;
        }
        let is_indexed =
            |term: &Expr| sides.indexable(term).is_some_and(|condition| condition.is_selective());
        let position = common.iter().position(|term| {
            let branches = split_binary(term, Operator::Or);
            (2..=MAX_BRANCHES).contains(&branches.len())
                && branches.into_iter().flat_map(split_conjunction).any(is_indexed)
        })?;
        let either = common.remove(position);
        let branches = split_binary(&either, Operator::Or).into_iter().cloned().collect();
        Some(Self { inputs: sides.inputs.map(|input| planner.evaluated_once(input)), common, branches })
    }

    fn parts(&self, join_type: JoinType) -> Result<Vec<Part>> {
        use JoinSide::{Left, Right};
        let unmarked =
            |all: Vec<LogicalPlan>| Vec::from_iter(all.into_iter().map(|rows| Part { rows, mark: None }));
        let kept = match join_type {
            JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark => Left,
            JoinType::RightSemi | JoinType::RightAnti | JoinType::RightMark => Right,
            JoinType::Inner => return Ok(unmarked(self.pairs(&[])?)),
            JoinType::Left => return Ok(unmarked(self.pairs(&[Left])?)),
            JoinType::Right => return Ok(unmarked(self.pairs(&[Right])?)),
            JoinType::Full => return Ok(unmarked(self.pairs(&[Left, Right])?)),
        };
        let (matched, unmatched) = self.by_match(kept)?;
        Ok(match join_type {
            JoinType::LeftSemi | JoinType::RightSemi => unmarked(matched),
            JoinType::LeftAnti | JoinType::RightAnti => unmarked(vec![unmatched]),
            _ => {
                let matched = matched.into_iter().map(|rows| Part { rows, mark: Some(true) });
                matched.chain([Part { rows: unmatched, mark: Some(false) }]).collect()
            }
        })
    }

    fn terms(&self, branch: &Expr) -> Vec<Expr> {
        split_conjunction(branch).into_iter().chain(&self.common).cloned().collect()
    }

    /// The pairs that each branch is the first to match, and then the unmatched rows of each `preserved` side.
    fn pairs(&self, preserved: &[JoinSide]) -> Result<Vec<LogicalPlan>> {
        let mut parts = Vec::new();
        for (i, branch) in self.branches.iter().enumerate() {
            let mut terms = self.terms(branch);
            terms.extend(self.branches[..i].iter().cloned().map(Expr::is_not_true));
            parts.push(join_on(self.inputs.clone(), JoinType::Inner, terms)?);
        }
        for &side in preserved {
            let (_, unmatched) = self.by_match(side)?;
            parts.push(unmatched);
        }
        Ok(parts)
    }

    /// The rows of one side that each branch is the first to match, and the rows that none matches.
    fn by_match(&self, kept: JoinSide) -> Result<(Vec<LogicalPlan>, LogicalPlan)> {
        let (semi, anti) = match kept {
            JoinSide::Left => (JoinType::LeftSemi, JoinType::LeftAnti),
            JoinSide::Right => (JoinType::RightSemi, JoinType::RightAnti),
        };
        let mut inputs = self.inputs.clone();
        let mut matched = Vec::new();
        for branch in &self.branches {
            matched.push(join_on(inputs.clone(), semi, self.terms(branch))?);
            inputs[kept as usize] = join_on(inputs.clone(), anti, self.terms(branch))?;
        }
        Ok((matched, inputs[kept as usize].clone()))
    }
}

/// An inner, semi or anti join, which is a spatial one if it can be. Terms on one side filter that side first.
fn join_on(inputs: [LogicalPlan; 2], join_type: JoinType, terms: Vec<Expr>) -> Result<LogicalPlan> {
    let sides = SpatialJoin::new(inputs, join_type, Vec::new())?;
    let mut on_left = Vec::new();
    let mut on_right = Vec::new();
    let mut on_pairs = Vec::new();
    for term in terms {
        // An anti join gives the rows of its kept side that fail a term.
        match sides.side_of(&term).filter(|side| Some(*side) != sides.kept_side()) {
            Some(JoinSide::Left) => on_left.push(term),
            Some(JoinSide::Right) => on_right.push(term),
            None => on_pairs.push(term),
        }
    }
    if on_pairs.is_empty() {
        on_pairs.push(lit(true));
    }
    let [left, right] = sides.inputs;
    let join = plain_join(filtered(left, on_left)?, filtered(right, on_right)?, join_type, on_pairs)?;
    Ok(joins::extract(&join)?.unwrap_or(join))
}

/// The rows of all `parts`, with the columns at these `positions` in the join's `schema`.
fn union(parts: Vec<Part>, schema: &DFSchema, positions: &[usize]) -> Result<LogicalPlan> {
    // A union's columns have no qualifiers, so two of the join's could otherwise get the same name.
    let name = |position: usize| format!("column{position}");
    let mut inputs = Vec::new();
    for Part { rows, mark } in parts {
        let mut values = Vec::new();
        for &position in positions {
            let column = Column::from(schema.qualified_field(position));
            let value = match mark {
                _ if rows.schema().has_column(&column) => Expr::Column(column),
                Some(mark) => lit(mark),
                None => lit(ScalarValue::try_new_null(schema.field(position).data_type())?),
            };
            values.push(value.alias(name(position)));
        }
        let projected = LogicalPlan::Projection(Projection::try_new(values, Arc::new(rows))?);
        inputs.push(Arc::new(joins::narrow(&projected)?.unwrap_or(projected)));
    }
    let all = if inputs.len() == 1 {
        inputs.remove(0)
    } else {
        Arc::new(LogicalPlan::Union(Union::try_new(inputs)?))
    };
    let renamed = positions.iter().map(|&position| {
        let (table, field) = schema.qualified_field(position);
        Expr::Column(Column::from_name(name(position))).alias_qualified(table.cloned(), field.name())
    });
    Ok(LogicalPlan::Projection(Projection::try_new(renamed.collect(), all)?))
}

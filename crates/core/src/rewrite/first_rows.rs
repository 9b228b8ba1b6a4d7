//! A limit above a join cuts the outer side first, if each of that side's rows gives a row of the result.
//!
//! ```text
//! Sort a.x, b.y, fetch 10    =>    Sort a.x, b.y, fetch 10
//!   Left Join                        Left Join
//!     Scan a                           Filter (a.x > (SELECT the 10th x FROM a)) IS NOT TRUE
//!     Scan b                             Scan a
//!                                      Scan b
//! ```
//!
//! The filter keeps the rows that tie with the tenth, since `b.y` decides among them. If all keys are the outer
//! side's, or there are none, a sort or a limit takes its place. The result is a variant of the plan.
//!
//! The rule must not pass an inner join or a filter, which could drop the very rows that were kept.

use std::sync::Arc;

use arrow::compute::{SortOptions, sort_limit};
use arrow::datatypes::{DataType, TimeUnit};
use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_common::{Column, ScalarValue};
use datafusion_expr::{
    Expr, ExprSchemable, FetchType, Filter, JoinType, LogicalPlan, LogicalPlanBuilder, SkipType, Sort,
    SortExpr, col,
};
use kelir_sql::tree::{any_operator, is_self_contained};

use super::key_filter::{is_added_filter, replaced};
use crate::Result;
use crate::extension::{Planner, Variant};

/// Joining fewer rows takes less time than planning a variant.
const MIN_OUTER_ROWS: f64 = 200.0;

/// One variant for each limit above a join whose outer side it would at least halve.
pub(crate) fn first_rows_variants(plan: &LogicalPlan, planner: &Planner<'_>) -> Result<Vec<Variant>> {
    let mut variants = Vec::new();
    plan.apply(|node| {
        if let Some(wanted) = FirstRows::of(node)
            && let Some(cut) = wanted.push_into(node.inputs()[0], planner)?
        {
            let cut = with_input(node, 0, &cut)?;
            variants.push(Variant::new("limit before the join", replaced(plan, node, &cut)?));
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(variants)
}

/// The rows of an operator's output that a limit above it needs.
struct FirstRows {
    count: usize,
    /// The leading sort keys, as far as this output determines them.
    keys: Vec<SortExpr>,
    /// Whether further keys decide among rows that are equal in these.
    needs_ties: bool,
}

impl FirstRows {
    /// What `plan` needs of its input, if it is a limit or a sort with one.
    fn of(plan: &LogicalPlan) -> Option<Self> {
        match plan {
            LogicalPlan::Sort(sort) => Self::leading(sort.fetch?, &sort.expr, false, |key| Some(key.clone())),
            LogicalPlan::Limit(limit) => match (limit.get_skip_type().ok()?, limit.get_fetch_type().ok()?) {
                (SkipType::Literal(skip), FetchType::Literal(Some(fetch))) => {
                    Some(Self { count: skip.checked_add(fetch)?, keys: Vec::new(), needs_ties: false })
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// The first `count` rows by those of `keys` that `translate` knows. `None` if it does not know the first.
    fn leading(
        count: usize,
        keys: &[SortExpr],
        needs_ties: bool,
        translate: impl Fn(&Expr) -> Option<Expr>,
    ) -> Option<Self> {
        let known = keys.iter().map_while(|key| {
            let expr = translate(&key.expr)?;
            (!expr.is_volatile() && is_self_contained(&expr)).then(|| key.with_expr(expr))
        });
        let known: Vec<_> = known.collect();
        let needs_ties = needs_ties || known.len() < keys.len();
        (!needs_ties || !known.is_empty()).then_some(Self { count, keys: known, needs_ties })
    }

    /// `plan` with a cut below as many of its joins as possible. `None` if there is no join to pass.
    fn push_into(&self, plan: &LogicalPlan, planner: &Planner<'_>) -> Result<Option<LogicalPlan>> {
        let Some(side) = outer_input(plan, planner) else { return Ok(None) };
        let Some(wanted) = self.of_input(plan, side) else { return Ok(None) };
        let inputs = plan.inputs();
        let cut = match wanted.push_into(inputs[side], planner)? {
            None if inputs.len() > 1 => wanted.cut(inputs[side], planner)?,
            deeper => deeper,
        };
        cut.map(|cut| with_input(plan, side, &cut)).transpose()
    }

    /// What is needed of the input of `plan` at `side`.
    fn of_input(&self, plan: &LogicalPlan, side: usize) -> Option<Self> {
        Self::leading(self.count, &self.keys, self.needs_ties, |key| {
            let mut is_known = true;
            let translated = key.clone().transform_up(|part| {
                let Expr::Column(column) = &part else { return Ok(Transformed::no(part)) };
                let value = plan.schema().maybe_index_of_column(column).and_then(|i| origin(plan, i, side));
                is_known &= value.is_some();
                Ok(value.map_or(Transformed::no(part), Transformed::yes))
            });
            translated.ok().filter(|_| is_known).map(|translated| translated.data)
        })
    }

    /// At least the needed rows of `outer`. `None` unless they are expected to be at most half of all.
    fn cut(&self, outer: &LogicalPlan, planner: &Planner<'_>) -> Result<Option<LogicalPlan>> {
        let rows = planner.estimate(outer).rows;
        let is_cut = any_operator(outer, |operator| is_added_filter(operator, planner));
        if is_cut || self.count == 0 || rows < MIN_OUTER_ROWS.max(2.0 * self.count as f64) {
            return Ok(None);
        }
        let cut = match self.keys.first() {
            None => Some(LogicalPlanBuilder::from(outer.clone()).limit(0, Some(self.count))?.build()?),
            Some(key) if self.needs_ties => with_ties(outer, key, self.count, planner)?,
            Some(_) => Some(top(outer.clone(), self.keys.clone(), self.count)),
        };
        Ok(cut.filter(|cut| 2.0 * planner.estimate(cut).rows <= rows))
    }
}

/// The input of `plan` whose rows can be cut before it as well as after it.
fn outer_input(plan: &LogicalPlan, planner: &Planner<'_>) -> Option<usize> {
    match plan {
        LogicalPlan::Projection(_) | LogicalPlan::SubqueryAlias(_) => Some(0),
        LogicalPlan::Join(join) => match join.join_type {
            JoinType::Left | JoinType::LeftMark => Some(0),
            JoinType::Right | JoinType::RightMark => Some(1),
            _ => None,
        },
        _ => planner.registry().estimators.iter().find_map(|plugin| plugin.outer_input(plan)),
    }
}

/// The output column `i` of `plan` as an expression over the input at `side`, if it comes from there.
fn origin(plan: &LogicalPlan, i: usize, side: usize) -> Option<Expr> {
    let inputs = plan.inputs();
    let input = inputs[side].schema();
    match plan {
        LogicalPlan::Projection(projection) => Some(projection.expr[i].clone().unalias()),
        LogicalPlan::SubqueryAlias(_) => Some(Expr::Column(input.qualified_field(i).into())),
        _ => {
            let column = Column::from(plan.schema().qualified_field(i));
            input.columns().contains(&column).then_some(Expr::Column(column))
        }
    }
}

/// `plan` with another input at `side`, which has the same columns.
fn with_input(plan: &LogicalPlan, side: usize, input: &LogicalPlan) -> Result<LogicalPlan> {
    let mut positions = 0..;
    let replace = |old: LogicalPlan| {
        Ok(if positions.next() == Some(side) {
            Transformed::yes(input.clone())
        } else {
            Transformed::no(old)
        })
    };
    Ok(plan.clone().map_children(replace)?.data)
}

fn top(input: LogicalPlan, keys: Vec<SortExpr>, count: usize) -> LogicalPlan {
    LogicalPlan::Sort(Sort { expr: keys, input: Arc::new(input), fetch: Some(count) })
}

/// The rows of `outer` that do not come after the first `count` by `key`, and those whose key is NULL.
fn with_ties(
    outer: &LogicalPlan,
    key: &SortExpr,
    count: usize,
    planner: &Planner<'_>,
) -> Result<Option<LogicalPlan>> {
    let context = planner.estimate_context();
    // The subquery and the filter each read the rows.
    if any_operator(outer, |operator| !context.is_repeatable(operator)) {
        return Ok(None);
    }
    let value = key.expr.clone();
    // Every platform can hold a bound of these types, and compares as it sorts.
    let is_comparable = match value.get_type(outer.schema())? {
        DataType::Date32 | DataType::Timestamp(TimeUnit::Microsecond, _) => true,
        other => other.is_signed_integer() || other.is_floating() || other.is_string(),
    };
    if !is_comparable {
        return Ok(None);
    }
    let estimate = planner.estimate(outer);
    let sample = planner.sample(&value, outer.schema(), &estimate);
    let Some(sample) = sample.filter(|sample| !sample.values().is_empty()) else { return Ok(None) };
    let sampled = (count as f64 / estimate.rows * sample.values().len() as f64).ceil() as usize;
    let order = SortOptions { descending: !key.asc, nulls_first: key.nulls_first };
    let first = sort_limit(sample.values(), Some(order), Some(sampled.max(1)))?;
    let expected = ScalarValue::try_from_array(&first, first.len() - 1)?;

    let values = LogicalPlanBuilder::from(outer.clone()).project([value.clone().alias("__key")])?.build()?;
    let first = top(values, vec![key.with_expr(col("__key"))], count);
    let last = top(first, vec![col("__key").sort(!key.asc, false)], 1);
    let bound = planner.subquery(last, expected);
    let is_later = if key.asc { value.gt(bound) } else { value.lt(bound) };
    Ok(Some(LogicalPlan::Filter(Filter::try_new(is_later.is_not_true(), Arc::new(outer.clone()))?)))
}

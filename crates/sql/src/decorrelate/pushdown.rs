//! Filters the outer rows before a subquery is computed for them. No later rule can: numbered rows are shared.
//!
//! ```text
//! Filter p.kind = 'garden' AND t.height > 20        Filter t.height > 20
//!   Join                                              Join
//!     Scan p                                    =>      Filter p.kind = 'garden'
//!     Lateral t                                           Scan p
//!                                                       Lateral t
//! ```
//!
//! A term such as `b.id = (subquery on a)` becomes the condition of the join of `a` and `b`. Its subquery is then
//! computed for each row of `a`, and not for each pair. Volatile and correlated terms do not move.

use std::sync::Arc;

use datafusion_common::Result;
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_expr::utils::{conjunction, split_conjunction, split_conjunction_owned};
use datafusion_expr::{Expr, Join, JoinType, LogicalPlan};

use super::plans::{columns_of, filtered};
use super::references::{
    Scope, any_part, columns_read, contains_joined_subquery, is_joined_subquery, is_lateral,
    needs_decorrelation, reads_any, reads_only,
};

/// Whether the plugins' early rules have run.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    BeforePlugins,
    AfterPlugins,
}

pub(super) fn push_filters_to_outer_rows(plan: LogicalPlan, stage: Stage) -> Result<LogicalPlan> {
    let pushed = plan.transform_down_with_subqueries(|operator| {
        if matches!(operator, LogicalPlan::Filter(_)) && needs_decorrelation(&operator) {
            push(Vec::new(), operator, stage).map(Transformed::yes)
        } else {
            Ok(Transformed::no(operator))
        }
    });
    Ok(pushed?.data)
}

/// `plan`, filtered by `terms`.
fn push(terms: Vec<Expr>, plan: LogicalPlan, stage: Stage) -> Result<LogicalPlan> {
    let is_worthwhile = needs_decorrelation(&plan) || terms.iter().any(contains_scalar_subquery);
    match plan {
        LogicalPlan::Filter(filter) => {
            let schema = filter.input.schema().clone();
            let all = split_conjunction_owned(filter.predicate).into_iter().chain(terms);
            let (movable, fixed): (Vec<_>, Vec<_>) = all.partition(|term| {
                !term.is_volatile() && !term.contains_outer() && reads_only(term, &[&schema])
            });
            filtered(push(movable, Arc::unwrap_or_clone(filter.input), stage)?, fixed)
        }
        LogicalPlan::Join(join) if is_worthwhile => push_into_join(terms, join, stage),
        LogicalPlan::Projection(ref projection) if needs_decorrelation(&plan) => {
            let values = projection.expr.iter().map(|value| value.clone().unalias()).collect();
            push_through(terms, values, plan, stage)
        }
        LogicalPlan::SubqueryAlias(ref alias) if needs_decorrelation(&alias.input) => {
            let values = columns_of(alias.input.schema());
            push_through(terms, values, plan, stage)
        }
        other => place(terms, other),
    }
}

/// Filters `plan` here, by the terms without a subquery first.
fn place(terms: Vec<Expr>, plan: LogicalPlan) -> Result<LogicalPlan> {
    let (late, early): (Vec<_>, Vec<_>) = terms.into_iter().partition(contains_joined_subquery);
    filtered(filtered(plan, early)?, late)
}

/// Moves the terms that read only columns which `plan` passes on. `values` are its columns in terms of its input.
fn push_through(terms: Vec<Expr>, values: Vec<Expr>, plan: LogicalPlan, stage: Stage) -> Result<LogicalPlan> {
    let scope = Scope::new(plan.schema(), values);
    let (movable, others): (Vec<_>, Vec<_>) = terms.into_iter().partition(|term| {
        columns_read(term).iter().all(|column| matches!(scope.find(column), Some(Expr::Column(_))))
    });
    let moved = movable.into_iter().map(|term| scope.substitute(term)).collect::<Result<Vec<_>>>()?;
    let plan = plan.map_children(|input| push(moved.clone(), input, stage).map(Transformed::yes))?.data;
    place(others, plan)
}

fn push_into_join(terms: Vec<Expr>, mut join: Join, stage: Stage) -> Result<LogicalPlan> {
    let left = join.left.schema().clone();
    let right = join.right.schema().clone();
    // A plugin may yet turn such a call into a join that no filter may pass, as for nearest neighbours.
    let is_call_on_both = |term: &Expr| {
        matches!(term, Expr::ScalarFunction(_)) && reads_any(term, &left) && reads_any(term, &right)
    };
    if stage == Stage::BeforePlugins
        && join.filter.iter().flat_map(split_conjunction).chain(&terms).any(is_call_on_both)
    {
        return place(terms, LogicalPlan::Join(join));
    }
    let is_lateral = is_lateral(&join);
    let is_plain_inner = join.join_type == JoinType::Inner && !is_lateral;
    let passes_left = matches!(join.join_type, JoinType::Inner | JoinType::Left);
    let passes_right = is_plain_inner || join.join_type == JoinType::Right;
    let belongs_to = |term: &Expr, side: &LogicalPlan| {
        // The semi join of an EXISTS or an IN stays above a join that may drop rows more cheaply.
        let is_semi_join = contains_joined_subquery(term) && !contains_scalar_subquery(term);
        reads_only(term, &[side.schema()]) && (!is_semi_join || is_lateral || needs_decorrelation(side))
    };
    let is_one_sided =
        |part: &Expr| is_scalar_subquery(part) && (reads_only(part, &[&left]) || reads_only(part, &[&right]));
    let mut for_left = Vec::new();
    let mut for_right = Vec::new();
    let mut others = Vec::new();
    for term in terms {
        if passes_left && belongs_to(&term, &join.left) {
            for_left.push(term);
        } else if passes_right && belongs_to(&term, &join.right) {
            for_right.push(term);
        } else if is_plain_inner && any_part(&term, is_one_sided) {
            join.filter = conjunction(join.filter.take().into_iter().chain([term]));
        } else {
            others.push(term);
        }
    }
    join.left = Arc::new(push(for_left, Arc::unwrap_or_clone(join.left), stage)?);
    if passes_right {
        join.right = Arc::new(push(for_right, Arc::unwrap_or_clone(join.right), stage)?);
    }
    place(others, LogicalPlan::Join(join))
}

fn is_scalar_subquery(expr: &Expr) -> bool {
    matches!(expr, Expr::ScalarSubquery(_)) && is_joined_subquery(expr)
}

fn contains_scalar_subquery(expr: &Expr) -> bool {
    any_part(expr, is_scalar_subquery)
}

//! Evaluating a subplan once if it has several readers and a second run could give other rows.
//!
//! The graph runs equal subplans as one, but each reader's filters and columns would make its copy differ. So
//! every copy gets a `Shared` node on top before any rule runs. DataFusion's rules then see a scan in its place,
//! and the subplan is optimized once, for the columns that any reader needs:
//!
//! ```text
//! Join a.r = b.r                                Join a.r = b.r
//!   Filter a.id > 3                               Filter a.id > 3
//!     Projection id, name, random() AS r            Shared 0: Projection id, random() AS r
//!   Projection id, name, random() AS r            Projection r
//!                                                   Shared 0: Projection id, random() AS r
//! ```
//!
//! A repeatable subplan gets no such node, and neither does a join or an aggregate above the part that is not
//! repeatable. Each reader keeps its own pushdowns there.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};

use datafusion_common::Result;
use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_expr::LogicalPlan;
use kelir_sql::decorrelate::outer_columns;
use kelir_sql::stack;
use kelir_sql::tree::any_operator;

use crate::estimate::EstimateContext;
use crate::logical::{Shared, operator, pin_of, shared};
use crate::source::is_volatile;

#[derive(Default)]
struct Occurrences {
    seen: HashSet<LogicalPlan>,
    numbers: HashMap<LogicalPlan, usize>,
}

impl Occurrences {
    fn share(&mut self, plan: &LogicalPlan) {
        let next = self.numbers.len();
        self.numbers.entry(plan.clone()).or_insert(next);
    }

    fn mark(&self, plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
        let number = self.numbers.get(&plan).copied();
        let plan = plan.map_subqueries(|subquery| self.mark(subquery))?.data;
        let plan = plan.map_children(|input| self.mark(input))?.data;
        Ok(Transformed::yes(match number {
            Some(number) => shared(number, plan),
            None => plan,
        }))
    }
}

/// Puts a `Shared` node on each subplan that must be evaluated once.
pub(super) fn mark_shared(context: &EstimateContext<'_>, plan: LogicalPlan) -> Result<LogicalPlan> {
    if !any_operator(&plan, |operator| !context.is_repeatable(operator)) {
        return Ok(plan);
    }
    stack::with(stack::needed_for(&plan), || {
        let found = occurrences(context, &plan)?;
        if found.numbers.is_empty() { Ok(plan) } else { Ok(found.mark(plan)?.data) }
    })
}

/// A function that puts a `Shared` node on a subplan, each time with a number that is new to `plan`.
pub(super) fn sharer(plan: &LogicalPlan) -> Result<impl Fn(LogicalPlan) -> LogicalPlan + use<>> {
    let next = Cell::new(0);
    plan.apply_with_subqueries(|part| {
        if let Some(known) = operator::<Shared>(part) {
            next.set(usize::max(next.get(), known.number + 1));
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(move |subplan: LogicalPlan| shared(next.replace(next.get() + 1), subplan))
}

fn occurrences(context: &EstimateContext<'_>, plan: &LogicalPlan) -> Result<Occurrences> {
    let mut found = Occurrences::default();
    plan.apply_with_subqueries(|operator| {
        // DataFusion's rules may copy a subquery that is written once.
        if let LogicalPlan::Subquery(subquery) = operator
            && any_operator(&subquery.subquery, is_volatile)
            && outer_columns(&subquery.subquery).is_empty()
        {
            found.share(&subquery.subquery);
        }
        let ends_a_pin = matches!(pin_of(operator), Some(None));
        if !ends_a_pin
            && rests_on_unrepeatable(context, operator)?
            && !found.seen.insert(operator.clone())
            && outer_columns(operator).is_empty()
        {
            found.share(operator);
            return Ok(TreeNodeRecursion::Jump);
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(found)
}

/// Whether `plan` is an operator that is not repeatable, with at most projections, filters and sorts on top.
fn rests_on_unrepeatable(context: &EstimateContext<'_>, mut plan: &LogicalPlan) -> Result<bool> {
    while context.is_repeatable(plan) && !has_unrepeatable_correlation(context, plan)? {
        plan = match plan {
            LogicalPlan::Projection(_)
            | LogicalPlan::Filter(_)
            | LogicalPlan::Sort(_)
            | LogicalPlan::SubqueryAlias(_) => plan.inputs()[0],
            _ if pin_of(plan).is_some() => plan.inputs()[0],
            _ => return Ok(false),
        };
    }
    Ok(true)
}

/// A correlated subquery cannot be evaluated by itself, so it counts as a part of the operator that has it.
fn has_unrepeatable_correlation(context: &EstimateContext<'_>, operator: &LogicalPlan) -> Result<bool> {
    let varies = |subquery: &LogicalPlan| {
        matches!(subquery, LogicalPlan::Subquery(subquery) if !outer_columns(&subquery.subquery).is_empty())
            && any_operator(subquery, |inner| !context.is_repeatable(inner))
    };
    let mut is_found = match operator {
        LogicalPlan::Join(join) => match join.right.as_ref() {
            LogicalPlan::SubqueryAlias(lateral) => varies(&lateral.input),
            lateral => varies(lateral),
        },
        _ => false,
    };
    operator.apply_subqueries(|subquery| {
        is_found |= varies(subquery);
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(is_found)
}

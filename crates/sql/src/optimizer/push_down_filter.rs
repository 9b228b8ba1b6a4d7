//! DataFusion's filter pushdown, without moving or copying a volatile call.
//!
//! ```text
//! Filter a.x > 1 AND random() < 0.5          Filter random() < 0.5
//!   Join a.k = b.k                     =>      Join a.k = b.k
//!     Scan a                                     Filter a.x > 1
//!     Scan b                                       Scan a
//!                                                Scan b
//! ```
//!
//! DataFusion would also move `random() < 0.5` below the join, where it drops rows of an input and not of the output.
//! No filter moves below an aggregate with a volatile key either, since DataFusion would copy the key into the filter.

use std::sync::Arc;

use datafusion_common::Result;
use datafusion_common::tree_node::Transformed;
use datafusion_expr::utils::{conjunction, split_conjunction_owned};
use datafusion_expr::{Expr, Filter, Join, LogicalPlan};
use datafusion_optimizer::push_down_filter::PushDownFilter;
use datafusion_optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

#[derive(Debug)]
pub(super) struct GuardedPushDown;

impl OptimizerRule for GuardedPushDown {
    fn name(&self) -> &str {
        PushDownFilter {}.name()
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::TopDown)
    }

    fn rewrite(
        &self,
        mut plan: LogicalPlan,
        config: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        // DataFusion merges a stack of filters and pushes it down in one step.
        let mut predicates = Vec::new();
        let mut input = &plan;
        while let LogicalPlan::Filter(filter) = input {
            predicates.push(&filter.predicate);
            input = filter.input.as_ref();
        }
        if predicates.iter().any(|predicate| predicate.is_volatile()) {
            let terms = predicates.into_iter().rev().cloned().flat_map(split_conjunction_owned);
            let (volatile, stable): (Vec<_>, Vec<_>) = terms.partition(Expr::is_volatile);
            return filtered(filtered(input.clone(), stable)?, volatile).map(Transformed::yes);
        }
        let has_volatile_condition = match input {
            LogicalPlan::Aggregate(aggregate) if aggregate.group_expr.iter().any(Expr::is_volatile) => {
                return Ok(Transformed::no(plan));
            }
            LogicalPlan::Join(join) => join.filter.as_ref().is_some_and(Expr::is_volatile),
            _ => false,
        };
        let mut held = Vec::new();
        if has_volatile_condition && let Some(join) = join_under_filters(&mut plan) {
            let mut terms = join.filter.take().map(split_conjunction_owned).unwrap_or_default();
            held.extend(terms.extract_if(.., |term| term.is_volatile()));
            join.filter = conjunction(terms);
        }
        let mut pushed = PushDownFilter::new().rewrite(plan, config)?;
        if has_volatile_condition && let Some(join) = join_under_filters(&mut pushed.data) {
            join.filter = conjunction(join.filter.take().into_iter().chain(held));
        }
        Ok(pushed)
    }
}

fn filtered(input: LogicalPlan, terms: Vec<Expr>) -> Result<LogicalPlan> {
    match conjunction(terms) {
        Some(all) => Filter::try_new(all, Arc::new(input)).map(LogicalPlan::Filter),
        None => Ok(input),
    }
}

fn join_under_filters(plan: &mut LogicalPlan) -> Option<&mut Join> {
    match plan {
        LogicalPlan::Join(join) => Some(join),
        LogicalPlan::Filter(filter) => join_under_filters(Arc::make_mut(&mut filter.input)),
        _ => None,
    }
}

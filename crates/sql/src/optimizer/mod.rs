//! DataFusion's logical rules, with a guard on each that could change an answer.

use std::sync::Arc;

use datafusion_common::Result;
use datafusion_common::tree_node::Transformed;
use datafusion_expr::{Expr, LogicalPlan};
use datafusion_optimizer::eliminate_join::EliminateJoin;
use datafusion_optimizer::optimize_projections::OptimizeProjections;
use datafusion_optimizer::{Optimizer, OptimizerConfig, OptimizerRule};

use super::overwritten::RenameOverwritten;
use super::pushdown::GuardedPushDown;
use super::simplify::GuardedSimplify;
use crate::meaning::{any_expression, any_operator};

pub(super) fn optimizer() -> Optimizer {
    let mut rules: Vec<Arc<dyn OptimizerRule + Send + Sync>> = Vec::new();
    for rule in Optimizer::new().rules {
        if rule.name() == GuardedSimplify.name() {
            rules.push(Arc::new(GuardedSimplify));
        } else if rule.name() == GuardedPushDown.name() {
            rules.push(Arc::new(GuardedPushDown));
        } else if rule.name() == GuardedEliminateJoin.name() {
            rules.push(Arc::new(GuardedEliminateJoin));
        } else if rule.name() == OptimizeProjections::new().name() {
            rules.push(Arc::new(RenameOverwritten));
            rules.push(rule);
        } else {
            rules.push(rule);
        }
    }
    Optimizer::with_rules(rules)
}

/// Under `DISTINCT`, DataFusion turns an inner join into a semi join, whose left rows come only once. It
/// overlooks that a volatile call in between would have been drawn for each of their repetitions.
#[derive(Debug)]
struct GuardedEliminateJoin;

impl OptimizerRule for GuardedEliminateJoin {
    fn name(&self) -> &str {
        EliminateJoin.name()
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        if any_operator(&plan, |operator| any_expression(operator, Expr::is_volatile)) {
            return Ok(Transformed::no(plan));
        }
        EliminateJoin.rewrite(plan, config)
    }
}

//! DataFusion's logical rules, with a guard on each that could change an answer.

use std::sync::Arc;

use datafusion_optimizer::optimize_projections::OptimizeProjections;
use datafusion_optimizer::{Optimizer, OptimizerRule};

use super::overwritten::RenameOverwritten;
use super::pushdown::GuardedPushDown;
use super::simplify::GuardedSimplify;

pub(super) fn optimizer() -> Optimizer {
    let mut rules: Vec<Arc<dyn OptimizerRule + Send + Sync>> = Vec::new();
    for rule in Optimizer::new().rules {
        if rule.name() == GuardedSimplify.name() {
            rules.push(Arc::new(GuardedSimplify));
        } else if rule.name() == GuardedPushDown.name() {
            rules.push(Arc::new(GuardedPushDown));
        } else if rule.name() == OptimizeProjections::new().name() {
            rules.push(Arc::new(RenameOverwritten));
            rules.push(rule);
        } else {
            rules.push(rule);
        }
    }
    Optimizer::with_rules(rules)
}

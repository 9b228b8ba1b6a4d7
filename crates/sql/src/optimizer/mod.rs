//! DataFusion's logical rules, with a guard on each that could change an answer.

mod eliminate_join;
mod null_keys;
mod overwritten_columns;
mod push_down_filter;
mod simplify;
mod time_ranges;

use std::sync::{Arc, LazyLock};

use datafusion_common::config::ConfigOptions;
use datafusion_common::{DFSchema, Result, ScalarValue};
use datafusion_expr::simplify::SimplifyContext;
use datafusion_expr::{Expr, LogicalPlan};
use datafusion_optimizer::eliminate_cross_join::EliminateCrossJoin;
use datafusion_optimizer::optimize_projections::OptimizeProjections;
use datafusion_optimizer::simplify_expressions::ExprSimplifier;
use datafusion_optimizer::{Optimizer, OptimizerContext, OptimizerRule};

use self::eliminate_join::GuardedEliminateJoin;
use self::null_keys::{GuardedExtractKeys, IsolateNullKeys};
use self::overwritten_columns::RenameOverwritten;
use self::push_down_filter::GuardedPushDown;
use self::simplify::GuardedSimplify;
use self::time_ranges::TimeRanges;

static RULES: LazyLock<Optimizer> = LazyLock::new(guarded_rules);

/// Runs the logical rules on the parts of one query, which share a start time and a counter for generated names.
pub struct LogicalOptimizer(OptimizerContext);

impl LogicalOptimizer {
    /// An optimizer for a query that starts now.
    pub fn new(options: Arc<ConfigOptions>) -> Self {
        Self(OptimizerContext::new_with_config_options(options))
    }

    /// Runs all rules.
    pub fn optimize(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        RULES.optimize(plan, &self.0, |_, _| ())
    }

    /// Only drops the columns that nothing reads.
    pub fn prune_columns(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        Ok(OptimizeProjections::new().rewrite(plan, &self.0)?.data)
    }
}

fn guarded_rules() -> Optimizer {
    let mut rules: Vec<Arc<dyn OptimizerRule + Send + Sync>> = Vec::new();
    for rule in Optimizer::new().rules {
        if rule.name() == GuardedSimplify.name() {
            rules.push(Arc::new(GuardedSimplify));
        } else if rule.name() == GuardedPushDown.name() {
            rules.push(Arc::new(GuardedPushDown));
            rules.push(Arc::new(TimeRanges));
        } else if rule.name() == GuardedEliminateJoin.name() {
            rules.push(Arc::new(GuardedEliminateJoin));
        } else if rule.name() == GuardedExtractKeys.name() {
            rules.push(Arc::new(GuardedExtractKeys));
        } else if rule.name() == EliminateCrossJoin::new().name() {
            rules.push(Arc::new(IsolateNullKeys));
            rules.push(rule);
        } else if rule.name() == OptimizeProjections::new().name() {
            rules.push(Arc::new(RenameOverwritten));
            rules.push(rule);
        } else {
            rules.push(rule);
        }
    }
    Optimizer::with_rules(rules)
}

/// The value of `expr`, if that is the same for all rows and can be computed while planning.
///
/// An expression that fails has no such value. Its error is reported when the query runs.
pub fn fold_constant(expr: &Expr) -> Option<ScalarValue> {
    if let Expr::Literal(value, _) = expr {
        return Some(value.clone());
    }
    if expr.any_column_refs() {
        return None;
    }
    let simplifier = ExprSimplifier::new(SimplifyContext::default());
    let coerced = simplifier.coerce(expr.clone().unalias(), &DFSchema::empty()).ok()?;
    simplifier.simplify(coerced).ok()?.as_literal().cloned()
}

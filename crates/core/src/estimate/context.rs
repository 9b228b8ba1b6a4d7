//! What the estimates of one query share.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use datafusion_common::config::ConfigOptions;
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_common::{DFSchema, ScalarValue};
use datafusion_expr::{Expr, LogicalPlan, lit};
use parking_lot::Mutex;

use super::cancelled::CancelledStage;
use super::observations::Observations;
use crate::logical::is_repeatable_in_sql;
use crate::source::Region;
use crate::statistics::{ColumnEstimate, Estimate, hash_of};

/// The plugins' answers to the questions of this phase. `None` leaves a question to the built-in rules.
///
/// The planner implements this by asking each registered estimator, so this module needs to know neither.
pub(crate) trait PluginEstimates {
    fn operator_output(&self, plan: &LogicalPlan, inputs: &[&Estimate]) -> Option<Estimate>;

    fn term_selectivity(&self, term: &Expr, schema: &DFSchema, input: &Estimate) -> Option<f64>;

    fn computed_column(&self, expr: &Expr, schema: &DFSchema, input: &Estimate) -> Option<ColumnEstimate>;

    fn region(&self, term: &Expr) -> Option<Region>;

    fn is_repeatable(&self, plan: &LogicalPlan) -> bool;
}

/// The first argument of each estimating function.
pub(crate) struct EstimateContext<'a> {
    pub plugins: &'a dyn PluginEstimates,
    pub statistics: &'a QueryStatistics,
    pub options: &'a Arc<ConfigOptions>,
}

impl EstimateContext<'_> {
    /// Whether the topmost operator of `plan` always gives the same rows for the same input.
    pub fn is_repeatable(&self, plan: &LogicalPlan) -> bool {
        is_repeatable_in_sql(plan) && self.plugins.is_repeatable(plan)
    }
}

/// What has been learnt about the data while one query is planned and run.
#[derive(Default)]
pub(crate) struct QueryStatistics {
    /// Estimates with samples, by the address of their source.
    pub sampled: HashMap<usize, Estimate>,
    /// For each subplan that has already run, the scan of its result.
    pub materialized: HashMap<LogicalPlan, LogicalPlan>,
    /// The stages whose suspects a plan should run elsewhere.
    pub cancelled: Vec<CancelledStage>,
    /// What the context's earlier queries have shown.
    pub observations: Arc<Observations>,
    /// The value expected of each scalar subquery that a rewrite has added.
    expected: Mutex<HashMap<Arc<LogicalPlan>, ScalarValue>>,
    cache: Mutex<HashMap<(TypeId, u64), Box<dyn Any + Send>>>,
}

impl QueryStatistics {
    pub fn new(observations: Arc<Observations>) -> Self {
        Self { observations, ..Self::default() }
    }

    /// The result of `compute`, which runs only once for each `key`.
    pub fn cached<T: Any + Clone + Send>(&self, key: impl Hash, compute: impl FnOnce() -> T) -> T {
        let key = (TypeId::of::<T>(), hash_of(key));
        if let Some(known) = self.cache.lock().get(&key).and_then(|known| known.downcast_ref::<T>()) {
            return known.clone();
        }
        let value = compute();
        self.cache.lock().insert(key, Box::new(value.clone()));
        value
    }

    pub fn expect_value(&self, subquery: Arc<LogicalPlan>, value: ScalarValue) {
        self.expected.lock().insert(subquery, value);
    }

    /// Whether a rewrite has added `subquery`.
    pub fn has_expected_value(&self, subquery: &LogicalPlan) -> bool {
        self.expected.lock().contains_key(subquery)
    }

    /// The topmost operator of `plan`, with each added subquery replaced by its expected value.
    pub fn with_expected_values(&self, plan: &LogicalPlan) -> LogicalPlan {
        let expected = self.expected.lock();
        if expected.is_empty() {
            return plan.clone();
        }
        let fill = |expr: Expr| {
            if let Expr::ScalarSubquery(scalar) = &expr
                && let Some(value) = expected.get(&scalar.subquery)
            {
                return Ok(Transformed::yes(lit(value.clone())));
            }
            Ok(Transformed::no(expr))
        };
        match plan.clone().map_expressions(|expr| expr.transform_up(fill)) {
            Ok(filled) => filled.data,
            Err(_) => plan.clone(),
        }
    }
}

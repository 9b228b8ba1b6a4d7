//! What plugins can ask while a query is planned. Each method delegates to the phase that knows the answer.

use std::any::Any;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use datafusion_common::{DFSchema, ScalarValue};
use datafusion_expr::{Expr, LogicalPlan, scalar_subquery};
use kelir_sql::optimizer::LogicalOptimizer;
use kelir_sql::tree::any_operator;

use super::assumptions::Assumptions;
use super::environment::Environment;
use super::registry::Registry;
use crate::Result;
use crate::estimate::{
    EstimateContext, PluginEstimates, QueryStatistics, estimate_column, estimate_plan, estimate_scan,
    filtered, sample_expression, selectivity,
};
use crate::logical::shared;
use crate::source::{Region, with_pruning_terms};
use crate::statistics::{ColumnEstimate, Estimate, Sample};

/// The planning of one query, as binders, rewrites and estimators see it.
pub struct Planner<'a> {
    pub(crate) environment: &'a Environment,
    pub(crate) statistics: QueryStatistics,
    pub(crate) assumptions: Assumptions,
    was_declined: bool,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(environment: &'a Environment, was_declined: bool) -> Result<Self> {
        if let Some(error) = &environment.registry.declaration_error {
            return Err(error.clone());
        }
        Ok(Self {
            environment,
            statistics: QueryStatistics::new(environment.observations.clone()),
            assumptions: Assumptions::default(),
            was_declined,
        })
    }

    pub(crate) fn estimate_context(&self) -> EstimateContext<'_> {
        EstimateContext { plugins: self, statistics: &self.statistics, options: &self.environment.options }
    }

    /// What the plugins have declared.
    pub fn registry(&self) -> &'a Registry {
        &self.environment.registry
    }

    /// Whether this is the retry of a query that a platform has [declined](crate::Error::Declined).
    ///
    /// There is no second retry, so a plugin must then offer nothing that could be declined.
    pub fn was_declined(&self) -> bool {
        self.was_declined
    }

    /// Tells the user of something that is allowed, but probably not meant.
    pub fn warn(&self, message: &str) {
        (self.environment.on_warning)(message);
    }

    /// The function that receives warnings, for a part of the plan that warns while it runs.
    pub fn warning_handler(&self) -> Arc<dyn Fn(&str) + Send + Sync> {
        self.environment.on_warning.clone()
    }

    /// The output of a whole plan.
    pub fn estimate(&self, plan: &LogicalPlan) -> Estimate {
        estimate_plan(&self.estimate_context(), plan)
    }

    /// The output of `plan` by its source's own statistics, if it is a scan.
    pub fn estimate_scan(&self, plan: &LogicalPlan) -> Option<Estimate> {
        estimate_scan(&self.estimate_context(), plan)
    }

    /// What is known of the column that `expr` computes from `input`, which has `schema`.
    pub fn estimate_column(&self, expr: &Expr, schema: &DFSchema, input: &Estimate) -> ColumnEstimate {
        estimate_column(&self.estimate_context(), expr, schema, input)
    }

    /// The fraction of the rows of `input`, which has `schema`, for which `predicate` holds.
    pub fn selectivity(&self, predicate: &Expr, schema: &DFSchema, input: &Estimate) -> f64 {
        selectivity(&self.estimate_context(), predicate, schema, input)
    }

    /// The rows of `input`, which has `schema`, for which `predicate` holds.
    pub fn filtered(&self, predicate: &Expr, schema: &DFSchema, input: &Estimate) -> Estimate {
        filtered(&self.estimate_context(), predicate, schema, input)
    }

    /// `expr` computed on the samples of the columns that it reads, where that is quick.
    pub fn sample(&self, expr: &Expr, schema: &DFSchema, input: &Estimate) -> Option<Sample> {
        sample_expression(&self.estimate_context(), expr, schema, input)
    }

    /// The result of `estimate`, which runs only once for each `key` while this query is planned.
    pub fn remembered<T: Any + Clone + Send>(&self, key: impl Hash, estimate: impl FnOnce() -> T) -> T {
        self.statistics.cached(key, estimate)
    }

    /// Whether a cost may count on a fact that takes time to confirm, such as that a server will use an index.
    ///
    /// `check` runs only if another plan would win without the fact. If it gives `false`, a plan is chosen again, and
    /// this then returns `false` for the same `key`. The query's rows must not depend on the fact.
    pub fn assume(&self, key: impl Hash, check: impl Future<Output = bool> + Send + 'static) -> bool {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        self.assumptions.make(hasher.finish(), Box::pin(check))
    }

    /// `plan` as a scalar subquery. Estimates and costs assume that its value is `expected`.
    pub fn subquery(&self, plan: LogicalPlan, expected: ScalarValue) -> Expr {
        let plan = Arc::new(plan);
        self.statistics.expect_value(plan.clone(), expected);
        scalar_subquery(plan)
    }

    /// Lets `scan` skip the parts in which no row passes `predicate`. A filter above must still apply it.
    pub fn skipping(&self, scan: LogicalPlan, predicate: &Expr) -> LogicalPlan {
        with_pruning_terms(scan, predicate, &|term| self.registry().region(term))
    }

    /// `plan`, for a [variant](super::Rewrite::variants) that reads it more than once. If a second run could give
    /// other rows, it is marked so that no further variant moves a filter into one of its copies.
    pub fn evaluated_once(&self, plan: LogicalPlan) -> LogicalPlan {
        let context = self.estimate_context();
        // The number matters only to DataFusion's rules, which have run by now.
        if any_operator(&plan, |operator| !context.is_repeatable(operator)) { shared(0, plan) } else { plan }
    }

    /// Drops the columns that nothing reads, for a rewrite that has rearranged operators.
    pub fn prune_columns(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        Ok(LogicalOptimizer::new(self.environment.options.clone()).prune_columns(plan)?)
    }
}

impl PluginEstimates for Planner<'_> {
    fn operator_output(&self, plan: &LogicalPlan, inputs: &[&Estimate]) -> Option<Estimate> {
        self.registry().estimators.iter().find_map(|plugin| plugin.operator(plan, inputs, self))
    }

    fn term_selectivity(&self, term: &Expr, schema: &DFSchema, input: &Estimate) -> Option<f64> {
        self.registry().estimators.iter().find_map(|plugin| plugin.selectivity(term, schema, input, self))
    }

    fn computed_column(&self, expr: &Expr, schema: &DFSchema, input: &Estimate) -> Option<ColumnEstimate> {
        self.registry().estimators.iter().find_map(|plugin| plugin.column(expr, schema, input, self))
    }

    fn region(&self, term: &Expr) -> Option<Region> {
        self.registry().region(term)
    }

    fn is_repeatable(&self, plan: &LogicalPlan) -> bool {
        self.registry().estimators.iter().all(|plugin| plugin.is_repeatable(plan))
    }
}

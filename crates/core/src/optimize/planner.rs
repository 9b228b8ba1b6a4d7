//! The passes over the logical plan, and what plugins add to them.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use arrow::datatypes::{Schema, SchemaRef};
use datafusion_expr::LogicalPlan;
use datafusion_optimizer::optimize_projections::OptimizeProjections;
use datafusion_optimizer::{Analyzer, Optimizer, OptimizerContext, OptimizerRule};

use crate::registry::Registry;
use crate::{Context, Result};

static OPTIMIZER: LazyLock<Optimizer> = LazyLock::new(Optimizer::new);

/// Works out and checks what Arrow's types do not say, before types are coerced.
///
/// DataFusion loses field metadata in many expressions. So a binder decides everything that
/// depends on it once, and the plan that it returns needs none.
pub trait Binder: Send + Sync + 'static {
    /// Returns a plan with the same columns, and corrects the metadata of each in `output`.
    fn bind(
        &self,
        plan: LogicalPlan,
        output: &mut [HashMap<String, String>],
        planner: &Planner<'_>,
    ) -> Result<LogicalPlan>;
}

/// When a [`Rewrite`] runs, with respect to DataFusion's logical rules.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    /// Types are coerced, and nothing has been moved yet.
    Before,
    /// Filters and projections are pushed down, and subqueries have become joins.
    After,
}

/// A rule that turns a plan into one with the same rows.
pub trait Rewrite: Send + Sync + 'static {
    /// When it runs.
    fn phase(&self) -> Phase;

    /// Rewrites the whole plan, its subqueries too.
    fn rewrite(&self, plan: LogicalPlan, planner: &Planner<'_>) -> Result<LogicalPlan>;
}

/// What a binder, a rewrite or an estimator can ask while a query is planned.
pub struct Planner<'a> {
    pub(crate) registry: &'a Registry,
    pub(crate) context: &'a Context,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(context: &'a Context) -> Result<Self> {
        context.registry.fault.clone().map_or(Ok(Self { registry: &context.registry, context }), Err)
    }

    /// Tells the user of something that is allowed, but probably not meant.
    pub fn warn(&self, message: &str) {
        self.context.warn(message);
    }

    /// Drops the columns that nothing reads, for a rewrite that has rearranged operators.
    pub fn prune_columns(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let config = OptimizerContext::new_with_config_options(self.context.options.clone());
        Ok(OptimizeProjections::new().rewrite(plan, &config)?.data)
    }

    /// Also returns the columns of the result, which later rewrites may only move or rename.
    pub(crate) fn bind(&self, mut plan: LogicalPlan) -> Result<(LogicalPlan, SchemaRef)> {
        let mut metadata: Vec<_> =
            plan.schema().fields().iter().map(|field| field.metadata().clone()).collect();
        for binder in &self.registry.binders {
            plan = binder.bind(plan, &mut metadata, self)?;
        }
        let plan = Analyzer::new().execute_and_check(plan, &self.context.options, |_, _| ())?;
        let fields = plan.schema().fields().iter().zip(metadata);
        let fields = fields
            .map(|(field, metadata)| field.as_ref().clone().with_nullable(true).with_metadata(metadata));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        Ok((plan, schema))
    }

    pub(crate) fn rewrite(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let by_plugins = |phase: Phase, plan: LogicalPlan| {
            let mut rules = self.registry.rewrites.iter().filter(|rule| rule.phase() == phase);
            rules.try_fold(plan, |plan, rule| rule.rewrite(plan, self))
        };
        let config = OptimizerContext::new_with_config_options(self.context.options.clone());
        by_plugins(Phase::After, OPTIMIZER.optimize(by_plugins(Phase::Before, plan)?, &config, |_, _| ())?)
    }
}

//! The passes over the logical plan, and what plugins add to them.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use datafusion_common::ScalarValue;
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_expr::{Expr, LogicalPlan, lit, scalar_subquery};
use kelir_sql::analyzer::analyze;
use kelir_sql::optimizer::LogicalOptimizer;
use kelir_sql::stack;
use parking_lot::Mutex;

use super::shared::optimize_in_parts;
use crate::estimate::Estimate;
use crate::registry::Registry;
use crate::{Context, Result};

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

    /// Other plans with the same rows as the fully rewritten `plan`, which are only sometimes
    /// cheaper. Each is planned in full, so offer only the promising ones, best first.
    fn variants(&self, _plan: &LogicalPlan, _planner: &Planner<'_>) -> Result<Vec<Variant>> {
        Ok(Vec::new())
    }
}

/// A plan that the optimizer takes if it is cheaper.
pub struct Variant {
    pub(super) name: &'static str,
    pub(super) plan: LogicalPlan,
}

impl Variant {
    /// `name` says for `explain` what sets it apart.
    pub fn new(name: &'static str, plan: LogicalPlan) -> Self {
        Self { name, plan }
    }
}

/// What a binder, a rewrite or an estimator can ask while a query is planned.
pub struct Planner<'a> {
    pub(crate) registry: &'a Registry,
    pub(crate) context: &'a Context,
    /// Estimates with samples, by the address of their source.
    pub(crate) sampled: HashMap<usize, Estimate>,
    /// For each subplan that has run already, the scan of its result.
    pub(crate) stored: HashMap<LogicalPlan, LogicalPlan>,
    expected: Mutex<HashMap<Arc<LogicalPlan>, ScalarValue>>,
    memory: Mutex<HashMap<(TypeId, u64), Box<dyn Any + Send>>>,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(context: &'a Context) -> Result<Self> {
        context.registry.fault.clone().map_or(Ok(()), Err)?;
        Ok(Self {
            registry: &context.registry,
            context,
            sampled: HashMap::new(),
            stored: HashMap::new(),
            expected: Mutex::default(),
            memory: Mutex::default(),
        })
    }

    /// The result of `estimate`, which runs only once for each `key` while this query is planned.
    pub fn remembered<T: Any + Clone + Send>(&self, key: impl Hash, estimate: impl FnOnce() -> T) -> T {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        let key = (TypeId::of::<T>(), hasher.finish());
        if let Some(known) = self.memory.lock().get(&key).and_then(|known| known.downcast_ref::<T>()) {
            return known.clone();
        }
        let value = estimate();
        self.memory.lock().insert(key, Box::new(value.clone()));
        value
    }

    /// `plan` as a scalar subquery, which estimates and costs take to give about `expected`.
    pub fn subquery(&self, plan: LogicalPlan, expected: ScalarValue) -> Expr {
        let plan = Arc::new(plan);
        self.expected.lock().insert(plan.clone(), expected);
        scalar_subquery(plan)
    }

    /// Such a subquery shares its input with the operator that reads it, and so its pin.
    pub(crate) fn has_made(&self, subquery: &LogicalPlan) -> bool {
        self.expected.lock().contains_key(subquery)
    }

    /// The topmost operator of `plan`, with the expected value in place of each such subquery.
    pub(crate) fn as_expected(&self, plan: &LogicalPlan) -> LogicalPlan {
        let expected = self.expected.lock();
        let fill = |expr: Expr| {
            let value =
                if let Expr::ScalarSubquery(scalar) = &expr { expected.get(&scalar.subquery) } else { None };
            Ok(value.map_or(Transformed::no(expr), |value| Transformed::yes(lit(value.clone()))))
        };
        let filled =
            (!expected.is_empty()).then(|| plan.clone().map_expressions(|expr| expr.transform_up(fill)));
        filled.and_then(Result::ok).map_or_else(|| plan.clone(), |filled| filled.data)
    }

    /// What the plugins have declared.
    pub fn registry(&self) -> &'a Registry {
        self.registry
    }

    /// Tells the user of something that is allowed, but probably not meant.
    pub fn warn(&self, message: &str) {
        self.context.warn(message);
    }

    /// Drops the columns that nothing reads, for a rewrite that has rearranged operators.
    pub fn prune_columns(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        Ok(LogicalOptimizer::new(self.context.options.clone()).prune_columns(plan)?)
    }

    /// Also returns the columns of the result, which later rewrites may only move or rename.
    pub(crate) fn bind(&self, mut plan: LogicalPlan) -> Result<(LogicalPlan, SchemaRef)> {
        let mut metadata: Vec<_> =
            plan.schema().fields().iter().map(|field| field.metadata().clone()).collect();
        for binder in &self.registry.binders {
            plan = stack::with(stack::needed_for(&plan), || binder.bind(plan, &mut metadata, self))?;
        }
        let plan = analyze(plan, &self.context.options)?;
        let fields = plan.schema().fields().iter().zip(metadata);
        let fields = fields
            .map(|(field, metadata)| field.as_ref().clone().with_nullable(true).with_metadata(metadata));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        Ok((plan, schema))
    }

    pub(crate) fn rewrite(&self, phase: Phase, plan: LogicalPlan) -> Result<LogicalPlan> {
        let mut rules = self.registry.rewrites.iter().filter(|rule| rule.phase() == phase);
        rules.try_fold(plan, |plan, rule| stack::with(stack::needed_for(&plan), || rule.rewrite(plan, self)))
    }

    /// DataFusion's own logical rules.
    pub(crate) fn simplify(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let optimizer = LogicalOptimizer::new(self.context.options.clone());
        let optimize = |part: LogicalPlan| optimizer.optimize(part);
        Ok(stack::with(stack::needed_for(&plan), || optimize_in_parts(plan, optimize))?)
    }
}

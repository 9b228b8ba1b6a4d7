//! The traits through which a plugin checks and changes logical plans.

use std::collections::HashMap;

use datafusion_expr::LogicalPlan;

use super::planner::Planner;
use crate::Result;

/// Infers and checks what Arrow's types do not express, such as a unit, before types are coerced.
///
/// DataFusion drops field metadata in many expressions. A binder therefore makes every decision that depends on
/// metadata, and returns a plan that no longer needs any.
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
    /// As [`Phase::After`], but before any rule of that phase has run, and before tables are sampled.
    Between,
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

/// Another logical plan with the same rows, which the optimizer takes if it is cheaper.
pub struct Variant {
    pub(crate) name: &'static str,
    pub(crate) plan: LogicalPlan,
}

impl Variant {
    /// `name` is how `explain` lists the variant.
    pub fn new(name: &'static str, plan: LogicalPlan) -> Self {
        Self { name, plan }
    }
}

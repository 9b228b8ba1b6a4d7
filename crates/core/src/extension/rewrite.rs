//! The traits through which a plugin checks and changes logical plans.

use std::collections::HashMap;

use datafusion_expr::LogicalPlan;

use super::planner::Planner;
use crate::Result;

/// Infers and checks what Arrow's types do not express, such as a unit, before types are coerced.
///
/// DataFusion drops field metadata in many expressions. A binder therefore makes every decision that depends on
/// metadata, and returns a plan that no longer needs any.
///
/// ```
/// use std::collections::HashMap;
///
/// use kelir_core::Result;
/// use kelir_core::plugin::logical::LogicalPlan;
/// use kelir_core::plugin::{Binder, Planner, Plugin, Registry};
///
/// // Labels each result column whose name ends in `_km` with its unit.
/// struct Units;
///
/// impl Binder for Units {
///     fn bind(
///         &self,
///         plan: LogicalPlan,
///         output: &mut [HashMap<String, String>],
///         _planner: &Planner<'_>,
///     ) -> Result<LogicalPlan> {
///         for (field, metadata) in plan.schema().fields().iter().zip(output) {
///             if field.name().ends_with("_km") {
///                 metadata.insert("unit".into(), "km".into());
///             }
///         }
///         Ok(plan)
///     }
/// }
///
/// impl Plugin for Units {
///     fn register(self, registry: &mut Registry) {
///         registry.add_binder(self);
///     }
/// }
///
/// let context = kelir_core::Context::new().with_plugin(Units);
/// ```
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
///
/// ```
/// use kelir_core::plugin::common::tree_node::Transformed;
/// use kelir_core::plugin::logical::LogicalPlan;
/// use kelir_core::plugin::{Phase, Planner, Plugin, Registry, Rewrite};
/// use kelir_core::{Context, Result, lit};
///
/// // Replaces `Filter(true, input)` by `input`.
/// struct RemoveTrueFilters;
///
/// impl Rewrite for RemoveTrueFilters {
///     fn phase(&self) -> Phase {
///         Phase::After
///     }
///
///     fn rewrite(&self, plan: LogicalPlan, _planner: &Planner<'_>) -> Result<LogicalPlan> {
///         let rewritten = plan.transform_up_with_subqueries(|node| match node {
///             LogicalPlan::Filter(filter) if filter.predicate == lit(true) => {
///                 Ok(Transformed::yes(filter.input.as_ref().clone()))
///             }
///             other => Ok(Transformed::no(other)),
///         })?;
///         Ok(rewritten.data)
///     }
/// }
///
/// impl Plugin for RemoveTrueFilters {
///     fn register(self, registry: &mut Registry) {
///         registry.add_rewrite(self);
///     }
/// }
///
/// let context = Context::new().with_plugin(RemoveTrueFilters);
/// ```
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

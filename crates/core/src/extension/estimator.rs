//! The trait through which a plugin estimates its own operators and functions.

use datafusion_common::DFSchema;
use datafusion_expr::{Expr, LogicalPlan};

use super::planner::Planner;
use crate::platform::{Cost, PlatformId};
use crate::source::Region;
use crate::statistics::{ColumnEstimate, Estimate};

/// A plugin's knowledge of its own operators and functions. `None` leaves the question to others.
///
/// ```
/// use kelir_core::plugin::common::DFSchema;
/// use kelir_core::plugin::{Estimate, Estimator, Planner, Plugin, Registry};
/// use kelir_core::{Context, Expr};
///
/// struct Calendar;
///
/// impl Estimator for Calendar {
///     fn selectivity(&self, predicate: &Expr, _: &DFSchema, _: &Estimate, _: &Planner<'_>) -> Option<f64> {
///         match predicate {
///             Expr::ScalarFunction(call) if call.name() == "is_weekend" => Some(2.0 / 7.0),
///             _ => None,
///         }
///     }
/// }
///
/// impl Plugin for Calendar {
///     fn register(self, registry: &mut Registry) {
///         registry.add_estimator(self);
///     }
/// }
///
/// let context = Context::new().with_plugin(Calendar);
/// ```
pub trait Estimator: Send + Sync + 'static {
    /// The output of `plan`, given that of each of its inputs.
    fn operator(
        &self,
        _plan: &LogicalPlan,
        _inputs: &[&Estimate],
        _planner: &Planner<'_>,
    ) -> Option<Estimate> {
        None
    }

    /// The fraction of the rows of `input` for which `predicate` holds.
    fn selectivity(
        &self,
        _predicate: &Expr,
        _schema: &DFSchema,
        _input: &Estimate,
        _planner: &Planner<'_>,
    ) -> Option<f64> {
        None
    }

    /// The column that `expr` computes from `input`.
    fn column(
        &self,
        _expr: &Expr,
        _schema: &DFSchema,
        _input: &Estimate,
        _planner: &Planner<'_>,
    ) -> Option<ColumnEstimate> {
        None
    }

    /// What `call` costs on `platform` for one row of `input`, without its arguments. Leave out a call that takes no
    /// longer than arithmetic.
    fn call_cost(
        &self,
        _call: &Expr,
        _schema: &DFSchema,
        _input: &Estimate,
        _platform: &PlatformId,
    ) -> Option<Cost> {
        None
    }

    /// False for an operator that may give other rows from the same input, as by choosing among ties.
    fn is_repeatable(&self, _plan: &LogicalPlan) -> bool {
        true
    }

    /// For a join, the position of an input whose rows a limit above may cut beforehand. This must be certain.
    ///
    /// Each of its rows gives at least one row of output, or else none does. What a row gives does not depend on the
    /// other rows of that input, and its columns keep their names.
    fn outer_input(&self, _plan: &LogicalPlan) -> Option<usize> {
        None
    }

    /// The region in which a column's value must lie for `predicate` to hold.
    ///
    /// Unlike the estimates above, this must be certain: rows outside the region may never be read.
    fn region(&self, _predicate: &Expr) -> Option<Region> {
        None
    }
}

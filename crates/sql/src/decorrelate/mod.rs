//! Decorrelation: turns `EXISTS`, `IN`, `ANY`, `ALL`, `LATERAL` and correlated scalar subqueries into joins.
//!
//! Only uncorrelated scalar subqueries stay as expressions. The method follows Neumann and Kemper, "Unnesting
//! Arbitrary Queries". Conditions on the outer row are pulled up until they are those of a join with the outer rows:
//!
//! ```text
//! Filter EXISTS                                  LeftSemi Join ST_Covers(p.g, t.g)
//!   subquery: Filter ST_Covers(outer p.g, t.g)     Scan p
//!               Scan t                             Scan t
//!   Scan p
//! ```
//!
//! An equality passes an aggregate, a window or a limit as one more key. Any other condition cannot. Then the outer
//! rows are numbered and joined below that operator, and the number is the key:
//!
//! ```text
//! Projection p.name, (subquery)                  Projection p.name, coalesce(count, 0)
//!   subquery: Aggregate count(*)                   Left Join n = copy of n
//!     Filter ST_Covers(outer p.g, t.g)               Shared: Projection p.*, row id() AS n
//!       Scan t                                       Aggregate count(*) by copy of n
//!   Scan p                                             Join ST_Covers(copy of p.g, t.g)
//!                                                        Shared: Projection p.*, row id() AS n
//!                                                        Scan t
//! ```
//!
//! Subqueries are unnested from the outside in, so the outer rows are never correlated themselves. Both passes run
//! after type coercion and after [`propagate_sort_keys`](crate::analyzer::propagate_sort_keys).

mod attach;
mod flat;
mod flatten;
mod grouping;
mod joins;
mod limit_one;
mod operators;
mod outer;
mod plans;
mod predicates;
mod pushdown;
mod references;

use datafusion_common::DataFusionError;
use datafusion_expr::LogicalPlan;

use self::operators::Decorrelator;
use self::pushdown::{Stage, push_filters_to_outer_rows};
pub(crate) use self::references::has_joined_subquery;
use self::references::needs_decorrelation;
pub use self::references::outer_columns;
use crate::{Error, Result, sqlstate, stack};

/// The first pass, which prepares for the plugins' early rules.
///
/// It moves filters below the subqueries that they spare work, and turns each correlated scalar subquery with
/// `LIMIT 1` into a lateral join. A rule for nearest neighbours then has only one shape to match.
pub fn normalize_subqueries(plan: LogicalPlan) -> Result<LogicalPlan> {
    if !needs_decorrelation(&plan) {
        return Ok(plan);
    }
    Ok(stack::with(stack::needed_for(&plan), || {
        limit_one::as_lateral_joins(push_filters_to_outer_rows(plan, Stage::BeforePlugins)?)
    })?)
}

/// The second pass, which leaves no subquery but uncorrelated scalar ones.
///
/// `share` marks a subplan whose copies must all give the rows of one evaluation.
pub fn decorrelate(plan: LogicalPlan, share: &dyn Fn(LogicalPlan) -> LogicalPlan) -> Result<LogicalPlan> {
    if !needs_decorrelation(&plan) {
        return Ok(plan);
    }
    let plan =
        stack::with(stack::needed_for(&plan), || push_filters_to_outer_rows(plan, Stage::AfterPlugins))?;
    Ok(Decorrelator::new(share).rewrite(plan)?)
}

fn unsupported(message: impl Into<String>) -> DataFusionError {
    Error::Query(message.into()).with_sqlstate(sqlstate::FEATURE_NOT_SUPPORTED).into()
}

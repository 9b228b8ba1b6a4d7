//! The passes that give a plan SQL's semantics before any optimizer rule moves an operator.

mod intervals;
mod sort_keys;

use datafusion_common::config::ConfigOptions;
use datafusion_expr::LogicalPlan;
use datafusion_optimizer::Analyzer;

pub(crate) use self::intervals::needs_timestamp;
pub use self::sort_keys::{Marker, depends_on_order, propagate_sort_keys};
use crate::{Result, stack};

/// Coerces the types of `plan`, and makes its intervals compare by length.
pub fn analyze(plan: LogicalPlan, options: &ConfigOptions) -> Result<LogicalPlan> {
    let plan = Analyzer::new().execute_and_check(plan, options, |_, _| ())?;
    Ok(stack::with(stack::needed_for(&plan), || intervals::compare_intervals_by_length(plan))?)
}

//! DataFusion's elimination of joins, except in a plan that calls a volatile function.
//!
//! Under `DISTINCT`, an inner join whose right columns are not read becomes a semi join:
//!
//! ```text
//! Distinct a.id                 Distinct a.id
//!   Inner Join a.k = b.k   =>     LeftSemi Join a.k = b.k
//! ```
//!
//! The rule must not fire for `SELECT DISTINCT a.id, random()`. A semi join gives each left row once, so the call
//! would be evaluated once where SQL evaluates it for each match. DataFusion overlooks that.

use datafusion_common::Result;
use datafusion_common::tree_node::Transformed;
use datafusion_expr::LogicalPlan;
use datafusion_optimizer::eliminate_join::EliminateJoin;
use datafusion_optimizer::{OptimizerConfig, OptimizerRule};

use crate::tree::any_operator;
use crate::volatile::calls_volatile_function;

#[derive(Debug)]
pub(super) struct GuardedEliminateJoin;

impl OptimizerRule for GuardedEliminateJoin {
    fn name(&self) -> &str {
        EliminateJoin.name()
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        if any_operator(&plan, calls_volatile_function) {
            return Ok(Transformed::no(plan));
        }
        EliminateJoin.rewrite(plan, config)
    }
}

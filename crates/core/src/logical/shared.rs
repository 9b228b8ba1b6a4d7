//! The node that marks a subplan which must be evaluated only once. `rewrite::sharing` inserts it.

use std::fmt;
use std::sync::Arc;

use datafusion_common::{DFSchemaRef, Result};
use datafusion_expr::{Expr, Extension, LogicalPlan, UserDefinedLogicalNodeCore};

use super::operator::operator;

/// Passes its input on unchanged. No filter, limit or projection is pushed through it.
#[derive(Debug, PartialEq, Eq, PartialOrd, Hash)]
pub(crate) struct Shared {
    /// The same in all copies of one subplan.
    pub number: usize,
    pub input: LogicalPlan,
}

pub(crate) fn shared(number: usize, input: LogicalPlan) -> LogicalPlan {
    LogicalPlan::Extension(Extension { node: Arc::new(Shared { number, input }) })
}

/// Whether the topmost operator of `plan` only marks its input as shared.
pub(crate) fn is_shared(plan: &LogicalPlan) -> bool {
    operator::<Shared>(plan).is_some()
}

impl UserDefinedLogicalNodeCore for Shared {
    fn name(&self) -> &str {
        "Shared"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.input]
    }

    fn schema(&self) -> &DFSchemaRef {
        self.input.schema()
    }

    fn expressions(&self) -> Vec<Expr> {
        Vec::new()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Shared: {}", self.number)
    }

    fn with_exprs_and_inputs(&self, _: Vec<Expr>, mut inputs: Vec<LogicalPlan>) -> Result<Self> {
        Ok(Self { number: self.number, input: inputs.swap_remove(0) })
    }
}

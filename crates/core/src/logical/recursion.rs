//! The node that runs a recursive query. `rewrite::recursion` inserts it.

use std::cmp::Ordering;
use std::fmt;

use datafusion_common::{DFSchemaRef, Result};
use datafusion_expr::{Expr, LogicalPlan, UserDefinedLogicalNodeCore};

/// Gives the rows of its first input, and then those of `step` again and again, until a step gives none.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Recursion {
    pub name: String,
    /// The first term, and then the parts of the recursive term that are computed once.
    pub inputs: Vec<LogicalPlan>,
    /// The rest of the recursive term, which reads each input as a work table. It is planned while the query runs.
    pub step: LogicalPlan,
    /// Whether a row that was given before is dropped, as by `UNION`.
    pub is_distinct: bool,
    pub schema: DFSchemaRef,
}

impl PartialOrd for Recursion {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        let order = (&self.inputs, &self.step).partial_cmp(&(&other.inputs, &other.step));
        order.filter(|order| order.is_ne() || self == other)
    }
}

impl UserDefinedLogicalNodeCore for Recursion {
    fn name(&self) -> &str {
        "Recursion"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        self.inputs.iter().collect()
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.schema
    }

    fn expressions(&self) -> Vec<Expr> {
        Vec::new()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let union = if self.is_distinct { "UNION" } else { "UNION ALL" };
        write!(f, "Recursion: {union} of each step over {}", self.name)
    }

    fn with_exprs_and_inputs(&self, _: Vec<Expr>, inputs: Vec<LogicalPlan>) -> Result<Self> {
        Ok(Self { inputs, ..self.clone() })
    }

    fn necessary_children_exprs(&self, _: &[usize]) -> Option<Vec<Vec<usize>>> {
        Some(self.inputs.iter().map(|input| (0..input.schema().fields().len()).collect()).collect())
    }
}

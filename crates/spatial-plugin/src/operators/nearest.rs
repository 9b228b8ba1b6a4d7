use std::fmt;

use kelir_core::Expr;
use kelir_core::plugin::common::{DFSchemaRef, Result};
use kelir_core::plugin::logical::{LogicalPlan, UserDefinedLogicalNodeCore};

use super::test::Readable;

/// The `k` rows nearest to a constant geometry, in no order. Rows at a NULL distance come last.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Hash)]
pub(crate) struct NearestSearch {
    pub input: LogicalPlan,
    /// A call of a distance function.
    pub distance: Expr,
    pub k: usize,
}

impl UserDefinedLogicalNodeCore for NearestSearch {
    fn name(&self) -> &str {
        "NearestSearch"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.input]
    }

    fn schema(&self) -> &DFSchemaRef {
        self.input.schema()
    }

    fn expressions(&self) -> Vec<Expr> {
        vec![self.distance.clone()]
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "NearestSearch: {} by {}", self.k, Readable(&self.distance))
    }

    fn with_exprs_and_inputs(&self, mut exprs: Vec<Expr>, mut inputs: Vec<LogicalPlan>) -> Result<Self> {
        Ok(Self { input: inputs.swap_remove(0), distance: exprs.swap_remove(0).unalias(), k: self.k })
    }

    fn necessary_children_exprs(&self, output_columns: &[usize]) -> Option<Vec<Vec<usize>>> {
        Some(vec![output_columns.to_vec()])
    }
}

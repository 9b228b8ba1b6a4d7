use std::fmt;

use kelir_core::Expr;
use kelir_core::plugin::common::{DFSchemaRef, Result};
use kelir_core::plugin::logical::{LogicalPlan, UserDefinedLogicalNodeCore};

use super::SpatialTest;
use super::test::Readable;

/// Keeps the rows whose geometry stands in a relation to one constant geometry.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Hash)]
pub(crate) struct SpatialFilter {
    pub input: LogicalPlan,
    pub condition: Expr,
}

impl SpatialFilter {
    /// The test in `condition` from the rows to the constant, if it is one of that kind.
    pub fn test_in(condition: &Expr) -> Option<SpatialTest> {
        let test = SpatialTest::of(condition).filter(|test| !test.is_nearest())?;
        match (test.a.any_column_refs(), test.b.any_column_refs()) {
            (true, false) => Some(test),
            (false, true) => Some(test.swapped()),
            _ => None,
        }
    }
}

impl UserDefinedLogicalNodeCore for SpatialFilter {
    fn name(&self) -> &str {
        "SpatialFilter"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.input]
    }

    fn schema(&self) -> &DFSchemaRef {
        self.input.schema()
    }

    fn expressions(&self) -> Vec<Expr> {
        vec![self.condition.clone()]
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SpatialFilter: {}", Readable(&self.condition))
    }

    fn with_exprs_and_inputs(&self, mut exprs: Vec<Expr>, mut inputs: Vec<LogicalPlan>) -> Result<Self> {
        Ok(Self { input: inputs.swap_remove(0), condition: exprs.swap_remove(0) })
    }

    fn necessary_children_exprs(&self, output_columns: &[usize]) -> Option<Vec<Vec<usize>>> {
        Some(vec![output_columns.to_vec()])
    }
}

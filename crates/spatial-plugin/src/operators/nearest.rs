use std::fmt;

use kelir_core::plugin::common::{DFSchemaRef, Result};
use kelir_core::plugin::logical::{LogicalPlan, UserDefinedLogicalNodeCore};
use kelir_core::{Error, Expr};
use kelir_geometry::Metric;

use super::display::Readable;
use crate::functions::{Role, bound_call};

/// The `k` rows nearest to a constant geometry, in no order. Rows at a NULL distance come last.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Hash)]
pub struct NearestSearch {
    pub(crate) input: LogicalPlan,
    /// A call of a distance function.
    pub(crate) distance: Expr,
    pub(crate) k: usize,
}

impl NearestSearch {
    /// The rows that the operator reads.
    pub fn input(&self) -> &LogicalPlan {
        &self.input
    }

    /// The number of rows to keep, at least 1.
    pub fn k(&self) -> usize {
        self.k
    }

    /// The call of a distance function by which rows are ranked.
    pub fn distance(&self) -> &Expr {
        &self.distance
    }

    /// The parts of [`distance`](Self::distance).
    pub fn operands(&self) -> Result<SearchOperands<'_>, Error> {
        match bound_call(&self.distance).map(|(function, arguments)| (function.role, arguments)) {
            Some((Role::Distance(metric), [a, b])) if a.any_column_refs() => {
                Ok(SearchOperands { geometry: a, constant: b, metric })
            }
            Some((Role::Distance(metric), [a, b])) => Ok(SearchOperands { geometry: b, constant: a, metric }),
            _ => Err(Error::internal("a nearest search has no distance")),
        }
    }
}

/// What a [`NearestSearch`] measures.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct SearchOperands<'a> {
    /// The geometry of each row.
    pub geometry: &'a Expr,
    /// The geometry to which the distance is measured, which reads no column.
    pub constant: &'a Expr,
    /// How the distance is measured.
    pub metric: Metric,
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

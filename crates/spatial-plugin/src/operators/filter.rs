use std::fmt;

use kelir_core::plugin::Node;
use kelir_core::plugin::common::{DFSchemaRef, Result};
use kelir_core::plugin::logical::{LogicalPlan, UserDefinedLogicalNodeCore};
use kelir_core::{Error, Expr};

use super::SpatialCondition;
use super::display::Readable;
use crate::estimate::condition_selectivity;

/// Keeps the rows whose geometry stands in a relation to one constant geometry.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Hash)]
pub struct SpatialFilter {
    pub(crate) input: LogicalPlan,
    pub(crate) predicate: Expr,
}

impl SpatialFilter {
    /// The rows that the operator reads.
    pub fn input(&self) -> &LogicalPlan {
        &self.input
    }

    /// The condition as a boolean expression over the input.
    pub fn predicate(&self) -> &Expr {
        &self.predicate
    }

    /// The condition, with the row's geometry as `a` and the constant as `b`.
    ///
    /// `b` reads no column, but need not be a literal: a subquery has its value only in the task's plan.
    pub fn condition(&self) -> Result<SpatialCondition, Error> {
        Self::condition_in(&self.predicate)
            .ok_or_else(|| Error::internal("a spatial filter has no spatial condition"))
    }

    /// The estimated number of rows whose bounding boxes pass, and so need the exact test. `node` is this
    /// filter's own.
    pub fn candidate_rows(&self, node: &Node<'_>) -> f64 {
        let input = node.inputs()[0].estimate();
        let Ok(condition) = self.condition() else {
            return input.rows;
        };
        let selectivity = condition_selectivity(&condition, self.input.schema(), input, node.planner());
        (input.rows * selectivity.candidates).max(node.estimate().rows)
    }

    /// The condition from a row to a constant that `predicate` states, if it is of that kind.
    pub(crate) fn condition_in(predicate: &Expr) -> Option<SpatialCondition> {
        let condition = SpatialCondition::of(predicate).filter(|condition| !condition.is_nearest())?;
        match (condition.a.any_column_refs(), condition.b.any_column_refs()) {
            (true, false) => Some(condition),
            (false, true) => Some(condition.swapped()),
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
        vec![self.predicate.clone()]
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SpatialFilter: {}", Readable(&self.predicate))
    }

    fn with_exprs_and_inputs(&self, mut exprs: Vec<Expr>, mut inputs: Vec<LogicalPlan>) -> Result<Self> {
        Ok(Self { input: inputs.swap_remove(0), predicate: exprs.swap_remove(0) })
    }

    fn necessary_children_exprs(&self, output_columns: &[usize]) -> Option<Vec<Vec<usize>>> {
        Some(vec![output_columns.to_vec()])
    }
}

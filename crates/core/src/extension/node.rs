//! An operator as mappings and conversions see it.

use std::any::Any;

use arrow::datatypes::SchemaRef;
use datafusion_common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion_expr::{Expr, JoinType, LogicalPlan};
use petgraph::graph::NodeIndex;

use super::planner::Planner;
use super::registry::Registry;
use crate::graph::{PlanGraph, PlanOperator, Role};
use crate::logical::operator;
use crate::statistics::Estimate;

/// An operator of the plan, as a mapping or a conversion sees it.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub(crate) graph: &'a PlanGraph,
    pub(crate) planner: &'a Planner<'a>,
    pub(crate) id: NodeIndex,
}

impl<'a> Node<'a> {
    pub(crate) fn planned(&self) -> &'a PlanOperator {
        &self.graph.operators[self.id]
    }

    /// The logical operator. Until it runs, each scalar subquery in it is a typed placeholder or
    /// [the value that is expected](Planner::subquery).
    #[allow(clippy::misnamed_getters, reason = "the other plan is the one that runs")]
    pub fn plan(&self) -> &'a LogicalPlan {
        &self.planned().expected
    }

    /// The operator as a plugin's own node, if it is one of that type.
    pub fn operator<T: Any>(&self) -> Option<&'a T> {
        operator(self.plan())
    }

    /// The columns of its output.
    pub fn schema(&self) -> &'a SchemaRef {
        &self.planned().schema
    }

    /// The expected output.
    pub fn estimate(&self) -> &'a Estimate {
        &self.planned().estimate
    }

    /// Its inputs. Their columns match those of `plan().inputs()` by position, but may have other names.
    pub fn inputs(&self) -> Vec<Node<'a>> {
        let inputs = self.graph.reads(self.id).into_iter().filter(|(role, _)| matches!(role, Role::Input(_)));
        inputs.map(|(_, id)| Node { id, ..*self }).collect()
    }

    /// The rows of all its inputs.
    pub fn input_rows(&self) -> f64 {
        self.inputs().iter().map(|input| input.estimate().rows).sum()
    }

    /// For a join of SQL, the larger input, which streams past the other. `None` if the join gives only rows of the
    /// smaller one, which are known last.
    pub fn probe_side(&self) -> Option<usize> {
        let LogicalPlan::Join(join) = self.plan() else { return None };
        let [left, right] = self.inputs()[..] else { return None };
        let larger = usize::from(right.estimate().rows >= left.estimate().rows);
        let is_streamed = match join.join_type {
            JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark => larger == 0,
            JoinType::RightSemi | JoinType::RightAnti | JoinType::RightMark => larger == 1,
            _ => true,
        };
        is_streamed.then_some(larger)
    }

    /// The operations in its expressions, not counting columns and constants.
    pub fn operations(&self) -> f64 {
        let mut operations = 0.0;
        for expr in self.plan().expressions() {
            let _ = expr.apply(|part| {
                operations +=
                    f64::from(!matches!(part, Expr::Column(_) | Expr::Literal(..) | Expr::Alias(_)));
                Ok(TreeNodeRecursion::Continue)
            });
        }
        operations
    }

    /// Whether running it twice is sure to give the same rows.
    pub fn is_repeatable(&self) -> bool {
        self.planned().repeatable
    }

    /// How many threads this process computes with.
    pub fn threads(&self) -> usize {
        self.planner.environment.workers.threads()
    }

    /// Whether one operator may hold `bytes` in memory.
    ///
    /// If not, an alternative that would fail should cost one `memory.overflow`, and one that would spill should
    /// cost a `disk.byte` for each byte.
    pub fn fits(&self, bytes: f64) -> bool {
        bytes <= self.planner.environment.memory.limit() as f64 / 2.0
    }

    /// For further estimates.
    pub fn planner(&self) -> &'a Planner<'a> {
        self.planner
    }

    /// What the plugins have declared.
    pub fn registry(&self) -> &'a Registry {
        self.planner.registry()
    }

    /// See [`Planner::was_declined`].
    pub fn was_declined(&self) -> bool {
        self.planner.was_declined()
    }
}

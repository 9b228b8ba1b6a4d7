//! The cost of the calls of plugins' functions in an operator.

use datafusion_common::DFSchema;
use datafusion_common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion_expr::utils::{conjunction, split_conjunction};
use datafusion_expr::{Expr, JoinType, LogicalPlan};

use super::node::Node;
use crate::platform::{Cost, PlatformId};
use crate::statistics::Estimate;

impl Node<'_> {
    /// What the [costly calls](crate::plugin::Estimator::call_cost) in this operator of SQL take on `platform`, for
    /// all its rows and on one thread.
    pub fn calls(&self, platform: &PlatformId) -> Cost {
        self.calls_up_to(platform, f64::INFINITY)
    }

    /// As [`Node::calls`], where at most `max_rows` reach the calls, as after a search of an index.
    pub fn calls_up_to(&self, platform: &PlatformId, max_rows: f64) -> Cost {
        let once = self.calls_in(&self.plan().expressions(), platform);
        if once.amounts().is_empty() {
            return once;
        }
        let inputs = self.inputs();
        let evaluations = match self.plan() {
            LogicalPlan::Join(join) if join.on.is_empty() => {
                inputs.iter().map(|input| input.estimate().rows).product()
            }
            LogicalPlan::Join(_) => self.estimate().rows,
            // The cheap terms are tested first.
            LogicalPlan::Filter(filter) => {
                let mut cheap = split_conjunction(&filter.predicate);
                cheap.retain(|term| self.calls_in([*term], platform).amounts().is_empty());
                let passing = conjunction(cheap.into_iter().cloned()).map_or(1.0, |terms| {
                    self.planner.selectivity(&terms, filter.input.schema(), inputs[0].estimate())
                });
                self.input_rows() * passing
            }
            _ => self.input_rows(),
        };
        once.times(f64::min(evaluations, max_rows))
    }

    /// What the costly calls in `exprs` take on `platform`, for one row of its input or one pair of a join.
    pub fn calls_in<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>, platform: &PlatformId) -> Cost {
        let mut calls = Vec::new();
        for expr in exprs {
            let _ = expr.apply(|part| {
                if matches!(part, Expr::ScalarFunction(_) | Expr::AggregateFunction(_)) {
                    calls.push(part);
                }
                Ok(TreeNodeRecursion::Continue)
            });
        }
        if calls.is_empty() {
            return Cost::default();
        }
        let Some((schema, input)) = self.operands() else {
            return Cost::default();
        };
        let estimators = &self.registry().estimators;
        let costs = calls.into_iter().filter_map(|call| {
            estimators.iter().find_map(|plugin| plugin.call_cost(call, &schema, &input, platform))
        });
        costs.fold(Cost::default(), Cost::plus)
    }

    /// The columns that its expressions read: those of its input, or of both sides of a join.
    fn operands(&self) -> Option<(DFSchema, Estimate)> {
        let plans = self.plan().inputs();
        match self.inputs()[..] {
            [input] => Some((plans[0].schema().as_ref().clone(), input.estimate().clone())),
            [left, right] => {
                let schema = plans[0].schema().join(plans[1].schema()).ok()?;
                Some((schema, Estimate::joined(JoinType::Inner, left.estimate(), right.estimate(), 1.0)))
            }
            _ => None,
        }
    }
}

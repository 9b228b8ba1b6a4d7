//! Proposes spatial indexes on the geometry that a query searches.

use kelir_core::Expr;
use kelir_core::plugin::common::tree_node::{TreeNode, TreeNodeRecursion};
use kelir_core::plugin::logical::LogicalPlan;
use kelir_core::plugin::{Adviser, Planner, Proposal};
use kelir_geometry::Metric;
use kelir_platform_postgis::spatial_index_proposals;

use crate::operators::{NearestSearch, SpatialCondition, operator};

pub(super) struct SpatialIndexAdviser;

impl Adviser for SpatialIndexAdviser {
    fn proposals(&self, plan: &LogicalPlan, _: &Planner<'_>) -> Vec<Proposal> {
        let mut proposals = Vec::new();
        for (geometry, metric) in searched_geometries(plan) {
            for input in plan.inputs() {
                proposals.extend(spatial_index_proposals(input, &geometry, metric != Metric::Planar));
            }
        }
        proposals
    }
}

/// The operands of the spatial conditions in the topmost operator of `plan`, each with the condition's metric.
fn searched_geometries(plan: &LogicalPlan) -> Vec<(Expr, Metric)> {
    if let Some(operands) = operator::<NearestSearch>(plan).and_then(|search| search.operands().ok()) {
        return vec![(operands.geometry.clone(), operands.metric)];
    }
    let mut found = Vec::new();
    if matches!(plan, LogicalPlan::Filter(_) | LogicalPlan::Join(_) | LogicalPlan::Extension(_)) {
        for expr in plan.expressions() {
            let _ = expr.apply(|part| {
                let Some(condition) = SpatialCondition::of(part) else {
                    return Ok(TreeNodeRecursion::Continue);
                };
                let metric = condition.metric();
                found.extend([(condition.a, metric), (condition.b, metric)]);
                Ok(TreeNodeRecursion::Jump)
            });
        }
    }
    found
}

//! The passes over the logical plan, in the order in which they run.

use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_expr::LogicalPlan;
use kelir_sql::analyzer::{Marker, analyze, propagate_sort_keys};
use kelir_sql::decorrelate::{decorrelate, normalize_subqueries};
use kelir_sql::optimizer::LogicalOptimizer;
use kelir_sql::stack;

use super::cutouts::optimize_with_cutouts;
use super::recursion::split_recursions;
use super::sharing::{mark_shared, sharer};
use crate::Result;
use crate::extension::{Phase, Planner};
use crate::logical::{is_shared, pin_of};
use crate::source::with_snapshots;

/// A plan whose types are checked and coerced.
pub(crate) struct BoundPlan {
    pub plan: LogicalPlan,
    /// The columns of the result, with the metadata that the binders have given them.
    pub schema: SchemaRef,
}

/// Fixes what a query reads: takes snapshots of changing sources, and marks the subplans to evaluate once.
pub(crate) fn prepare(plan: LogicalPlan, planner: &Planner<'_>) -> Result<LogicalPlan> {
    Ok(mark_shared(&planner.estimate_context(), with_snapshots(plan)?)?)
}

/// Runs the plugins' binders, and then coerces types.
pub(crate) fn bind(mut plan: LogicalPlan, planner: &Planner<'_>) -> Result<BoundPlan> {
    let mut metadata: Vec<_> = plan.schema().fields().iter().map(|field| field.metadata().clone()).collect();
    for binder in &planner.registry().binders {
        plan = stack::with(stack::needed_for(&plan), || binder.bind(plan, &mut metadata, planner))?;
    }
    let plan = analyze(plan, &planner.environment.options)?;
    let fields = plan.schema().fields().iter().zip(metadata);
    let fields =
        fields.map(|(field, metadata)| field.as_ref().clone().with_nullable(true).with_metadata(metadata));
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    Ok(BoundPlan { plan, schema })
}

/// The rewrites that need no samples: the plugins' early rules, decorrelation, DataFusion's rules, and pruning.
pub(crate) fn rewrite_before_sampling(plan: LogicalPlan, planner: &Planner<'_>) -> Result<LogicalPlan> {
    let plan = propagate_sort_keys(plan, marker_of)?;
    let plan = normalize_subqueries(plan)?;
    let plan = apply_plugin_rules(Phase::Before, plan, planner)?;
    let share = sharer(&plan)?;
    let plan = decorrelate(plan, &share)?;
    let plan = apply_built_in_rules(plan, planner)?;
    let plan = apply_plugin_rules(Phase::Between, plan, planner)?;
    let plan = copy_filters_into_scans(plan, planner)?;
    Ok(split_recursions(plan, planner)?)
}

/// The plugins' late rules, which may compare estimates.
pub(crate) fn rewrite_after_sampling(plan: LogicalPlan, planner: &Planner<'_>) -> Result<LogicalPlan> {
    apply_plugin_rules(Phase::After, plan, planner)
}

fn marker_of(plan: &LogicalPlan) -> Option<Marker> {
    match pin_of(plan) {
        Some(Some(_)) => Some(Marker::PinStart),
        Some(None) => Some(Marker::PinEnd),
        None => is_shared(plan).then_some(Marker::Shared),
    }
}

fn apply_plugin_rules(phase: Phase, mut plan: LogicalPlan, planner: &Planner<'_>) -> Result<LogicalPlan> {
    for rule in planner.registry().rewrites.iter().filter(|rule| rule.phase() == phase) {
        plan = stack::with(stack::needed_for(&plan), || rule.rewrite(plan, planner))?;
    }
    Ok(plan)
}

fn apply_built_in_rules(plan: LogicalPlan, planner: &Planner<'_>) -> Result<LogicalPlan> {
    let optimizer = LogicalOptimizer::new(planner.environment.options.clone());
    let optimize = |part: LogicalPlan| optimizer.optimize(part);
    Ok(stack::with(stack::needed_for(&plan), || optimize_with_cutouts(plan, optimize))?)
}

fn copy_filters_into_scans(plan: LogicalPlan, planner: &Planner<'_>) -> Result<LogicalPlan> {
    let copied = plan.transform_up_with_subqueries(|plan| match &plan {
        LogicalPlan::Filter(filter) if matches!(*filter.input, LogicalPlan::TableScan(_)) => {
            let predicate = filter.predicate.clone();
            plan.map_children(|scan| Ok(Transformed::yes(planner.skipping(scan, &predicate))))
        }
        _ => Ok(Transformed::no(plan)),
    });
    Ok(copied?.data)
}

//! The rules that turn SQL's own operators into spatial ones. Each module draws its rule's plans.

mod dbscan;
mod disjunction;
mod filter_refine;
mod filters;
mod implied;
mod join_order;
mod joins;
mod key_filter;
mod lateral;
mod nearest;
mod runtime_filter;
mod top_k;

use kelir_core::Result;
use kelir_core::plugin::common::tree_node::Transformed;
use kelir_core::plugin::logical::LogicalPlan;
use kelir_core::plugin::{Phase, Planner, Rewrite, Variant};

/// Applies `rule` to each operator from the leaves up, in subqueries too. `None` leaves one as it is.
fn everywhere(
    plan: LogicalPlan,
    rule: impl Fn(&LogicalPlan) -> Result<Option<LogicalPlan>>,
) -> Result<LogicalPlan> {
    Ok(plan
        .transform_up_with_subqueries(
            |plan| Ok(rule(&plan)?.map_or(Transformed::no(plan), Transformed::yes)),
        )?
        .data)
}

/// Nearest neighbours and clusters depend on all rows of their input, so they become operators
/// before any filter can be moved through them.
pub(crate) struct BeforeOptimizing;

impl Rewrite for BeforeOptimizing {
    fn phase(&self) -> Phase {
        Phase::Before
    }

    fn rewrite(&self, plan: LogicalPlan, _: &Planner<'_>) -> Result<LogicalPlan> {
        let plan = everywhere(plan, nearest::extract_join)?;
        let plan = everywhere(lateral::push_filters(plan)?, lateral::extract)?;
        let plan = everywhere(plan, dbscan::extract)?;
        let plan = everywhere(plan, nearest::refuse_stray_calls)?;
        // Later a projection may stand between a filter and its join.
        everywhere(plan, nearest::push_filter_to_probes)
    }
}

/// Implied conditions come before filters are copied into scans, so that a file can skip its parts by them.
pub(crate) struct BeforeSampling;

impl Rewrite for BeforeSampling {
    fn phase(&self) -> Phase {
        Phase::Between
    }

    fn rewrite(&self, plan: LogicalPlan, _: &Planner<'_>) -> Result<LogicalPlan> {
        everywhere(plan, implied::add_terms)
    }
}

pub(crate) struct AfterOptimizing;

impl Rewrite for AfterOptimizing {
    fn phase(&self) -> Phase {
        Phase::After
    }

    fn rewrite(&self, plan: LogicalPlan, planner: &Planner<'_>) -> Result<LogicalPlan> {
        let plan = everywhere(join_order::reorder(plan, planner)?, nearest::push_filter_to_probes)?;
        let plan = everywhere(plan, nearest::extract_search)?;
        let plan = everywhere(plan, filters::extract)?;
        let plan = everywhere(plan, joins::extract)?;
        everywhere(plan, joins::narrow)
    }

    fn variants(&self, plan: &LogicalPlan, planner: &Planner<'_>) -> Result<Vec<Variant>> {
        let mut variants = Vec::from_iter(disjunction::variant(plan, planner)?);
        variants.extend(runtime_filter::variants(plan, planner)?);
        variants.extend(filter_refine::variant(plan, planner.was_declined())?);
        Ok(variants)
    }
}

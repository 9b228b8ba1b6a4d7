//! Choosing among the variants of a logical plan.
//!
//! The choice is greedy. Variants are tried in the order in which the rewrites offer them. When one is cheaper than
//! the best so far, its own variants are tried next, in place of the remaining ones.

use std::time::{Duration, Instant};

use datafusion_expr::LogicalPlan;

use super::candidates::{Candidates, NoPlan, Work, all_candidates, platforms_in, startup_cost};
use super::choose::{Search, WholePlan};
use super::partial::PlanCost;
use super::rejected::{Rejected, rejected_alternatives};
use super::steps::{Step, flatten};
use crate::Result;
use crate::extension::{Planner, Variant};
use crate::graph::PlanGraph;
use crate::platform::Cost;
use crate::rewrite::{first_rows_variants, key_filter_variants};

/// Each variant takes a whole search, so only so many are tried.
const MAX_VARIANTS: usize = 6;

/// A variant has more steps than the plan that it replaces, so it must cost less than this share of that.
const MAX_VARIANT_COST: f64 = 0.95;

/// The physical plan of a query.
pub(crate) struct ChosenPlan {
    /// Each step comes after those that it reads, and the last one gives a stream.
    pub steps: Vec<Step>,
    pub startup: Cost,
    pub may_be_declined: bool,
    pub estimated_ms: f64,
    /// The variants of the logical plan that cost more.
    pub rejected: Vec<Rejected>,
    /// The time that the search took, without that for costing rejected alternatives.
    pub search_time: Duration,
}

impl ChosenPlan {
    /// Whether both plans place their operators alike, and join alike. They may still read a table in other ways.
    pub fn runs_like(&self, other: &Self) -> bool {
        let outline = |plan: &Self| {
            Vec::from_iter(plan.steps.iter().filter_map(|step| match &step.candidate.work {
                Work::Operator(own) if own.inputs.len() > 1 => Some((own.platform.clone(), own.algorithm)),
                Work::Operator(own) => Some((own.platform.clone(), None)),
                Work::Conversion(_) => None,
            }))
        };
        outline(self) == outline(other)
    }
}

/// A variant with its cheapest physical plan.
struct CostedVariant {
    variant: Variant,
    graph: PlanGraph,
    candidates: Vec<Candidates>,
    cheapest: WholePlan,
}

impl CostedVariant {
    fn new(variant: Variant, planner: &Planner<'_>, bound: Option<PlanCost>) -> Result<Self, NoPlan> {
        let graph = PlanGraph::new(&variant.plan, &planner.estimate_context())?;
        let candidates = all_candidates(&graph, planner)?;
        let cheapest = Search::new(&graph, planner, &candidates, bound)?.cheapest()?;
        Ok(Self { variant, graph, candidates, cheapest })
    }
}

/// The variants that the rewrites offer for `plan`, with the most promising one last.
fn variants_of(plan: &LogicalPlan, planner: &Planner<'_>) -> Result<Vec<Variant>> {
    let mut variants = first_rows_variants(plan, planner)?;
    for rule in &planner.registry().rewrites {
        variants.extend(rule.variants(plan, planner)?);
    }
    variants.extend(key_filter_variants(plan, planner)?);
    variants.reverse();
    Ok(variants)
}

/// The cheapest physical plan for `plan` or one of its variants.
pub(crate) fn choose_plan(
    plan: &LogicalPlan,
    planner: &Planner<'_>,
    lists_rejected: bool,
) -> Result<ChosenPlan> {
    let start = Instant::now();
    let mut best = CostedVariant::new(Variant::new("as written", plan.clone()), planner, None)?;
    let mut untried = variants_of(plan, planner)?;
    let mut rejected = Vec::new();
    for _ in 0..MAX_VARIANTS {
        let Some(variant) = untried.pop() else { break };
        let to_beat = PlanCost { millis: MAX_VARIANT_COST * best.cheapest.cost.millis, ..best.cheapest.cost };
        // `explain` shows what the losers cost.
        let bound = (!lists_rejected).then_some(to_beat);
        let mut other = match CostedVariant::new(variant, planner, bound) {
            Err(NoPlan::NoPlatform(_)) => continue,
            outcome => outcome?,
        };
        if other.cheapest.cost < to_beat {
            std::mem::swap(&mut best, &mut other);
            untried = variants_of(&best.variant.plan, planner)?;
        }
        rejected.push(Rejected {
            platform: None,
            algorithm: Some(other.variant.name),
            estimated_ms: other.cheapest.cost.millis,
        });
    }
    rejected.sort_by(|a, b| a.estimated_ms.total_cmp(&b.estimated_ms));
    let mut steps = flatten(&best.cheapest.tree, &best.graph);
    let search_time = start.elapsed();

    if lists_rejected {
        let search = Search::new(&best.graph, planner, &best.candidates, None)?;
        for step in steps.iter_mut().filter(|step| matches!(step.candidate.work, Work::Operator(_))) {
            let candidates = &best.candidates[step.node.index()];
            step.rejected = rejected_alternatives(&search, candidates, step.node, &step.candidate)?;
        }
    }
    let registry = planner.registry();
    let platforms = best.cheapest.platforms;
    Ok(ChosenPlan {
        steps,
        startup: startup_cost(registry, platforms),
        may_be_declined: platforms_in(registry, platforms).any(|platform| platform.may_decline()),
        estimated_ms: best.cheapest.cost.millis,
        rejected,
        search_time,
    })
}

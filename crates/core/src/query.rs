//! One query on its way through the phases of the optimizer.

use std::time::{Duration, Instant};

use arrow::datatypes::SchemaRef;
use datafusion_expr::LogicalPlan;
use kelir_sql::stack;

use crate::Result;
use crate::enumerate::{ChosenPlan, choose_plan};
use crate::estimate::{CancelledStage, draw_samples, sample_requests};
use crate::extension::{Environment, Planner};
use crate::rewrite::{BoundPlan, bind, prepare, rewrite_after_sampling, rewrite_before_sampling};
use crate::sampling::samples_for;

/// How one attempt at a query is planned.
#[derive(Clone, Copy, Default)]
pub(crate) struct PlanOptions {
    /// Whether to cost the alternatives that are not chosen, for `explain`.
    pub lists_rejected: bool,
    /// Whether a platform has declined an earlier attempt.
    pub was_declined: bool,
}

/// A query that is bound, rewritten and sampled. A physical plan can be chosen for it more than once.
pub(crate) struct Query<'a> {
    pub planner: Planner<'a>,
    /// The plan before any rewrite, by which a later run of the same query is recognised.
    written: LogicalPlan,
    pub plan: LogicalPlan,
    /// The plan just after binding, which only `explain` keeps, to plan it again for its advice.
    pub bound: Option<LogicalPlan>,
    pub schema: SchemaRef,
    /// The name and the time of each phase so far.
    pub phases: Vec<(&'static str, Duration)>,
    lists_rejected: bool,
    /// The time spent in [`Query::choose`], which `analyze` subtracts from the running time.
    pub choosing_time: Duration,
}

impl<'a> Query<'a> {
    pub async fn new(plan: LogicalPlan, environment: &'a Environment, options: PlanOptions) -> Result<Self> {
        let mut planner = Planner::new(environment, options.was_declined)?;
        let mut phases = Vec::new();
        let mut since = Instant::now();
        let mut finished =
            |phase| phases.push((phase, std::mem::replace(&mut since, Instant::now()).elapsed()));

        let written = plan.clone();
        if environment.preferred.is_none() {
            planner.statistics.cancelled = environment.observations.cancelled_in(&written);
        }
        let BoundPlan { plan, schema } = bind(prepare(plan, &planner)?, &planner)?;
        finished("bind");
        let bound = options.lists_rejected.then(|| plan.clone());
        let plan = rewrite_before_sampling(plan, &planner)?;
        finished("rewrite");
        planner.statistics.sampled = samples_for(&plan, &planner).await?;
        finished("sample");
        let plan = rewrite_after_sampling(plan, &planner)?;
        finished("rewrite");
        Ok(Self {
            planner,
            written,
            plan,
            bound,
            schema,
            phases,
            lists_rejected: options.lists_rejected,
            choosing_time: Duration::ZERO,
        })
    }

    /// The cheapest physical plan, given what has been materialized so far.
    pub fn choose(&mut self) -> Result<ChosenPlan> {
        let start = Instant::now();
        let chosen = stack::with(stack::needed_for(&self.plan), || {
            choose_plan(&self.plan, &self.planner, self.lists_rejected)
        })?;
        self.phases.push(("choose", chosen.search_time));
        self.choosing_time += start.elapsed();
        Ok(chosen)
    }

    /// The cost of the cheapest plan that avoids the suspects of `stage`. `None` if there is none, as under a pin.
    pub fn cost_without(&mut self, stage: CancelledStage) -> Option<f64> {
        self.planner.statistics.cancelled.push(stage);
        let next_best =
            stack::with(stack::needed_for(&self.plan), || choose_plan(&self.plan, &self.planner, false));
        self.planner.statistics.cancelled.pop();
        let next_best = next_best.ok()?;
        let keeps_a_suspect = next_best.steps.iter().any(|step| step.candidate.is_off_platform);
        (!keeps_a_suspect).then_some(next_best.estimated_ms)
    }

    /// Makes later plans avoid the suspects of `stage`, in later runs of this query too.
    pub fn avoid(&mut self, stage: CancelledStage) {
        let statistics = &mut self.planner.statistics;
        statistics.cancelled.push(stage);
        statistics.observations.record_cancelled(&self.written, &statistics.cancelled);
    }

    /// As [`Query::choose`], and checks what was [assumed](Planner::assume) if the choice hangs on it.
    pub async fn choose_checked(&mut self) -> Result<ChosenPlan> {
        let chosen = self.choose()?;
        let start = Instant::now();
        let hangs_on_assumptions = self.planner.assumptions.denying(|| {
            let cautious =
                stack::with(stack::needed_for(&self.plan), || choose_plan(&self.plan, &self.planner, false));
            cautious.is_ok_and(|cautious| !cautious.runs_like(&chosen))
        });
        let stands = hangs_on_assumptions != Some(true) || self.planner.assumptions.check().await;
        self.choosing_time += start.elapsed();
        if stands { Ok(chosen) } else { self.choose() }
    }
}

/// The cheapest physical plan for the step of a recursion, which has been bound and rewritten with its query.
pub(crate) async fn choose_for_step(
    step: LogicalPlan,
    environment: &Environment,
    was_declined: bool,
) -> Result<ChosenPlan> {
    let mut planner = Planner::new(environment, was_declined)?;
    let requests = sample_requests(&planner.estimate_context(), &step)?;
    planner.statistics.sampled = draw_samples(&requests, &environment.workers).await;
    let step = rewrite_after_sampling(step, &planner)?;
    stack::with(stack::needed_for(&step), || choose_plan(&step, &planner, false))
}

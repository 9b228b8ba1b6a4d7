//! Deciding which samples are worth drawing.
//!
//! A sample from a server takes a round trip and a thousand rows, which can be more than the query itself. So where
//! a source has a [rough sample](crate::plugin::RoughSample) at hand, the query is first planned with that. If that plan
//! is cheap, a better one could not save what the sample costs.
//!
//! A rough sample that lacks some columns may be far off. Its plan stands only if it leaves all work on the source's
//! rows to the source's platform, so that a wrong guess fetches no more than the result.

use std::collections::HashMap;

use datafusion_expr::LogicalPlan;
use kelir_sql::stack;

use crate::enumerate::{ChosenPlan, Work, choose_plan};
use crate::estimate::{draw_samples, sample_requests};
use crate::extension::Planner;
use crate::plugin::Coverage;
use crate::rewrite::rewrite_after_sampling;
use crate::statistics::Estimate;
use crate::{PlatformId, Result};

/// A plan is cheap if it takes at most so many times as long as a sample.
const MAX_COST_IN_SAMPLES: f64 = 4.0;

/// With more sources, the errors of rough samples multiply, and the trial itself takes long.
const MAX_SOURCES: usize = 3;

/// The sampled estimate of each source of `plan`, by its address.
pub(crate) async fn samples_for(
    plan: &LogicalPlan,
    planner: &Planner<'_>,
) -> Result<HashMap<usize, Estimate>> {
    let workers = &planner.environment.workers;
    let requests = sample_requests(&planner.estimate_context(), plan)?;
    if requests.len() > MAX_SOURCES {
        return Ok(draw_samples(&requests, workers).await);
    }
    let mut sampled = HashMap::new();
    let mut needed = Vec::new();
    let mut postponed = Vec::new();
    let mut sample_ms: f64 = 0.0;
    let mut coverages = Vec::new();
    for request in requests {
        let Some((address, rough)) = request.rough_sample() else {
            needed.push(request);
            continue;
        };
        let profile = planner.registry().profile_of(Some(&rough.platform));
        sample_ms = sample_ms.max(profile.milliseconds(&rough.full_cost)?);
        coverages.push((rough.platform, rough.coverage));
        sampled.insert(address, rough.estimate);
        postponed.push(request);
    }
    sampled.extend(draw_samples(&needed, workers).await);
    if postponed.is_empty() {
        return Ok(sampled);
    }
    // If the trial fails, the real planning reports why.
    let trial_stands =
        trial_plan(plan, planner, &sampled).is_ok_and(|trial| stands(&trial, &coverages, sample_ms));
    if !trial_stands {
        sampled.extend(draw_samples(&postponed, workers).await);
    }
    Ok(sampled)
}

/// Whether a plan that was made with rough samples is not worth a sample of `sample_ms`.
fn stands(trial: &ChosenPlan, coverages: &[(PlatformId, Coverage)], sample_ms: f64) -> bool {
    let is_cheap = trial.estimated_ms <= MAX_COST_IN_SAMPLES * sample_ms;
    if coverages.iter().all(|(_, coverage)| *coverage == Coverage::All) {
        return is_cheap;
    }
    if !coverages.iter().all(|(platform, _)| keeps_rows_on(trial, platform)) {
        return false;
    }
    let has_join = trial.steps.iter().any(|step| step.reads.len() > 1);
    let is_known_to_be_cheap = is_cheap && coverages.iter().all(|(_, coverage)| *coverage >= Coverage::Joins);
    // An engine plans a join of its own tables itself. If rows are sent to it, fetching instead may be better.
    let sends_rows = trial.steps.iter().any(|step| {
        matches!(&step.candidate.work, Work::Conversion(own) if own.from.platform.is_none()
            && coverages.iter().any(|(platform, _)| own.to.platform.as_ref() == Some(platform)))
    });
    !has_join || !sends_rows || is_known_to_be_cheap
}

/// Whether rows that come from `platform` are read elsewhere only by projections, which drop none of them.
fn keeps_rows_on(plan: &ChosenPlan, platform: &PlatformId) -> bool {
    let mut comes_from_there: Vec<bool> = Vec::new();
    for step in &plan.steps {
        let reads_from_there = step.reads.iter().any(|&read| comes_from_there[read]);
        let is_projection = matches!(step.operator.plan, LogicalPlan::Projection(_));
        match &step.candidate.work {
            Work::Operator(own) if own.platform == *platform => comes_from_there.push(true),
            Work::Operator(_) if reads_from_there && !is_projection => return false,
            _ => comes_from_there.push(reads_from_there),
        }
    }
    true
}

/// The best plan by these samples. It has a planner of its own, since a planner caches its estimates.
fn trial_plan(
    plan: &LogicalPlan,
    planner: &Planner<'_>,
    sampled: &HashMap<usize, Estimate>,
) -> Result<ChosenPlan> {
    let mut trial = Planner::new(planner.environment, planner.was_declined())?;
    trial.statistics.sampled = sampled.clone();
    let plan = rewrite_after_sampling(plan.clone(), &trial)?;
    stack::with(stack::needed_for(&plan), || choose_plan(&plan, &trial, false))
}

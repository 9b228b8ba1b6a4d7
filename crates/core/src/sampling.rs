//! Deciding which samples are worth drawing.
//!
//! A sample from a server takes a round trip and a thousand rows, which can be more than the query itself. So where
//! a source has a [rough sample](crate::plugin::RoughSample) at hand, the query is first planned with that. If that plan
//! is cheap, a better one could not save what the sample costs.

use std::collections::HashMap;

use datafusion_expr::LogicalPlan;
use kelir_sql::stack;

use crate::Result;
use crate::enumerate::choose_plan;
use crate::estimate::{draw_samples, sample_requests};
use crate::extension::Planner;
use crate::rewrite::rewrite_after_sampling;
use crate::statistics::Estimate;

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
    for request in requests {
        let Some((address, rough)) = request.rough_sample() else {
            needed.push(request);
            continue;
        };
        let profile = planner.registry().profile_of(Some(&rough.platform));
        sample_ms = sample_ms.max(profile.milliseconds(&rough.full_cost)?);
        sampled.insert(address, rough.estimate);
        postponed.push(request);
    }
    sampled.extend(draw_samples(&needed, workers).await);
    if postponed.is_empty() {
        return Ok(sampled);
    }
    // If the trial fails, the real planning reports why.
    let is_cheap =
        estimated_ms(plan, planner, &sampled).is_ok_and(|ms| ms <= MAX_COST_IN_SAMPLES * sample_ms);
    if !is_cheap {
        sampled.extend(draw_samples(&postponed, workers).await);
    }
    Ok(sampled)
}

/// The cost of the best plan by these samples. It has a planner of its own, since a planner caches its estimates.
fn estimated_ms(
    plan: &LogicalPlan,
    planner: &Planner<'_>,
    sampled: &HashMap<usize, Estimate>,
) -> Result<f64> {
    let mut trial = Planner::new(planner.environment, planner.was_declined())?;
    trial.statistics.sampled = sampled.clone();
    let plan = rewrite_after_sampling(plan.clone(), &trial)?;
    let chosen = stack::with(stack::needed_for(&plan), || choose_plan(&plan, &trial, false))?;
    Ok(chosen.estimated_ms)
}

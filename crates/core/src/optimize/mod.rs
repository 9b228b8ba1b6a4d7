//! From a logical plan to the steps that run it: bind, rewrite, graph, choose.

mod choose;
mod graph;
mod pin;
mod planner;
mod steps;

use std::any::Any;
use std::time::{Duration, Instant};

use arrow::datatypes::SchemaRef;
use datafusion_expr::LogicalPlan;

pub use self::graph::Node;
pub(crate) use self::graph::{PlanGraph, scalar_name};
pub(crate) use self::pin::{pin, pin_of};
pub use self::planner::{Binder, Phase, Planner, Rewrite};
pub(crate) use self::steps::{Step, Work};
use crate::{Context, Result};

/// A query that is ready to run.
pub(crate) struct ChosenPlan {
    pub graph: PlanGraph,
    /// Each step comes after those that it reads, and the last one gives a stream.
    pub steps: Vec<Step>,
    pub schema: SchemaRef,
    pub estimated_ms: f64,
    pub phases: Vec<(&'static str, Duration)>,
}

pub(crate) fn optimize(plan: LogicalPlan, context: &Context) -> Result<ChosenPlan> {
    let planner = Planner::new(context)?;
    let (mut phases, mut since) = (Vec::new(), Instant::now());
    let mut finished = |phase| {
        phases.push((phase, std::mem::replace(&mut since, Instant::now()).elapsed()));
    };
    let (plan, schema) = planner.bind(plan)?;
    finished("bind");
    let plan = planner.rewrite(plan)?;
    finished("rewrite");
    let graph = PlanGraph::new(&plan, &planner)?;
    finished("estimate");
    let (best, estimated_ms) = choose::cheapest(&graph, &planner, context.preferred.as_ref())?;
    let steps = steps::flatten(&best);
    finished("choose");
    Ok(ChosenPlan { graph, steps, schema, estimated_ms, phases })
}

/// The topmost operator of `plan`, if it is a plugin's own of this type.
pub fn operator<T: Any>(plan: &LogicalPlan) -> Option<&T> {
    match plan {
        LogicalPlan::Extension(extension) => extension.node.as_any().downcast_ref(),
        _ => None,
    }
}

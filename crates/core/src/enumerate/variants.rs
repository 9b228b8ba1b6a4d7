//! From a logical plan to the steps that run it: bind, rewrite, sample, graph, choose.

mod choose;
mod graph;
mod offers;
mod pin;
mod planner;
mod rejected;
mod repeatable;
mod shared;
mod steps;

use std::any::Any;
use std::time::{Duration, Instant};

use arrow::datatypes::SchemaRef;
use datafusion_expr::LogicalPlan;
use kelir_sql::analyzer::{Marker, propagate_sort_keys};
use kelir_sql::stack;

use self::choose::{NoPlan, Price, Search};
pub use self::graph::Node;
use self::graph::PlanGraph;
pub(crate) use self::graph::scalar_name;
use self::offers::Offers;
pub(crate) use self::pin::{pin, pin_of};
pub use self::planner::{Binder, Phase, Planner, Rewrite, Variant};
pub(crate) use self::shared::is_shared;
pub(crate) use self::steps::{Step, Work};
use crate::cost::Cost;
use crate::explain::Rejected;
use crate::source::with_snapshots;
use crate::{Context, Result};

/// Each variant is planned in full, so only so many are tried.
const MOST_VARIANTS: usize = 6;

/// A query with its statistics, for which plans can be chosen.
pub(crate) struct Query<'a> {
    pub planner: Planner<'a>,
    plan: LogicalPlan,
    pub schema: SchemaRef,
    pub phases: Vec<(&'static str, Duration)>,
    /// Whether to price the alternatives that were not chosen.
    gives_reasons: bool,
    /// The time that choosing and giving reasons have taken, which is no part of running.
    pub choosing: Duration,
}

/// A way to run a query.
pub(crate) struct ChosenPlan {
    /// Each step comes after those that it reads, and the last one gives a stream.
    pub steps: Vec<Step>,
    pub startup: Cost,
    pub may_be_declined: bool,
    pub estimated_ms: f64,
    /// The variants of the logical plan that cost more.
    pub rejected: Vec<Rejected>,
}

struct Priced {
    variant: Variant,
    graph: PlanGraph,
    offers: Vec<Offers>,
    choice: choose::Choice,
}

impl Priced {
    fn price(&self) -> Price {
        self.choice.price
    }
}

impl<'a> Query<'a> {
    pub async fn new(plan: LogicalPlan, context: &'a Context, gives_reasons: bool) -> Result<Self> {
        let mut planner = Planner::new(context)?;
        let (mut phases, mut since) = (Vec::new(), Instant::now());
        let mut finished =
            |phase| phases.push((phase, std::mem::replace(&mut since, Instant::now()).elapsed()));
        let (plan, schema) = planner.bind(planner.mark_shared(with_snapshots(plan)?)?)?;
        finished("bind");
        let plan = propagate_sort_keys(plan, marker_of)?;
        let plan = planner.tell_scans_of_filters(planner.simplify(planner.rewrite(Phase::Before, plan)?)?)?;
        finished("rewrite");
        planner.gather_samples(&plan).await?;
        finished("sample");
        let plan = planner.rewrite(Phase::After, plan)?;
        finished("rewrite");
        Ok(Self { planner, plan, schema, phases, gives_reasons, choosing: Duration::ZERO })
    }

    fn priced(&self, variant: Variant) -> Result<Priced, NoPlan> {
        let graph = PlanGraph::new(&variant.plan, &self.planner)?;
        let offers = self.planner.offers(&graph)?;
        let choice = Search::new(&graph, &self.planner, &offers)?.cheapest()?;
        Ok(Priced { variant, graph, offers, choice })
    }

    fn variants_of(&self, plan: &LogicalPlan) -> Result<Vec<Variant>> {
        let each = self.planner.registry.rewrites.iter().map(|rule| rule.variants(plan, &self.planner));
        Ok(each.collect::<Result<Vec<_>>>()?.into_iter().flatten().rev().collect())
    }

    /// The cheapest plan, given what has been stored so far.
    pub fn choose(&mut self) -> Result<ChosenPlan> {
        stack::with(stack::needed_for(&self.plan), || self.choose_among_variants())
    }

    fn choose_among_variants(&mut self) -> Result<ChosenPlan> {
        let start = Instant::now();
        let mut best = self.priced(Variant::new("as written", self.plan.clone()))?;
        let (mut untried, mut rejected) = (self.variants_of(&self.plan)?, Vec::new());
        for _ in 0..MOST_VARIANTS {
            let Some(variant) = untried.pop() else { break };
            let mut other = match self.priced(variant) {
                Err(NoPlan::NoPlatform(_)) => continue,
                outcome => outcome?,
            };
            if other.price() < best.price() {
                std::mem::swap(&mut best, &mut other);
                untried = self.variants_of(&best.variant.plan)?;
            }
            rejected.push(Rejected {
                platform: None,
                algorithm: Some(other.variant.name),
                estimated_ms: other.price().1,
            });
        }
        let mut steps = steps::flatten(&best.choice.tree, &best.graph);
        self.phases.push(("choose", start.elapsed()));

        if self.gives_reasons {
            let search = Search::new(&best.graph, &self.planner, &best.offers)?;
            for step in steps.iter_mut().filter(|step| matches!(step.offer.work, Work::Operator(_))) {
                step.rejected =
                    rejected::rejected(&search, &best.offers[step.node.index()], step.node, &step.offer)?;
            }
        }
        self.choosing += start.elapsed();
        rejected.sort_by(|a, b| a.estimated_ms.total_cmp(&b.estimated_ms));
        Ok(ChosenPlan {
            steps,
            startup: self.planner.startup(best.choice.started),
            may_be_declined: self.planner.started(best.choice.started).any(|platform| platform.may_decline()),
            estimated_ms: best.price().1,
            rejected,
        })
    }
}

fn marker_of(plan: &LogicalPlan) -> Option<Marker> {
    match pin_of(plan) {
        Some(Some(_)) => Some(Marker::PinStart),
        Some(None) => Some(Marker::PinEnd),
        None => is_shared(plan).then_some(Marker::Shared),
    }
}

/// The topmost operator of `plan`, if it is a plugin's own of this type.
pub fn operator<T: Any>(plan: &LogicalPlan) -> Option<&T> {
    match plan {
        LogicalPlan::Extension(extension) => extension.node.as_any().downcast_ref(),
        _ => None,
    }
}

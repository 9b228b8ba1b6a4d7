//! The candidates for each node: every way to run it and to move its output, each with its cost in milliseconds.

use std::sync::Arc;

use datafusion_expr::LogicalPlan;

use super::demand::{ALL_ROWS, demands, first_batch};
use crate::extension::{Alternative, Conversion, Node, Pipelining, Planner, Registry, Runner};
use crate::graph::PlanGraph;
use crate::logical::{operator_detail, operator_name};
use crate::platform::{Channel, Cost, Platform, PlatformId};
use crate::{Error, Result};

/// Why a logical plan has no physical plan.
pub(super) enum NoPlan {
    /// The platforms of this context cannot run it. They may still run another variant.
    NoPlatform(Error),
    /// Any other error, which fails the query.
    Failed(Error),
}

impl From<Error> for NoPlan {
    fn from(error: Error) -> Self {
        NoPlan::Failed(error)
    }
}

impl From<NoPlan> for Error {
    fn from(reason: NoPlan) -> Self {
        let (NoPlan::NoPlatform(error) | NoPlan::Failed(error)) = reason;
        error
    }
}

/// What one step of a physical plan does.
#[derive(Clone)]
pub(crate) enum Work {
    Operator(Alternative),
    Conversion(Conversion),
}

impl Work {
    pub fn output(&self) -> &Channel {
        match self {
            Work::Operator(alternative) => &alternative.output,
            Work::Conversion(conversion) => &conversion.to,
        }
    }

    pub fn runner(&self) -> &Runner {
        match self {
            Work::Operator(alternative) => &alternative.run,
            Work::Conversion(conversion) => &conversion.run,
        }
    }

    /// How many of the steps that it reads are inputs. The rest are scalar subqueries.
    pub fn arity(&self) -> usize {
        match self {
            Work::Operator(alternative) => alternative.inputs.len(),
            Work::Conversion(_) => 1,
        }
    }
}

/// An alternative or a conversion, with its cost under the context's profile.
pub(crate) struct Candidate {
    pub work: Work,
    pub cost: Cost,
    pub millis: f64,
    /// The share of the node's output that the cost pays for.
    pub share: f64,
    /// The bit of the platform that it uses, by position in the registry. Zero for a built-in channel.
    pub platform_bit: u64,
    /// Whether it runs an operator on another platform than the preferred one, or where a stage with it was cancelled.
    pub is_off_platform: bool,
}

impl Candidate {
    /// Whether both give the same share of the rows, in the same channel.
    pub fn has_output_of(&self, other: &Candidate) -> bool {
        self.work.output() == other.work.output() && self.share == other.share
    }
}

/// The candidates of one node.
pub(super) struct Candidates {
    pub operators: Vec<Arc<Candidate>>,
    pub conversions: Vec<Arc<Candidate>>,
}

/// The candidates of each node of `graph`, by the node's index.
pub(super) fn all_candidates(graph: &PlanGraph, planner: &Planner<'_>) -> Result<Vec<Candidates>, NoPlan> {
    if let Some(platform) = &planner.environment.preferred {
        require(planner.registry(), platform, "the chosen platform")?;
    }
    let nodes = graph.operators.node_indices().zip(demands(graph));
    nodes.map(|(id, shares)| candidates_for(&Node { graph, planner, id }, &shares)).collect()
}

/// The platforms whose bits are set in `bits`.
pub(super) fn platforms_in(registry: &Registry, bits: u64) -> impl Iterator<Item = &dyn Platform> {
    let platforms = registry.platforms.iter().enumerate().filter(move |(i, _)| bits >> i & 1 == 1);
    platforms.map(|(_, platform)| &**platform)
}

/// What a query pays once for using the platforms in `bits`.
pub(super) fn startup_cost(registry: &Registry, bits: u64) -> Cost {
    platforms_in(registry, bits).fold(Cost::default(), |all, platform| all.plus(platform.startup()))
}

/// The same in milliseconds, by each platform's own weights.
pub(super) fn startup_millis(registry: &Registry, bits: u64) -> Result<f64> {
    platforms_in(registry, bits)
        .map(|platform| registry.profile_of(Some(&platform.id())).milliseconds(&platform.startup()))
        .sum()
}

/// What is pipelined is a candidate once for each of the `shares` that `node` may be asked for.
fn candidates_for(node: &Node<'_>, shares: &[f64]) -> Result<Candidates, NoPlan> {
    let registry = node.registry();
    let preferred = node.planner.environment.preferred.as_ref();
    let cancelled = &node.planner.statistics.cancelled;
    let mut operators = Vec::new();
    for alternative in usable_alternatives(node).map_err(NoPlan::NoPlatform)? {
        let is_pipelined = alternative.pipelining != Pipelining::None;
        let is_off_platform = match preferred {
            Some(preferred) => !preferred.includes(&alternative.platform),
            None => {
                cancelled.iter().any(|stage| stage.rules_out(&node.planned().original, &alternative.platform))
            }
        };
        for &share in shares.iter().filter(|&&share| is_pipelined || share == ALL_ROWS) {
            let cost = alternative.cost.clone().until(share);
            operators.push(Arc::new(Candidate {
                millis: registry.profile_of(Some(&alternative.platform)).milliseconds(&cost)?,
                cost,
                share,
                platform_bit: bit_of(registry, Some(&alternative.platform)),
                is_off_platform,
                work: Work::Operator(alternative.clone()),
            }));
        }
    }
    let mut conversions = Vec::new();
    for conversion in &registry.conversions {
        if (conversion.keeps_order || !node.planned().ordered)
            && let Some(cost) = (conversion.cost)(node)
        {
            let platform = conversion.to.platform.as_ref().or(conversion.from.platform.as_ref());
            let least = least_share(conversion, node);
            for &share in shares.iter().filter(|&&share| share >= least) {
                let cost = cost.clone().until(share);
                conversions.push(Arc::new(Candidate {
                    millis: registry.profile_of(platform).milliseconds(&cost)?,
                    cost,
                    share,
                    platform_bit: bit_of(registry, conversion.to.platform.as_ref()),
                    is_off_platform: false,
                    work: Work::Conversion(conversion.clone()),
                }));
            }
        }
    }
    Ok(Candidates { operators, conversions })
}

/// The share of the output of `node` that `conversion` moves however few rows are read.
fn least_share(conversion: &Conversion, node: &Node<'_>) -> f64 {
    if !conversion.is_pipelined {
        ALL_ROWS
    } else if conversion.from == Channel::STREAM || conversion.to == Channel::STREAM {
        first_batch(node.graph, node.id)
    } else {
        0.0
    }
}

fn bit_of(registry: &Registry, platform: Option<&PlatformId>) -> u64 {
    platform.and_then(|id| registry.platform_index(id)).map_or(0, |index| 1 << index)
}

fn require(registry: &Registry, platform: &PlatformId, needed_by: &str) -> Result<()> {
    if registry.platforms().any(|known| platform.includes(&known)) {
        Ok(())
    } else {
        Err(Error::missing_plugin(platform.to_string(), needed_by))
    }
}

/// The alternatives whose platform is registered, draws no objection and fits the pin. Fails if none is left.
fn usable_alternatives(node: &Node<'_>) -> Result<Vec<Alternative>> {
    let registry = node.registry();
    let mappings = &registry.mappings;
    let name = || operator_name(node.plan());
    let mut offered: Vec<_> = mappings.iter().flat_map(|mapping| mapping.alternatives(node)).collect();
    offered.retain(|alternative| bit_of(registry, Some(&alternative.platform)) != 0);
    let mut objection = None;
    offered.retain(|alternative| {
        let raised = mappings.iter().find_map(|mapping| mapping.objection(node, &alternative.platform));
        let is_allowed = raised.is_none();
        if !is_allowed {
            objection = raised;
        }
        is_allowed
    });
    if offered.is_empty()
        && let Some(reason) = objection
    {
        return Err(Error::Query(reason));
    }
    if let Some(pin) = &node.planned().pin {
        require(registry, pin, &format!("the pinned {}", name()))?;
        offered.retain(|alternative| pin.includes(&alternative.platform));
        if offered.is_empty() {
            let detail = operator_detail(node.plan());
            return Err(Error::Query(format!(
                "this {} is pinned to {pin}, which cannot run it: {detail}",
                name()
            )));
        }
    }
    match node.plan() {
        _ if !offered.is_empty() => Ok(offered),
        LogicalPlan::Extension(_) => Err(Error::Query(format!(
            "no platform can run this {0}: add a platform's plugin, and the {0}'s plugin for that platform",
            name()
        ))),

        _ => Err(Error::missing_plugin(registry.suggestions.for_operator(), format!("this {}", name()))),
    }
}

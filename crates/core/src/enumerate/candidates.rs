//! All ways to run each operator and to move its output, with their prices.

use std::sync::Arc;

use datafusion_expr::LogicalPlan;

use super::choose::NoPlan;
use super::graph::{Node, PlanGraph};
use super::{Planner, Work};
use crate::cost::Cost;
use crate::explain::{operator_detail, operator_name};
use crate::mapping::Alternative;
use crate::platform::Platform;
use crate::{Error, PlatformId, Result};

pub(crate) struct Offer {
    pub work: Work,
    pub cost: Cost,
    pub ms: f64,
    /// The bit of the platform that it starts.
    pub platform: u64,
    /// Whether it is an operator off the preferred platform.
    pub is_astray: bool,
}

pub(super) struct Offers {
    pub operators: Vec<Arc<Offer>>,
    pub conversions: Vec<Arc<Offer>>,
}

impl Planner<'_> {
    /// The offers for each node of `graph`.
    pub(super) fn offers(&self, graph: &PlanGraph) -> Result<Vec<Offers>, NoPlan> {
        if let Some(platform) = &self.context.preferred {
            self.require(platform, "the chosen platform")?;
        }
        graph.operators.node_indices().map(|id| self.offers_for(&Node { graph, planner: self, id })).collect()
    }

    /// The platforms that have one of these bits.
    pub(super) fn started(&self, bits: u64) -> impl Iterator<Item = &dyn Platform> {
        let platforms = self.registry.platforms.iter().enumerate().filter(move |(i, _)| bits >> i & 1 == 1);
        platforms.map(|(_, platform)| &**platform)
    }

    pub(super) fn startup(&self, bits: u64) -> Cost {
        self.started(bits).fold(Cost::default(), |all, platform| all.plus(platform.startup()))
    }

    fn offers_for(&self, node: &Node<'_>) -> Result<Offers, NoPlan> {
        let offer = |work: Work, cost: Cost, platform, is_astray| {
            Ok(Arc::new(Offer {
                ms: self.registry.profile.milliseconds(&cost)?,
                work,
                cost,
                platform,
                is_astray,
            }))
        };
        let operators = self.alternatives(node).map_err(NoPlan::NoPlatform)?.into_iter().map(|alternative| {
            let is_astray = self
                .context
                .preferred
                .as_ref()
                .is_some_and(|preferred| !preferred.includes(&alternative.platform));
            let (cost, platform) = (alternative.cost.clone(), self.bit(Some(&alternative.platform)));
            offer(Work::Operator(alternative), cost, platform, is_astray)
        });
        let usable = self
            .registry
            .conversions
            .iter()
            .filter(|conversion| conversion.keeps_order || !node.weight().ordered);
        let conversions = usable.filter_map(|conversion| {
            let (cost, platform) = ((conversion.cost)(node)?, self.bit(conversion.to.platform.as_ref()));
            Some(offer(Work::Conversion(conversion.clone()), cost, platform, false))
        });
        Ok(Offers {
            operators: operators.collect::<Result<_>>()?,
            conversions: conversions.collect::<Result<_>>()?,
        })
    }

    fn bit(&self, platform: Option<&PlatformId>) -> u64 {
        platform.and_then(|id| self.registry.platform_index(id)).map_or(0, |index| 1 << index)
    }

    fn require(&self, platform: &PlatformId, needed_by: &str) -> Result<()> {
        match self.registry.platforms.iter().any(|known| platform.includes(&known.id())) {
            true => Ok(()),
            false => Err(Error::missing_plugin(platform.to_string(), needed_by)),
        }
    }

    /// Fails only if no platform here can run `node`.
    fn alternatives(&self, node: &Node<'_>) -> Result<Vec<Alternative>> {
        let (name, mappings) = (|| operator_name(node.plan()), &self.registry.mappings);
        let mut offered: Vec<_> = mappings.iter().flat_map(|mapping| mapping.alternatives(node)).collect();
        offered.retain(|alternative| self.bit(Some(&alternative.platform)) != 0);
        let mut objection = None;
        offered.retain(|alternative| {
            let raised = mappings.iter().find_map(|mapping| mapping.objection(node, &alternative.platform));
            raised.map(|reason| objection = Some(reason)).is_none()
        });
        if let Some(reason) = objection.filter(|_| offered.is_empty()) {
            return Err(Error::Query(reason));
        }
        if let Some(pin) = &node.weight().pin {
            self.require(pin, &format!("the pinned {}", name()))?;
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
            // DataFusion runs all of SQL, so it is what is missing.
            _ => Err(Error::missing_plugin("datafusion", format!("this {}", name()))),
        }
    }
}

//! The alternatives for a recursion.

use datafusion_expr::LogicalPlan;

use super::steps::start;
use crate::extension::{Alternative, Mapping, Node, Plugin, Registry};
use crate::logical::Recursion;
use crate::platform::{Channel, Cost, Data, PlatformId};

/// Lets each platform in this process run a [`Recursion`].
pub(crate) struct RecursionMapping;

impl Plugin for RecursionMapping {
    fn register(self, registry: &mut Registry) {
        registry.add_mapping(self);
    }
}

impl Mapping for RecursionMapping {
    fn alternatives(&self, node: &Node<'_>) -> Vec<Alternative> {
        let Some(recursion) = node.operator::<Recursion>() else { return Vec::new() };
        let registry = node.registry();
        let alternative = |platform: PlatformId| {
            let environment = node.planner.environment.clone();
            let channels = (vec![Channel::MEMORY; recursion.inputs.len()], Channel::STREAM);
            let cost = Cost::of("memory.byte", node.estimate().bytes());
            Alternative::new(platform, channels, cost, move |task| {
                std::future::ready(start(task, environment.clone()).map(Data::new))
            })
        };
        registry.platforms().filter(|platform| !registry.is_remote(platform)).map(alternative).collect()
    }

    /// A server gets all rows before it starts, so a `LIMIT` there would not end a recursion.
    fn objection(&self, node: &Node<'_>, platform: &PlatformId) -> Option<String> {
        let registry = node.registry();
        let is_limited_recursion = streams_from_recursion(*node) && streams_to_limit(*node);
        if !is_limited_recursion || !registry.is_remote(platform) || node.planned().pin.is_some() {
            return None;
        }
        let mut offered = registry.mappings.iter().flat_map(|mapping| mapping.alternatives(node));
        let can_run_here = offered.any(|alternative| !registry.is_remote(&alternative.platform));
        can_run_here.then(|| format!("{platform} cannot stop a recursive query at a LIMIT"))
    }
}

fn is_streaming(node: &Node<'_>) -> bool {
    matches!(node.plan(), LogicalPlan::Filter(_) | LogicalPlan::Projection(_) | LogicalPlan::Limit(_))
}

fn streams_from_recursion(mut node: Node<'_>) -> bool {
    while is_streaming(&node) {
        node = node.inputs()[0];
    }
    node.operator::<Recursion>().is_some()
}

fn streams_to_limit(node: Node<'_>) -> bool {
    let reader = |node: &Node<'_>| node.graph.operators.neighbors(node.id).next();
    std::iter::successors(Some(node), |below| reader(below).map(|id| Node { id, ..node }))
        .take_while(is_streaming)
        .any(|above| matches!(above.plan(), LogicalPlan::Limit(_)))
}

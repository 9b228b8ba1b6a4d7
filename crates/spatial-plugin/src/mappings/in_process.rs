//! What the local platform and DataFusion have in common: the same kernels, at the same cost.

use kelir_core::plugin::common::tree_node::{TreeNode, TreeNodeRecursion};
use kelir_core::plugin::{Alternative, Cost, Mapping, Node};
use kelir_core::{Expr, PlatformId};

use crate::estimate::join_pairs;
use crate::functions::{SpatialAggregate, bound_call};
use crate::operators::{Cluster, Hand, NearestSearch, SpatialFilter, SpatialJoin};

#[derive(Clone, Copy)]
pub(super) enum Algorithm {
    Filter,
    /// With the rows that the indexed side is expected to have.
    Join {
        indexed: Hand,
        rows: f64,
    },
    Nearest,
    Cluster,
}

impl Algorithm {
    /// `alternative` as this algorithm.
    pub fn describe(self, alternative: Alternative) -> Alternative {
        match self {
            Self::Join { indexed, .. } => alternative.holding(indexed as usize),
            _ => alternative,
        }
        .named(self.name())
    }

    fn name(self) -> &'static str {
        match self {
            Self::Filter => "prepared window",
            Self::Join { indexed: Hand::Left, .. } => "index on the left",
            Self::Join { indexed: Hand::Right, .. } => "index on the right",
            Self::Nearest => "scan",
            Self::Cluster => "cells or pairs",
        }
    }
}

/// The ways to run `node` on the kernels. `handover` is the platform's own quantity for a row.
pub(super) fn algorithms(node: &Node<'_>, handover: &'static str) -> Vec<(Algorithm, Cost)> {
    let inputs: Vec<_> = node.inputs().iter().map(Node::estimate).collect();
    let reading = Cost::of("spatial.geometry.byte", inputs.iter().map(|input| input.bytes()).sum())
        .and(handover, node.input_rows());
    let ways = if let Some(join) = node.operator::<SpatialJoin>() {
        let pairs = join_pairs(join, [inputs[0], inputs[1]], node.planner()).candidates;
        let cost = |indexed: Hand| {
            let (own, other) = (inputs[indexed as usize], inputs[indexed.other() as usize]);
            Cost::of("spatial.index.row", own.rows)
                .and("spatial.probe.row", other.rows)
                .and("spatial.pair", pairs)
        };
        join.indexable_sides()
            .into_iter()
            .map(|indexed| (Algorithm::Join { indexed, rows: inputs[indexed as usize].rows }, cost(indexed)))
            .collect()
    } else {
        let filter = node.operator::<SpatialFilter>().map(|_| (Algorithm::Filter, "spatial.filter.row"));
        let nearest = node.operator::<NearestSearch>().map(|_| (Algorithm::Nearest, "spatial.pair"));
        let cluster = node.operator::<Cluster>().map(|_| (Algorithm::Cluster, "spatial.cluster.row"));
        Vec::from_iter(
            filter
                .or(nearest)
                .or(cluster)
                .map(|(algorithm, per_row)| (algorithm, Cost::of(per_row, node.input_rows()))),
        )
    };
    ways.into_iter()
        .map(|(algorithm, cost)| (algorithm, cost.plus(reading.clone()).shared_by(node.threads())))
        .collect()
}

/// Keeps functions that this build cannot compute off the platforms that run in this process.
pub(super) struct MissingKernels;

impl Mapping for MissingKernels {
    fn alternatives(&self, _: &Node<'_>) -> Vec<Alternative> {
        Vec::new()
    }

    fn objection(&self, node: &Node<'_>, platform: &PlatformId) -> Option<String> {
        if !["local", "datafusion"].map(PlatformId::new).contains(platform) {
            return None;
        }
        let mut reason = None;
        let _ = node.plan().apply_expressions(|expr| {
            expr.apply(|part| {
                reason = match part {
                    Expr::AggregateFunction(call) => call
                        .func
                        .inner()
                        .downcast_ref::<SpatialAggregate>()
                        .and_then(SpatialAggregate::unavailable),
                    other => bound_call(other).and_then(|(function, _)| function.unavailable()),
                };
                Ok(if reason.is_some() { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
            })
        });
        reason
    }
}

//! What the local platform and DataFusion have in common: the same kernels, at the same cost.

use kelir_core::plugin::common::tree_node::{TreeNode, TreeNodeRecursion};
use kelir_core::plugin::{Alternative, BATCH_ROWS, Cost, Estimate, Mapping, Node};
use kelir_core::{Expr, PlatformId};

use crate::execution::{BoundedJoin, KnownSize, held_bytes};
use crate::functions::{SpatialAggregate, bound_call};
use crate::operators::{Dbscan, JoinSide, NearestSearch, SpatialFilter, SpatialJoin};
use crate::{Hints, IndexMode, Partitioner};

/// Calls cost the same on both platforms, so one stands for both.
const IN_PROCESS: PlatformId = PlatformId::new("local");

#[derive(Clone, Copy)]
pub(super) enum Algorithm {
    Filter,
    Join {
        build_side: JoinSide,
        known_size: Option<KnownSize>,
        /// Whether the build side is expected not to fit.
        spills: bool,
        /// Whether each batch of the probe side gives its rows at once.
        is_pipelined: bool,
        partitioner: Option<Partitioner>,
    },
    Nearest,
    Dbscan,
}

impl Algorithm {
    /// `alternative` as this algorithm.
    pub fn describe(self, alternative: Alternative) -> Alternative {
        match self {
            Self::Filter => alternative.pipelined(),
            Self::Join { build_side, is_pipelined: true, .. } => {
                alternative.holding(build_side as usize).pipelined_from(build_side.other() as usize)
            }
            Self::Join { build_side, spills: false, .. } => alternative.holding(build_side as usize),
            _ => alternative,
        }
        .named(self.name())
    }

    fn name(self) -> &'static str {
        match self {
            Self::Filter => "prepared window",
            Self::Join { build_side, spills: true, .. } => {
                ["index on the left, by tiles on disk", "index on the right, by tiles on disk"]
                    [build_side as usize]
            }
            Self::Join { build_side, partitioner, .. } => {
                (match partitioner {
                    None => ["index on the left", "index on the right"],
                    Some(Partitioner::Grid) => {
                        ["index on the left, tasks by a grid", "index on the right, tasks by a grid"]
                    }
                    Some(Partitioner::Binary { .. }) => {
                        ["index on the left, tasks by halves", "index on the right, tasks by halves"]
                    }
                    Some(Partitioner::Quadtree) => {
                        ["index on the left, tasks by a quadtree", "index on the right, tasks by a quadtree"]
                    }
                    Some(Partitioner::ZOrder) => {
                        ["index on the left, tasks by Z-order", "index on the right, tasks by Z-order"]
                    }
                    Some(_) => ["index on the left, tasks by time", "index on the right, tasks by time"],
                })[build_side as usize]
            }
            Self::Nearest => "scan",
            Self::Dbscan => "cells or pairs",
        }
    }
}

/// The ways to run `node` on the kernels. `handover` is the platform's own quantity for a row.
pub(super) fn algorithms(node: &Node<'_>, handover: &'static str) -> Vec<(Algorithm, Cost)> {
    let inputs: Vec<_> = node.inputs().iter().map(Node::estimate).collect();
    let reading = Cost::of("spatial.geometry.byte", inputs.iter().map(|input| input.bytes()).sum())
        .and(handover, node.input_rows())
        .plus(operand_calls(node));
    let ways = if let Some(join) = node.operator::<SpatialJoin>() {
        joins(node, join)
    } else {
        let filter = node.operator::<SpatialFilter>().map(|_| (Algorithm::Filter, "spatial.filter.row"));
        let nearest = node.operator::<NearestSearch>().map(|_| (Algorithm::Nearest, "spatial.pair"));
        let cluster = node.operator::<Dbscan>().map(|_| (Algorithm::Dbscan, "spatial.cluster.row"));
        Vec::from_iter(
            filter
                .or(nearest)
                .or(cluster)
                .map(|(algorithm, per_row)| (algorithm, Cost::of(per_row, node.input_rows()))),
        )
    };
    let spilling = |algorithm| match (algorithm, inputs.first()) {
        (Algorithm::Dbscan, Some(input)) if !node.fits(held_bytes(input.rows, input.bytes())) => {
            tiling(input)
        }
        _ => Cost::default(),
    };
    ways.into_iter()
        .map(|(algorithm, cost)| {
            (algorithm, cost.plus(reading.clone()).plus(spilling(algorithm)).shared_by(node.threads()))
        })
        .collect()
}

/// The calls that compute the geometries which the operator compares, for all rows of its inputs.
fn operand_calls(node: &Node<'_>) -> Cost {
    let of_input = |geometry: &Expr, input: usize| {
        node.calls_in([geometry], &IN_PROCESS).times(node.inputs()[input].estimate().rows)
    };
    if let Some(join) = node.operator::<SpatialJoin>() {
        let sides = JoinSide::BOTH
            .into_iter()
            .filter_map(|side| Some(of_input(&join.geometry(side).ok()?, side as usize)));
        return sides.fold(Cost::default(), Cost::plus);
    }
    if let Some(condition) = node.operator::<SpatialFilter>().and_then(|filter| filter.condition().ok()) {
        return of_input(&condition.a, 0);
    }
    let search = node.operator::<NearestSearch>();
    search.map(|search| of_input(&search.distance, 0)).unwrap_or_default()
}

/// Rows are written as they come, and again to their tiles.
fn tiling(input: &Estimate) -> Cost {
    Cost::of("disk.byte", 2.0 * input.bytes()).and("spatial.tile.row", input.rows)
}

fn joins(node: &Node<'_>, join: &SpatialJoin) -> Vec<(Algorithm, Cost)> {
    let inputs = node.inputs();
    let hints = Hints::of(node.registry());
    let inputs = [inputs[0].estimate(), inputs[1].estimate()];
    let pairs = join.candidate_pairs(node);
    // The kernels find all pairs, also for a semi join.
    let each_pair = Cost::of("spatial.pair", 1.0).plus(node.calls_in(join.residual(), &IN_PROCESS));
    let threads = node.threads() as f64;
    // Only the quadtree cuts by what a join costs, so no other could be the cheapest.
    let partitioners =
        hints.partitioner.map_or(vec![None, Some(Partitioner::Quadtree)], |forced| vec![Some(forced)]);
    let way = |build_side: JoinSide, partitioner: Option<Partitioner>| {
        let own = inputs[build_side as usize];
        let other = inputs[build_side.other() as usize];
        let (busy, cutting) = match partitioner {
            // A batch is probed by one thread, so a few rows with many pairs leave the others idle.
            None => (threads.min((other.rows / BATCH_ROWS as f64).ceil().max(1.0)), Cost::default()),
            Some(_) => (
                threads,
                Cost::of("spatial.partition.row", other.rows + own.rows).and("spatial.partition", threads),
            ),
        };
        let searching = match hints.index {
            IndexMode::None => Cost::of("spatial.loop.pair", own.rows * other.rows),
            _ => Cost::of("spatial.index.row", own.rows).at_start().and("spatial.probe.row", other.rows),
        };
        let spills = !node.fits(held_bytes(own.rows, own.bytes()));
        let holds_too_much = partitioner.is_some() && !node.fits(3.0 * other.bytes());
        let spilling = match (spills, holds_too_much) {
            (true, _) => tiling(own).plus(tiling(other)),
            (_, true) => Cost::of("disk.byte", other.bytes()),
            _ => Cost::default(),
        };
        let is_pipelined = !spills && partitioner.is_none() && join.kept_side() != Some(build_side);
        (
            Algorithm::Join {
                build_side,
                known_size: BoundedJoin::known_size(own),
                spills,
                is_pipelined,
                partitioner,
            },
            searching.plus(cutting).plus(spilling).plus(each_pair.clone().times(pairs * threads / busy)),
        )
    };
    join.indexable_sides()
        .into_iter()
        .flat_map(|build_side| partitioners.iter().map(move |partitioner| way(build_side, *partitioner)))
        .collect()
}

/// Keeps functions that this build cannot compute off the platforms that run in this process.
pub(super) struct MissingKernels;

impl Mapping for MissingKernels {
    fn alternatives(&self, _: &Node<'_>) -> Vec<Alternative> {
        Vec::new()
    }

    fn objection(&self, node: &Node<'_>, platform: &PlatformId) -> Option<String> {
        if !["local", "datafusion"].map(PlatformId::new).iter().any(|own| own.includes(platform)) {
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
                        .and_then(|aggregate| aggregate.function.unavailable()),
                    other => bound_call(other).and_then(|(function, _)| function.unavailable()),
                };
                Ok(if reason.is_some() { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
            })
        });
        reason
    }
}

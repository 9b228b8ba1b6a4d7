//! Distances in metres through the planar index of a column of longitudes and latitudes.
//!
//! The server widens the box of each probe by the distance, more so towards the poles, and searches the index
//! with an array of boxes. These only filter: the exact test follows.

mod sql;
mod write;

use kelir_core::plugin::logical::LogicalPlan;
use kelir_core::plugin::{Alternative, Cost, Estimate, Node, Platform};
use kelir_core::{Expr, JoinType, lit};
use kelir_geometry::Metric;
use kelir_geometry::join::Condition;
use kelir_platform_postgis::{Generator, PostGis};

pub(super) use self::sql::first_k;
use super::join::{can_search, tested_pairs};
use super::walk::{self, Walk};
use super::{IndexedTable, Search, indexed_table, on_globe, refinement};
use crate::estimate::condition_selectivity;
use crate::operators::{
    JoinSide, NearestSearch, SpatialCondition, SpatialFilter, SpatialJoin, SpatialRelation, operator,
};

/// What a search costs, in searches with one box, for a column of points and for any other.
const SEARCHES_FOR_POINTS: f64 = 1.5;
const SEARCHES_FOR_ARCS: f64 = 7.0;

/// The rows that are measured for each neighbour: those that are nearest in the plane, and then those in the box.
const CANDIDATES_PER_NEIGHBOUR: f64 = 3.0;

/// Longitudes that are estimated to pass this run from 0 to 360. The server pads the extent that it reports.
const MAX_USUAL_LONGITUDE: f64 = 200.0;

const NAME: &str = "the table's index, by widened boxes";
const JOIN_NAMES: [&str; 2] =
    ["the left table's index, by widened boxes", "the right table's index, by widened boxes"];

pub(super) fn alternatives(node: &Node<'_>, server: &PostGis) -> Vec<Alternative> {
    if let Some(join) = node.operator::<SpatialJoin>() {
        return join
            .indexable_sides()
            .into_iter()
            .filter_map(|inner| for_join(node, join, inner, server))
            .collect();
    }
    Vec::from_iter(for_filter(node, server).or_else(|| for_search(node, server)))
}

fn for_filter(node: &Node<'_>, server: &PostGis) -> Option<Alternative> {
    let filter = node.operator::<SpatialFilter>()?;
    let condition = filter.condition().ok()?;
    if !matches!(&condition.relation, SpatialRelation::WithinDistance { limit, .. } if !limit.any_column_refs())
    {
        return None;
    }
    let index = PlanarIndex::of(node, 0, &condition.a, condition.metric(), false)?;
    let cost = index.cost(1.0, filter.candidate_rows(node));
    let channels = (vec![server.table_channel()], server.relation_channel());
    Some(server.alternative(node, channels, cost, write::filter)?.named(NAME).pipelined())
}

fn for_search(node: &Node<'_>, server: &PostGis) -> Option<Alternative> {
    let operands = node.operator::<NearestSearch>()?.operands().ok()?;
    let index = PlanarIndex::of(node, 0, operands.geometry, operands.metric, true)?;
    let input = node.inputs()[0];
    let schema = node.plan().inputs()[0].schema();
    let walk = Walk {
        input,
        schema,
        geometry: operands.geometry,
        probes: node.planner().estimate_column(operands.constant, schema, input.estimate()).sample,
        wanted: node.estimate().rows,
        reach: f64::INFINITY,
    };
    let cost = index.nearest_cost(1.0, node.estimate().rows, walk.rows());
    let channels = (vec![server.table_channel()], server.relation_channel());
    Some(server.alternative(node, channels, cost, write::search)?.named(NAME))
}

fn for_join(node: &Node<'_>, join: &SpatialJoin, inner: JoinSide, server: &PostGis) -> Option<Alternative> {
    let condition = join.condition_towards(inner).ok()?;
    let is_searchable = condition.is_nearest() || can_search(join, &condition, inner);
    let is_local = crate::Hints::of(node.registry()).partitioner.is_some();
    if !is_searchable || is_local || join.join_type == JoinType::Full {
        return None;
    }
    let index =
        PlanarIndex::of(node, inner as usize, &condition.b, condition.metric(), condition.is_nearest())?;
    let probes = node.inputs()[inner.other() as usize].estimate().rows;
    let pairs = tested_pairs(node, join);
    let cost = match condition.relation.condition() {
        Condition::Nearest { limit, .. } if limit.is_finite() => {
            index.cost(probes, pairs_within(node, join, &condition, limit)?)
        }
        Condition::Nearest { .. } => {
            index.nearest_cost(probes, pairs, walk::rows_of_join(node, join, &condition, inner)?)
        }
        _ => index.cost(probes, pairs),
    };
    let cost = cost
        .plus(node.calls_in([&condition.a], &server.id()).times(probes))
        .plus(node.calls_in(join.residual(), &server.id()).times(pairs));
    let channel = |side| if side == inner { server.table_channel() } else { server.relation_channel() };
    let channels = (JoinSide::BOTH.map(channel).to_vec(), server.relation_channel());
    let write = move |plan: &LogicalPlan, inputs, generator: Generator<'_>| {
        write::join(operator(plan)?, inputs, inner, generator)
    };
    Some(
        server
            .alternative(node, channels, cost, write)?
            .named(JOIN_NAMES[inner as usize])
            .pipelined_from(inner.other() as usize),
    )
}

/// The pairs of a kNN join whose boxes are within `limit`.
fn pairs_within(
    node: &Node<'_>,
    join: &SpatialJoin,
    condition: &SpatialCondition,
    limit: f64,
) -> Option<f64> {
    let [left, right] = JoinSide::BOTH.map(|side| node.inputs()[side as usize].estimate());
    let all = Estimate::joined(JoinType::Inner, left, right, left.rows * right.rows);
    let relation =
        SpatialRelation::WithinDistance { metric: condition.metric(), strict: false, limit: lit(limit) };
    let within = SpatialCondition { relation, ..condition.clone() };
    Some(
        all.rows
            * condition_selectivity(&within, &join.both_schemas().ok()?, &all, node.planner()).candidates,
    )
}

/// A table whose planar index can be searched for a distance in metres.
struct PlanarIndex<'a> {
    indexed: IndexedTable<'a>,
    metric: Metric,
    /// The bytes of a geometry.
    width: f64,
    /// The rows of the table for each that passes its filters.
    rows_per_passing: f64,
}

impl<'a> PlanarIndex<'a> {
    /// The table under an input of `node`, if `metric` is in metres and `geometry` has such an index.
    fn of(node: &Node<'a>, input: usize, geometry: &Expr, metric: Metric, is_nearest: bool) -> Option<Self> {
        let schema = node.plan().inputs()[input].schema();
        let input = node.inputs()[input];
        // A search for the nearest rows reads its input twice.
        if metric == Metric::Planar || (is_nearest && !input.is_repeatable()) {
            return None;
        }
        let search =
            if is_nearest { Search::Nearest(Metric::Planar) } else { Search::Probes(Metric::Planar) };
        let indexed = indexed_table(&input, geometry, schema, search)?;
        let column = node.planner().estimate_column(geometry, schema, input.estimate());
        // Each search would find all lines and polygons that are out of range.
        let is_often_out_of_range =
            column.ranges.first().is_some_and(|x| x.max.max(-x.min) > MAX_USUAL_LONGITUDE);
        if indexed.shapes.edges && is_often_out_of_range {
            return None;
        }
        let rows_per_passing = indexed.table.rows() / input.estimate().rows.max(1.0);
        Some(Self { indexed, metric, width: column.width, rows_per_passing })
    }

    /// The cost of searching for `probes`, and of testing the `candidates` that pass the table's filters.
    fn cost(&self, probes: f64, candidates: f64) -> Cost {
        let searches = if self.indexed.shapes.edges { SEARCHES_FOR_ARCS } else { SEARCHES_FOR_POINTS };
        let testing = refinement(candidates, self.width).plus(on_globe(self.metric, candidates));
        let reading = self.indexed.cost(candidates * self.rows_per_passing);
        reading.plus(testing).and("spatial.postgis.probe.row", probes * searches)
    }

    /// The cost of [`first_k`] for `probes`, which have so many `neighbours` in all. The search in the plane
    /// takes `walked` rows from the index, and the box then holds about as many.
    fn nearest_cost(&self, probes: f64, neighbours: f64, walked: f64) -> Cost {
        let bounding = self.indexed.cost(2.0 * walked).and("spatial.postgis.probe.row", probes);
        self.cost(probes, CANDIDATES_PER_NEIGHBOUR * neighbours).plus(bounding)
    }
}

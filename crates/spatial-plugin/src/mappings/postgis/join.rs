//! A spatial join on the server: through a table's index, through one built for it, or with none.

use kelir_core::plugin::logical::LogicalPlan;
use kelir_core::plugin::{Alternative, Cost, Node, Platform};
use kelir_core::{Expr, JoinType, lit};
use kelir_geometry::{Metric, Predicate};
use kelir_platform_postgis::{Generator, PostGis, Relation, Sql, Value};

use super::{Search, dialect, indexed_table, nearest, on_globe, refinement, walk, widened};
use crate::estimate::join_pairs;
use crate::operators::{JoinSide, SpatialCondition, SpatialJoin, SpatialRelation, operator};

/// However many matches there are on average, some rows have none, and without an index each of those reads all.
const MIN_LOOP_SHARE: f64 = 0.05;

pub(super) fn alternatives(node: &Node<'_>, join: &SpatialJoin, server: &PostGis) -> Vec<Alternative> {
    if (join.join_type == JoinType::Full && !node.is_repeatable())
        || crate::Hints::of(node.registry()).partitioner.is_some()
    {
        return Vec::new();
    }
    let inputs = node.inputs();
    let rows = JoinSide::BOTH.map(|side| inputs[side as usize].estimate().rows);
    let pairs = tested_pairs(node, join);
    // The server prepares the geometry of the outer row, and reads the inner one anew for each pair.
    let refining = |inner: JoinSide| {
        let schema = join.inputs[inner as usize].schema();
        let estimate = inputs[inner as usize].estimate();
        let width = join
            .condition_towards(inner)
            .map_or(0.0, |condition| node.planner().estimate_column(&condition.b, schema, estimate).width);
        refinement(pairs, width).plus(node.calls_in(join.residual(), &server.id()).times(pairs))
    };
    let computing =
        |side: JoinSide| node.calls_in(&join.geometry(side), &server.id()).times(rows[side as usize]);
    // The server would otherwise filter the neighbours anew for each probe, or walk their index.
    let filters_first =
        join.neighbour_side().is_some_and(|side| walk::is_filtered_table(&inputs[side as usize]));
    let mut offered = Vec::new();
    let mut offer = |name, from_table: Option<JoinSide>, inner: JoinSide, builds_index: bool, cost: Cost| {
        let channel =
            |side| if from_table == Some(side) { server.table_channel() } else { server.relation_channel() };
        let channels = (JoinSide::BOTH.map(channel).to_vec(), server.relation_channel());
        let materializes = filters_first && from_table.is_none() && !builds_index;
        let write = move |plan: &LogicalPlan, mut inputs: Vec<Relation>, generator: Generator<'_>| {
            if materializes {
                inputs[inner as usize] = inputs[inner as usize].clone().materialized();
            }
            write(operator(plan)?, inputs, inner, builds_index, generator)
        };
        let inner_keys = if from_table.is_some() { Cost::default() } else { computing(inner).at_start() };
        let cost = cost.plus(inner_keys).plus(computing(inner.other())).plus(refining(inner));
        // The loop runs over the rows that the join keeps or preserves.
        let outer =
            if join.preserves(inner) || join.kept_side() == Some(inner) { inner } else { inner.other() };
        let alternative = server.alternative(node, channels, cost, write);
        offered.extend(alternative.map(|it| it.named(name).pipelined_from(outer as usize)));
    };
    let sides = join.indexable_sides();
    match SpatialCondition::of(join.predicate()).map(|condition| condition.relation) {
        Some(SpatialRelation::Predicate(Predicate::Equals)) => {
            let hashing = Cost::of("postgis.hash.row", rows[0] + rows[1])
                .and("spatial.postgis.filter.row", 2.0 * (rows[0] + rows[1]))
                .at_start();
            offer("hash of corners", None, sides[0], false, hashing)
        }
        _ => {
            // A side that is expected to be empty may well not be.
            let all =
                rows[0].max(1.0) * rows[1].max(1.0) * share_before_match(node, join).max(MIN_LOOP_SHARE);
            let condition = SpatialCondition::of(join.predicate());
            let measured =
                if condition.as_ref().is_some_and(SpatialCondition::is_nearest) { all } else { 0.0 };
            let comparing = on_globe(condition.map_or(Metric::Planar, |condition| condition.metric()), all)
                .and("spatial.postgis.loop.pair", all)
                .and("spatial.postgis.pair", measured);
            let name = if filters_first { "filter first, then sort for each row" } else { "nested loop" };
            offer(name, None, sides[0], false, comparing)
        }
    }
    for inner in sides {
        let Some(condition) =
            join.condition_towards(inner).ok().filter(|condition| can_search(join, condition, inner))
        else {
            continue;
        };
        let own = inner as usize;
        let probes = |each: f64| Cost::of("spatial.postgis.probe.row", each * rows[inner.other() as usize]);
        let search = if condition.is_nearest() {
            Search::Nearest(condition.metric())
        } else {
            Search::Probes(condition.metric())
        };
        if join.join_type != JoinType::Full
            && let Some(indexed) =
                indexed_table(&inputs[own], &condition.b, join.inputs[own].schema(), search)
        {
            let name = ["the left table's index", "the right table's index"][own];
            let searches = nearest::searches_for_each(&condition, indexed.shapes, server);
            let found = walk::rows_of_join(node, join, &condition, inner)
                .unwrap_or(pairs * indexed.table.rows() / rows[own].max(1.0));
            offer(name, Some(inner), inner, false, probes(searches).plus(indexed.cost(searches * found)));
        }
        // A search on the spheroid needs the positions of a stored table's rows.
        if server.allows_scratch_tables() && !matches!(search, Search::Nearest(Metric::Spheroid)) {
            let building = Cost::of("spatial.postgis.index.row", rows[own])
                .and("postgis.scratch.table", 1.0)
                .and("postgis.round_trip", 3.0)
                .at_start();
            offer(
                ["a new index on the left", "a new index on the right"][own],
                None,
                inner,
                true,
                probes(1.0).plus(building).and("postgis.index.row", pairs),
            );
        }
    }
    offered
}

/// The pairs that the server tests exactly.
pub(super) fn tested_pairs(node: &Node<'_>, join: &SpatialJoin) -> f64 {
    let inputs = JoinSide::BOTH.map(|side| node.inputs()[side as usize].estimate());
    join_pairs(join, inputs, node.planner()).candidates * share_before_match(node, join)
}

/// The share of the pairs that a loop reaches. In a semi, anti or mark join, each row stops at its first match.
fn share_before_match(node: &Node<'_>, join: &SpatialJoin) -> f64 {
    let inputs = JoinSide::BOTH.map(|side| node.inputs()[side as usize].estimate());
    let pairs = join_pairs(join, inputs, node.planner());
    let matches = join.kept_side().map_or(0.0, |kept| pairs.result / inputs[kept as usize].rows.max(1.0));
    if matches <= 0.0 {
        return 1.0;
    }
    // The share of rows that have a match, if matches fall on rows at random.
    let matched = -(-matches).exp_m1();
    matched / matches
}

/// The server searches an index only in the inner side of a loop, by a box that the outer row fixes.
pub(super) fn can_search(join: &SpatialJoin, condition: &SpatialCondition, inner: JoinSide) -> bool {
    let reach_is_outer = match &condition.relation {
        SpatialRelation::WithinDistance { limit, .. } => {
            !limit.any_column_refs() || join.side_of(limit) == Some(inner.other())
        }
        _ => true,
    };
    let may_be_inner =
        join.join_type == JoinType::Full || !(join.preserves(inner) || join.kept_side() == Some(inner));
    condition.needs_intersecting_boxes() && reach_is_outer && may_be_inner
}

fn write(
    join: &SpatialJoin,
    inputs: Vec<Relation>,
    inner: JoinSide,
    builds_index: bool,
    generator: Generator<'_>,
) -> Option<Relation> {
    let condition = join.condition_towards(inner).ok()?;
    let inputs: Vec<Relation> = inputs.into_iter().map(Relation::unordered).collect();
    let key_of = |side: JoinSide| {
        let geometry = if side == inner { &condition.b } else { &condition.a };
        let columns = inputs[side as usize].columns();
        let key = generator.value(geometry, join.inputs[side as usize].schema(), columns)?;
        if condition.is_nearest() {
            nearest::measurable(key, condition.metric(), generator)
        } else if side == inner {
            Some(key.searchable(condition.metric() != Metric::Planar).clone())
        } else {
            Some(key)
        }
    };
    let keys = [key_of(JoinSide::Left)?, key_of(JoinSide::Right)?];
    // Each side gets its geometry as a last column, so that an index can be built on any expression.
    let with_key = |input: Relation, key: Value| {
        let columns = [input.columns(), &[key]].concat();
        input.project(columns)
    };
    let keyed = |(input, side): (Relation, JoinSide)| {
        let key = &keys[side as usize];
        let is_searched = side == inner || join.join_type == JoinType::Full;
        if is_searched && builds_index {
            let (input, key) = input.indexed_by(key, condition.metric() != Metric::Planar);
            return with_key(input, key);
        }
        match dialect::guarded_probe(&condition.relation, [key, &keys[side.other() as usize]], generator) {
            Some(guarded) if !is_searched => input.with_computed(&guarded),
            _ => with_key(input, key.clone()),
        }
    };
    let [left, right] = Vec::from_iter(inputs.into_iter().zip(JoinSide::BOTH).map(keyed)).try_into().ok()?;
    let left_width = left.columns().len();
    let joined = match condition.relation {
        SpatialRelation::Nearest { .. } | SpatialRelation::LateralNearest(_) => {
            nearest_join(join, &condition, [left, right], inner, false, generator)?
        }
        _ => left.join(right, join.join_type, &|left, right| {
            let terms = Terms::new(join, [left, right], generator)?;
            let keys = [inner.other(), inner].map(|side| terms.keys[side as usize].clone());
            let spatial = dialect::condition(&condition.relation, keys, |expr| terms.value(expr), generator)?;
            Some(Sql::joined([spatial].into_iter().chain(terms.each(join.residual().iter())?), " AND "))
        })?,
    };
    Some(output(join, joined, left_width))
}

/// The join's own columns of `joined`, whose left input had `left_width`.
pub(super) fn output(join: &SpatialJoin, joined: Relation, left_width: usize) -> Relation {
    let position = |i: usize| match (join.origin(i), join.kept_side()) {
        (Some((JoinSide::Right, column)), None) => left_width + column,
        (Some((_, column)), _) => column,
        (None, _) => joined.columns().len() - 1,
    };
    let columns = join.output().into_iter().map(|i| joined.columns()[position(i)].clone()).collect();
    joined.project(columns)
}

/// Writes a join's terms over the columns of both sides.
struct Terms<'a> {
    generator: Generator<'a>,
    schema: kelir_core::plugin::common::DFSchema,
    columns: Vec<Value>,
    keys: [Value; 2],
}

impl<'a> Terms<'a> {
    fn new(join: &SpatialJoin, [left, right]: [&[Value]; 2], generator: Generator<'a>) -> Option<Self> {
        let (left_key, left) = left.split_last()?;
        let (right_key, right) = right.split_last()?;
        Some(Self {
            generator,
            schema: join.both_schemas().ok()?,
            columns: [left, right].concat(),
            keys: [left_key.clone(), right_key.clone()],
        })
    }

    fn value(&self, expr: &Expr) -> Option<Value> {
        self.generator.value(expr, &self.schema, &self.columns)
    }

    fn each<'e>(&self, terms: impl Iterator<Item = &'e Expr>) -> Option<Vec<Sql>> {
        terms.map(|term| Some(self.value(term)?.to_plain())).collect()
    }
}

/// A lateral subquery that scans the neighbours' index in the order of distance. `is_widened` says that the index
/// is planar, though the distance is in metres.
pub(super) fn nearest_join(
    join: &SpatialJoin,
    condition: &SpatialCondition,
    sides: [Relation; 2],
    inner: JoinSide,
    is_widened: bool,
    generator: Generator<'_>,
) -> Option<Relation> {
    if join.kept_side().is_some() || join.preserves(inner) {
        return None;
    }
    let terms = Terms::new(join, [sides[0].columns(), sides[1].columns()], generator)?;
    let groups = terms.each(join.residual().iter().filter(|term| join.equality(term).is_some()))?;
    let [left, right] = sides;
    let (probes, neighbours) = if inner == JoinSide::Right { (left, right) } else { (right, left) };
    let candidates = groups.into_iter().fold(neighbours, Relation::filter);
    let chosen = nearest_rows(candidates, &condition.relation, &terms, inner, is_widened)?;
    let chosen = Relation::of_select(&chosen.select(), chosen.columns(), &[&chosen]);

    let in_order = if inner == JoinSide::Right {
        [probes.columns(), chosen.columns()]
    } else {
        [chosen.columns(), probes.columns()]
    };
    let residual = Terms::new(join, in_order, generator)?
        .each(join.residual().iter().filter(|term| join.equality(term).is_none()))?;
    let columns = in_order.concat();
    let on = Sql::joined([Sql::text("true")].into_iter().chain(residual), " AND ");
    let kind = if join.preserves(inner.other()) { "LEFT JOIN LATERAL" } else { "JOIN LATERAL" };
    Some(probes.beside(kind, chosen, &on).project(columns))
}

/// The body of that subquery.
fn nearest_rows(
    mut candidates: Relation,
    relation: &SpatialRelation,
    terms: &Terms<'_>,
    inner: JoinSide,
    is_widened: bool,
) -> Option<Relation> {
    let generator = terms.generator;
    let probe = &terms.keys[inner.other() as usize];
    let neighbour = &terms.keys[inner as usize];
    let first_k =
        |candidates: Relation, (metric, k, limit): (Metric, usize, f64), then_by: &[nearest::SortKey]| {
            if is_widened {
                widened::first_k(candidates, [neighbour, probe], (metric, k, limit), then_by, generator)
            } else {
                nearest::first_k(candidates, [neighbour, probe], (metric, k), then_by, generator)
            }
        };
    match relation {
        &SpatialRelation::Nearest { metric, k, limit } => {
            for key in [probe, neighbour] {
                let geometry = key.to_geometry(key.srid().unwrap_or(0));
                candidates = candidates.filter(Sql::fill("NOT ST_IsEmpty({0})", &[&geometry]));
            }
            if limit.is_finite() {
                let within = SpatialRelation::WithinDistance { metric, strict: false, limit: lit(limit) };
                let operands = [probe.clone(), neighbour.clone()];
                candidates = candidates.filter(dialect::condition(
                    &within,
                    operands,
                    |expr| terms.value(expr),
                    generator,
                )?);
            }
            first_k(candidates, (metric, k, limit), &[])
        }
        SpatialRelation::LateralNearest(lateral) => {
            if let Some(filter) = &lateral.filter {
                candidates = candidates.filter(terms.value(filter)?.to_plain());
            }
            let mut then_by = Vec::new();
            for key in &lateral.then_by {
                then_by.push(generator.sort_key(key, &terms.schema, &terms.columns)?);
            }
            let wanted = (lateral.metric, lateral.skip + lateral.k, lateral.limit);
            let first = first_k(candidates, wanted, &then_by)?;
            Some(if lateral.skip == 0 { first } else { first.open().limit(lateral.skip, None) })
        }
        _ => None,
    }
}

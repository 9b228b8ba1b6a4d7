//! A spatial join on the server: through a table's index, through one built for it, or with none.

use kelir_core::plugin::logical::LogicalPlan;
use kelir_core::plugin::{Alternative, Cost, Node};
use kelir_core::{Expr, JoinType, lit};
use kelir_geometry::{Metric, Predicate};
use kelir_platform_postgis::{Generator, PostGis, Relation, Sql, Value};

use super::{Search, dialect, indexed_table, nearest, on_globe, refinement};
use crate::estimate::join_pairs;
use crate::operators::{self, Hand, SpatialJoin, SpatialTest, operator};

pub(super) fn alternatives(node: &Node<'_>, join: &SpatialJoin, server: &PostGis) -> Vec<Alternative> {
    if (join.join_type == JoinType::Full && !node.is_repeatable())
        || crate::Hints::of(node.registry()).partitioner.is_some()
    {
        return Vec::new();
    }
    let inputs = node.inputs();
    let rows = Hand::BOTH.map(|hand| inputs[hand as usize].estimate().rows);
    let pairs = join_pairs(join, [inputs[0].estimate(), inputs[1].estimate()], node.planner()).candidates;
    // The server prepares the geometry of the outer row, and reads the inner one anew for each pair.
    let refining = |inner: Hand| {
        let (schema, estimate) = (join.inputs[inner as usize].schema(), inputs[inner as usize].estimate());
        let width = join
            .test_towards(inner)
            .map_or(0.0, |test| node.planner().estimate_column(&test.b, schema, estimate).width);
        refinement(pairs, width)
    };
    let mut offered = Vec::new();
    let mut offer = |name, from_table: Option<Hand>, inner: Hand, builds_index: bool, cost: Cost| {
        let channel =
            |hand| if from_table == Some(hand) { server.table_channel() } else { server.relation_channel() };
        let channels = (Hand::BOTH.map(channel).to_vec(), server.relation_channel());
        let write = move |plan: &LogicalPlan, inputs, generator: Generator<'_>| {
            write(operator(plan)?, inputs, inner, builds_index, generator)
        };
        offered.extend(
            server.alternative(node, channels, cost.plus(refining(inner)), write).map(|it| it.named(name)),
        );
    };
    let sides = join.indexable_sides();
    match SpatialTest::of(&join.terms[0]).map(|test| test.relation) {
        Some(operators::Relation::Holds(Predicate::Equals)) => {
            let hashing = Cost::of("postgis.hash.row", rows[0] + rows[1])
                .and("spatial.postgis.filter.row", 2.0 * (rows[0] + rows[1]));
            offer("hash of corners", None, sides[0], false, hashing)
        }
        _ => {
            let (all, test) = (rows[0] * rows[1], SpatialTest::of(&join.terms[0]));
            let measured = if test.as_ref().is_some_and(SpatialTest::is_nearest) { all } else { 0.0 };
            let comparing = on_globe(test.map_or(Metric::Planar, |test| test.metric()), all)
                .and("spatial.postgis.loop.pair", all)
                .and("spatial.postgis.pair", measured);
            offer("nested loop", None, sides[0], false, comparing)
        }
    }
    for inner in sides {
        let Some(test) = join.test_towards(inner).ok().filter(|test| can_search(join, test, inner)) else {
            continue;
        };
        let own = inner as usize;
        let probes = |each: f64| Cost::of("spatial.postgis.probe.row", each * rows[inner.other() as usize]);
        let search =
            if test.is_nearest() { Search::Nearest(test.metric()) } else { Search::Probes(test.metric()) };
        if let Some(indexed) = indexed_table(&inputs[own], &test.b, join.inputs[own].schema(), search)
            .filter(|_| join.join_type != JoinType::Full)
        {
            let name = ["the left table's index", "the right table's index"][own];
            let searches = nearest::searches_for_each(&test, indexed.shapes, server);
            let found = pairs * indexed.table.rows() / rows[own].max(1.0);
            offer(name, Some(inner), inner, false, probes(searches).plus(indexed.cost(searches * found)));
        }
        if server.allows_scratch_tables() {
            let building = Cost::of("spatial.postgis.index.row", rows[own])
                .and("postgis.scratch.table", 1.0)
                .and("postgis.round_trip", 3.0);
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

/// The server searches an index only in the inner side of a loop, by a box that the outer row fixes.
fn can_search(join: &SpatialJoin, test: &SpatialTest, inner: Hand) -> bool {
    let reach_is_outer = match &test.relation {
        operators::Relation::Near { limit, .. } => {
            !limit.any_column_refs() || join.side_of(limit) == Some(inner.other())
        }
        _ => true,
    };
    let may_be_inner =
        join.join_type == JoinType::Full || !(join.preserves(inner) || join.kept_side() == Some(inner));
    test.needs_boxes_to_meet() && reach_is_outer && may_be_inner
}

fn write(
    join: &SpatialJoin,
    inputs: Vec<Relation>,
    inner: Hand,
    builds_index: bool,
    generator: Generator<'_>,
) -> Option<Relation> {
    let test = join.test_towards(inner).ok()?;
    let inputs: Vec<Relation> = inputs.into_iter().map(Relation::unordered).collect();
    let key_of = |hand: Hand| {
        let geometry = if hand == inner { &test.b } else { &test.a };
        let columns = inputs[hand as usize].columns();
        let key = generator.value(geometry, join.inputs[hand as usize].schema(), columns)?;
        if test.is_nearest() { nearest::measurable(key, test.metric(), generator) } else { Some(key) }
    };
    let keys = [key_of(Hand::Left)?, key_of(Hand::Right)?];
    // Each side gets its geometry as a last column, so that an index can be built on any expression.
    let with_key = |input: Relation, key: Value| {
        let columns = [input.columns(), &[key]].concat();
        input.project(columns)
    };
    let keyed = |(input, hand): (Relation, Hand)| {
        let key = &keys[hand as usize];
        let is_searched = hand == inner || join.join_type == JoinType::Full;
        if is_searched && builds_index {
            let (input, key) = input.indexed_by(key, test.metric() != Metric::Planar);
            return with_key(input, key);
        }
        match dialect::guarded_probe(&test.relation, [key, &keys[hand.other() as usize]], generator) {
            Some(guarded) if !is_searched => with_key(input, guarded).fenced(),
            _ => with_key(input, key.clone()),
        }
    };
    let [left, right] = Vec::from_iter(inputs.into_iter().zip(Hand::BOTH).map(keyed)).try_into().ok()?;
    let widths = [left.columns().len(), right.columns().len()];
    let joined = match test.relation {
        operators::Relation::Nearest { .. } => nearest_join(join, &test, [left, right], inner, generator)?,
        _ => left.join(right, join.join_type, &|left, right| {
            let terms = Terms::new(join, [left, right], generator)?;
            let keys = [inner.other(), inner].map(|hand| terms.keys[hand as usize].clone());
            let spatial = dialect::condition(&test.relation, keys, |expr| terms.value(expr), generator)?;
            Some(Sql::joined([spatial].into_iter().chain(terms.each(join.terms[1..].iter())?), " AND "))
        })?,
    };
    let position = |i: usize| match (join.origin(i), join.kept_side()) {
        (Some((Hand::Right, column)), None) => widths[0] + column,
        (Some((_, column)), _) => column,
        (None, _) => joined.columns().len() - 1,
    };
    let columns = join.output().into_iter().map(|i| joined.columns()[position(i)].clone()).collect();
    Some(joined.project(columns))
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
        let ((left_key, left), (right_key, right)) = (left.split_last()?, right.split_last()?);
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

/// A lateral subquery that scans the neighbours' index in the order of distance.
fn nearest_join(
    join: &SpatialJoin,
    test: &SpatialTest,
    sides: [Relation; 2],
    inner: Hand,
    generator: Generator<'_>,
) -> Option<Relation> {
    let operators::Relation::Nearest { metric, k, limit } = test.relation else {
        return None;
    };
    if join.kept_side().is_some() || join.preserves(inner) {
        return None;
    }
    let terms = Terms::new(join, [sides[0].columns(), sides[1].columns()], generator)?;
    let [probe, neighbour] = [inner.other(), inner].map(|hand| terms.keys[hand as usize].clone());
    let mut conditions = terms.each(join.terms[1..].iter().filter(|term| join.equality(term).is_some()))?;
    conditions.extend(
        [&probe, &neighbour]
            .map(|key| Sql::fill("NOT ST_IsEmpty({0})", &[&key.to_geometry(key.srid().unwrap_or(0))])),
    );
    if limit.is_finite() {
        let within = operators::Relation::Near { metric, strict: false, limit: lit(limit) };
        conditions.push(dialect::condition(
            &within,
            [probe.clone(), neighbour.clone()],
            |expr| terms.value(expr),
            generator,
        )?);
    }
    let [left, right] = sides;
    let (probes, neighbours) = if inner == Hand::Right { (left, right) } else { (right, left) };
    let candidates = conditions.into_iter().fold(neighbours, Relation::filter);
    let chosen = nearest::first_k(candidates, [&neighbour, &probe], (metric, k), generator)?;
    let chosen = Relation::of_select(&chosen.select(), chosen.columns(), &[&chosen]);

    let in_order = if inner == Hand::Right {
        [probes.columns(), chosen.columns()]
    } else {
        [chosen.columns(), probes.columns()]
    };
    let thinning = Terms::new(join, in_order, generator)?
        .each(join.terms[1..].iter().filter(|term| join.equality(term).is_none()))?;
    let (columns, on) =
        (in_order.concat(), Sql::joined([Sql::text("true")].into_iter().chain(thinning), " AND "));
    let kind = if join.preserves(inner.other()) { "LEFT JOIN LATERAL" } else { "JOIN LATERAL" };
    Some(probes.beside(kind, chosen, &on).project(columns))
}

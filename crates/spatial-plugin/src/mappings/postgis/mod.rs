//! The spatial operators in a statement for PostGIS.

mod advice;
mod bitmap_or;
mod covering;
mod dialect;
mod guards;
mod join;
mod nearest;
mod relate;
mod spellings;
mod walk;
mod widened;

use kelir_core::plugin::common::DFSchema;
use kelir_core::plugin::logical::LogicalPlan;
use kelir_core::plugin::{Alternative, Cost, Mapping, Node, Platform, Registry};
use kelir_core::{Expr, PlatformId, lit};
use kelir_geometry::Metric;
use kelir_platform_postgis::{
    Generator, IndexKind, PostGis, Relation, Shapes, Spelling, Sql, TableAccess, Value,
};

use self::guards::Guard;
use self::walk::{Walk, is_filtered_table};
use crate::operators::{
    Dbscan, NearestSearch, SearchOperands, SpatialFilter, SpatialJoin, SpatialRelation, operator,
};

pub(super) fn register(registry: &mut Registry, only: Option<PlatformId>) {
    registry.add_extension(Spelling(Box::new(dialect::SpatialDialect)));
    registry.add_mapping(OnPostGis { only });
    registry.add_adviser(advice::SpatialIndexAdviser);
}

struct OnPostGis {
    only: Option<PlatformId>,
}

impl Mapping for OnPostGis {
    fn alternatives(&self, node: &Node<'_>) -> Vec<Alternative> {
        let servers = node.registry().extensions::<PostGis>();
        let servers =
            servers.filter(|server| self.only.as_ref().is_none_or(|only| only.includes(&server.id())));
        let mut offered = Vec::new();
        for server in servers {
            offered.extend(alternatives(node, server));
            offered.extend(widened::alternatives(node, server));
            offered.extend(covering::alternative(node, server));
            offered.extend(bitmap_or::alternative(node, server));
        }
        offered
    }
}

fn alternatives(node: &Node<'_>, server: &PostGis) -> Vec<Alternative> {
    if let Some(spatial) = node.operator::<SpatialJoin>() {
        return join::alternatives(node, spatial, server);
    }
    let relation = server.relation_channel();
    let rows = node.input_rows();
    let from_relation = (vec![relation.clone()], relation.clone());
    let from_table = (vec![server.table_channel()], relation);
    // An index finds the rows before the filters under this operator have dropped any.
    let through_index = |geometry: &Expr, search: Search, searches: f64, found: f64| {
        let access = indexed_table(&node.inputs()[0], geometry, node.plan().inputs()[0].schema(), search)?;
        let found = found * access.table.rows() / rows.max(1.0);
        Some(access.cost(found).and("spatial.postgis.probe.row", searches))
    };
    let refining = |candidates: f64, geometry: &Expr| {
        let column = node.planner().estimate_column(
            geometry,
            node.plan().inputs()[0].schema(),
            node.inputs()[0].estimate(),
        );
        refinement(candidates, column.width)
    };
    let mut offered = Vec::new();
    if let Some(filter) = node.operator::<SpatialFilter>()
        && let Ok(condition) = filter.condition()
    {
        let candidates = filter.candidate_rows(node);
        let scan = on_globe(condition.metric(), rows)
            .and("spatial.postgis.filter.row", rows)
            .plus(node.calls_in([&condition.a], &server.id()).times(rows))
            .plus(refining(candidates, &condition.a));
        offered.push(server.alternative(node, from_relation, scan, write_filter).map(|it| it.named("scan")));
        let fixed_reach = match &condition.relation {
            SpatialRelation::WithinDistance { limit, .. } => !limit.any_column_refs(),
            _ => true,
        };
        if condition.needs_intersecting_boxes()
            && fixed_reach
            && let Some(cost) =
                through_index(&condition.a, Search::Window(condition.metric()), 1.0, candidates)
        {
            let cost = cost.plus(refining(candidates, &condition.a));
            offered.push(
                server
                    .alternative(node, from_table, cost, write_filter)
                    .map(|it| it.named("the table's index")),
            );
        }
    } else if let Some(SearchOperands { geometry: rows_geometry, constant, metric }) =
        node.operator::<NearestSearch>().and_then(|search| search.operands().ok())
    {
        let input = node.inputs()[0];
        let schema = node.plan().inputs()[0].schema();
        let scan = refining(rows, rows_geometry)
            .plus(on_globe(metric, rows))
            .plus(node.calls_in([rows_geometry], &server.id()).times(rows));
        // The server would otherwise walk its index, however far away the rows that pass are.
        let filters_first = is_filtered_table(&input);
        let write_scan = move |plan: &LogicalPlan, mut inputs: Vec<Relation>, generator: Generator<'_>| {
            if filters_first {
                inputs = vec![inputs.pop()?.materialized()];
            }
            write_search(plan, inputs, generator)
        };
        offered.push(server.alternative(node, from_relation, scan, write_scan).map(|it| it.named("scan")));
        let walk = Walk {
            input,
            schema,
            geometry: rows_geometry,
            probes: node.planner().estimate_column(constant, schema, input.estimate()).sample,
            wanted: node.estimate().rows,
            reach: f64::INFINITY,
        };
        if let Some(indexed) = indexed_table(&input, rows_geometry, schema, Search::Nearest(metric)) {
            let searches = if metric == Metric::Spheroid { nearest::SEARCHES_ON_SPHEROID } else { 1.0 };
            let cost = indexed.cost(searches * walk.rows()).and("spatial.postgis.probe.row", searches);
            offered.push(
                server
                    .alternative(node, from_table, cost, write_search)
                    .map(|it| it.named("the table's index")),
            );
        }
    } else if node.operator::<Dbscan>().is_some() {
        offered.push(server.alternative(
            node,
            from_relation,
            Cost::of("spatial.postgis.cluster.row", rows),
            write_cluster,
        ));
    }
    let is_filter = node.operator::<SpatialFilter>().is_some();
    offered.into_iter().flatten().map(|it| if is_filter { it.pipelined() } else { it }).collect()
}

/// The cost of testing `candidates` exactly, each against a geometry of `width` that was just fetched.
fn refinement(candidates: f64, width: f64) -> Cost {
    Cost::of("spatial.postgis.pair", candidates).and("spatial.postgis.pair.byte", candidates * width)
}

/// Without an index the server compares no boxes on the globe, but converts and measures each pair.
fn on_globe(metric: Metric, pairs: f64) -> Cost {
    Cost::of("spatial.postgis.globe.pair", if metric == Metric::Planar { 0.0 } else { pairs })
}

/// What is asked of an index.
#[derive(Clone, Copy)]
enum Search {
    /// One box.
    Window(Metric),
    /// Many boxes.
    Probes(Metric),
    /// Rows in the order of their distance.
    Nearest(Metric),
}

struct IndexedTable<'a> {
    table: TableAccess<'a>,
    index: IndexKind,
    shapes: Shapes,
    /// The fraction of the table's rows that the index holds.
    share: f64,
}

impl IndexedTable<'_> {
    fn cost(&self, found: f64) -> Cost {
        self.table.index_cost(self.index, found * self.share)
    }
}

/// The table under `input`, if it has an index on `geometry` that can answer `search`.
fn indexed_table<'a>(
    input: &Node<'a>,
    geometry: &Expr,
    schema: &DFSchema,
    search: Search,
) -> Option<IndexedTable<'a>> {
    let (metric, usable): (_, &[IndexKind]) = match search {
        Search::Window(metric) => (metric, &[IndexKind::Gist, IndexKind::SpGist, IndexKind::Brin]),
        Search::Probes(metric) => (metric, &[IndexKind::Gist, IndexKind::SpGist]),
        Search::Nearest(metric) => (metric, &[IndexKind::Gist]),
    };
    let table = TableAccess::of(input)?;
    if matches!(search, Search::Nearest(Metric::Spheroid)) && !table.has_positions() {
        return None;
    }
    let index = table.spatial_index(geometry, schema, metric != Metric::Planar, usable)?;
    Some(IndexedTable { table, index: index.kind, shapes: index.shapes, share: index.share })
}

fn write_filter(plan: &LogicalPlan, mut inputs: Vec<Relation>, generator: Generator<'_>) -> Option<Relation> {
    let filter = operator::<SpatialFilter>(plan)?;
    let input = inputs.pop()?.open();
    let condition = filter.condition().ok()?;
    let value = |expr: &Expr| generator.value(expr, filter.input.schema(), input.columns());
    let sql = dialect::condition(
        &condition.relation,
        [value(&condition.a)?, value(&condition.b)?],
        value,
        generator,
    )?;
    Some(input.filter(sql))
}

fn write_search(plan: &LogicalPlan, mut inputs: Vec<Relation>, generator: Generator<'_>) -> Option<Relation> {
    let search = operator::<NearestSearch>(plan)?;
    let input = inputs.pop()?.unordered();
    let SearchOperands { geometry: rows, constant, metric } = search.operands().ok()?;
    let value = |expr: &Expr| generator.value(expr, search.input.schema(), input.columns());
    if metric == Metric::Spheroid && !nearest::is_searchable(value(rows)?.searchable(true), metric) {
        let by_distance = vec![(value(&search.distance)?.to_plain(), "ASC")];
        return Some(input.sort(by_distance).limit(0, Some(search.k)));
    }
    let [rows, constant] =
        [rows, constant].map(|operand| nearest::measurable(value(operand)?, metric, generator));
    nearest::first_k(input, [&rows?, &constant?], (metric, search.k), &[], generator)
}

/// The server clusters only in the plane.
fn write_cluster(
    plan: &LogicalPlan,
    mut inputs: Vec<Relation>,
    generator: Generator<'_>,
) -> Option<Relation> {
    let cluster = operator::<Dbscan>(plan).filter(|cluster| cluster.metric == Metric::Planar)?;
    let input = inputs.pop()?.unordered();
    let schema = cluster.input.schema();
    let value = |expr: &Expr| generator.value(expr, schema, input.columns());
    let keys = cluster
        .partition_by
        .iter()
        .map(|key| generator.comparable(key, schema, input.columns()))
        .collect::<Option<Vec<_>>>()?;
    let partition = if keys.is_empty() {
        Sql::default()
    } else {
        Sql::fill("PARTITION BY {0}", &[&Sql::joined(keys, ", ")])
    };
    let geometry = value(&cluster.geometry)?;
    let geometry = Guard::FOR_GEOS.apply(&geometry, Value::common_srid([&geometry]), generator)?;
    let template = format!("ST_ClusterDBSCAN({{0}}, {{1}}, {}) OVER ({{2}})", cluster.min_points);
    let label =
        Value::plain(Sql::fill(&template, &[geometry.sql(), value(&lit(cluster.eps()))?.sql(), &partition]));
    let columns = [input.columns(), &[label]].concat();
    Some(input.project(columns).nested())
}

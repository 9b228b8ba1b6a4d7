//! The spatial operators in a statement for PostGIS.

mod dialect;
mod join;

use kelir_core::plugin::common::DFSchema;
use kelir_core::plugin::logical::LogicalPlan;
use kelir_core::plugin::{Alternative, Cost, Mapping, Node, Platform, Registry};
use kelir_core::{Expr, PlatformId, lit};
use kelir_geometry::Metric;
use kelir_platform_postgis::{Generator, PostGis, Relation, Spelling, Sql, TableAccess, Value};

use crate::functions::{Role, bound_call};
use crate::operators::{self, Cluster, NearestSearch, SpatialFilter, SpatialJoin, operator};

pub(super) fn register(registry: &mut Registry, only: Option<PlatformId>) {
    registry.add_extension(Spelling(Box::new(dialect::SpatialDialect)));
    registry.add_mapping(OnPostGis { only });
}

struct OnPostGis {
    only: Option<PlatformId>,
}

impl Mapping for OnPostGis {
    fn alternatives(&self, node: &Node<'_>) -> Vec<Alternative> {
        let servers = node.registry().extensions::<PostGis>();
        let servers =
            servers.filter(|server| self.only.as_ref().is_none_or(|only| only.includes(&server.id())));
        servers.flat_map(|server| alternatives(node, server)).collect()
    }
}

fn alternatives(node: &Node<'_>, server: &PostGis) -> Vec<Alternative> {
    if let Some(spatial) = node.operator::<SpatialJoin>() {
        return join::alternatives(node, spatial, server);
    }
    let (relation, rows) = (server.relation_channel(), node.input_rows());
    let (from_relation, from_table) =
        ((vec![relation.clone()], relation.clone()), (vec![server.table_channel()], relation));
    // Both operators that can search an index do so for their own output, give or take.
    let through_index = |geometry: &Expr, metric: Metric| {
        let access = indexed_table(&node.inputs()[0], geometry, node.plan().inputs()[0].schema(), metric)?;
        let found = node.estimate().rows * access.rows() / rows.max(1.0);
        Some(
            access.fetch_cost(found).and("spatial.postgis.probe.row", 1.0).and("spatial.postgis.pair", found),
        )
    };
    let mut offered = Vec::new();
    if let Some(test) =
        node.operator::<SpatialFilter>().and_then(|filter| SpatialFilter::test_in(&filter.condition))
    {
        let scan =
            Cost::of("spatial.postgis.filter.row", rows).and("spatial.postgis.pair", node.estimate().rows);
        offered.push(server.alternative(node, from_relation, scan, write_filter).map(|it| it.named("scan")));
        let fixed_reach =
            !matches!(&test.relation, operators::Relation::Near { limit, .. } if limit.any_column_refs());
        let indexed = through_index(&test.a, test.metric()).filter(|_| test.is_selective() && fixed_reach);
        offered.push(
            indexed
                .and_then(|cost| server.alternative(node, from_table, cost, write_filter))
                .map(|it| it.named("the table's index")),
        );
    } else if let Some((rows_geometry, _, metric)) =
        node.operator::<NearestSearch>().and_then(search_operands)
    {
        let scan = Cost::of("spatial.postgis.pair", rows);
        offered.push(server.alternative(node, from_relation, scan, write_search).map(|it| it.named("scan")));
        let indexed = through_index(rows_geometry, metric).filter(|_| metric != Metric::Spheroid);
        offered.push(
            indexed
                .and_then(|cost| server.alternative(node, from_table, cost, write_search))
                .map(|it| it.named("the table's index")),
        );
    } else if node.operator::<Cluster>().is_some() {
        offered.push(server.alternative(
            node,
            from_relation,
            Cost::of("spatial.postgis.cluster.row", rows),
            write_cluster,
        ));
    }
    offered.into_iter().flatten().collect()
}

/// The table under `input`, if `geometry` is a column of it with an index for this metric.
fn indexed_table<'a>(
    input: &Node<'a>,
    geometry: &Expr,
    schema: &DFSchema,
    metric: Metric,
) -> Option<TableAccess<'a>> {
    let column = schema.maybe_index_of_column(geometry.try_as_col()?)?;
    TableAccess::of(input).filter(|access| access.has_spatial_index(column, metric != Metric::Planar))
}

fn write_filter(plan: &LogicalPlan, mut inputs: Vec<Relation>, generator: Generator<'_>) -> Option<Relation> {
    let (filter, input) = (operator::<SpatialFilter>(plan)?, inputs.pop()?.open());
    let test = SpatialFilter::test_in(&filter.condition)?;
    let value = |expr: &Expr| generator.value(expr, filter.input.schema(), input.columns());
    let condition =
        dialect::condition(&test.relation, [value(&test.a)?, value(&test.b)?], value, generator.postgis())?;
    Some(input.filter(condition))
}

/// The geometry of the rows, the constant, and the metric.
fn search_operands(search: &NearestSearch) -> Option<(&Expr, &Expr, Metric)> {
    match bound_call(&search.distance).map(|(function, arguments)| (function.role, arguments))? {
        (Role::Distance(metric), [a, b]) if a.any_column_refs() => Some((a, b, metric)),
        (Role::Distance(metric), [a, b]) => Some((b, a, metric)),
        _ => None,
    }
}

fn write_search(plan: &LogicalPlan, mut inputs: Vec<Relation>, generator: Generator<'_>) -> Option<Relation> {
    let (search, input) = (operator::<NearestSearch>(plan)?, inputs.pop()?.unordered());
    let (rows, constant, metric) = search_operands(search)?;
    let value = |expr: &Expr| generator.value(expr, search.input.schema(), input.columns());
    let key = match metric {
        Metric::Spheroid => value(&search.distance)?.to_plain(),
        _ => dialect::nearness(&value(rows)?, &value(constant)?, metric),
    };
    Some(input.sort(vec![(key, "ASC")]).limit(0, Some(search.k)))
}

/// The server clusters only in the plane.
fn write_cluster(
    plan: &LogicalPlan,
    mut inputs: Vec<Relation>,
    generator: Generator<'_>,
) -> Option<Relation> {
    let cluster = operator::<Cluster>(plan).filter(|cluster| cluster.metric == Metric::Planar)?;
    let (input, schema) = (inputs.pop()?.unordered(), cluster.input.schema());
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
    let geometry = geometry.to_geometry(Value::common_srid([&geometry]));
    let template = format!("ST_ClusterDBSCAN({{0}}, {{1}}, {}) OVER ({{2}})", cluster.min_points);
    let label =
        Value::plain(Sql::fill(&template, &[&geometry, value(&lit(cluster.eps()))?.sql(), &partition]));
    let columns = [input.columns(), &[label]].concat();
    Some(input.project(columns).nested())
}

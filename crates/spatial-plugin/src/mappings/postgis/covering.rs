//! The test against a covering, as searches of a table's planar index or as a filter in its scan.

use kelir_core::plugin::common::ScalarValue;
use kelir_core::plugin::logical::LogicalPlan;
use kelir_core::plugin::{Alternative, Cost, Node};
use kelir_core::{Expr, lit};
use kelir_geometry::{Bounds, Covering, Metric};
use kelir_platform_postgis::{Generator, PostGis, Relation, Sql, TableAccess};

use super::{Search, indexed_table};
use crate::functions::covering_test;
use crate::operators::ColumnWindows;

const EVERYWHERE: Bounds = Bounds::new(f64::NEG_INFINITY, f64::NEG_INFINITY, f64::INFINITY, f64::INFINITY);

fn windows_of(plan: &LogicalPlan) -> Option<ColumnWindows> {
    let LogicalPlan::Filter(filter) = plan else {
        return None;
    };
    covering_test(&filter.predicate)?;
    ColumnWindows::of(&filter.predicate)
}

pub(super) fn alternative(node: &Node<'_>, server: &PostGis) -> Option<Alternative> {
    by_index(node, server).or_else(|| by_scan(node, server))
}

/// With no index the server compares each row with each box, which still thins what is fetched.
fn by_scan(node: &Node<'_>, server: &PostGis) -> Option<Alternative> {
    let windows = windows_of(node.plan())?;
    let column = node.plan().schema().maybe_index_of_column(&windows.tested.column)?;
    let shapes = TableAccess::of(&node.inputs()[0])?.shapes(column);
    let boxes = windows.search_boxes(shapes.edges)?;
    let rows = node.input_rows();
    let cost = Cost::of("spatial.postgis.linear.call", rows * boxes.len() as f64);
    let channels = (vec![server.relation_channel()], server.relation_channel());
    Some(server.alternative(node, channels, cost, write)?.named("scan").pipelined())
}

fn by_index(node: &Node<'_>, server: &PostGis) -> Option<Alternative> {
    let windows = windows_of(node.plan())?;
    let column = Expr::Column(windows.tested.column.clone());
    let indexed =
        indexed_table(&node.inputs()[0], &column, node.plan().schema(), Search::Probes(Metric::Planar))?;
    let boxes = windows.search_boxes(indexed.shapes.edges)?;
    let rows = indexed.table.rows();
    // An index finds the rows before the filters under this operator have dropped any.
    let mut found = node.estimate().rows * rows / node.input_rows().max(1.0);
    if windows.is_on_globe() && indexed.shapes.edges {
        // Such a box is a meridian, which crosses about one column of rows that tile a square.
        let meridians = boxes.iter().filter(|one| one.width() == 0.0).count();
        found += (meridians as f64 * rows.sqrt() / 2.0).min(rows);
    }
    let cost = indexed.cost(found).and("spatial.postgis.probe.row", boxes.len() as f64);
    let channels = (vec![server.table_channel()], server.relation_channel());
    Some(server.alternative(node, channels, cost, write)?.named("the table's index").pipelined())
}

/// The index is searched once for each box, and gives each row once.
fn write(plan: &LogicalPlan, mut inputs: Vec<Relation>, generator: Generator<'_>) -> Option<Relation> {
    let windows = windows_of(plan)?;
    let input = inputs.pop()?.open();
    let value = |expr: &Expr| generator.value(expr, plan.schema(), input.columns());
    let geometry = value(&Expr::Column(windows.tested.column.clone()))?;
    let geometry = geometry.searchable(false);
    // Unlike the covering that was expected, the actual one may lie where a projection fails.
    let boxes = windows.search_boxes(geometry.shapes().edges).unwrap_or_else(|| vec![EVERYWHERE]);
    let diagonals = value(&lit(ScalarValue::BinaryView(Some(Covering::encode(&boxes)))))?;
    let srid = geometry.srid().unwrap_or(0);
    let operands = [&geometry.to_indexable(srid), &diagonals.to_geometry(srid)];
    Some(input.filter(Sql::fill("{0} && ANY (ARRAY(SELECT (ST_Dump({1})).geom))", &operands)))
}

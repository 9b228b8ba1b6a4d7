//! A filter on an `OR` of tests against constants, as one search of the table's indexes for each branch.
//!
//! The server unites what the searches find in a `BitmapOr`, and so reads each row once.

use kelir_core::Expr;
use kelir_core::plugin::common::DFSchema;
use kelir_core::plugin::logical::utils::{split_binary, split_conjunction};
use kelir_core::plugin::logical::{BinaryExpr, LogicalPlan, Operator};
use kelir_core::plugin::{Alternative, Cost, Node, Platform};
use kelir_platform_postgis::{Generator, IndexKind, PostGis, Relation, Sql, TableAccess, Value};

use super::{Search, dialect, indexed_table, refinement};
use crate::estimate::condition_selectivity;
use crate::operators::{SpatialFilter, SpatialRelation};

/// The search for one branch.
struct BranchSearch {
    rows: f64,
    cost: Cost,
    is_spatial: bool,
}

pub(super) fn alternative(node: &Node<'_>, server: &PostGis) -> Option<Alternative> {
    let LogicalPlan::Filter(filter) = node.plan() else {
        return None;
    };
    let input = node.inputs()[0];
    let mut terms = split_conjunction(&filter.predicate).into_iter();
    let searches = terms.find_map(|term| branch_searches(term, &input, filter.input.schema()))?;
    let found: f64 = searches.iter().map(|search| search.rows).sum();
    let testing = node
        .calls_in([&filter.predicate], &server.id())
        .times(found)
        .and("postgis.expression.row", found * node.operations());
    let cost = searches.into_iter().fold(testing, |all, search| all.plus(search.cost));
    let channels = (vec![server.table_channel()], server.relation_channel());
    Some(server.alternative(node, channels, cost, write)?.named("an index for each branch"))
}

/// `None` unless `term` is an `OR` with a spatial branch, and an index answers every branch.
fn branch_searches(term: &Expr, input: &Node<'_>, schema: &DFSchema) -> Option<Vec<BranchSearch>> {
    let branches = split_binary(term, Operator::Or);
    if branches.len() < 2 {
        return None;
    }
    let mut searches = Vec::new();
    for branch in branches {
        let possible = split_conjunction(branch).into_iter().filter_map(|test| {
            window_search(test, input, schema).or_else(|| key_search(test, input, schema))
        });
        searches.push(possible.min_by(|a, b| a.rows.total_cmp(&b.rows))?);
    }
    searches.iter().any(|search| search.is_spatial).then_some(searches)
}

fn window_search(test: &Expr, input: &Node<'_>, schema: &DFSchema) -> Option<BranchSearch> {
    let condition =
        SpatialFilter::condition_in(test).filter(|condition| condition.needs_intersecting_boxes())?;
    if matches!(&condition.relation, SpatialRelation::WithinDistance { limit, .. } if limit.any_column_refs())
    {
        return None;
    }
    let indexed = indexed_table(input, &condition.a, schema, Search::Window(condition.metric()))?;
    let planner = input.planner();
    let rows = indexed.table.rows()
        * condition_selectivity(&condition, schema, input.estimate(), planner).candidates;
    let width = planner.estimate_column(&condition.a, schema, input.estimate()).width;
    let cost = indexed.cost(rows).and("spatial.postgis.probe.row", 1.0).plus(refinement(rows, width));
    Some(BranchSearch { rows, cost, is_spatial: true })
}

/// The search of a B-tree for `column = constant`, or for a list of constants.
fn key_search(test: &Expr, input: &Node<'_>, schema: &DFSchema) -> Option<BranchSearch> {
    let key = match test {
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) if !right.any_column_refs() => left,
        Expr::InList(list) if !list.negated && !list.list.iter().any(Expr::any_column_refs) => &list.expr,
        _ => return None,
    };
    let column = schema.maybe_index_of_column(key.try_as_col()?)?;
    let table = TableAccess::of(input).filter(|table| table.has_b_tree(column))?;
    let rows = table.rows() * input.planner().selectivity(test, schema, input.estimate());
    Some(BranchSearch { rows, cost: table.index_cost(IndexKind::BTree, rows), is_spatial: false })
}

fn write(plan: &LogicalPlan, mut inputs: Vec<Relation>, generator: Generator<'_>) -> Option<Relation> {
    let LogicalPlan::Filter(filter) = plan else {
        return None;
    };
    let input = inputs.pop()?.open();
    let value = |expr: &Expr| generator.value(expr, filter.input.schema(), input.columns());
    let sql = searchable(&filter.predicate, &value, generator)?;
    Some(input.filter(sql))
}

/// `predicate` with each spatial test in the form that an index can answer.
fn searchable(
    predicate: &Expr,
    value: &dyn Fn(&Expr) -> Option<Value>,
    generator: Generator<'_>,
) -> Option<Sql> {
    let sql = if let Expr::BinaryExpr(BinaryExpr { op: op @ (Operator::And | Operator::Or), .. }) = predicate
    {
        let operands =
            split_binary(predicate, *op).into_iter().map(|operand| searchable(operand, value, generator));
        Sql::joined(
            operands.collect::<Option<Vec<_>>>()?,
            if *op == Operator::And { " AND " } else { " OR " },
        )
    } else if let Some(condition) = SpatialFilter::condition_in(predicate) {
        dialect::condition(
            &condition.relation,
            [value(&condition.a)?, value(&condition.b)?],
            value,
            generator,
        )?
    } else {
        value(predicate)?.to_plain()
    };
    Some(Sql::fill("({0})", &[&sql]))
}

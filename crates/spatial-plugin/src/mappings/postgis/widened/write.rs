//! A filter, a search for the nearest rows and a join, each with the test of widened boxes before its exact test.

use kelir_core::Expr;
use kelir_core::plugin::logical::LogicalPlan;
use kelir_platform_postgis::{Generator, Relation, Sql, Value};

use super::sql;
use crate::mappings::postgis::join::{nearest_join, output};
use crate::mappings::postgis::{dialect, write_filter};
use crate::operators::{JoinSide, NearestSearch, SpatialFilter, SpatialJoin, SpatialRelation, operator};

pub(super) fn filter(
    plan: &LogicalPlan,
    mut inputs: Vec<Relation>,
    generator: Generator<'_>,
) -> Option<Relation> {
    let filter = operator::<SpatialFilter>(plan)?;
    let condition = filter.condition().ok()?;
    let SpatialRelation::WithinDistance { limit, .. } = &condition.relation else {
        return None;
    };
    let input = inputs.pop()?.open();
    let value = |expr: &Expr| generator.value(expr, filter.input.schema(), input.columns());
    let column = value(&condition.a)?.searchable(false).clone();
    let boxes = sql::boxes(column.shapes(), &value(&condition.b)?, &value(limit)?.to_plain());
    write_filter(plan, vec![input.filter(sql::test(&column, &boxes))], generator)
}

pub(super) fn search(
    plan: &LogicalPlan,
    mut inputs: Vec<Relation>,
    generator: Generator<'_>,
) -> Option<Relation> {
    let search = operator::<NearestSearch>(plan)?;
    let operands = search.operands().ok()?;
    let input = inputs.pop()?.unordered();
    let value = |expr: &Expr| generator.value(expr, search.input.schema(), input.columns());
    let rows = value(operands.geometry)?.searchable(false).clone();
    let probe = value(operands.constant)?;
    sql::first_k(input, [&rows, &probe], (operands.metric, search.k, f64::INFINITY), &[], generator)
}

fn with_columns(input: Relation, further: &[Value]) -> Relation {
    let columns = [input.columns(), further].concat();
    input.project(columns)
}

/// The table is on the `inner` side.
pub(super) fn join(
    join: &SpatialJoin,
    inputs: Vec<Relation>,
    inner: JoinSide,
    generator: Generator<'_>,
) -> Option<Relation> {
    let condition = join.condition_towards(inner).ok()?;
    let mut inputs: Vec<Relation> = inputs.into_iter().map(Relation::unordered).collect();
    let table = inputs.remove(inner as usize);
    let probes = inputs.pop()?;
    let of_probes = |expr: &Expr| generator.value(expr, join.input(inner.other()).schema(), probes.columns());
    let probe = of_probes(&condition.a)?;
    let column =
        generator.value(&condition.b, join.input(inner).schema(), table.columns())?.searchable(false).clone();
    let in_order = |probes: Relation, table: Relation| {
        if inner == JoinSide::Right { [probes, table] } else { [table, probes] }
    };
    let SpatialRelation::WithinDistance { limit, .. } = &condition.relation else {
        let sides = in_order(with_columns(probes, &[probe]), with_columns(table, &[column]));
        let left_width = sides[0].columns().len();
        return Some(output(
            join,
            nearest_join(join, &condition, sides, inner, true, generator)?,
            left_width,
        ));
    };

    // The fence has the boxes and the guard computed once for each probe.
    let boxes = Value::plain(sql::boxes(column.shapes(), &probe, &of_probes(limit)?.to_plain()));
    let probe = dialect::guarded_probe(&condition.relation, [&probe, &column], generator).unwrap_or(probe);
    let [left, right] =
        in_order(with_columns(probes, &[probe, boxes]).fenced(), with_columns(table, &[column]));
    let left_width = left.columns().len();
    let schema = join.both_schemas().ok()?;
    let joined = left.join(right, join.join_type, &|left, right| {
        let (probes, table) = if inner == JoinSide::Right { (left, right) } else { (right, left) };
        let ([probes @ .., probe, boxes], [table @ .., column]) = (probes, table) else {
            return None;
        };
        let sides = if inner == JoinSide::Right { [probes, table] } else { [table, probes] };
        let columns = sides.concat();
        let value = |expr: &Expr| generator.value(expr, &schema, &columns);
        let exact =
            dialect::condition(&condition.relation, [probe.clone(), column.clone()], value, generator)?;
        let residual = generator.all_of(join.residual(), &schema, &columns)?;
        Some(Sql::joined([sql::test(column, boxes.sql()), exact, residual], " AND "))
    })?;
    Some(output(join, joined, left_width))
}

//! The nearest rows by the operator `<->`, which an index can give in order.

use kelir_geometry::Metric;
use kelir_platform_postgis::{Generator, PostGis, Relation, Shapes, Sql, Value};

use super::guards::{Guard, checked_distance, may_be_misordered, may_meet_at_antipodes};
use crate::operators::SpatialCondition;

fn needs_check(shapes: Shapes, metric: Metric, server: &PostGis) -> bool {
    may_be_misordered(shapes, metric == Metric::Planar, server)
}

fn is_searchable(value: &Value, metric: Metric) -> bool {
    value.is_indexed() && value.is_geography() == (metric != Metric::Planar)
}

fn guarded(value: &Value, generator: Generator<'_>) -> Option<Value> {
    Guard::FOR_ORDERING.apply(value, value.srid().unwrap_or(0), generator)
}

/// `value` as an operand of [`first_k`], which checks one that has an index itself.
pub(super) fn measurable(value: Value, metric: Metric, generator: Generator<'_>) -> Option<Value> {
    if is_searchable(&value, metric) || !needs_check(value.shapes(), metric, generator.postgis()) {
        return Some(value);
    }
    guarded(&value, generator)
}

/// The `k` of the open `candidates` whose `rows` are nearest to `probe`, in that order.
pub(super) fn first_k(
    candidates: Relation,
    [rows, probe]: [&Value; 2],
    (metric, k): (Metric, usize),
    generator: Generator<'_>,
) -> Option<Relation> {
    let probe_shapes = probe.shapes();
    let is_planar = metric == Metric::Planar;
    let srid = if is_planar { rows.srid().unwrap_or(0) } else { Value::common_geography_srid([rows]) };
    let operand = |value: &Value| if is_planar { value.to_geometry(srid) } else { value.to_geography(srid) };
    let probe = if needs_check(probe.shapes(), metric, generator.postgis()) {
        operand(&guarded(probe, generator)?)
    } else {
        operand(probe)
    };
    // The operator itself fails on a row with another SRID than the probe's.
    let own = if is_searchable(rows, metric) { rows.sql().clone() } else { operand(rows) };
    let distance = Sql::fill("({0} <-> {1})", &[&own, &probe]);
    let first = |all: Relation| all.sort(vec![(distance.clone(), "ASC")]).limit(0, Some(k));
    if may_meet_at_antipodes(metric, &[rows.shapes(), probe_shapes]) && !is_searchable(rows, metric) {
        // An index gives such a row in its place and then fails, which declines too.
        let checked = checked_distance(&distance, [&own, &probe], generator)?;
        return Some(candidates.sort(vec![(checked, "ASC")]).limit(0, Some(k)));
    }
    if !needs_check(rows.shapes(), metric, generator.postgis()) {
        return Some(first(candidates));
    }

    // A guard around the column would hide its index. So the rows that are found are checked, and a
    // second search meets each row whose box is as near as the last of them.
    let checked_srid = Sql::fill("ST_SRID({0})", &[guarded(rows, generator)?.sql()]);
    let select = |all: Relation, columns: &[&Sql]| {
        all.project(columns.iter().map(|&column| Value::plain(column.clone())).collect()).select()
    };
    let found = select(first(candidates.clone()), &[&distance, &checked_srid]);
    let reach =
        Sql::fill("(SELECT max(c0) FROM ({0}) found WHERE c1 IS NOT NULL AND c0 < 'Infinity')", &[&found]);
    let template = if is_planar { "{0} && ST_Expand({1}, {2})" } else { "{0} && _ST_Expand({1}, {2})" };
    let near = candidates.clone().filter(Sql::fill(template, &[&own, &probe, &reach]));
    let checked = select(near, &[&Sql::fill("count({0})", &[&checked_srid])]);
    Some(first(candidates.filter(Sql::fill("({0}) >= 0", &[&checked]))))
}

/// How often a join searches a table's index for each probe, with the check in [`first_k`].
pub(super) fn searches_for_each(condition: &SpatialCondition, shapes: Shapes, server: &PostGis) -> f64 {
    if condition.is_nearest() && needs_check(shapes, condition.metric(), server) { 3.0 } else { 1.0 }
}

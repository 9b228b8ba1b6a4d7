//! The nearest rows by the operator `<->`, which an index can give in order.

use kelir_geometry::Metric;
use kelir_platform_postgis::{Generator, PostGis, Relation, Shapes, Sql, Value};

use super::dialect;
use super::guards::{Guard, checked_distance, may_be_misordered, may_meet_at_antipodes};
use crate::operators::SpatialCondition;

/// How often [`around_first_k`] searches the index.
pub(super) const SEARCHES_ON_SPHEROID: f64 = 3.0;

fn needs_check(shapes: Shapes, metric: Metric, server: &PostGis) -> bool {
    may_be_misordered(shapes, metric == Metric::Planar, server)
}

pub(super) fn is_searchable(value: &Value, metric: Metric) -> bool {
    value.is_indexed() && value.is_geography() == (metric != Metric::Planar)
}

fn guarded(value: &Value, generator: Generator<'_>) -> Option<Value> {
    Guard::FOR_ORDERING.apply(value, value.srid().unwrap_or(0), generator)
}

/// `value` as an operand of [`first_k`], which checks one that has an index itself.
pub(super) fn measurable(value: Value, metric: Metric, generator: Generator<'_>) -> Option<Value> {
    let value = value.searchable(metric != Metric::Planar).clone();
    if is_searchable(&value, metric) || !needs_check(value.shapes(), metric, generator.postgis()) {
        return Some(value);
    }
    guarded(&value, generator)
}

/// A sort key with its direction.
pub(super) type SortKey = (Sql, &'static str);

/// The first `k` of `all` by `distance` and then by further keys.
fn first_by(all: Relation, distance: &Sql, then_by: &[SortKey], k: usize) -> Relation {
    let mut keys = vec![(distance.clone(), "ASC")];
    let nearest = all.sort(keys.clone());
    if then_by.is_empty() {
        return nearest.limit(0, Some(k));
    }
    // With a further key the server would sort all rows. So the index gives those up to the last tie first.
    keys.extend_from_slice(then_by);
    let width = nearest.columns().len();
    let mut columns = nearest.columns().to_vec();
    columns.extend(keys.iter().map(|(key, _)| Value::plain(key.clone())));
    let nearest = nearest.project(columns);
    let select = Sql::fill(&format!("{{0}} FETCH FIRST {k} ROWS WITH TIES"), &[&nearest.select()]);
    let tied = Relation::of_select(&select, nearest.columns(), &[&nearest]);
    let mut columns = tied.columns().to_vec();
    let values = columns.split_off(width);
    let order = values.iter().zip(keys).map(|(value, (_, direction))| (value.sql().clone(), direction));
    tied.project(columns).sort(order.collect()).limit(0, Some(k))
}

/// At least the `k` of `candidates` that are nearest by `distance` on the spheroid, with their ties.
///
/// The index orders on the sphere. Its first `k` rows bound the distance, and it is then searched within that radius.
fn around_first_k(candidates: Relation, [rows, probe]: [&Value; 2], distance: &Sql, k: usize) -> Relation {
    let probe = probe.to_geography(Value::common_geography_srid([rows]));
    let on_sphere = Sql::fill("({0} <-> {1})", &[rows.sql(), &probe]);
    let first = first_by(candidates.clone(), &on_sphere, &[], k);
    let measured = first.project(vec![Value::plain(distance.clone())]).select();
    let within = "{0} && _ST_Expand({1}, (SELECT max(c0) FROM ({2}) found))";
    let near = candidates.clone().filter(Sql::fill(within, &[rows.sql(), &probe, &measured]));
    // If fewer than `k` have a distance, any row may be among the first.
    let too_few = format!("(SELECT count(c0) FROM ({{0}}) found) < {k}");
    let all = candidates.clone().filter(Sql::fill(&too_few, &[&measured]));
    candidates.narrowed_to([near, all])
}

/// The `k` of the open `candidates` whose `rows` are nearest to `probe`, in that order. The keys `then_by`
/// order equally near ones.
pub(super) fn first_k(
    candidates: Relation,
    [rows, probe]: [&Value; 2],
    (metric, k): (Metric, usize),
    then_by: &[SortKey],
    generator: Generator<'_>,
) -> Option<Relation> {
    if metric == Metric::Spheroid {
        let distance = dialect::distance(metric, [rows.clone(), probe.clone()], generator)?;
        let near = if is_searchable(rows, metric) {
            around_first_k(candidates, [rows, probe], &distance, k)
        } else {
            candidates
        };
        return Some(first_by(near, &distance, then_by, k));
    }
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
    if rows.has_arcs() && is_searchable(rows, metric) {
        let linear = if needs_check(rows.shapes(), metric, generator.postgis()) {
            operand(&guarded(rows, generator)?)
        } else {
            operand(rows)
        };
        let exact = Sql::fill("({0} <-> {1})", &[&linear, &probe]);
        // The index orders by the arcs. Its first rows bound the distance, and all that near are measured as lines.
        let first = first_by(candidates.clone(), &distance, &[], k);
        let measured = first.clone().project(vec![Value::plain(exact.clone())]).select();
        let reach = Sql::fill("(SELECT max(c0) FROM ({0}) found WHERE c0 < 'Infinity')", &[&measured]);
        let near =
            candidates.clone().filter(Sql::fill("{0} && ST_Expand({1}, {2})", &[&own, &probe, &reach]));
        return Some(first_by(candidates.narrowed_to([first, near]), &exact, then_by, k));
    }
    if may_meet_at_antipodes(metric, &[rows.shapes(), probe_shapes]) && !is_searchable(rows, metric) {
        // An index gives such a row in its place and then fails, which declines too.
        let checked = checked_distance(&distance, [&own, &probe], generator)?;
        return Some(first_by(candidates, &checked, then_by, k));
    }
    if !needs_check(rows.shapes(), metric, generator.postgis()) {
        return Some(first_by(candidates, &distance, then_by, k));
    }

    // A guard around the column would hide its index. So the rows that are found are checked, and a
    // second search meets each row whose box is as near as the last of them.
    let checked_srid = Sql::fill("ST_SRID({0})", &[guarded(rows, generator)?.sql()]);
    let select = |all: Relation, columns: &[&Sql]| {
        all.project(columns.iter().map(|&column| Value::plain(column.clone())).collect()).select()
    };
    let found = select(first_by(candidates.clone(), &distance, &[], k), &[&distance, &checked_srid]);
    let reach =
        Sql::fill("(SELECT max(c0) FROM ({0}) found WHERE c1 IS NOT NULL AND c0 < 'Infinity')", &[&found]);
    let template = if is_planar { "{0} && ST_Expand({1}, {2})" } else { "{0} && _ST_Expand({1}, {2})" };
    let near = candidates.clone().filter(Sql::fill(template, &[&own, &probe, &reach]));
    let checked = select(near, &[&Sql::fill("count({0})", &[&checked_srid])]);
    Some(first_by(candidates.filter(Sql::fill("({0}) >= 0", &[&checked])), &distance, then_by, k))
}

/// How often a join searches a table's index for each probe, with the check in [`first_k`].
pub(super) fn searches_for_each(condition: &SpatialCondition, shapes: Shapes, server: &PostGis) -> f64 {
    if condition.is_nearest() && condition.metric() == Metric::Spheroid {
        return SEARCHES_ON_SPHEROID;
    }
    if condition.is_nearest() && needs_check(shapes, condition.metric(), server) { 3.0 } else { 1.0 }
}

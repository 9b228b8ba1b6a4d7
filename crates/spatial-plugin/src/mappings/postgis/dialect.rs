//! The spatial functions and tests as PostGIS spells them.

use kelir_core::Expr;
use kelir_core::plugin::logical::{AggregateUDF, ScalarUDF};
use kelir_geometry::{Metric, Predicate};
use kelir_platform_postgis::{Dialect, Generator, PostGis, Relation as Rows, Sql, Value};

use crate::functions::{Function, Kind, OnGeography, Role, SpatialAggregate, SpatialFunction, find};
use crate::operators::{Relation, SpatialTest};

/// Earlier versions mismeasure a nested collection, and their GEOS does not take a collection as the union of its members.
const HANDLES_COLLECTIONS: (u32, u32) = (3, 5);

const IS_COLLECTION: &str = "ST_GeometryType({0}) = 'ST_GeometryCollection'";

/// The collections that the server is not trusted with.
#[derive(Clone, Copy, PartialEq)]
enum Distrust {
    /// Each version of GEOS misjudges the topology of some.
    All,
    /// These can crash it.
    WithEmptyMembers,
}

impl Distrust {
    fn of(function: &Function, is_old: bool) -> Option<Self> {
        match function.role {
            // An old GEOS overlooks the points of a collection once it has prepared the other geometry.
            Role::Predicate(Predicate::Intersects | Predicate::Disjoint) if !is_old => {
                Some(Self::WithEmptyMembers)
            }
            Role::Predicate(_) => Some(Self::All),
            Role::Plain if !function.needs_geos => None,
            _ => Some(Self::WithEmptyMembers),
        }
    }

    /// `None` if the server has declined this query before.
    fn guard(self, geometry: &Sql, generator: Generator<'_>) -> Option<Sql> {
        let (condition, reason) = match self {
            _ if generator.is_cautious() => return None,
            Self::All => ("NOT ST_IsEmpty({0})", "cannot reliably relate a geometry collection"),
            Self::WithEmptyMembers => {
                ("ST_AsText({0}) ~ '[(].*EMPTY'", "cannot safely take a collection with an empty member")
            }
        };
        Some(Value::declining(geometry, &format!("{IS_COLLECTION} AND {condition}"), reason))
    }
}

pub(super) struct SpatialDialect;

impl Dialect for SpatialDialect {
    fn function(&self, function: &ScalarUDF, arguments: &[Value], generator: Generator<'_>) -> Option<Value> {
        spell(SpatialFunction::of(function)?.function, arguments, generator)
    }

    fn aggregate(
        &self,
        function: &AggregateUDF,
        arguments: &[Value],
        filter: &Sql,
        generator: Generator<'_>,
    ) -> Option<Value> {
        let (aggregate, value) = (function.inner().downcast_ref::<SpatialAggregate>()?, arguments.first()?);
        let geometry = match aggregate.needs_geos() {
            true => safe_geometry(value, 0, generator)?,
            false => value.to_geometry(0),
        };
        Some(Value::geometry(Sql::fill(aggregate.postgis?, &[&geometry, filter]), 0, true))
    }
}

/// `value` as a geometry that cannot crash the server.
pub(super) fn safe_geometry(value: &Value, srid: i32, generator: Generator<'_>) -> Option<Sql> {
    match value.allows_collections() {
        true => Distrust::WithEmptyMembers.guard(&value.to_geometry(srid), generator),
        false => Some(value.to_geometry(srid)),
    }
}

fn spell(function: &Function, arguments: &[Value], generator: Generator<'_>) -> Option<Value> {
    let is_geometry = |i: usize| function.parameters[i].kind == Kind::Geometry;
    let geometries: Vec<&Value> =
        arguments.iter().enumerate().filter(|(i, _)| is_geometry(*i)).map(|(_, value)| value).collect();
    let on_globe = function.on_geography == OnGeography::Native;
    let srid = if on_globe { 0 } else { Value::common_srid(geometries.iter().copied()) };
    let is_old = generator.postgis().version() < HANDLES_COLLECTIONS;
    let distrust = |value: &Value| Distrust::of(function, is_old).filter(|_| value.allows_collections());
    let needs_union = function.role != Role::Plain && is_old;
    let render = |(i, value): (usize, &Value)| match distrust(value) {
        _ if !is_geometry(i) => Some(value.to_plain()),
        _ if on_globe => Some(value.to_geography()),
        Some(distrust @ Distrust::WithEmptyMembers) if needs_union => {
            let (plain, template) = (
                value.to_geometry(srid),
                format!("CASE WHEN {IS_COLLECTION} THEN ST_UnaryUnion({{1}}) ELSE {{0}} END"),
            );
            Some(Sql::fill(&template, &[&plain, &distrust.guard(&plain, generator)?]))
        }
        Some(distrust) => distrust.guard(&value.to_geometry(srid), generator),
        None => Some(value.to_geometry(srid)),
    };
    let rendered: Vec<Sql> = arguments.iter().enumerate().map(render).collect::<Option<_>>()?;
    let mut call = match function.postgis? {
        "" => Sql::fill(&format!("{}({{0}})", function.name), &[&Sql::joined(rendered.clone(), ", ")]),
        template => Sql::fill(template, &rendered.iter().collect::<Vec<_>>()),
    };
    if let (Some(boxes), [a, b], true) =
        (box_test(function.role), &geometries[..], geometries.iter().any(|value| distrust(value).is_some()))
    {
        // The guard hides the column from its index, so the test of boxes is spelt out.
        call = Sql::fill(
            &format!("({boxes} AND {{3}})"),
            &[&a.to_geometry(srid), &b.to_geometry(srid), rendered.last()?, &call],
        );
    }
    if function.role == Role::Predicate(Predicate::Equals) {
        // The casts keep the server from searching an index, which would lose the empty geometries.
        call = Sql::fill("({0})::int4::bool", &[&call]);
    }
    Some(if function.returns == Kind::Geometry {
        Value::geometry(call, srid, true)
    } else {
        Value::plain(call)
    })
}

fn box_test(role: Role) -> Option<&'static str> {
    match role {
        Role::Predicate(Predicate::Disjoint | Predicate::Equals) => None,
        Role::Predicate(_) => Some("{0} && {1}"),
        Role::WithinDistance(Metric::Planar) => {
            Some("{0} && ST_Expand({1}, {2}) AND {1} && ST_Expand({0}, {2})")
        }
        _ => None,
    }
}

/// A test between two values in the form that an index can answer. Not for nearest neighbours.
pub(super) fn condition(
    relation: &Relation,
    [a, b]: [Value; 2],
    value: impl Fn(&Expr) -> Option<Value>,
    generator: Generator<'_>,
) -> Option<Sql> {
    let call =
        |role: Role, arguments: &[Value]| Some(spell(find(role).ok()?, arguments, generator)?.to_plain());
    match relation {
        // Equal geometries have the same corner, on which the server can join by a hash.
        Relation::Holds(Predicate::Equals) => {
            let corners = ["ST_XMin", "ST_YMin"].map(|side| {
                let [a, b] = [&a, &b].map(|value| value.to_geometry(value.srid().unwrap_or(0)));
                Sql::fill(
                    &format!("coalesce({side}({{0}}), 'NaN') = coalesce({side}({{1}}), 'NaN')"),
                    &[&a, &b],
                )
            });
            Some(Sql::joined(
                corners.into_iter().chain([call(Role::Predicate(Predicate::Equals), &[a, b])?]),
                " AND ",
            ))
        }
        Relation::Holds(predicate) => call(Role::Predicate(*predicate), &[a, b]),
        Relation::Near { metric, strict, limit } => {
            let arguments = [a, b, value(limit)?];
            let within = call(Role::WithinDistance(*metric), &arguments)?;
            let distance = call(Role::Distance(*metric), &arguments[..2])?;
            Some(if *strict {
                Sql::fill("({0} AND {1} < {2})", &[&within, &distance, arguments[2].sql()])
            } else {
                within
            })
        }
        Relation::Nearest { .. } => None,
    }
}

/// The `k` of the open `candidates` whose `rows` are nearest to `other`, in that order, which an index can give.
pub(super) fn nearest(
    candidates: Rows,
    [rows, other]: [&Value; 2],
    (metric, k): (Metric, usize),
    generator: Generator<'_>,
) -> Option<Rows> {
    let srid = rows.srid().unwrap_or(0);
    let operand =
        |value: &Value| if metric == Metric::Planar { value.to_geometry(srid) } else { value.to_geography() };
    let probe = match may_be_mismeasured(other, metric, generator) {
        true => Distrust::All.guard(&operand(other), generator)?,
        false => operand(other),
    };
    let own = operand(rows);
    let distance = Sql::fill("({0} <-> {1})", &[&own, &probe]);
    let first = |all: Rows| all.sort(vec![(distance.clone(), "ASC")]).limit(0, Some(k));
    if !may_be_mismeasured(rows, metric, generator) {
        return Some(first(candidates));
    }
    // A guard around the column would hide its index. So a second search meets each row whose box is as
    // near as the last one found, and only those are checked.
    let select = |all: Rows, column: Sql| all.project(vec![Value::plain(column)]).select();
    let near = Sql::fill(
        "{0} && ST_Expand({1}, (SELECT max(c0) FROM ({2}) found WHERE c0 < 'Infinity'))",
        &[&own, &probe, &select(first(candidates.clone()), distance.clone())],
    );
    let checks = Sql::fill("count(ST_SRID({0}))", &[&Distrust::All.guard(&own, generator)?]);
    let checked = select(candidates.clone().filter(near), checks);
    Some(first(candidates.filter(Sql::fill("({0}) >= 0", &[&checked]))))
}

/// How often a join searches a table's index for each probe, with the check in [`nearest`].
pub(super) fn searches_for_each(test: &SpatialTest, allows_collections: bool, server: &PostGis) -> f64 {
    let is_checked = test.is_nearest() && test.metric() == Metric::Planar && allows_collections;
    if is_checked && server.version() < HANDLES_COLLECTIONS { 3.0 } else { 1.0 }
}

fn may_be_mismeasured(value: &Value, metric: Metric, generator: Generator<'_>) -> bool {
    metric == Metric::Planar
        && value.allows_collections()
        && generator.postgis().version() < HANDLES_COLLECTIONS
}

/// `value` as an operand of [`nearest`], which checks an indexed one itself.
pub(super) fn measurable(value: Value, metric: Metric, generator: Generator<'_>) -> Option<Value> {
    if !may_be_mismeasured(&value, metric, generator) || value.is_indexed() {
        return Some(value);
    }
    let srid = value.srid().unwrap_or(0);
    Some(Value::geometry(Distrust::All.guard(&value.to_geometry(srid), generator)?, srid, false))
}

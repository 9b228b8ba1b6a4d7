//! Writes calls and spatial conditions as SQL for PostGIS: each operand in the right type and SRID, behind
//! its guard, in the function's spelling.

use kelir_core::Expr;
use kelir_core::plugin::logical::{AggregateUDF, ScalarUDF};
use kelir_geometry::{Metric, Predicate};
use kelir_platform_postgis::{Dialect, Generator, Shapes, Sql, Value};

use super::guards::{Guard, checked_distance, may_fail_on_invalid, may_meet_at_antipodes};
use super::relate;
use super::spellings::FunctionSpelling;
use crate::functions::{Function, Kind, OnGeography, Role, SpatialAggregate, SpatialFunction, find};
use crate::operators::SpatialRelation;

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
        let aggregate = function.inner().downcast_ref::<SpatialAggregate>()?.function;
        let spelling = FunctionSpelling::find(aggregate.id(), generator.postgis().version())?;
        let value = arguments.first()?;
        let geometry = if aggregate.needs_geos {
            Guard::for_geos(aggregate.name, generator.postgis()).apply(value, 0, generator)?.to_geometry(0)
        } else {
            value.to_geometry(0)
        };
        Some(Value::geometry(spelling.aggregate_call(&geometry, filter), 0, spelling.result_shapes))
    }
}

/// `value` in the type and the SRID that `function` takes, and behind its guard if it needs one.
fn operand(
    function: &Function,
    value: &Value,
    guard: Option<Guard>,
    srid: i32,
    generator: Generator<'_>,
) -> Option<Value> {
    let guard = guard.filter(|guard| guard.is_needed_for(value.shapes()));
    if function.on_geography != OnGeography::Native {
        return match guard {
            Some(guard) => guard.apply(value, srid, generator),
            None => Some(Value::geometry(value.to_geometry(srid), srid, value.shapes())),
        };
    }
    let value = match guard {
        Some(guard) => guard.apply(value, value.srid().unwrap_or(0), generator)?,
        None => value.clone(),
    };
    Some(Value::geography(value.to_geography(srid), srid, value.shapes()))
}

fn common_srid(function: &Function, geometries: &[&Value]) -> i32 {
    match function.on_geography {
        OnGeography::Native => Value::common_geography_srid(geometries.iter().copied()),
        _ => Value::common_srid(geometries.iter().copied()),
    }
}

fn spell(function: &Function, arguments: &[Value], generator: Generator<'_>) -> Option<Value> {
    if function.role == Role::Predicate(Predicate::Disjoint) {
        // The server's own ST_Disjoint takes a point in two overlapping parts of a multipolygon for outside.
        let intersects = spell(find(Role::Predicate(Predicate::Intersects)).ok()?, arguments, generator)?;
        return Some(Value::plain(Sql::fill("(NOT {0})", &[intersects.sql()])));
    }
    if function.name == "ST_Transform(same datum)" {
        return transformed(arguments, generator);
    }
    if let Some(template) = relate::template(function) {
        return relate::spell(&template, arguments, generator);
    }
    if function.name == "geography(geometry)" {
        return Some(coerced(arguments.first()?));
    }
    let spelling = FunctionSpelling::find(function.id(), generator.postgis().version())?;
    let on_globe = function.on_geography == OnGeography::Native;
    let searchable = Vec::from_iter(arguments.iter().map(|value| value.searchable(on_globe).clone()));
    let arguments = if function.role == Role::Plain { arguments } else { &searchable[..] };
    let is_geometry = |i: usize| function.parameters[i].kind.is_wkb();
    let geometries: Vec<&Value> =
        arguments.iter().enumerate().filter(|(i, _)| is_geometry(*i)).map(|(_, value)| value).collect();
    let shapes: Vec<Shapes> = geometries.iter().map(|value| value.shapes()).collect();
    let srid = common_srid(function, &geometries);
    let guard = Guard::of(function, &shapes, generator.postgis());
    let render = |(i, value): (usize, &Value)| {
        if matches!(function.role, Role::Boxes(_)) && !value.has_arcs() {
            // The server's operators compare no SRIDs either.
            Some(value.to_indexable(srid))
        } else if is_geometry(i) {
            let value = if spelling.takes_curves { value.clone().ignoring_curves() } else { value.clone() };
            Some(operand(function, &value, guard, srid, generator)?.sql().clone())
        } else {
            Some(value.to_plain())
        }
    };
    let rendered: Vec<Sql> = arguments.iter().enumerate().map(render).collect::<Option<_>>()?;
    let mut call = spelling.scalar_call(&rendered);
    if may_fail_on_invalid(function.role, &shapes) {
        if generator.was_declined() {
            return None;
        }
        call = call.declinable();
    }
    if let Role::Distance(metric) = function.role
        && may_meet_at_antipodes(metric, &shapes)
    {
        call = checked_distance(&call, [rendered.first()?, rendered.get(1)?], generator)?;
    }
    if matches!(function.role, Role::Predicate(Predicate::Equals) | Role::Boxes(Predicate::Equals)) {
        // The casts keep the server from searching an index, which would lose the empty geometries.
        call = Sql::fill("({0})::int4::bool", &[&call]);
    }
    if let [a, b] = geometries[..]
        && let Some(boxes) = box_test(function.role, [a, b], rendered.last()?, srid)
    {
        call = Sql::fill("({0} AND {1})", &[&boxes, &call]);
    }
    Some(match function.returns {
        Kind::Geometry | Kind::Geography if function.on_geography == OnGeography::Native => {
            Value::geometry(call, 0, spelling.result_shapes)
        }
        Kind::Geometry if matches!(function.name, "ST_GeomFromText" | "ST_GeomFromWKB") => {
            Value::geometry(call, srid, spelling.result_shapes).with_possible_curves()
        }
        Kind::Geometry => Value::geometry(call, srid, spelling.result_shapes),
        _ => Value::plain(call),
    })
}

/// The geometry with its coordinates in the range of geography, which is the same in every CRS.
fn coerced(geometry: &Value) -> Value {
    let template = "ST_SetSRID(ST_SetSRID({0}, 4326)::geography::geometry, 0)";
    let call = Sql::fill(template, &[&geometry.to_geometry(geometry.srid().unwrap_or(0))]);
    Value::geometry(call, 0, geometry.shapes())
}

/// Binding has checked that the server computes this transformation as Kelir does. The statement declines where
/// the server fails on a coordinate.
fn transformed(arguments: &[Value], generator: Generator<'_>) -> Option<Value> {
    let [geometry, from, to] = arguments else {
        return None;
    };
    if generator.was_declined() {
        return None;
    }
    let source = geometry.to_geometry(geometry.srid().unwrap_or(0));
    let template = "ST_SetSRID(ST_Transform(ST_SetSRID({0}, ({1})::int4), ({2})::int4), 0)";
    let call = Sql::fill(template, &[&source, from.sql(), to.sql()]);
    Some(Value::geometry(call.declinable(), 0, geometry.shapes()))
}

/// The bounding-box test that a call implies. The server derives that test only for bare operands, since a
/// guard or a subquery hides a column from its index. Testing boxes first also spares most pairs their
/// guards.
fn box_test(role: Role, [a, b]: [&Value; 2], limit: &Sql, srid: i32) -> Option<Sql> {
    let template = match role {
        Role::Predicate(Predicate::Disjoint | Predicate::Equals) => return None,
        // PostGIS 3.6 takes an empty box to lie in every other, which this test rules out.
        Role::Predicate(_) | Role::Boxes(Predicate::Covers | Predicate::CoveredBy) => "{0} && {1}",
        Role::Boxes(Predicate::Intersects) if a.has_arcs() || b.has_arcs() => "{0} && {1}",
        Role::Boxes(Predicate::Equals) => "({0} && {1} OR ST_IsEmpty({1}))",
        Role::WithinDistance(Metric::Planar) => "{0} && ST_Expand({1}, {2}) AND {1} && ST_Expand({0}, {2})",
        Role::WithinDistance(metric) => {
            let is_searchable =
                |value: &Value| value.is_indexed() && value.is_geography() && value.srid() == Some(srid);
            let searches = [(a, b), (b, a)].into_iter().filter(|(column, _)| is_searchable(column));
            let searches = Vec::from_iter(searches.map(|(column, probe)| {
                Sql::fill("{0} && _ST_Expand({1}, {2})", &[column.sql(), &probe.to_geography(srid), limit])
            }));
            if searches.is_empty() && may_meet_at_antipodes(metric, &[a.shapes(), b.shapes()]) {
                return Some(Sql::fill(
                    "{0} && _ST_Expand({1}, {2})",
                    &[&a.to_geography(srid), &b.to_geography(srid), limit],
                ));
            }
            return (!searches.is_empty()).then(|| Sql::joined(searches, " AND "));
        }
        _ => return None,
    };
    Some(Sql::fill(template, &[&a.to_indexable(srid), &b.to_indexable(srid), limit]))
}

fn role_of(relation: &SpatialRelation) -> Option<Role> {
    match relation {
        SpatialRelation::Predicate(predicate) => Some(Role::Predicate(*predicate)),
        SpatialRelation::Boxes(predicate) => Some(Role::Boxes(*predicate)),
        SpatialRelation::WithinDistance { metric, .. } => Some(Role::WithinDistance(*metric)),
        SpatialRelation::Nearest { .. } | SpatialRelation::LateralNearest(_) => None,
    }
}

/// The geometry of a join's outer side behind its guard, so that the guard can run once for each row.
/// `None` if it needs none, or can have none.
pub(super) fn guarded_probe(
    relation: &SpatialRelation,
    [probe, other]: [&Value; 2],
    generator: Generator<'_>,
) -> Option<Value> {
    let function = find(role_of(relation)?).ok()?;
    let guard = Guard::of(function, &[probe.shapes(), other.shapes()], generator.postgis())?;
    if !guard.is_needed_for(probe.shapes()) {
        return None;
    }
    operand(function, probe, Some(guard), common_srid(function, &[probe, other]), generator)
}

/// The distance between two values, by a function that no index answers.
pub(super) fn distance(metric: Metric, operands: [Value; 2], generator: Generator<'_>) -> Option<Sql> {
    Some(spell(find(Role::Distance(metric)).ok()?, &operands, generator)?.to_plain())
}

/// A test between two values in the form that an index can answer. Not for nearest neighbours.
pub(super) fn condition(
    relation: &SpatialRelation,
    [a, b]: [Value; 2],
    value: impl Fn(&Expr) -> Option<Value>,
    generator: Generator<'_>,
) -> Option<Sql> {
    let call =
        |role: Role, arguments: &[Value]| Some(spell(find(role).ok()?, arguments, generator)?.to_plain());
    match relation {
        // Equal geometries have the same corner, on which the server can join by a hash.
        SpatialRelation::Predicate(Predicate::Equals) => {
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
        SpatialRelation::Predicate(predicate) => call(Role::Predicate(*predicate), &[a, b]),
        SpatialRelation::Boxes(predicate) => call(Role::Boxes(*predicate), &[a, b]),
        SpatialRelation::WithinDistance { metric, strict, limit } => {
            let arguments = [a, b, value(limit)?];
            let within = call(Role::WithinDistance(*metric), &arguments)?;
            if !*strict {
                return Some(within);
            }
            let distance = call(Role::Distance(*metric), &arguments[..2])?;
            Some(Sql::fill("({0} AND {1} < {2})", &[&within, &distance, arguments[2].sql()]))
        }
        SpatialRelation::Nearest { .. } | SpatialRelation::LateralNearest(_) => None,
    }
}

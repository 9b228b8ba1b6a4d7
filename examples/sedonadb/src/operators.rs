//! Operators as SedonaDB's SQL. `None` always means that SedonaDB could not give exactly Kelir's rows.

use kelir::plugin::logical::{LogicalPlan, Projection};
use kelir::plugin::operator;
use kelir::spatial::{
    ColumnSource, JoinSide, SpatialCondition, SpatialFilter, SpatialJoin, SpatialRelation, constant_number,
};
use kelir::{Expr, JoinType, Metric, Predicate};

use crate::expressions::{ALIASES, Scope, column, double};
use crate::spellings::point_distance;
use crate::statement::select_list;

/// Widens the distance that the index searches, so that only the exact test decides at the limit.
const SEARCH_MARGIN: f64 = 1.000_001;

pub(crate) struct Translation {
    pub sql: String,
    /// Statements that give a row if an input has a value for which `sql` is not exact.
    pub guards: Vec<String>,
}

/// The statement for the top operator of `plan`, over the statements of its inputs.
pub(crate) fn translate(plan: &LogicalPlan, inputs: &[&str]) -> Option<Translation> {
    let scope = Scope::of(plan);
    let from: Vec<String> =
        inputs.iter().zip(ALIASES).map(|(input, alias)| format!("({input}) {alias}")).collect();
    if let Some(filter) = operator::<SpatialFilter>(plan) {
        translate_filter(filter, &scope, &from[0])
    } else if let Some(join) = operator::<SpatialJoin>(plan) {
        translate_join(join, &scope, [&from[0], &from[1]])
    } else if let LogicalPlan::Projection(projection) = plan {
        translate_projection(projection, &scope, &from[0])
    } else {
        None
    }
}

fn translate_filter(filter: &SpatialFilter, scope: &Scope<'_>, from: &str) -> Option<Translation> {
    let condition = filter.condition().ok()?;
    let test = exact_test(filter.predicate(), &condition, scope)?;
    let columns = (0..filter.input().schema().fields().len()).map(|index| column(JoinSide::Left, index));
    Some(Translation {
        sql: format!("SELECT {} FROM {from} WHERE {test}", select_list(columns)),
        guards: guards(&condition, scope, [from, from])?,
    })
}

fn translate_join(join: &SpatialJoin, scope: &Scope<'_>, from: [&str; 2]) -> Option<Translation> {
    let join_type = match join.join_type() {
        JoinType::Inner => "INNER",
        JoinType::Left => "LEFT",
        JoinType::Right => "RIGHT",
        JoinType::Full => "FULL",
        JoinType::LeftSemi => "LEFT SEMI",
        JoinType::LeftAnti => "LEFT ANTI",
        JoinType::RightSemi => "RIGHT SEMI",
        JoinType::RightAnti => "RIGHT ANTI",
        JoinType::LeftMark | JoinType::RightMark => return None,
    };
    let mut columns = Vec::new();
    for source in join.output_columns() {
        let ColumnSource::Input { side, index } = source else { return None };
        columns.push(column(side, index));
    }

    let condition = join.condition().ok()?;
    let mut terms = vec![match condition.relation() {
        // The index condition is exact already.
        SpatialRelation::Predicate(Predicate::Intersects) => "true".to_owned(),
        _ => exact_test(join.predicate(), &condition, scope)?,
    }];
    for term in join.residual() {
        terms.push(scope.value(term)?);
    }
    // `IS TRUE` hides equalities from SedonaDB. A hash join on them would test the index condition with `tg`.
    let mut on = format!("({}) IS TRUE", terms.join(" AND "));
    if is_indexed(join) {
        on = format!("{} AND {on}", index_condition(&condition, scope)?);
    }

    let [left, right] = from;
    Some(Translation {
        sql: format!("SELECT {} FROM {left} {join_type} JOIN {right} ON {on}", select_list(columns)),
        guards: guards(&condition, scope, from)?,
    })
}

/// A choice of columns above a spatial operator. A pin includes one, and one may lie between a filter and a join.
fn translate_projection(projection: &Projection, scope: &Scope<'_>, from: &str) -> Option<Translation> {
    let input = projection.input.as_ref();
    if operator::<SpatialFilter>(input).is_none() && operator::<SpatialJoin>(input).is_none() {
        return None;
    }
    let columns: Vec<String> =
        projection.expr.iter().map(|expr| scope.column(expr)).collect::<Option<_>>()?;
    Some(Translation { sql: format!("SELECT {} FROM {from}", select_list(columns)), guards: Vec::new() })
}

/// Whether SedonaDB's index finds all pairs. It misses the disjoint ones, and the empty geometries that are equal.
pub(crate) fn is_indexed(join: &SpatialJoin) -> bool {
    join.condition().is_ok_and(|condition| {
        !matches!(condition.relation(), SpatialRelation::Predicate(Predicate::Disjoint | Predicate::Equals))
    })
}

/// A condition that holds for every match, and that SedonaDB's join answers with an index and GEOS.
///
/// The predicate itself would be faster, but with GEOS the join of SedonaDB 0.5.0 loses pairs of `ST_Within` and
/// `ST_CoveredBy`.
fn index_condition(condition: &SpatialCondition, scope: &Scope<'_>) -> Option<String> {
    let a = scope.geometry(condition.a())?;
    let b = scope.geometry(condition.b())?;
    match condition.relation() {
        SpatialRelation::Predicate(_) => Some(format!("ST_Intersects({a}, {b})")),
        SpatialRelation::WithinDistance { limit, .. } => {
            Some(format!("ST_DWithin({a}, {b}, {})", double(distance_limit(limit)? * SEARCH_MARGIN)))
        }
        _ => None,
    }
}

/// `predicate` is the expression that states `condition`.
fn exact_test(predicate: &Expr, condition: &SpatialCondition, scope: &Scope<'_>) -> Option<String> {
    match condition.relation() {
        SpatialRelation::Predicate(_) => scope.value(predicate),
        SpatialRelation::WithinDistance { metric: Metric::Planar, strict, limit, .. } => {
            let distance = point_distance(&scope.geometry(condition.a())?, &scope.geometry(condition.b())?);
            let comparison = if *strict { "<" } else { "<=" };
            Some(format!("{distance} {comparison} {}", double(distance_limit(limit)?)))
        }
        _ => None,
    }
}

fn distance_limit(limit: &Expr) -> Option<f64> {
    constant_number(limit).filter(|limit| limit.is_finite() && *limit >= 0.0)
}

/// SedonaDB rounds the distance to an edge differently, which changes the answer at the limit. So a distance needs
/// points, and whether a column holds only points is known only when the query runs.
///
/// `from` has the inputs of `a` and of `b`.
fn guards(condition: &SpatialCondition, scope: &Scope<'_>, from: [&str; 2]) -> Option<Vec<String>> {
    let mut guards = Vec::new();
    if let SpatialRelation::WithinDistance { .. } = condition.relation() {
        for (operand, from) in [condition.a(), condition.b()].into_iter().zip(from) {
            let geometry = scope.geometry(operand)?;
            guards.push(format!(
                "SELECT 1 FROM {from} WHERE ST_GeometryType({geometry}) <> 'ST_Point' LIMIT 1"
            ));
        }
    }
    Some(guards)
}

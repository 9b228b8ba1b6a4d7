//! The functions that read the DE-9IM matrix.
//!
//! The server's matrix can be wrong in cells that no named predicate reads. So these functions decline more than
//! a predicate does: also what is empty or invalid, a line that meets itself, and several lines, whose ends
//! GEOS 3.14 can miss.

use kelir_geometry::Predicate;
use kelir_platform_postgis::{Generator, Sql, Value};

use super::guards::Guard;
use crate::functions::{Function, Kind, Role, find};

/// The cheaper tests come first. With flags, `ST_IsValid` sends no notice.
const IS_IRREGULAR: &str = "CASE WHEN ST_IsEmpty({0}) THEN true WHEN ST_Dimension({0}) = 0 THEN false \
     WHEN NOT ST_IsValid({0}, 0) THEN true WHEN ST_Dimension({0}) = 2 THEN false \
     ELSE ST_NumGeometries({0}) > 1 OR NOT ST_IsSimple({0}) END";

const IS_MALFORMED: &str = "length(({2})::text) <> 9 OR translate(({2})::text, 'TtFf*012', '') <> ''";

/// The SQL of `function`, if it reads the matrix under the usual rule for boundaries.
pub(super) fn template(function: &Function) -> Option<String> {
    match (function.name, function.parameters.get(2)) {
        ("ST_ContainsProperly", None) => Some("ST_ContainsProperly({0}, {1})".to_owned()),
        ("ST_Relate", None) => Some("ST_Relate({0}, {1})".to_owned()),
        ("ST_Relate", Some(pattern)) if pattern.kind == Kind::Text => {
            let failure = Value::declining("does not refuse every malformed pattern");
            Some(format!(
                "ST_Relate(CASE WHEN {IS_MALFORMED} THEN {failure} ELSE {{0}} END, {{1}}, ({{2}})::text)"
            ))
        }
        _ => None,
    }
}

/// A [`template`], filled with its guarded operands. `None` if the server has declined this query before.
pub(super) fn spell(template: &str, arguments: &[Value], generator: Generator<'_>) -> Option<Value> {
    let [a, b, rest @ ..] = arguments else {
        return None;
    };
    if generator.was_declined() {
        return None;
    }
    let srid = Value::common_srid([a, b]);
    let predicate = find(Role::Predicate(Predicate::Touches)).ok()?;
    let guard = Guard::of(predicate, &[a.shapes(), b.shapes()], generator.postgis())?;
    let failure = Value::declining(
        "cannot reliably relate geometry that is empty or invalid, or lines other than a single simple one",
    );
    let checked = format!("CASE WHEN {IS_IRREGULAR} THEN {failure} ELSE {{0}} END");
    let mut operands = Vec::new();
    for value in [a, b] {
        operands.push(Sql::naming_once(&checked, &[guard.apply(value, srid, generator)?.sql()]));
    }
    operands.extend(rest.iter().map(Value::to_plain));
    Some(Value::plain(Sql::naming_once(template, &Vec::from_iter(&operands)).declinable()))
}

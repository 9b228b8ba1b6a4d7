//! Tests that hold only if two geometries, or their boxes, meet.

use kelir_core::Expr;
use kelir_core::plugin::common::DFSchema;
use kelir_core::plugin::logical::{BinaryExpr, Operator};
use kelir_geometry::Predicate;

use super::numbers::{Inequality, finite_constant, operation};
use crate::functions::{Kind, Role, SpatialFunction, bound_call, find};

/// The cells of the DE-9IM matrix that pair an interior or a boundary with an interior or a boundary.
const CONTACT_CELLS: [usize; 4] = [0, 1, 3, 4];

/// The spatial condition that `test` implies.
pub(super) fn implied_by(test: &Expr, schema: &DFSchema) -> Option<Expr> {
    let (role, geometries) = if let Some(geometries) = related_by_contact(test) {
        (Role::Predicate(Predicate::Intersects), geometries)
    } else if let Some(geometries) = call_of("ST_OrderingEquals", test) {
        // Unlike `&&`, this holds between two empty geometries.
        (Role::Boxes(Predicate::Equals), geometries)
    } else {
        // An overlay may snap geometries together that do not quite intersect.
        (Role::Boxes(Predicate::Intersects), with_common_part(test, schema)?)
    };
    Some(SpatialFunction::bound(find(role).ok()?, geometries.get(..2)?.to_vec()))
}

/// The arguments of `expr`, if it calls the function of this name.
fn call_of<'a>(name: &str, expr: &'a Expr) -> Option<&'a [Expr]> {
    bound_call(expr).filter(|(function, _)| function.name == name).map(|(_, arguments)| arguments)
}

/// The arguments of `ST_Relate`, if `test` compares their matrix only with patterns that need contact.
fn related_by_contact(test: &Expr) -> Option<&[Expr]> {
    if let Some(arguments @ [_, _, pattern]) = call_of("ST_Relate", test) {
        return needs_contact(pattern).then_some(arguments);
    }
    let matrix: &Expr = match test {
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) if needs_contact(right) => left,
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) if needs_contact(left) => right,
        Expr::InList(list) if !list.negated && list.list.iter().all(needs_contact) => &list.expr,
        _ => match call_of("ST_RelateMatch", test)? {
            [matrix, pattern] if needs_contact(pattern) => matrix,
            _ => return None,
        },
    };
    call_of("ST_Relate", matrix)
}

/// Whether `pattern` is a constant that no two disjoint geometries match.
fn needs_contact(pattern: &Expr) -> bool {
    let Some(pattern) = pattern.as_literal().and_then(|literal| literal.try_as_str()).flatten() else {
        return false;
    };
    let pattern = pattern.as_bytes();
    // A malformed pattern is an error, which no index should hide.
    let is_valid = pattern.len() == 9 && pattern.iter().all(|symbol| b"TtFf*012".contains(symbol));
    is_valid && CONTACT_CELLS.iter().any(|&cell| b"Tt012".contains(&pattern[cell]))
}

/// The arguments of `ST_Intersection`, if `test` fails for an empty result.
fn with_common_part<'a>(test: &'a Expr, schema: &DFSchema) -> Option<&'a [Expr]> {
    if let Expr::Not(negated) = test {
        return intersected(call_of("ST_IsEmpty", negated)?.first()?);
    }
    Inequality::all_in(test, schema).into_iter().find_map(|inequality| {
        let least = finite_constant(inequality.lesser)?;
        let excludes_zero = least > 0.0 || (least == 0.0 && inequality.is_strict);
        if excludes_zero { zero_if_disjoint(inequality.greater, schema) } else { None }
    })
}

/// The arguments of `ST_Intersection`, if `value` is a multiple of the size of its result.
fn zero_if_disjoint<'a>(value: &'a Expr, schema: &DFSchema) -> Option<&'a [Expr]> {
    if let Some(geometry) = measured(value) {
        return intersected(geometry);
    }
    let (name, operands) = operation(value, schema)?;
    let operand = match (name, &operands[..]) {
        ("cast" | "round", &[operand, ..]) => operand,
        ("*", &[operand, factor]) if finite_constant(factor).is_some() => operand,
        ("*", &[factor, operand]) if finite_constant(factor).is_some() => operand,
        ("/", &[operand, divisor]) if finite_constant(divisor).is_some_and(|divisor| divisor != 0.0) => {
            operand
        }
        // With DataFusion's own operator, 0 / 0 is NaN, which is greater than any number.
        ("/", &[operand, divisor])
            if matches!(value, Expr::ScalarFunction(_)) && is_size(divisor, schema) =>
        {
            operand
        }
        _ => return None,
    };
    zero_if_disjoint(operand, schema)
}

/// Whether `value` is the size of a geometry or NULL, and so is not NaN.
fn is_size(value: &Expr, schema: &DFSchema) -> bool {
    match value {
        Expr::Literal(constant, _) => constant.is_null(),
        // This is how `NULLIF` is bound.
        Expr::Case(case) => {
            let results = case.when_then_expr.iter().map(|(_, result)| result);
            results.chain(&case.else_expr).all(|result| is_size(result, schema))
        }
        _ => match operation(value, schema) {
            Some(("least" | "greatest", operands)) => {
                operands.into_iter().all(|operand| is_size(operand, schema))
            }
            _ => measured(value).is_some(),
        },
    }
}

/// The geometry whose area or length `value` is, in the plane or on the globe.
fn measured(value: &Expr) -> Option<&Expr> {
    let (function, arguments) = bound_call(value)?;
    let name = function.name.trim_end_matches("(geography)");
    if matches!(name, "ST_Area" | "ST_Length" | "ST_Perimeter") { arguments.first() } else { None }
}

/// The arguments of a planar `ST_Intersection`. One with a grid can join geometries whose boxes are apart.
fn intersected(geometry: &Expr) -> Option<&[Expr]> {
    let (function, arguments) = bound_call(geometry)?;
    let is_plain = function.name == "ST_Intersection" && arguments.len() == 2;
    (is_plain && function.parameters[0].kind == Kind::Geometry).then_some(arguments)
}

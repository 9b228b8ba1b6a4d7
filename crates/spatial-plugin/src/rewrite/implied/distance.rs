//! From a limit on an expression of a distance to a limit on the distance itself.
//!
//! The operations are undone from the outside in: `round(d / 1000) <= 2` gives `d / 1000 <= 2.5`, and then
//! `d <= 2500`. Each step widens the limit by more than the operation can have lost in rounding.

use kelir_core::arrow::datatypes::DataType;
use kelir_core::plugin::common::DFSchema;
use kelir_core::plugin::logical::{self, Case, ExprSchemable};
use kelir_core::{Expr, lit};
use kelir_geometry::Metric;

use super::numbers::{Inequality, finite_constant, operation};
use crate::functions::{Role, SpatialFunction, bound_call, find};

/// The coarsest step is the cast from `real` to `numeric`, which keeps six digits.
const RELATIVE_MARGIN: f64 = 1e-5;
/// Covers a `real` that underflows to zero.
const ABSOLUTE_MARGIN: f64 = 1e-30;
/// PostGIS rounds a distance between geographies to ten nanometres.
const MARGIN_IN_METRES: f64 = 1e-6;
/// Products of two factors between this and its inverse neither overflow nor underflow, which a server would report.
const MAX_FACTOR: f64 = 1e100;
/// `ST_DFullyWithin` tests against a buffer, and GEOS simplifies a buffer's input by 1% of its radius.
const BUFFER_MARGIN: f64 = 1.05;

/// Functions whose result is never less than the planar distance of their two geometries.
const AT_LEAST_THE_DISTANCE: [&str; 5] =
    ["ST_3DDistance", "ST_3DMaxDistance", "ST_MaxDistance", "ST_HausdorffDistance", "ST_FrechetDistance"];

/// The upper bound `scale * max(variable, 0) + offset`, or with no variable `offset`.
struct UpperBound {
    /// A double from a row or from a subquery.
    variable: Option<Expr>,
    scale: f64,
    offset: f64,
}

impl UpperBound {
    fn constant(offset: f64) -> Self {
        Self { variable: None, scale: 1.0, offset }
    }

    fn variable(limit: Expr) -> Self {
        Self { variable: Some(limit), scale: 1.0, offset: 0.0 }
    }

    fn plus(self, term: f64) -> Self {
        Self { offset: self.offset + term, ..self }
    }

    /// `None` unless `factor` is positive, since another would reverse the inequality or void it.
    fn times(self, factor: f64) -> Option<Self> {
        if factor <= 0.0 {
            return None;
        }
        Some(Self { scale: self.scale * factor, offset: self.offset * factor, ..self })
    }

    fn widened(self) -> Self {
        Self {
            scale: self.scale * (1.0 + RELATIVE_MARGIN),
            offset: self.offset + self.offset.abs() * RELATIVE_MARGIN + ABSOLUTE_MARGIN,
            ..self
        }
    }

    /// The bound as a double that is never negative or NaN. A NaN sorts above all numbers, so it becomes infinity.
    fn into_expr(self) -> Option<Expr> {
        let Self { variable, scale, offset } = self;
        let Some(variable) = variable else {
            return (0.0..MAX_FACTOR).contains(&offset).then(|| lit(offset));
        };
        let is_moderate = (1.0 / MAX_FACTOR..MAX_FACTOR).contains(&scale) && offset.abs() < MAX_FACTOR;
        if !is_moderate {
            return None;
        }
        let least = (-offset / scale * (1.0 + RELATIVE_MARGIN)).max(1.0 / MAX_FACTOR);
        let above = |value: f64| Box::new(variable.clone().gt(lit(value)));
        let arms = vec![
            (above(MAX_FACTOR), Box::new(lit(f64::INFINITY))),
            (above(least), Box::new(variable.clone() * lit(scale) + lit(offset))),
        ];
        Some(Expr::Case(Case::new(None, arms, Some(Box::new(lit(least * scale + offset))))))
    }
}

/// The `ST_DWithin` that `test` implies.
pub(super) fn implied_by(test: &Expr, schema: &DFSchema) -> Option<Expr> {
    if let Some((function, [a, b, radius])) = bound_call(test)
        && function.name == "ST_DFullyWithin"
    {
        let bound = match finite_constant(radius) {
            Some(radius) => UpperBound::constant(radius),
            None => UpperBound::variable(logical::cast(radius.clone(), DataType::Float64)),
        };
        return within([a, b], Metric::Planar, bound.times(BUFFER_MARGIN)?);
    }
    Inequality::all_in(test, schema).into_iter().find_map(|inequality| {
        let bound = match finite_constant(inequality.greater) {
            Some(limit) => UpperBound::constant(limit),
            None => UpperBound::variable(inequality.limit(schema)?),
        };
        solve(inequality.lesser, bound, schema)
    })
}

/// The `ST_DWithin` that holds if `value` is at most `bound`.
fn solve(value: &Expr, bound: UpperBound, schema: &DFSchema) -> Option<Expr> {
    if let Some((function, [a, b, ..])) = bound_call(value) {
        return match function.role {
            Role::Distance(metric) => within([a, b], metric, bound),
            _ if AT_LEAST_THE_DISTANCE.contains(&function.name) => within([a, b], Metric::Planar, bound),
            _ => None,
        };
    }
    let (name, operands) = operation(value, schema)?;
    let bound = bound.widened().plus(last_place(&value.get_type(schema).ok()?));
    let (operand, bound) = match (name, &operands[..]) {
        ("cast" | "abs" | "ceil" | "ceiling", &[operand]) => (operand, bound),
        ("floor" | "trunc", &[operand]) => (operand, bound.plus(1.0)),
        ("round", &[operand]) => (operand, bound.plus(0.5)),
        ("round" | "trunc", &[operand, places]) => {
            (operand, bound.plus(10f64.powf(-finite_constant(places)?)))
        }
        ("-", &[operand, term]) => (operand, bound.plus(finite_constant(term)?)),
        ("/", &[operand, divisor]) => (operand, bound.times(finite_constant(divisor)?)?),
        ("+" | "*", &[left, right]) => {
            let (operand, constant) = match finite_constant(left) {
                Some(constant) => (right, constant),
                None => (left, finite_constant(right)?),
            };
            (operand, if name == "+" { bound.plus(-constant) } else { bound.times(1.0 / constant)? })
        }
        _ => return None,
    };
    solve(operand, bound, schema)
}

/// The most that a result loses by having a fixed number of decimals.
fn last_place(data_type: &DataType) -> f64 {
    match data_type {
        DataType::Decimal32(_, scale)
        | DataType::Decimal64(_, scale)
        | DataType::Decimal128(_, scale)
        | DataType::Decimal256(_, scale) => 10f64.powi(-i32::from(*scale)),
        _ if data_type.is_integer() => 1.0,
        _ => 0.0,
    }
}

fn within([a, b]: [&Expr; 2], metric: Metric, bound: UpperBound) -> Option<Expr> {
    let margin = if metric == Metric::Planar { 0.0 } else { MARGIN_IN_METRES };
    let limit = bound.widened().plus(margin).into_expr()?;
    Some(SpatialFunction::bound(find(Role::WithinDistance(metric)).ok()?, vec![a.clone(), b.clone(), limit]))
}

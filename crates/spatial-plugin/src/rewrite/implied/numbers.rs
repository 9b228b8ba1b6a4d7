//! Arithmetic and comparisons in one form, whether DataFusion or one of Kelir's kernels computes them.

use kelir_core::Expr;
use kelir_core::arrow::datatypes::{DataType, Field};
use kelir_core::plugin::common::DFSchema;
use kelir_core::plugin::functions::comparison::{ComparisonFunction, ComparisonKind};
use kelir_core::plugin::functions::{BoundFunction, CastFunction, Type};
use kelir_core::plugin::logical::{self, BinaryExpr, ExprSchemable, Operator, ScalarUDF};

use crate::bind::constant_number;

/// `lesser <= greater`, between two numbers.
pub(super) struct Inequality<'a> {
    pub lesser: &'a Expr,
    pub greater: &'a Expr,
    /// Whether they also differ.
    pub is_strict: bool,
    /// The type of both.
    operand: Type,
}

impl<'a> Inequality<'a> {
    /// Those that hold if `term` does. An equality gives two.
    pub fn all_in(term: &'a Expr, schema: &DFSchema) -> Vec<Self> {
        let Expr::BinaryExpr(BinaryExpr { left, op, right }) = term else {
            return Vec::new();
        };
        let Some(([left, right], operand)) = compared_numbers(left, right, schema) else {
            return Vec::new();
        };
        let is_strict = matches!(op, Operator::Lt | Operator::Gt);
        let ascending = Self { lesser: left, greater: right, is_strict, operand: operand.clone() };
        let descending = Self { lesser: right, greater: left, is_strict, operand };
        match op {
            Operator::Lt | Operator::LtEq => vec![ascending],
            Operator::Gt | Operator::GtEq => vec![descending],
            Operator::Eq => vec![ascending, descending],
            _ => Vec::new(),
        }
    }

    /// The greater number as a double.
    pub fn limit(&self, schema: &DFSchema) -> Option<Expr> {
        let greater = self.greater.clone();
        Some(match greater.get_type(schema).ok()? {
            DataType::Float64 => greater,
            other if other.is_integer() || other.is_floating() => logical::cast(greater, DataType::Float64),
            _ => ScalarUDF::from(CastFunction::new(self.operand.clone(), Type::Float8, false))
                .call(vec![greater]),
        })
    }
}

/// The operands of a comparison of numbers, and their type. A `numeric` is compared as `compare(a, b) < 0`.
fn compared_numbers<'a>(left: &'a Expr, right: &'a Expr, schema: &DFSchema) -> Option<([&'a Expr; 2], Type)> {
    if let Expr::ScalarFunction(call) = left
        && let Some(function) = ComparisonFunction::of(&call.func)
    {
        let [a, b] = &call.args[..] else { return None };
        let compares_numbers = function.kind == ComparisonKind::Compare && function.operand.is_number();
        return (compares_numbers && constant_number(right)? == 0.0)
            .then(|| ([a, b], function.operand.clone()));
    }
    let data_type = left.get_type(schema).ok().filter(DataType::is_numeric)?;
    Some(([left, right], Type::of_field(&Field::new("", data_type, true))))
}

/// The value of a finite constant where a number is expected. A `numeric` may be held as text.
pub(super) fn finite_constant(number: &Expr) -> Option<f64> {
    let value = match number.as_literal().and_then(|literal| literal.try_as_str()) {
        Some(text) => text?.parse::<f64>().ok()?,
        None => constant_number(number)?,
    };
    value.is_finite().then_some(value)
}

/// The name and the operands of the operator or function by which `expr` computes a number. A conversion from
/// another type of number is named `cast`.
pub(super) fn operation<'a>(expr: &'a Expr, schema: &DFSchema) -> Option<(&'a str, Vec<&'a Expr>)> {
    let is_number = |value: &Expr| value.get_type(schema).is_ok_and(|data_type| data_type.is_numeric());
    match expr {
        Expr::Cast(cast) if is_number(expr) && is_number(&cast.expr) => Some(("cast", vec![&*cast.expr])),
        Expr::BinaryExpr(BinaryExpr { left, op, right }) if is_number(expr) => {
            let symbol = match op {
                Operator::Plus => "+",
                Operator::Minus => "-",
                Operator::Multiply => "*",
                Operator::Divide => "/",
                _ => return None,
            };
            Some((symbol, vec![&**left, &**right]))
        }
        Expr::ScalarFunction(call) => {
            let (name, is_on_numbers) = if let Some(cast) = CastFunction::of(&call.func) {
                ("cast", cast.from.is_number() && cast.to.is_number())
            } else if let Some(bound) = BoundFunction::of(&call.func) {
                (bound.function.name, bound.returns.is_number() && bound.types.iter().all(Type::is_number))
            } else {
                (call.name(), is_number(expr))
            };
            is_on_numbers.then(|| (name, call.args.iter().collect()))
        }
        _ => None,
    }
}

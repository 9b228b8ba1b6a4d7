//! Prefix and binary operators, other than comparisons.

use datafusion_common::ScalarValue;
use datafusion_expr::{Expr, Operator, binary_expr, lit};
use kelir_functions::{Type, checked_arithmetic};
use sqlparser::ast::{self, BinaryOperator, UnaryOperator};

use super::comparisons::comparison_operator;
use super::negated_if;
use super::padded::with_padding;
use crate::bind::errors::error;
use crate::bind::scope::Scope;
use crate::bind::types::Arguments;
use crate::bind::{Binder, Typed};
use crate::{Result, sqlstate};

fn arithmetic_operator(symbol: &str) -> Option<Operator> {
    Some(match symbol {
        "+" => Operator::Plus,
        "-" => Operator::Minus,
        "*" => Operator::Multiply,
        "/" => Operator::Divide,
        "%" => Operator::Modulo,
        _ => return None,
    })
}

/// The type of arithmetic on integers and floats. Arithmetic on `numeric` is among the declared operators.
fn machine_type(left: &Type, right: &Type) -> Option<Type> {
    match (left, right) {
        (Type::Unknown, Type::Unknown) => None,
        (Type::Unknown, known) | (known, Type::Unknown) => machine_type(known, known),
        _ if !left.is_number() || !right.is_number() => None,
        (Type::Float4, Type::Float4) => Some(Type::Float4),
        _ if left.is_float() || right.is_float() => Some(Type::Float8),
        _ if left.is_numeric() || right.is_numeric() => None,
        _ => [Type::Int8, Type::Int4, Type::Int2].into_iter().find(|widest| [left, right].contains(&widest)),
    }
}

/// Integer arithmetic on two literals: its result, or a call that fails where it overflows.
fn checked_constant(left: &Expr, op: Operator, right: &Expr) -> Option<Expr> {
    let first = left.as_literal().filter(|value| value.data_type().is_integer())?;
    let second = right.as_literal()?;
    let result = match op {
        Operator::Plus => first.add_checked(second),
        Operator::Minus => first.sub_checked(second),
        Operator::Multiply => first.mul_checked(second),
        _ => return None,
    };
    Some(result.map_or_else(|_| checked_arithmetic(left.clone(), op, right.clone()), lit))
}

fn is_nonzero_constant(expr: &Expr) -> bool {
    match expr.as_literal() {
        Some(ScalarValue::Float64(Some(value))) => *value != 0.0,
        Some(ScalarValue::Float32(Some(value))) => *value != 0.0,
        _ => false,
    }
}

impl Binder<'_> {
    pub(super) fn prefix_operator(
        &mut self,
        op: &UnaryOperator,
        operand: &ast::Expr,
        scope: &Scope<'_>,
    ) -> Result<Typed> {
        match (op, operand) {
            (UnaryOperator::Not, _) => return Ok(Typed::boolean(!self.boolean(operand, scope, "NOT")?)),
            // The smallest integer has no positive counterpart.
            (UnaryOperator::Minus, ast::Expr::Value(value))
                if let ast::Value::Number(digits, _) = &value.value =>
            {
                return self.number(&format!("-{digits}"));
            }
            _ => {}
        }
        let value = self.expr(operand, scope)?;
        let is_machine_number = value.sql_type.is_integer() || value.sql_type.is_float();
        match op {
            UnaryOperator::Plus if value.sql_type.is_number() => Ok(value),
            UnaryOperator::Minus if is_machine_number => {
                let value = self.canonical(value)?;
                Ok(Typed::new(Expr::Negative(Box::new(value.expr)), value.sql_type))
            }
            _ => {
                let message = format!("there is no operator {op} {}", value.sql_type);
                let call = self.declared(&op.to_string(), &Arguments::positional(vec![value]), true)?;
                call.ok_or_else(|| error(sqlstate::UNDEFINED_FUNCTION, message))
            }
        }
    }

    pub(super) fn binary_operator(
        &mut self,
        left: &ast::Expr,
        op: &BinaryOperator,
        right: &ast::Expr,
        scope: &Scope<'_>,
    ) -> Result<Typed> {
        let symbol = op.to_string();
        if matches!(op, BinaryOperator::And | BinaryOperator::Or) {
            let left = self.boolean(left, scope, &symbol)?;
            let right = self.boolean(right, scope, &symbol)?;
            return Ok(Typed::boolean(if *op == BinaryOperator::And {
                left.and(right)
            } else {
                left.or(right)
            }));
        }
        if let Some(op) = comparison_operator(&symbol) {
            let [left, right] = self.compared_rows(left, right, scope)?;
            return Ok(Typed::boolean(self.compare_rows(left, op, right)?));
        }
        let left = self.expr(left, scope)?;
        let right = self.expr(right, scope)?;
        self.operator(&symbol, left, right)
    }

    /// `left symbol right`.
    pub(super) fn operator(&self, symbol: &str, left: Typed, right: Typed) -> Result<Typed> {
        if let Some(op) = comparison_operator(symbol) {
            return Ok(Typed::boolean(self.compare(left, op, right)?));
        }
        if let Some(op) = arithmetic_operator(symbol)
            && let Some(sql_type) = machine_type(&left.sql_type, &right.sql_type)
        {
            let left = self.canonical(self.cast(left, &sql_type)?)?;
            let right = self.canonical(self.cast(right, &sql_type)?)?;
            // In Arrow a float divided by zero is infinite.
            if op == Operator::Divide && sql_type.is_float() && !is_nonzero_constant(&right.expr) {
                return self.declared_operator(symbol, left, right);
            }
            if let Some(constant) = checked_constant(&left.expr, op, &right.expr) {
                return Ok(Typed::new(constant, sql_type));
            }
            return Ok(Typed::new(binary_expr(left.expr, op, right.expr), sql_type));
        }
        let is_match = matches!(symbol.trim_start_matches('!'), "~~" | "~~*" | "~" | "~*");
        let left = if is_match { with_padding(left) } else { left };
        let is_text = |value: &Typed| matches!(value.sql_type, Type::Text | Type::Unknown);
        match symbol {
            "||" => self.concatenation(left, right),
            "~~" | "!~~" if is_text(&left) && is_text(&right) && is_plain_pattern(&right.expr) => {
                let text = self.cast(left, &Type::Text)?.expr;
                Ok(Typed::boolean(if symbol == "~~" {
                    text.like(right.expr)
                } else {
                    text.not_like(right.expr)
                }))
            }
            "!~~" | "!~~*" | "!~" | "!~*" => {
                Ok(negated_if(true, self.operator(&symbol[1..], left, right)?.expr))
            }
            "~~" | "~" if left.sql_type == Type::Citext => {
                self.declared_operator(&format!("{symbol}*"), left, right)
            }
            "<=>" if !self.session.dialect().operators.contains_key(symbol) => {
                Ok(Typed::boolean(self.compare(left, Operator::IsNotDistinctFrom, right)?))
            }
            _ => self.declared_operator(symbol, left, right),
        }
    }

    /// A declared operator, or else a plugin's.
    fn declared_operator(&self, symbol: &str, left: Typed, right: Typed) -> Result<Typed> {
        let message =
            format!("there is no operator {} {symbol} {}: add a cast", left.sql_type, right.sql_type);
        let arguments = Arguments::positional(vec![left, right]);
        let plugins = self.session.dialect().operators.get(symbol);
        let is_for_plugin =
            plugins.is_some() && arguments.values.iter().any(|it| matches!(it.sql_type, Type::Other(_)));
        if !is_for_plugin && let Some(call) = self.declared(symbol, &arguments, true)? {
            return Ok(call);
        }
        match plugins {
            Some(function) => self.plugin_scalar(function, arguments),
            None => Err(error(sqlstate::UNDEFINED_FUNCTION, message)),
        }
    }

    /// Arrays, `jsonb` and bytes are joined by operators of their own. Anything else is joined as text.
    fn concatenation(&self, left: Typed, right: Typed) -> Result<Typed> {
        let types = [&left.sql_type, &right.sql_type];
        let are_both =
            |own: &Type| types.contains(&own) && types.iter().all(|&it| it == own || *it == Type::Unknown);
        if types.iter().any(|sql_type| sql_type.item().is_some())
            || are_both(&Type::Jsonb)
            || are_both(&Type::Bytea)
        {
            return self.declared_operator("||", left, right);
        }
        let left = self.cast(left, &Type::Text)?.expr;
        let right = self.cast(right, &Type::Text)?.expr;
        Ok(Typed::new(binary_expr(left, Operator::StringConcat, right), Type::Text))
    }
}

/// Whether `pattern` is a constant with no escapes, which DataFusion's optimizer would misread.
fn is_plain_pattern(pattern: &Expr) -> bool {
    pattern.as_literal().and_then(|constant| constant.try_as_str()?).is_some_and(|text| !text.contains('\\'))
}

//! Binding an expression: the dispatch on its syntax, and the constructs that are only a call in disguise.

mod aggregates;
mod calls;
mod columns;
mod comparisons;
mod conditionals;
mod containers;
mod literals;
mod membership;
mod operators;
mod padded;
mod plugin_calls;
mod subqueries;
mod windows;

use datafusion_common::tree_node::TreeNode;
use datafusion_expr::{Expr, lit, when};
use kelir_functions::Type;
use sqlparser::ast::{self, BinaryOperator, CastKind, Expr as Sql, TrimWhereField};

pub(super) use self::subqueries::subquery;
pub(super) use self::windows::Window;
use super::errors::{error, position_of, unsupported};
use super::scope::Scope;
use super::{Binder, Typed, normalized};
use crate::{Result, sqlstate, stack};

/// The stack that one level of an expression may take in unoptimized code, with a wide margin.
const STACK_PER_LEVEL: usize = 256 << 10;

fn text(value: impl Into<String>) -> Typed {
    Typed::new(lit(value.into()), Type::Text)
}

fn negated_if(is_negated: bool, test: Expr) -> Typed {
    Typed::boolean(if is_negated { !test } else { test })
}

/// `constant` as the result of an operation that ignores the value of `operand`.
///
/// An aggregate or a set-returning call in `operand` stays in the result, because it decides the number of rows:
/// `SELECT pg_typeof(sum(x)) FROM t` gives one row.
fn constant_over(operand: Expr, constant: Expr) -> Result<Expr> {
    if !operand.exists(|part| Ok(matches!(part, Expr::AggregateFunction(_) | Expr::Unnest(_))))? {
        return Ok(constant);
    }
    Ok(when(operand.is_null(), constant.clone()).otherwise(constant)?)
}

/// `expr` without the brackets around it.
pub(super) fn unbracketed(mut expr: &ast::Expr) -> &ast::Expr {
    while let ast::Expr::Nested(inner) = expr {
        expr = inner;
    }
    expr
}

impl Binder<'_> {
    pub(super) fn expr(&mut self, expr: &ast::Expr, scope: &Scope<'_>) -> Result<Typed> {
        stack::with(STACK_PER_LEVEL, || self.dispatch(expr, scope))
            .map_err(|failure| failure.or_position(position_of(expr)))
    }

    pub(super) fn exprs<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e ast::Expr>,
        scope: &Scope<'_>,
    ) -> Result<Vec<Typed>> {
        exprs.into_iter().map(|expr| self.expr(expr, scope)).collect()
    }

    /// An expression that must be a boolean. `place` names the construct, for an error.
    pub(super) fn boolean(&mut self, expr: &ast::Expr, scope: &Scope<'_>, place: &str) -> Result<Expr> {
        let value = self.expr(expr, scope)?;
        if !matches!(value.sql_type, Type::Bool | Type::Unknown) {
            let message = format!("the argument of {place} must be a boolean, but is {}", value.sql_type);
            return Err(error(sqlstate::DATATYPE_MISMATCH, message).with_position(position_of(expr)));
        }
        Ok(self.cast(value, &Type::Bool).map_err(|failure| failure.or_position(position_of(expr)))?.expr)
    }

    /// A boolean that decides whether a row is kept, so that NULL may be given as false.
    pub(super) fn condition(&mut self, expr: &ast::Expr, scope: &Scope<'_>, place: &str) -> Result<Expr> {
        match unbracketed(expr) {
            ast::Expr::BinaryOp { left, op: BinaryOperator::And, right } => {
                stack::with(STACK_PER_LEVEL, || {
                    Ok(self.condition(left, scope, "AND")?.and(self.condition(right, scope, "AND")?))
                })
            }
            ast::Expr::InSubquery { expr: row, subquery, negated }
                if comparisons::row_items(row).is_some() =>
            {
                self.row_in_subquery(row, subquery, *negated, scope)
                    .map_err(|it| it.or_position(position_of(expr)))
            }
            _ => self.boolean(expr, scope, place),
        }
    }

    fn dispatch(&mut self, expr: &ast::Expr, scope: &Scope<'_>) -> Result<Typed> {
        match expr {
            Sql::Identifier(name) => Ok(self.column(std::slice::from_ref(name), scope)?.value),
            Sql::CompoundIdentifier(names) => Ok(self.column(names, scope)?.value),
            Sql::CompoundFieldAccess { root, access_chain } => self.access(root, access_chain, scope),
            Sql::QualifiedWildcard(name, _) => self.whole_row_of(name, scope),
            Sql::Nested(inner) => self.expr(inner, scope),
            Sql::Value(value) => self.literal(&value.value),
            // Only in a cast does `char` mean `char(1)`.
            Sql::TypedString(typed)
                if matches!(typed.data_type, ast::DataType::Char(None) | ast::DataType::Character(None)) =>
            {
                self.cast(self.literal(&typed.value.value)?, &Type::Bpchar)
            }
            Sql::TypedString(typed) => self.written_cast(self.literal(&typed.value.value)?, &typed.data_type),
            Sql::Interval(interval) => self.interval(interval, scope),
            Sql::Cast { kind, expr, data_type, array: false, format: None } => {
                if matches!(kind, CastKind::TryCast | CastKind::SafeCast) {
                    let value = self.expr(expr, scope)?;
                    return self.lenient_cast(value, data_type);
                }
                self.cast_expr(expr, data_type, scope)
            }
            Sql::Collate { expr, collation } => self.collate(expr, collation, scope),
            Sql::UnaryOp { op, expr } => self.prefix_operator(op, expr, scope),
            Sql::BinaryOp { left, op, right } => self.binary_operator(left, op, right, scope),
            Sql::IsNull(operand) => self.null_test(operand, true, scope),
            Sql::IsNotNull(operand) => self.null_test(operand, false, scope),
            Sql::IsTrue(operand) => self.truth_test(operand, Expr::is_true, scope),
            Sql::IsNotTrue(operand) => self.truth_test(operand, Expr::is_not_true, scope),
            Sql::IsFalse(operand) => self.truth_test(operand, Expr::is_false, scope),
            Sql::IsNotFalse(operand) => self.truth_test(operand, Expr::is_not_false, scope),
            Sql::IsUnknown(operand) => self.truth_test(operand, Expr::is_null, scope),
            Sql::IsNotUnknown(operand) => self.truth_test(operand, Expr::is_not_null, scope),
            Sql::IsDistinctFrom(left, right) => self.distinct_test(left, right, true, scope),
            Sql::IsNotDistinctFrom(left, right) => self.distinct_test(left, right, false, scope),
            Sql::Between { expr, negated, low, high } => self.between(expr, [low, high], *negated, scope),
            Sql::InList { expr, list, negated } => self.in_list(expr, list, *negated, scope),
            Sql::AnyOp { left, compare_op, right, .. } => {
                self.quantified(left, compare_op, right, false, scope)
            }
            Sql::AllOp { left, compare_op, right } => self.quantified(left, compare_op, right, true, scope),
            Sql::InSubquery { expr, subquery, negated } => {
                Ok(negated_if(*negated, self.quantified_subquery(expr, "=", subquery, false, scope)?))
            }
            Sql::Exists { subquery, negated } => self.exists(subquery, *negated, scope),
            Sql::Subquery(query) => self.scalar_subquery(query, scope),
            Sql::Case { operand, conditions, else_result, .. } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref(), scope)
            }
            Sql::Function(call) => self.function(call, scope),
            Sql::Array(array) => self.array(&array.elem, scope),
            Sql::Tuple(items) => self.row(items, scope),
            Sql::Dictionary(fields) => self.dictionary(fields, scope),
            Sql::Map(map) => self.map(map, scope),
            other => self.special_call(other, scope),
        }
    }

    /// The functions and operators that SQL writes with keywords.
    fn special_call(&mut self, expr: &ast::Expr, scope: &Scope<'_>) -> Result<Typed> {
        let (name, operands): (&str, Vec<&ast::Expr>) = match expr {
            Sql::Like { negated, any: false, expr: subject, pattern, escape_char }
            | Sql::ILike { negated, any: false, expr: subject, pattern, escape_char } => {
                let subject = self.expr(subject, scope)?;
                let mut pattern = self.expr(pattern, scope)?;
                if let Some(escape) = escape_char {
                    pattern = self.call("like_escape", vec![pattern, self.literal(&escape.value)?])?;
                }
                let symbol = if matches!(expr, Sql::Like { .. }) { "~~" } else { "~~*" };
                return self.operator(
                    &format!("{}{symbol}", if *negated { "!" } else { "" }),
                    subject,
                    pattern,
                );
            }
            Sql::SimilarTo { negated, expr, pattern, escape_char } => {
                let mut operands =
                    vec![padded::with_padding(self.expr(expr, scope)?), self.expr(pattern, scope)?];
                operands
                    .push(escape_char.as_ref().map_or(Ok(text("\\")), |escape| self.literal(&escape.value))?);
                return Ok(negated_if(*negated, self.call("similar", operands)?.expr));
            }
            Sql::Extract { field, expr, .. } => {
                let source = self.expr(expr, scope)?;
                return self.call("extract", vec![text(field.to_string()), source]);
            }
            Sql::Substring { expr, substring_from, substring_for, shorthand, .. } => {
                let mut operands = vec![self.expr(expr, scope)?];
                match substring_from {
                    Some(from) => operands.push(self.expr(from, scope)?),
                    None => operands.push(Typed::new(lit(1), Type::Int4)),
                }
                operands.extend(self.exprs(substring_for.as_deref(), scope)?);
                return self.call(if *shorthand { "substr" } else { "substring" }, operands);
            }
            Sql::Trim { trim_where, trim_what, expr, .. } => {
                let name = match trim_where {
                    Some(TrimWhereField::Leading) => "ltrim",
                    Some(TrimWhereField::Trailing) => "rtrim",
                    _ => "btrim",
                };
                (name, [&**expr].into_iter().chain(trim_what.as_deref()).collect())
            }
            Sql::Overlay { expr, overlay_what, overlay_from, overlay_for } => (
                "overlay",
                [expr, overlay_what, overlay_from].into_iter().chain(overlay_for).map(|it| &**it).collect(),
            ),
            Sql::AtTimeZone { timestamp, time_zone } => ("timezone", vec![time_zone, timestamp]),
            Sql::Position { expr, r#in } => ("position", vec![r#in, expr]),
            other => return Err(unsupported(format_args!("expression such as {:.60}", other.to_string()))),
        };
        let operands = self.exprs(operands, scope)?;
        self.call(name, operands)
    }

    /// Text is always compared by its bytes.
    fn collate(&mut self, expr: &ast::Expr, collation: &ast::ObjectName, scope: &Scope<'_>) -> Result<Typed> {
        let name =
            collation.0.last().and_then(ast::ObjectNamePart::as_ident).map(normalized).unwrap_or_default();
        if !["C", "POSIX", "default", "ucs_basic", "C.utf8", "C.UTF-8"].contains(&name.as_str()) {
            return Err(unsupported(format_args!("collation {collation}: text is sorted by its bytes")));
        }
        self.expr(expr, scope)
    }

    fn truth_test(
        &mut self,
        operand: &ast::Expr,
        test: fn(Expr) -> Expr,
        scope: &Scope<'_>,
    ) -> Result<Typed> {
        Ok(Typed::boolean(test(self.boolean(operand, scope, "IS")?)))
    }
}

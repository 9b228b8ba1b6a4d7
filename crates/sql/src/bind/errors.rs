//! The binder's errors, and their positions in the text.

use sqlparser::ast::{self, Expr};

use crate::{Error, Position, Result, sqlstate};

pub(super) fn error(sqlstate: &str, message: impl Into<String>) -> Error {
    Error::Query(message.into()).with_sqlstate(sqlstate)
}

pub(super) fn syntax_error(message: impl Into<String>) -> Error {
    error(sqlstate::SYNTAX_ERROR, message)
}

/// `what` names a construct, and after a colon what to write instead.
pub(super) fn unsupported(what: impl std::fmt::Display) -> Error {
    error(sqlstate::FEATURE_NOT_SUPPORTED, format!("Kelir's SQL has no {what}"))
}

/// Fails for the first construct that is there. The parser accepts those of many dialects.
pub(super) fn refuse(constructs: &[(bool, &str)]) -> Result<()> {
    match constructs.iter().find(|(is_there, _)| *is_there) {
        Some((_, what)) => Err(unsupported(what)),
        None => Ok(()),
    }
}

pub(super) fn position_of_name(name: &ast::ObjectName) -> Option<Position> {
    Position::of(name.0.first()?.as_ident()?.span.start)
}

/// Where the last `SELECT` or `VALUES` of `body` starts.
pub(super) fn position_of_body(body: &ast::SetExpr) -> Option<Position> {
    match body {
        ast::SetExpr::Select(select) => Position::of(select.select_token.0.span.start),
        ast::SetExpr::Values(values) => Position::of(values.rows.first()?.opening_token.0.span.start),
        ast::SetExpr::Query(query) => position_of_body(&query.body),
        ast::SetExpr::SetOperation { right, .. } => position_of_body(right),
        _ => None,
    }
}

/// Where `expr` starts, or its first operand. The tree has positions only for names and literals.
pub(super) fn position_of(mut expr: &Expr) -> Option<Position> {
    loop {
        expr = match expr {
            Expr::Identifier(name) => return Position::of(name.span.start),
            Expr::CompoundIdentifier(names) => return Position::of(names.first()?.span.start),
            Expr::Value(value) | Expr::TypedString(ast::TypedString { value, .. }) => {
                return Position::of(value.span.start);
            }
            Expr::Function(call) => return position_of_name(&call.name),
            Expr::Case { case_token, .. } => return Position::of(case_token.0.span.start),
            Expr::Subquery(query) | Expr::Exists { subquery: query, .. } => {
                return position_of_body(&query.body);
            }
            Expr::Tuple(items) | Expr::Array(ast::Array { elem: items, .. }) => items.first()?,
            Expr::BinaryOp { left: first, .. }
            | Expr::AnyOp { left: first, .. }
            | Expr::AllOp { left: first, .. }
            | Expr::CompoundFieldAccess { root: first, .. }
            | Expr::AtTimeZone { timestamp: first, .. }
            | Expr::Interval(ast::Interval { value: first, .. })
            | Expr::UnaryOp { expr: first, .. }
            | Expr::Cast { expr: first, .. }
            | Expr::InList { expr: first, .. }
            | Expr::InSubquery { expr: first, .. }
            | Expr::Between { expr: first, .. }
            | Expr::Like { expr: first, .. }
            | Expr::ILike { expr: first, .. }
            | Expr::SimilarTo { expr: first, .. }
            | Expr::Extract { expr: first, .. }
            | Expr::Substring { expr: first, .. }
            | Expr::Trim { expr: first, .. }
            | Expr::Collate { expr: first, .. }
            | Expr::IsDistinctFrom(first, _)
            | Expr::IsNotDistinctFrom(first, _)
            | Expr::IsNull(first)
            | Expr::IsNotNull(first)
            | Expr::Nested(first) => first,
            _ => return None,
        };
    }
}

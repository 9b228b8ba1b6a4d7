//! The name that PostgreSQL gives to a column of the select list that has no alias.

use sqlparser::ast::{self, AccessExpr, Expr, SelectItem, SetExpr, TrimWhereField};

use crate::bind::normalized;
use crate::bind::types::short_name;

enum Name {
    /// That of a column or a function, which a cast around it keeps.
    Strong(String),
    /// That of a type or a construct.
    Weak(String),
}

pub(super) fn default_name(expr: &Expr) -> String {
    match name_of(expr) {
        Some(Name::Strong(name) | Name::Weak(name)) => name,
        None => "?column?".into(),
    }
}

fn strong_or(operand: Option<&Expr>, weak: String) -> Option<Name> {
    operand.and_then(name_of).filter(|name| matches!(name, Name::Strong(_))).or(Some(Name::Weak(weak)))
}

fn name_of(expr: &Expr) -> Option<Name> {
    let name = match expr {
        Expr::Identifier(name) => normalized(name),
        Expr::CompoundIdentifier(names) => normalized(names.last()?),
        Expr::Function(call) => normalized(call.name.0.last()?.as_ident()?),
        Expr::CompoundFieldAccess { root, access_chain } => {
            let field = access_chain.iter().rev().find_map(|step| match step {
                AccessExpr::Dot(field) => Some(field),
                AccessExpr::Subscript(_) => None,
            });
            return name_of(field.unwrap_or(root));
        }
        Expr::Nested(inner) | Expr::Collate { expr: inner, .. } => return name_of(inner),
        Expr::Cast { expr, data_type, .. } => return strong_or(Some(expr), short_name(data_type)),
        Expr::Case { else_result, .. } => return strong_or(else_result.as_deref(), "case".into()),
        Expr::TypedString(typed) => return Some(Name::Weak(short_name(&typed.data_type))),
        Expr::Interval(_) => return Some(Name::Weak("interval".into())),
        Expr::Subquery(query) => first_column(&query.body)?,
        Expr::Exists { negated: false, .. } => "exists".into(),
        Expr::Array(_) => "array".into(),
        Expr::Tuple(_) => "row".into(),
        Expr::Extract { .. } => "extract".into(),
        Expr::AtTimeZone { .. } => "timezone".into(),
        Expr::Position { .. } => "position".into(),
        Expr::Overlay { .. } => "overlay".into(),
        Expr::Substring { shorthand: true, .. } => "substr".into(),
        Expr::Substring { .. } => "substring".into(),
        Expr::Trim { trim_where: Some(TrimWhereField::Leading), .. } => "ltrim".into(),
        Expr::Trim { trim_where: Some(TrimWhereField::Trailing), .. } => "rtrim".into(),
        Expr::Trim { .. } => "btrim".into(),
        _ => return None,
    };
    Some(Name::Strong(name))
}

fn first_column(body: &ast::SetExpr) -> Option<String> {
    match body {
        SetExpr::Select(select) => match select.projection.first()? {
            SelectItem::UnnamedExpr(expr) => Some(default_name(expr)),
            SelectItem::ExprWithAlias { alias, .. } => Some(normalized(alias)),
            _ => None,
        },
        SetExpr::Query(query) => first_column(&query.body),
        SetExpr::SetOperation { left, .. } => first_column(left),
        SetExpr::Values(_) => Some("column1".into()),
        _ => None,
    }
}

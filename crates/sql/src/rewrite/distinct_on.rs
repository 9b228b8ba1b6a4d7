//! Writes `DISTINCT ON` as a filter on `row_number()`, which keeps whole rows and runs on every platform.
//!
//! ```text
//! SELECT DISTINCT ON (a) a, b FROM t ORDER BY a, c
//! => SELECT a, b FROM t QUALIFY row_number() OVER (PARTITION BY a ORDER BY a, c) = 1 ORDER BY a, c
//! ```
//!
//! A plain `DISTINCT` is left alone, and a query that has a `QUALIFY` of its own is refused.

use sqlparser::ast::{self, Distinct, Expr, OrderByExpr, Select, SelectItem};

use super::selects::{identifier, output};
use crate::{Error, Result};

/// The expression for a key of `ON` or `ORDER BY`, which may be the name or the position of an output column.
fn resolve_key(key: &Expr, items: &[SelectItem]) -> Result<Expr> {
    let Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(digits, _), .. }) = key else {
        return Ok(identifier(key).and_then(|name| output(items, name)).unwrap_or(key).clone());
    };
    let mut before_any_wildcard = items.iter().map_while(|item| match item {
        SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } => Some(expr),
        _ => None,
    });
    let found =
        digits.parse().ok().and_then(|position: usize| before_any_wildcard.nth(position.checked_sub(1)?));
    found
        .cloned()
        .ok_or_else(|| Error::Query(format!("DISTINCT ON finds no column {digits}: write its name")))
}

pub(super) fn rewrite(select: &mut Select, order: &mut [OrderByExpr]) -> Result<()> {
    let Some(Distinct::On(keys)) = select.distinct.take_if(|distinct| matches!(distinct, Distinct::On(_)))
    else {
        return Ok(());
    };
    if select.qualify.is_some() {
        return Err(Error::Query("DISTINCT ON cannot follow QUALIFY: put that in a subquery".into()));
    }
    let resolve_key = |key| resolve_key(key, &select.projection);
    let sorted = order.iter().map(|key| Ok(OrderByExpr { expr: resolve_key(&key.expr)?, ..key.clone() }));
    let window = ast::WindowSpec {
        window_name: None,
        partition_by: keys.iter().map(resolve_key).collect::<Result<_>>()?,
        order_by: sorted.collect::<Result<_>>()?,
        // The default is a range, which not every type of key can have.
        window_frame: Some(ast::WindowFrame {
            units: ast::WindowFrameUnits::Rows,
            start_bound: ast::WindowFrameBound::Preceding(None),
            end_bound: None,
        }),
    };
    let row_number = ast::Function {
        name: ast::Ident::new("row_number").into(),
        uses_odbc_syntax: false,
        parameters: ast::FunctionArguments::None,
        args: ast::FunctionArguments::None,
        filter: None,
        null_treatment: None,
        over: Some(ast::WindowType::WindowSpec(window)),
        within_group: Vec::new(),
    };
    select.qualify = Some(Expr::BinaryOp {
        left: Box::new(Expr::Function(row_number)),
        op: ast::BinaryOperator::Eq,
        right: Box::new(Expr::value(ast::Value::Number("1".into(), false))),
    });
    Ok(())
}

//! Helpers for the passes that rewrite a `SELECT` before it is planned.

use std::ops::ControlFlow;

use sqlparser::ast::{self, Expr, Ident, OrderByExpr, Select, SelectItem, SetExpr, VisitMut, VisitorMut};

use crate::{Error, Result};

/// The name as the planner reads it: in lower case, unless it is quoted.
pub(crate) fn normalized(name: &Ident) -> String {
    if name.quote_style.is_some() { name.value.clone() } else { name.value.to_ascii_lowercase() }
}

pub(crate) fn identifier(expr: &Expr) -> Option<&Ident> {
    if let Expr::Identifier(name) = expr { Some(name) } else { None }
}

/// The item of the select list that gives the column `name`. Those behind a `*` are not found.
pub(crate) fn output<'a>(items: &'a [SelectItem], name: &Ident) -> Option<&'a Expr> {
    items.iter().find_map(|item| {
        let (expr, own) = match item {
            SelectItem::ExprWithAlias { expr, alias } => (expr, alias),
            SelectItem::UnnamedExpr(expr @ Expr::CompoundIdentifier(parts)) => (expr, parts.last()?),
            SelectItem::UnnamedExpr(expr) => (expr, identifier(expr)?),
            _ => return None,
        };
        (normalized(own) == normalized(name)).then_some(expr)
    })
}

/// Calls `rewrite` once for each `SELECT`, inner ones first, with the keys of the `ORDER BY` that is its own.
pub(crate) fn rewrite_each(
    statement: &mut ast::Statement,
    rewrite: impl FnMut(&mut Select, &mut [OrderByExpr]) -> Result<()>,
) -> Result<()> {
    statement.visit(&mut EachSelect(rewrite)).break_value().map_or(Ok(()), Err)
}

struct EachSelect<F>(F);

impl<F: FnMut(&mut Select, &mut [OrderByExpr]) -> Result<()>> VisitorMut for EachSelect<F> {
    type Break = Error;

    fn post_visit_query(&mut self, query: &mut ast::Query) -> ControlFlow<Error> {
        let mut order = match query.order_by.as_mut().map(|order| &mut order.kind) {
            Some(ast::OrderByKind::Expressions(keys)) => &mut keys[..],
            _ => &mut [],
        };
        let mut bodies = vec![&mut *query.body];
        while let Some(body) = bodies.pop() {
            match body {
                SetExpr::SetOperation { left, right, .. } => {
                    order = &mut [];
                    bodies.extend([&mut **left, &mut **right]);
                }
                SetExpr::Select(select) => {
                    (self.0)(select, order).map_or_else(ControlFlow::Break, ControlFlow::Continue)?;
                }
                _ => {}
            }
        }
        ControlFlow::Continue(())
    }
}

/// Calls `rewrite` for each expression in `part`, inner ones first, but not for those of its subqueries.
pub(crate) fn rewrite_own_expressions(
    part: &mut impl VisitMut,
    rewrite: &mut dyn FnMut(&mut Expr) -> Result<()>,
) -> Result<()> {
    part.visit(&mut OwnExpressions { rewrite, subqueries: 0 }).break_value().map_or(Ok(()), Err)
}

struct OwnExpressions<'a> {
    rewrite: &'a mut dyn FnMut(&mut Expr) -> Result<()>,
    /// How many subqueries enclose the node being visited.
    subqueries: usize,
}

impl VisitorMut for OwnExpressions<'_> {
    type Break = Error;

    fn pre_visit_query(&mut self, _: &mut ast::Query) -> ControlFlow<Error> {
        self.subqueries += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut ast::Query) -> ControlFlow<Error> {
        self.subqueries -= 1;
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        if self.subqueries > 0 {
            return ControlFlow::Continue(());
        }
        (self.rewrite)(expr).map_or_else(ControlFlow::Break, ControlFlow::Continue)
    }
}

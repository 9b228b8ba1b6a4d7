//! Marking a statement's `USING` and `NATURAL` joins, and noting how the queries around them name columns.

use std::collections::HashSet;
use std::mem;
use std::ops::ControlFlow;

use datafusion_common::Column;
use sqlparser::ast::{self, SelectItem, TableFactor, TableWithJoins, VisitMut, VisitorMut};

use crate::limits::MAX_NESTING;
use crate::rewrite::selects::identifier;
use crate::{Error, Result};

/// The aliases of marked brackets, before the number of their scope. No table of a user has them.
pub(super) const JOIN_MARK: &str = "\0merged keys ";
pub(super) const FROM_MARK: &str = "\0item of from ";

/// What a `SELECT` names, in lower case, or a join in brackets with an alias.
#[derive(Debug, Default)]
pub(super) struct Scope {
    pub has_wildcard: bool,
    pub is_aliased_join: bool,
    /// Whether the scope can see the tables of an outer query.
    pub is_correlated: bool,
    /// The bare names in its subqueries and its `FROM`.
    pub bare_below: HashSet<String>,
    /// A table and its column, or `None` for `table.*`.
    qualified: HashSet<(String, Option<String>)>,
    has_marks: bool,
}

impl Scope {
    pub fn names_by_table(&self, column: &Column) -> bool {
        column.relation.as_ref().is_some_and(|table| {
            [None, Some(column.name.to_lowercase())]
                .into_iter()
                .any(|name| self.qualified.contains(&(table.table().to_lowercase(), name)))
        })
    }
}

/// The constraint of a join, if that is `USING` or `NATURAL`.
pub(super) fn using_constraint(operator: &mut ast::JoinOperator) -> Option<&mut ast::JoinConstraint> {
    use ast::JoinOperator::{FullOuter, Inner, Join, Left, LeftOuter, Right, RightOuter};
    let (Join(by) | Inner(by) | Left(by) | LeftOuter(by) | Right(by) | RightOuter(by) | FullOuter(by)) =
        operator
    else {
        return None;
    };
    matches!(by, ast::JoinConstraint::Using(_) | ast::JoinConstraint::Natural).then_some(by)
}

/// The number of the scope, if `table` is brackets with this `mark`.
pub(super) fn scope_of(table: &TableFactor, mark: &str) -> Option<usize> {
    let TableFactor::NestedJoin { alias: Some(alias), .. } = table else { return None };
    alias.name.value.strip_prefix(mark)?.parse().ok()
}

/// Marks the joins of `statement`. Without any there are no scopes.
pub(super) fn mark(statement: &mut ast::Statement) -> Result<Vec<Scope>> {
    let mut names = ScopeVisitor::default();
    match statement.visit(&mut names) {
        ControlFlow::Continue(()) => Ok(if names.joins > 0 { names.scopes } else { Vec::new() }),
        ControlFlow::Break(reason) => Err(Error::Query(format!("{reason}: write ON"))),
    }
}

#[derive(Default)]
struct ScopeVisitor {
    scopes: Vec<Scope>,
    /// The scopes that enclose the node being visited.
    open: Vec<usize>,
    /// For each open query, whether it is one `SELECT`, which then shares its scope with `ORDER BY`.
    are_single: Vec<bool>,
    /// How many expressions and lateral subqueries are around the visitor.
    correlating: usize,
    joins: usize,
}

fn lower(name: &ast::Ident) -> String {
    name.value.to_lowercase()
}

impl ScopeVisitor {
    fn open(&mut self, scope: Scope) {
        self.open.push(self.scopes.len());
        self.scopes.push(Scope { is_correlated: self.correlating > 0, ..scope });
    }

    fn position(&self) -> usize {
        self.open.last().copied().unwrap_or(0)
    }

    fn scope(&mut self) -> &mut Scope {
        let position = self.position();
        &mut self.scopes[position]
    }

    fn note_qualified(&mut self, parts: &[&ast::Ident]) {
        for &scope in &self.open {
            let pairs = parts.windows(2).map(|pair| (lower(pair[0]), Some(lower(pair[1]))));
            self.scopes[scope].qualified.extend(pairs);
        }
    }

    fn bracket(&self, from: &mut TableWithJoins, mark: &str) {
        let empty = TableFactor::TableFunction { expr: ast::Expr::value(ast::Value::Null), alias: None };
        let relation = mem::replace(&mut from.relation, empty);
        let table_with_joins = Box::new(TableWithJoins { relation, joins: mem::take(&mut from.joins) });
        let name = format!("{mark}{}", self.position()).as_str().into();
        let alias = ast::TableAlias { explicit: true, name, columns: Vec::new(), at: None };
        from.relation = TableFactor::NestedJoin { table_with_joins, alias: Some(alias) };
    }

    fn mark_joins(&mut self, from: &mut TableWithJoins) -> ControlFlow<String> {
        for mut join in mem::take(&mut from.joins) {
            let is_using = using_constraint(&mut join.join_operator).is_some();
            from.joins.push(join);
            if is_using {
                self.joins += 1;
                if self.joins > MAX_NESTING {
                    let reason = format!("a statement has at most {MAX_NESTING} joins with USING or NATURAL");
                    return ControlFlow::Break(reason);
                }
                self.scope().has_marks = true;
                self.bracket(from, JOIN_MARK);
            }
        }
        ControlFlow::Continue(())
    }
}

impl VisitorMut for ScopeVisitor {
    type Break = String;

    fn pre_visit_query(&mut self, query: &mut ast::Query) -> ControlFlow<String> {
        for step in &mut query.pipe_operators {
            if let ast::PipeOperator::Join(join) = step
                && using_constraint(&mut join.join_operator).is_some()
            {
                return ControlFlow::Break("a join after |> cannot have USING or NATURAL".to_owned());
            }
        }
        self.are_single.push(matches!(*query.body, ast::SetExpr::Select(_)));
        self.open(Scope::default());
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut ast::Query) -> ControlFlow<String> {
        self.are_single.pop();
        self.open.pop();
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, _: &mut ast::Select) -> ControlFlow<String> {
        if self.are_single.last() != Some(&true) {
            self.open(Scope::default());
        }
        ControlFlow::Continue(())
    }

    fn post_visit_select(&mut self, select: &mut ast::Select) -> ControlFlow<String> {
        let scope = self.scope();
        for item in &select.projection {
            match item {
                SelectItem::Wildcard(_) => scope.has_wildcard = true,
                SelectItem::QualifiedWildcard(ast::SelectItemQualifiedWildcardKind::ObjectName(name), _) => {
                    let table = name.0.last().and_then(ast::ObjectNamePart::as_ident);
                    scope.qualified.extend(table.map(|table| (lower(table), None)));
                }
                _ => {}
            }
        }
        ast::visit_expressions(&select.from, |expr| {
            scope.bare_below.extend(identifier(expr).map(lower));
            ControlFlow::<String>::Continue(())
        })?;
        select.from.iter_mut().try_for_each(|from| self.mark_joins(from))?;
        if self.scope().has_marks {
            select.from.iter_mut().for_each(|from| self.bracket(from, FROM_MARK));
        }
        if self.are_single.last() != Some(&true) {
            self.open.pop();
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut ast::Expr) -> ControlFlow<String> {
        self.correlating += 1;
        match expr {
            ast::Expr::Identifier(name) => {
                for &outer in self.open.iter().rev().skip(1) {
                    self.scopes[outer].bare_below.insert(lower(name));
                }
            }
            ast::Expr::CompoundIdentifier(parts) => self.note_qualified(&parts.iter().collect::<Vec<_>>()),
            ast::Expr::CompoundFieldAccess { root, access_chain } => {
                let fields = access_chain.iter().map_while(|access| match access {
                    ast::AccessExpr::Dot(field) => identifier(field),
                    ast::AccessExpr::Subscript(_) => None,
                });
                self.note_qualified(&identifier(root).into_iter().chain(fields).collect::<Vec<_>>());
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, _: &mut ast::Expr) -> ControlFlow<String> {
        self.correlating -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<String> {
        match table {
            TableFactor::Derived { lateral: true, .. } => self.correlating += 1,
            TableFactor::NestedJoin { alias: Some(_), .. } => {
                self.open(Scope { has_wildcard: true, is_aliased_join: true, ..Scope::default() });
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn post_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<String> {
        match table {
            TableFactor::Derived { lateral: true, .. } => self.correlating -= 1,
            TableFactor::NestedJoin { table_with_joins, alias } => {
                self.mark_joins(table_with_joins)?;
                if alias.is_some() {
                    self.open.pop();
                }
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }
}

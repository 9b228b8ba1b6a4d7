//! Marking a statement's `USING` and `NATURAL` joins, and noting how the queries around them name columns.

use std::collections::HashSet;
use std::mem;
use std::ops::ControlFlow;

use datafusion_common::Column;
use datafusion_expr::JoinType;
use sqlparser::ast::{self, SelectItem, TableFactor, TableWithJoins, VisitMut, VisitorMut};

use crate::sql::depth::MAX_NESTING;
use crate::{Error, Result};

/// The alias of the brackets, before the number of their scope. No table of a user has it.
const MARK: &str = "\0merged keys ";

/// What a query names, in lower case, also in the subqueries that can see its tables.
#[derive(Debug, Default)]
pub(super) struct Scope {
    pub joins: usize,
    pub has_wildcard: bool,
    pub bare: HashSet<String>,
    /// The bare names of `HAVING`, `QUALIFY` and subqueries, which can also mean an alias or an outer column.
    pub contested: HashSet<String>,
    /// A table and its column, or `None` for `table.*`.
    qualified: HashSet<(String, Option<String>)>,
}

impl Scope {
    fn has(&self, column: &Column, name: Option<String>) -> bool {
        let table = column.relation.as_ref().map(|table| table.table().to_lowercase());
        table.is_some_and(|table| self.qualified.contains(&(table, name)))
    }

    pub fn names_all_of_table(&self, column: &Column) -> bool {
        self.has(column, None)
    }

    pub fn names_by_table(&self, column: &Column) -> bool {
        self.names_all_of_table(column) || self.has(column, Some(column.name.to_lowercase()))
    }
}

#[derive(Debug, Default)]
pub(super) struct Names {
    scopes: Vec<Scope>,
    /// The name of each table in any `FROM`, as often as it stands there.
    tables: Vec<String>,
    /// The scopes of the queries around the visitor.
    open: Vec<usize>,
    /// How many expressions and lateral subqueries are around it.
    correlating: usize,
    /// How many of the open queries are inside those.
    correlated: usize,
}

/// The kind of a join that merges keys, and whether it is `NATURAL`.
pub(super) fn merging(operator: &ast::JoinOperator) -> Option<(JoinType, bool)> {
    use ast::JoinOperator::{FullOuter, Inner, Join, Left, LeftOuter, Right, RightOuter};
    let (kind, constraint) = match operator {
        Join(by) | Inner(by) => (JoinType::Inner, by),
        Left(by) | LeftOuter(by) => (JoinType::Left, by),
        Right(by) | RightOuter(by) => (JoinType::Right, by),
        FullOuter(by) => (JoinType::Full, by),
        _ => return None,
    };
    match constraint {
        ast::JoinConstraint::Using(_) => Some((kind, false)),
        ast::JoinConstraint::Natural => Some((kind, true)),
        _ => None,
    }
}

fn lower(name: &ast::Ident) -> String {
    name.value.to_lowercase()
}

fn last_part(name: &ast::ObjectName) -> Option<&ast::Ident> {
    name.0.last()?.as_ident()
}

fn identifier(expr: &ast::Expr) -> Option<&ast::Ident> {
    if let ast::Expr::Identifier(name) = expr { Some(name) } else { None }
}

impl Names {
    /// Marks the joins of `statement`.
    pub fn of(statement: &mut ast::Statement) -> Result<Self> {
        let mut found = Self { scopes: vec![Scope::default()], ..Self::default() };
        match statement.visit(&mut found) {
            ControlFlow::Continue(()) => Ok(found),
            ControlFlow::Break(reason) => Err(Error::Query(format!("{reason}: write ON"))),
        }
    }

    /// Of the join in the brackets that have this alias, if it is a mark.
    pub fn scope_of(&self, alias: &ast::TableAlias) -> Option<&Scope> {
        self.scopes.get(alias.name.value.strip_prefix(MARK)?.parse::<usize>().ok()?)
    }

    /// Whether a `*` may stand for the columns of another table with the name of this column's.
    pub fn has_namesake_under_wildcard(&self, column: &Column) -> bool {
        let own = column.relation.as_ref().map(|table| table.table().to_lowercase());
        self.tables.iter().filter(|&table| Some(table) == own.as_ref()).count() > 1
            && self.scopes.iter().any(|scope| scope.has_wildcard)
    }

    fn position(&self) -> usize {
        self.open.last().copied().unwrap_or(0)
    }

    fn scope(&mut self) -> &mut Scope {
        let position = self.position();
        &mut self.scopes[position]
    }

    fn open_scope(&mut self) {
        if self.correlating > 0 {
            self.correlated += 1;
            self.open.push(self.position());
        } else {
            self.open.push(self.scopes.len());
            self.scopes.push(Scope::default());
        }
    }

    fn close_scope(&mut self) {
        self.correlated -= usize::from(self.correlating > 0);
        self.open.pop();
    }

    fn note_qualified(&mut self, parts: &[&ast::Ident]) {
        self.scope().qualified.extend(parts.windows(2).map(|pair| (lower(pair[0]), Some(lower(pair[1])))));
    }

    fn mark(&mut self, from: &mut TableWithJoins) -> ControlFlow<String> {
        for join in mem::take(&mut from.joins) {
            let is_merging = merging(&join.join_operator).is_some();
            from.joins.push(join);
            if is_merging {
                self.scope().joins += 1;
                if self.scopes.iter().map(|scope| scope.joins).sum::<usize>() > MAX_NESTING {
                    let reason = format!("a statement has at most {MAX_NESTING} joins with USING or NATURAL");
                    return ControlFlow::Break(reason);
                }
                let vacant =
                    TableFactor::TableFunction { expr: ast::Expr::value(ast::Value::Null), alias: None };
                let relation = mem::replace(&mut from.relation, vacant);
                let table_with_joins =
                    Box::new(TableWithJoins { relation, joins: mem::take(&mut from.joins) });
                let alias = ast::TableAlias {
                    explicit: true,
                    name: format!("{MARK}{}", self.position()).as_str().into(),
                    columns: Vec::new(),
                    at: None,
                };
                from.relation = TableFactor::NestedJoin { table_with_joins, alias: Some(alias) };
            }
        }
        ControlFlow::Continue(())
    }
}

impl VisitorMut for Names {
    type Break = String;

    fn pre_visit_query(&mut self, query: &mut ast::Query) -> ControlFlow<String> {
        let merges = |step: &_| matches!(step, ast::PipeOperator::Join(join) if merging(&join.join_operator).is_some());
        if query.pipe_operators.iter().any(merges) {
            return ControlFlow::Break("a join after |> cannot have USING or NATURAL".to_owned());
        }
        self.open_scope();
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut ast::Query) -> ControlFlow<String> {
        self.close_scope();
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut ast::Expr) -> ControlFlow<String> {
        self.correlating += 1;
        match expr {
            ast::Expr::Identifier(name) => {
                let contested = (self.correlated > 0).then(|| lower(name));
                self.scope().contested.extend(contested);
                self.scope().bare.insert(lower(name));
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

    fn post_visit_select(&mut self, select: &mut ast::Select) -> ControlFlow<String> {
        let scope = self.scope();
        scope.has_wildcard |= select.projection.is_empty();
        for item in &select.projection {
            match item {
                SelectItem::Wildcard(_) => scope.has_wildcard = true,
                SelectItem::QualifiedWildcard(ast::SelectItemQualifiedWildcardKind::ObjectName(name), _) => {
                    scope.qualified.extend(last_part(name).map(|table| (lower(table), None)));
                }
                _ => {}
            }
        }
        for condition in [&select.having, &select.qualify] {
            ast::visit_expressions(condition, |expr| {
                scope.contested.extend(identifier(expr).map(lower));
                ControlFlow::<String>::Continue(())
            })?;
        }
        select.from.iter_mut().try_for_each(|from| self.mark(from))
    }

    fn pre_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<String> {
        let name = match &*table {
            TableFactor::Table { name, alias: None, .. } => last_part(name),
            TableFactor::Table { alias, .. }
            | TableFactor::Derived { alias, .. }
            | TableFactor::NestedJoin { alias, .. }
            | TableFactor::UNNEST { alias, .. } => alias.as_ref().map(|alias| &alias.name),
            _ => None,
        };
        self.tables.extend(name.map(lower));
        match table {
            TableFactor::Derived { lateral: true, .. } => self.correlating += 1,
            // The alias hides the tables inside, and gives all their columns.
            TableFactor::NestedJoin { alias: Some(_), .. } => {
                self.open.push(self.scopes.len());
                self.scopes.push(Scope { has_wildcard: true, ..Scope::default() });
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn post_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<String> {
        match table {
            TableFactor::Derived { lateral: true, .. } => self.correlating -= 1,
            TableFactor::NestedJoin { table_with_joins, alias } => {
                self.mark(table_with_joins)?;
                self.open.pop_if(|_| alias.is_some());
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }
}

//! Finds the tables and the unknown functions that a query names.

use std::ops::ControlFlow;

use datafusion_common::TableReference;
use sqlparser::ast::{self, TableFactor, Visit, Visitor};

use super::{FunctionName, TableName, unsupported};
use crate::bind::{USUAL_SCHEMAS, normalized};
use crate::{Dialect, Error, Position, Result, sqlstate};

/// The parts of a name, each in lower case unless it is quoted.
pub(super) fn name_parts(name: &ast::ObjectName) -> Vec<String> {
    name.0.iter().filter_map(ast::ObjectNamePart::as_ident).map(normalized).collect()
}

fn position_of(name: &ast::ObjectName) -> Option<Position> {
    Position::of(name.0.first()?.as_ident()?.span.start)
}

pub(super) fn table_name(name: &ast::ObjectName) -> Result<TableName> {
    let position = position_of(name);
    if name.0.iter().filter_map(ast::ObjectNamePart::as_ident).any(|part| part.quote_style == Some('\'')) {
        return Err(unsupported("a file is only read in FROM, and written by COPY … TO"));
    }
    let reference = match name_parts(name).as_slice() {
        [table] => TableReference::bare(table.as_str()),
        [server, table] => TableReference::partial(server.as_str(), table.as_str()),
        [server, schema, table] => TableReference::full(server.as_str(), schema.as_str(), table.as_str()),
        _ => {
            let message = format!("{name} is no name of a table: write at most SERVER.SCHEMA.TABLE");
            return Err(Error::Query(message).with_sqlstate(sqlstate::SYNTAX_ERROR).with_position(position));
        }
    };
    Ok(TableName { reference, position })
}

/// Each name once, in the order of the text.
#[derive(Default)]
pub(super) struct References {
    pub tables: Vec<TableName>,
    pub functions: Vec<FunctionName>,
}

impl References {
    /// Fails if a write is nested in the query.
    pub fn of(query: &ast::Query, dialect: &Dialect) -> Result<Self> {
        let mut finder = Finder { dialect, scopes: Vec::new(), found: Self::default() };
        query.visit(&mut finder).break_value().map_or(Ok(finder.found), Err)
    }
}

/// The CTEs of one query.
struct Scope {
    names: Vec<String>,
    /// How many of them are in scope. A CTE sees those before it, or under `RECURSIVE` all.
    visible: usize,
}

struct Finder<'a> {
    dialect: &'a Dialect,
    scopes: Vec<Scope>,
    found: References,
}

impl Finder<'_> {
    fn is_cte(&self, reference: &TableReference) -> bool {
        let mut visible = self.scopes.iter().flat_map(|scope| scope.names.iter().take(scope.visible));
        reference.schema().is_none() && visible.any(|name| name == reference.table())
    }

    fn add_table(&mut self, name: &ast::ObjectName) -> Result<()> {
        let table = table_name(name)?;
        let is_listed = self.found.tables.iter().any(|known| known.reference == table.reference);
        if !is_listed && !self.is_cte(&table.reference) {
            self.found.tables.push(table);
        }
        Ok(())
    }

    fn add_function(&mut self, written: &ast::ObjectName) {
        let parts = name_parts(written);
        let is_known = match &parts[..] {
            [name] => self.dialect.knows_function(name),
            [schema, name] => USUAL_SCHEMAS.contains(&schema.as_str()) && self.dialect.knows_function(name),
            _ => false,
        };
        if is_known {
            return;
        }
        let name = parts.join(".");
        if self.found.functions.iter().all(|known| known.name != name) {
            self.found.functions.push(FunctionName { name, position: position_of(written) });
        }
    }
}

impl Visitor for Finder<'_> {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &ast::Query) -> ControlFlow<Error> {
        let ctes = query.with.iter().flat_map(|with| &with.cte_tables);
        let names: Vec<String> = ctes.map(|cte| normalized(&cte.alias.name)).collect();
        let is_recursive = query.with.as_ref().is_some_and(|with| with.recursive);
        self.scopes.push(Scope { visible: if is_recursive { names.len() } else { 0 }, names });
        ControlFlow::Continue(())
    }

    /// The first subqueries of a query are its CTEs, so each one that ends brings the next name into scope.
    fn post_visit_query(&mut self, _: &ast::Query) -> ControlFlow<Error> {
        self.scopes.pop();
        if let Some(outer) = self.scopes.last_mut() {
            outer.visible += 1;
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &ast::Select) -> ControlFlow<Error> {
        match select.into {
            Some(_) => {
                ControlFlow::Break(unsupported("INTO is allowed only in the first SELECT of a statement"))
            }
            None => ControlFlow::Continue(()),
        }
    }

    fn pre_visit_statement(&mut self, _: &ast::Statement) -> ControlFlow<Error> {
        ControlFlow::Break(unsupported("a query cannot hold INSERT, UPDATE, DELETE or MERGE"))
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<Error> {
        match factor {
            TableFactor::Table { name, args: None, .. } => {
                return self.add_table(name).map_or_else(ControlFlow::Break, ControlFlow::Continue);
            }
            TableFactor::Table { name, .. } | TableFactor::Function { name, .. } => self.add_function(name),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &ast::Expr) -> ControlFlow<Error> {
        if let ast::Expr::Function(call) = expr {
            self.add_function(&call.name);
        }
        ControlFlow::Continue(())
    }
}

//! Takes the calls of plugins' table functions out of a statement.
//!
//! A call may have to open a file or a connection, and DataFusion's planner cannot wait. So each call is replaced by
//! the name of a table, which the caller opens before planning as it does any other:
//!
//! ```text
//! FROM series(1, 3)    =>    FROM "series()#1" AS series
//! ```
//!
//! A call of a name that no plugin has added is left alone.

use std::ops::ControlFlow;

use sqlparser::ast::{self, FunctionArg, FunctionArgExpr, Ident, TableFactor, VisitMut, VisitorMut};

use crate::rewrite::selects::normalized;
use crate::{Dialect, Error, Position, Result, sqlstate};

pub(crate) struct Call {
    pub function: String,
    pub arguments: Vec<ast::Expr>,
    /// The name that has taken the place of the call.
    pub table: String,
    pub position: Option<Position>,
}

/// Replaces each call. The same statement always gets the same names.
pub(crate) fn extract(statement: &mut ast::Statement, dialect: &Dialect) -> Result<Vec<Call>> {
    let mut extraction = Extraction { dialect, calls: Vec::new() };
    match statement.visit(&mut extraction) {
        ControlFlow::Continue(()) => Ok(extraction.calls),
        ControlFlow::Break(error) => Err(error),
    }
}

struct Extraction<'a> {
    dialect: &'a Dialect,
    calls: Vec<Call>,
}

impl Extraction<'_> {
    fn replace(&mut self, factor: &mut TableFactor) -> Result<()> {
        let TableFactor::Table { name, alias, args, with_ordinality, .. } = factor else { return Ok(()) };
        let [ast::ObjectNamePart::Identifier(written)] = &name.0[..] else { return Ok(()) };
        let function = normalized(written);
        let position = Position::of(written.span.start);
        if !self.dialect.table_functions.contains(&function) {
            return Ok(());
        }
        let Some(call) = args.take() else { return Ok(()) };
        let unsupported = |what: &str| {
            Error::Query(format!("the table function {function} cannot have {what}"))
                .with_sqlstate(sqlstate::FEATURE_NOT_SUPPORTED)
                .with_position(position)
        };
        if *with_ordinality || call.settings.is_some() {
            return Err(unsupported("WITH ORDINALITY or SETTINGS"));
        }
        let mut arguments = Vec::new();
        for argument in call.args {
            let FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) = argument else {
                return Err(unsupported("* or a named argument"));
            };
            arguments.push(expr);
        }
        let table = format!("{function}()#{}", self.calls.len() + 1);
        *name = Ident::with_quote('"', &table).into();
        if alias.is_none() {
            let name = Ident::with_quote('"', &function);
            *alias = Some(ast::TableAlias { explicit: true, name, columns: Vec::new(), at: None });
        }
        self.calls.push(Call { function, arguments, table, position });
        Ok(())
    }
}

impl VisitorMut for Extraction<'_> {
    type Break = Error;

    fn pre_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<Error> {
        self.replace(factor).map_or_else(ControlFlow::Break, ControlFlow::Continue)
    }
}

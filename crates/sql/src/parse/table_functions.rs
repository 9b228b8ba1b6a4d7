//! Takes the calls of plugins' table functions out of a query.
//!
//! A call may have to open a file or a connection, and the binder cannot wait. So each call is replaced by the name
//! of a table, which the caller opens before planning as it does any other. A file's name is a call of `read`:
//!
//! ```text
//! FROM series(1, 3)        =>    FROM "series()#1" AS series
//! FROM 'data/parks.gpkg'   =>    FROM "read()#2" AS parks
//! ```
//!
//! A call of a name that no plugin has added is left alone.

use std::ops::ControlFlow;

use sqlparser::ast::{self, FunctionArg, FunctionArgExpr, Ident, TableFactor, VisitMut, VisitorMut};

use crate::bind::normalized;
use crate::{Dialect, Error, Position, Result, sqlstate};

/// The table function that `FROM 'path'` calls.
const FILE_READER: &str = "read";

pub(crate) struct Call {
    pub function: String,
    /// Each with its name, if it has one.
    pub arguments: Vec<(Option<String>, ast::Expr)>,
    /// The name that has taken the place of the call.
    pub table: String,
    pub position: Option<Position>,
}

/// Replaces each call.
pub(crate) fn extract(query: &mut ast::Query, dialect: &Dialect) -> Result<Vec<Call>> {
    let mut extraction = Extraction { dialect, calls: Vec::new() };
    match query.visit(&mut extraction) {
        ControlFlow::Continue(()) => Ok(extraction.calls),
        ControlFlow::Break(error) => Err(error),
    }
}

/// `parks` for `data/Parks.csv.gz`. Nothing is kept of an address's password or query.
fn file_stem(path: &str) -> String {
    let path = if path.contains("://") { path.split('?').next().unwrap_or(path) } else { path };
    let name = path.rsplit(['/', '\\', '@']).find(|part| !part.is_empty()).unwrap_or(path);
    name.split('.').find(|part| !part.is_empty()).unwrap_or(FILE_READER).to_ascii_lowercase()
}

/// The name and the value of an argument. `None` for one that is no expression, such as `*`.
fn name_and_value(argument: FunctionArg) -> Option<(Option<String>, ast::Expr)> {
    match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) => Some((None, value)),
        FunctionArg::Named { name, arg: FunctionArgExpr::Expr(value), .. }
        | FunctionArg::ExprNamed {
            name: ast::Expr::Identifier(name),
            arg: FunctionArgExpr::Expr(value),
            ..
        } => Some((Some(normalized(&name)), value)),
        _ => None,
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
        let position = Position::of(written.span.start);
        let is_file = written.quote_style == Some('\'') && args.is_none();
        let function = if is_file { FILE_READER.to_owned() } else { normalized(written) };
        let unsupported = |what: &str| {
            Error::Query(format!("the table function {function} cannot have {what}"))
                .with_sqlstate(sqlstate::FEATURE_NOT_SUPPORTED)
                .with_position(position)
        };
        let is_known = self.dialect.table_functions.contains(&function);
        if is_file && !is_known {
            return Err(Error::missing_plugin("files", "a file's name in FROM"));
        }
        let (arguments, default_alias) = if is_file {
            let path = ast::Expr::value(ast::Value::SingleQuotedString(written.value.clone()));
            (vec![(None, path)], file_stem(&written.value))
        } else if is_known && let Some(call) = args.take() {
            let arguments: Option<Vec<_>> = call.args.into_iter().map(name_and_value).collect();
            (arguments.ok_or_else(|| unsupported("* as an argument"))?, function.clone())
        } else {
            return Ok(());
        };
        if *with_ordinality {
            return Err(unsupported("WITH ORDINALITY"));
        }
        let table = format!("{function}()#{}", self.calls.len() + 1);
        *name = Ident::with_quote('"', &table).into();
        if alias.is_none() {
            let name = Ident::with_quote('"', default_alias);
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

//! The front end's entry points: splitting a text into statements, and planning one.
//!
//! A statement is an [`Action`] and at most one query. This crate plans the query, and the caller carries out the
//! action on its rows.

mod action;
mod classify;
mod copy;
mod create;
mod insert;
mod references;
mod server_sql;
mod settings;
mod tokens;

use std::collections::HashMap;

use datafusion_common::{ScalarValue, TableReference};
use datafusion_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use sqlparser::ast;
use sqlparser::tokenizer::{Token, TokenWithSpan};

pub use self::action::{
    Action, ColumnDefinition, ConflictKey, ConflictUpdate, CopyOptions, IndexDefinition, NewTable, OnConflict,
};
use self::references::References;
use crate::bind::{self, Routine};
use crate::limits::check_chains;
use crate::parse::{is_significant, parameters, parse, plugin_statements, table_functions, tokenize};
use crate::{Error, PluginStatement, Position, Result, Session, sqlstate};

/// One statement of a text.
pub enum Statement {
    /// A built-in statement.
    Sql(Box<SqlStatement>),
    /// A statement that a plugin carries out.
    Plugin(PluginStatement),
}

/// Where a statement is in its text.
#[derive(Debug, Clone, Copy)]
pub struct StatementPlace {
    /// Counted from 1. `None` for the only statement of a text.
    number: Option<usize>,
    start: Option<Position>,
}

impl StatementPlace {
    /// In a text of several statements, `error` with this one's number, and at its start unless it has a position.
    pub fn locate(&self, error: Error) -> Error {
        let Some(number) = self.number else { return error };
        let position = error.position().or(self.start);
        error.map_message(|message| format!("statement {number}: {message}")).with_position(position)
    }
}

/// Parses all statements of `text`, without the empty ones.
pub fn split(text: &str, session: &dyn Session) -> Result<Vec<(Statement, StatementPlace)>> {
    let tokens = tokenize(text)?;
    let parts: Vec<_> = tokens
        .split(|token| token.token == Token::SemiColon)
        .filter(|part| part.iter().any(is_significant))
        .collect();
    let mut statements = Vec::new();
    for (i, part) in parts.iter().enumerate() {
        let first = part.iter().find(|token| is_significant(token));
        let place = StatementPlace {
            number: (parts.len() > 1).then_some(i + 1),
            start: first.and_then(|token| Position::of(token.span.start)),
        };
        statements.push((parse_statement(part, session).map_err(|error| place.locate(error))?, place));
    }
    Ok(statements)
}

fn parse_statement(tokens: &[TokenWithSpan], session: &dyn Session) -> Result<Statement> {
    if let Some(statement) = plugin_statements::recognize(tokens, session)? {
        return Ok(Statement::Plugin(statement));
    }
    check_chains(tokens)?;
    parameters::check(tokens, session.parameters())?;
    let (tokens, clauses) = tokens::adapt(tokens);
    let mut parts = classify::classify(parse(tokens, session)?, clauses, session)?;
    let mut calls = Vec::new();
    let mut references = References::default();
    if let Some(query) = &mut parts.query {
        calls = table_functions::extract(query, session.dialect())?;
        references = References::of(query, session.dialect())?;
        references.tables.retain(|table| calls.iter().all(|call| call.table != table.reference.table()));
    }
    Ok(Statement::Sql(Box::new(SqlStatement { parts, calls, references })))
}

/// A statement, taken apart.
struct Parts {
    action: Action,
    query: Option<Box<ast::Query>>,
    /// New names for the first columns of the query.
    column_names: Vec<String>,
}

impl Parts {
    fn new(action: Action, query: Option<Box<ast::Query>>) -> Self {
        Self { action, query, column_names: Vec::new() }
    }
}

/// A built-in statement whose syntax is valid.
pub struct SqlStatement {
    parts: Parts,
    calls: Vec<table_functions::Call>,
    references: References,
}

/// What must be opened before a statement can be planned.
#[derive(Debug)]
pub struct Dependencies {
    /// The tables and views that its query reads, without its CTEs.
    pub tables: Vec<TableName>,
    /// Its calls of plugins' table functions.
    pub calls: Vec<TableCall>,
    /// The functions that it calls and the dialect lacks, which a server may have.
    pub functions: Vec<FunctionName>,
}

/// A table that a statement names.
#[derive(Debug, Clone)]
pub struct TableName {
    /// The name, with its unquoted parts in lower case.
    pub reference: TableReference,
    /// Where the name is first written.
    pub position: Option<Position>,
}

/// A function that a statement calls.
#[derive(Debug, Clone)]
pub struct FunctionName {
    /// The parts of the name with dots between them, each in lower case unless it is quoted.
    pub name: String,
    /// Where the name is first written.
    pub position: Option<Position>,
}

/// A call of a plugin's table function.
#[derive(Debug)]
pub struct TableCall {
    /// The function's name, in lower case.
    pub function: String,
    /// The values of its positional arguments.
    pub arguments: Vec<ScalarValue>,
    /// The name and the value of each argument that is written `name => value`.
    pub named_arguments: Vec<(String, ScalarValue)>,
    /// The key under which [`SqlStatement::plan`] expects its result.
    pub key: String,
    /// Where the call is written.
    pub position: Option<Position>,
}

impl SqlStatement {
    /// What the statement does.
    pub fn action(&self) -> &Action {
        &self.parts.action
    }

    /// The tables that it reads, and then those that it creates, changes or drops.
    pub fn tables(&self) -> impl Iterator<Item = &TableName> {
        self.references.tables.iter().chain(self.action().targets())
    }

    /// Lists what its query reads.
    pub fn dependencies(&self, session: &dyn Session) -> Result<Dependencies> {
        Ok(Dependencies {
            tables: self.references.tables.clone(),
            calls: self.calls.iter().map(|call| evaluate_arguments(call, session)).collect::<Result<_>>()?,
            functions: self.references.functions.clone(),
        })
    }

    /// Plans its query. `tables` has a plan for each table and call among its [dependencies](Self::dependencies), by
    /// key, and `routines` has the overloads of those functions that a server has.
    pub fn plan(
        &self,
        tables: &HashMap<String, LogicalPlan>,
        routines: &HashMap<String, Vec<Routine>>,
        session: &dyn Session,
    ) -> Result<LogicalPlan> {
        let query = self.parts.query.as_ref().ok_or_else(|| Error::internal("the statement has no query"))?;
        rename_columns(bind::query(query, tables, routines, session)?, &self.parts.column_names)
    }
}

fn rename_columns(plan: LogicalPlan, names: &[String]) -> Result<LogicalPlan> {
    if names.is_empty() {
        return Ok(plan);
    }
    let columns = plan.schema().columns();
    if names.len() > columns.len() {
        let message = format!("{} column names are given, but the query has {}", names.len(), columns.len());
        return Err(Error::Query(message).with_sqlstate(sqlstate::SYNTAX_ERROR));
    }
    let renamed = columns.into_iter().enumerate().map(|(i, column)| {
        let name = names.get(i).unwrap_or(&column.name).clone();
        Expr::Column(column).alias(name)
    });
    Ok(LogicalPlanBuilder::from(plan).project(renamed)?.build()?)
}

fn evaluate_arguments(call: &table_functions::Call, session: &dyn Session) -> Result<TableCall> {
    let function = call.function.clone();
    let mut arguments = Vec::new();
    let mut named_arguments = Vec::new();
    for (name, expr) in &call.arguments {
        let value = bind::constant(expr, session)?.ok_or_else(|| {
            Error::Query(format!("the arguments of the table function {function} must be constants"))
                .with_position(call.position)
        })?;
        match name {
            Some(name) => named_arguments.push((name.clone(), value)),
            None => arguments.push(value),
        }
    }
    Ok(TableCall { function, arguments, named_arguments, key: call.table.clone(), position: call.position })
}

/// The error for valid SQL that Kelir does not run.
fn unsupported(message: impl Into<String>) -> Error {
    Error::Query(message.into()).with_sqlstate(sqlstate::FEATURE_NOT_SUPPORTED)
}

/// The tree of a query of Kelir's own, whose one `SELECT` is then edited by `change`.
fn query_from_template(
    text: &str,
    session: &dyn Session,
    change: impl FnOnce(&mut ast::Select),
) -> Result<Box<ast::Query>> {
    if let ast::Statement::Query(mut query) = parse(tokenize(text)?, session)?
        && let ast::SetExpr::Select(select) = &mut *query.body
    {
        change(select);
        return Ok(query);
    }
    Err(Error::internal(format!("{text} is no SELECT")))
}

//! The front end's entry points: splitting a text into statements, and planning one.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use datafusion_common::{ScalarValue, TableReference};
use datafusion_expr::{DdlStatement, LogicalPlan};
use datafusion_sql::parser::Statement as DataFusionStatement;
use datafusion_sql::planner::object_name_to_table_reference;
use datafusion_sql::resolve::resolve_table_references;
use sqlparser::ast;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::limits::check_chains;
use crate::optimizer::fold_constant;
use crate::parse::{is_significant, parameters, parse, plugin_statements, table_functions, tokenize};
use crate::plan::{CaseFolding, plan};
use crate::{Error, PluginStatement, Position, Result, Session};

/// One statement of a text.
pub enum Statement {
    /// A query, `CREATE VIEW` or `DROP VIEW`. Its syntax has not been checked yet.
    Sql(SqlStatement),
    /// A statement that a plugin carries out.
    Plugin(PluginStatement),
}

/// The statements of `text`, without the empty ones.
pub fn split(text: &str, session: &dyn Session) -> Result<Vec<Statement>> {
    let mut statements = Vec::new();
    for tokens in tokenize(text)?.split(|token| token.token == Token::SemiColon) {
        if !tokens.iter().any(is_significant) {
            continue;
        }
        if let Some(statement) = plugin_statements::recognize(tokens, session)? {
            statements.push(Statement::Plugin(statement));
            continue;
        }
        check_chains(tokens)?;
        parameters::check(tokens, session.parameters())?;
        statements.push(Statement::Sql(SqlStatement { tokens: tokens.to_vec() }));
    }
    Ok(statements)
}

/// A statement that this crate plans.
///
/// The statement is kept as tokens and parsed for each step, because the names of its tables' columns decide how
/// quoted names are read.
pub struct SqlStatement {
    tokens: Vec<TokenWithSpan>,
}

/// What must be opened before a statement can be planned.
#[derive(Debug)]
pub struct Dependencies {
    /// The tables and views that the statement names, without its CTEs.
    pub tables: Vec<TableName>,
    /// Its calls of table functions.
    pub calls: Vec<TableCall>,
    /// The [key](crate::table_key) of the view that it creates. That view is among the tables, and need not exist.
    pub created_view: Option<String>,
}

/// A table that a statement names.
#[derive(Debug)]
pub struct TableName {
    /// The name, with its unquoted parts in lower case.
    pub reference: TableReference,
    /// Where the name is first written.
    pub position: Option<Position>,
}

/// A call of a plugin's table function.
#[derive(Debug)]
pub struct TableCall {
    /// The function's name, in lower case.
    pub function: String,
    /// The values of its arguments.
    pub arguments: Vec<ScalarValue>,
    /// The key under which [`SqlStatement::plan`] expects its result.
    pub key: String,
    /// Where the call is written.
    pub position: Option<Position>,
}

/// What a statement asks for.
#[derive(Debug)]
pub enum Planned {
    /// The rows of a plan.
    Query(LogicalPlan),
    /// `CREATE VIEW`.
    CreateView {
        /// The view's name.
        name: String,
        /// Its query.
        plan: LogicalPlan,
        /// Whether it may replace another of that name.
        or_replace: bool,
    },
    /// `DROP VIEW`.
    DropView {
        /// The view's name.
        name: TableReference,
        /// Whether the view may be missing.
        if_exists: bool,
    },
}

impl SqlStatement {
    /// Parses the statement, and lists what it reads.
    pub fn dependencies(&self, session: &dyn Session) -> Result<Dependencies> {
        let mut statement = parse(self.tokens.clone(), session)?;
        let mut calls = Vec::new();
        for call in table_functions::extract(&mut statement, session.dialect())? {
            calls.push(evaluate_arguments(call, session)?);
        }
        let created_view = match &statement {
            ast::Statement::CreateView(view) => Some(view.name.to_string().replace('"', "").to_lowercase()),
            _ => None,
        };
        let mut tables = table_names(statement)?;
        tables.retain(|table| calls.iter().all(|call| call.key != table.reference.table()));
        Ok(Dependencies { tables, calls, created_view })
    }

    /// Plans the statement. `tables` has a plan for each of its [dependencies](Self::dependencies), by key.
    pub fn plan(&self, tables: HashMap<String, LogicalPlan>, session: &dyn Session) -> Result<Planned> {
        let (folding, tables) = CaseFolding::fold(tables, &self.tokens)?;
        let mut statement = parse(folding.fold_tokens(&self.tokens), session)?;
        table_functions::extract(&mut statement, session.dialect())?;
        Ok(match plan(statement, &self.tokens, tables, session)? {
            LogicalPlan::Ddl(DdlStatement::CreateView(view)) => Planned::CreateView {
                name: view.name.to_string(),
                or_replace: view.or_replace,
                plan: folding.restore(Arc::unwrap_or_clone(view.input))?,
            },
            LogicalPlan::Ddl(DdlStatement::DropView(view)) => {
                Planned::DropView { name: view.name, if_exists: view.if_exists }
            }
            query => Planned::Query(folding.restore(query)?),
        })
    }
}

fn table_names(statement: ast::Statement) -> Result<Vec<TableName>> {
    let mut positions = HashMap::new();
    let _ = ast::visit_relations(&statement, |name| {
        if let Ok(reference) = object_name_to_table_reference(name.clone(), true)
            && let Some(first) = name.0.first().and_then(ast::ObjectNamePart::as_ident)
            && let Some(position) = Position::of(first.span.start)
        {
            positions.entry(reference).or_insert(position);
        }
        ControlFlow::<()>::Continue(())
    });
    let statement = DataFusionStatement::Statement(Box::new(statement));
    let (references, _ctes) = resolve_table_references(&statement, true)?;
    let located =
        |reference: TableReference| TableName { position: positions.get(&reference).copied(), reference };
    Ok(references.into_iter().map(located).collect())
}

fn evaluate_arguments(call: table_functions::Call, session: &dyn Session) -> Result<TableCall> {
    let table_functions::Call { function, arguments: expressions, table, position } = call;
    let mut arguments = Vec::new();
    for expr in expressions {
        let value = constant_value(expr, session)?.ok_or_else(|| {
            Error::Query(format!("the arguments of the table function {function} must be constants"))
                .with_position(position)
        })?;
        arguments.push(value);
    }
    Ok(TableCall { function, arguments, key: table, position })
}

/// Plans `SELECT expr` over no tables, so that `expr` means what it would anywhere else.
fn constant_value(expr: ast::Expr, session: &dyn Session) -> Result<Option<ScalarValue>> {
    let mut statement = parse(tokenize("SELECT NULL")?, session)?;
    if let ast::Statement::Query(query) = &mut statement
        && let ast::SetExpr::Select(select) = &mut *query.body
    {
        select.projection = vec![ast::SelectItem::UnnamedExpr(expr)];
    }
    Ok(plan(statement, &[], HashMap::new(), session)?.expressions().first().and_then(fold_constant))
}

//! From the syntax tree of a statement to its action and its query. What Kelir does not run is refused here.

use sqlparser::ast::{self, ObjectType, SetExpr, Statement};

use super::references::table_name;
use super::tokens::RemovedClauses;
use super::{Action, Parts, copy, create, insert, settings, unsupported};
use crate::bind::normalized;
use crate::{Error, Result, Session, sqlstate};

/// Options of `EXPLAIN` that select details of PostgreSQL's plans. Kelir's plans always have the same details.
const IGNORED_EXPLAIN_OPTIONS: [&str; 7] =
    ["verbose", "costs", "settings", "buffers", "wal", "timing", "summary"];

pub(super) fn classify(
    statement: Statement,
    clauses: RemovedClauses,
    session: &dyn Session,
) -> Result<Parts> {
    let action = match statement {
        Statement::Query(query) => return classify_query(query),
        Statement::CreateView(view) => return create::view(view),
        Statement::CreateTable(table) => return create::table(table, clauses, session),
        Statement::Insert(statement) => return insert::classify(statement),
        Statement::Copy { source, to: true, target, options, legacy_options, .. } => {
            return copy::classify(source, target, &options, &legacy_options, session);
        }
        Statement::Explain { analyze, statement, format, options, .. } => {
            let Statement::Query(query) = *statement else {
                return Err(unsupported("EXPLAIN takes only a query: give it the statement's SELECT"));
            };
            return Ok(Parts::new(explain(analyze, format, &options.unwrap_or_default())?, Some(query)));
        }
        Statement::CreateIndex(index) => create::index(&index)?,
        Statement::Drop {
            object_type: kind @ (ObjectType::Table | ObjectType::View),
            names,
            if_exists,
            cascade,
            ..
        } => {
            let names = names.iter().map(table_name).collect::<Result<_>>()?;
            Action::Drop { names, are_views: kind == ObjectType::View, if_exists, cascade }
        }
        Statement::Analyze(analyze) => {
            Action::Analyze(analyze.table_name.as_ref().map(table_name).transpose()?)
        }
        Statement::StartTransaction { modes, statements, .. } if statements.is_empty() => begin(&modes)?,
        Statement::Set(setting) => settings::classify(&setting)?,
        Statement::Commit { chain: false, .. } => Action::Commit,
        Statement::Rollback { chain: false, savepoint: None } => Action::Rollback,
        other => return Err(refusal(&other, &clauses.first_word)),
    };
    Ok(Parts::new(action, None))
}

/// The message has only the first word of the statement, since the rest may hold a password.
fn refusal(statement: &Statement, first_word: &str) -> Error {
    let help = match statement {
        Statement::Copy { .. } => "; to load a file, write INSERT INTO t SELECT * FROM 'file'",
        Statement::Truncate(_) | Statement::Delete(_) => {
            "; to replace a table's rows, drop it and create it again in one transaction, or write in the mode replace"
        }
        Statement::Update(_) => "; to change rows on a server, write INSERT … ON CONFLICT DO UPDATE",
        _ => "",
    };
    unsupported(format!(
        "Kelir runs queries, CREATE and DROP of tables and views, INSERT, COPY TO, EXPLAIN and transactions, \
         but not this {first_word} statement{help}"
    ))
}

/// `WITH … INSERT` and `SELECT … INTO` are parsed as queries.
fn classify_query(mut query: Box<ast::Query>) -> Result<Parts> {
    if let SetExpr::Insert(Statement::Insert(statement)) = &mut *query.body
        && let Some(source) = &mut statement.source
        && source.with.is_none()
    {
        source.with = query.with.take();
        return insert::classify(statement.clone());
    }
    let mut first = &mut *query.body;
    while let SetExpr::SetOperation { left, .. } = first {
        first = &mut **left;
    }
    let into = if let SetExpr::Select(select) = first { select.into.take() } else { None };
    let action = match into {
        Some(into) => Action::CreateTable(create::new_table(&into.name, into.temporary)?),
        None => Action::Query,
    };
    Ok(Parts::new(action, Some(query)))
}

fn explain(
    mut analyze: bool,
    format: Option<ast::AnalyzeFormatKind>,
    options: &[ast::UtilityOption],
) -> Result<Action> {
    use ast::AnalyzeFormatKind::{Assignment, Keyword};
    let mut format = format.map(|(Keyword(format) | Assignment(format))| format.to_string().to_lowercase());
    for option in options {
        let name = normalized(&option.name);
        let value = option.arg.as_ref().map(|value| value.to_string().trim_matches('\'').to_lowercase());
        match (name.as_str(), value.as_deref()) {
            ("analyze" | "analyse", None | Some("true" | "on" | "1")) => analyze = true,
            ("analyze" | "analyse", Some("false" | "off" | "0")) => analyze = false,
            ("format", Some(value)) => format = Some(value.to_owned()),
            (name, _) if IGNORED_EXPLAIN_OPTIONS.contains(&name) => {}
            _ => {
                let message = format!("EXPLAIN has no option {option}");
                return Err(Error::Query(message).with_sqlstate(sqlstate::SYNTAX_ERROR));
            }
        }
    }
    match format.as_deref() {
        None | Some("text") => Ok(Action::Explain { analyze, as_json: false }),
        Some("json") => Ok(Action::Explain { analyze, as_json: true }),
        Some(other) => Err(unsupported(format!("EXPLAIN has the formats text and json, but not {other}"))),
    }
}

fn begin(modes: &[ast::TransactionMode]) -> Result<Action> {
    let is_default = |mode: &&ast::TransactionMode| {
        matches!(
            mode,
            ast::TransactionMode::AccessMode(ast::TransactionAccessMode::ReadWrite)
                | ast::TransactionMode::IsolationLevel(ast::TransactionIsolationLevel::ReadCommitted)
        )
    };
    match modes.iter().find(|mode| !is_default(mode)) {
        Some(mode) => {
            Err(unsupported(format!("a transaction is always READ COMMITTED, and cannot be {mode}")))
        }
        None => Ok(Action::Begin),
    }
}

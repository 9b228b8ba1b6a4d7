//! `CREATE VIEW`, `CREATE TABLE` and `CREATE INDEX`.

use sqlparser::ast::{self, ColumnOption, CreateTableOptions, Expr, OnCommit};

use super::references::{name_parts, table_name};
use super::server_sql::type_name;
use super::tokens::RemovedClauses;
use super::{Action, ColumnDefinition, IndexDefinition, NewTable, Parts, query_from_template, unsupported};
use crate::bind::normalized;
use crate::{Error, Result, Session, sqlstate};

pub(super) fn view(view: ast::CreateView) -> Result<Parts> {
    let name = table_name(&view.name)?;
    if view.materialized {
        return Err(unsupported("there are no materialized views: write CREATE TABLE … AS"));
    }
    if name.reference.schema().is_some() {
        let message = "a view is kept here, not on a server: give it a name without a dot";
        return Err(unsupported(message).with_position(name.position));
    }
    Ok(Parts {
        action: Action::CreateView { name, or_replace: view.or_replace },
        query: Some(view.query),
        column_names: view.columns.iter().map(|column| normalized(&column.name)).collect(),
    })
}

/// A table with all rows of a query, and no options.
pub(super) fn new_table(name: &ast::ObjectName, is_temporary: bool) -> Result<NewTable> {
    let name = table_name(name)?;
    if is_temporary && name.reference.schema().is_some() {
        let message = "a temporary table is held here, not on a server: give it a name without a dot";
        return Err(unsupported(message).with_position(name.position));
    }
    Ok(NewTable {
        name,
        if_not_exists: false,
        columns: Vec::new(),
        has_rows: true,
        is_dropped_on_commit: false,
    })
}

pub(super) fn table(
    create: ast::CreateTable,
    clauses: RemovedClauses,
    session: &dyn Session,
) -> Result<Parts> {
    check_clauses(&create)?;
    let mut table = new_table(&create.name, create.temporary)?;
    table.if_not_exists = create.if_not_exists;
    table.is_dropped_on_commit = create.on_commit == Some(OnCommit::Drop);
    table.has_rows = create.query.is_some() && !clauses.has_no_data;
    for column in &create.columns {
        table.columns.push(ColumnDefinition {
            name: normalized(&column.name),
            type_name: type_name(&column.data_type)?,
        });
    }
    let query = match (create.query, create.columns.is_empty()) {
        (Some(query), true) => query,
        (None, false) => query_from_template("SELECT NULL", session, |select| {
            select.projection = create.columns.into_iter().map(typed_null).collect();
        })?,
        _ => {
            let message = "CREATE TABLE takes either columns with their types, or AS and a query";
            return Err(Error::Query(message.into()).with_sqlstate(sqlstate::SYNTAX_ERROR));
        }
    };
    Ok(Parts { action: Action::CreateTable(table), query: Some(query), column_names: clauses.column_names })
}

fn check_clauses(create: &ast::CreateTable) -> Result<()> {
    let mut column_options = create.columns.iter().flat_map(|column| &column.options);
    let has_column_constraints = column_options.any(|option| option.option != ColumnOption::Null);
    let clauses = [
        (has_column_constraints || !create.constraints.is_empty(), "constraints or defaults"),
        (create.or_replace, "OR REPLACE"),
        (create.external || create.location.is_some(), "EXTERNAL"),
        (create.like.is_some() || create.clone.is_some(), "LIKE"),
        (create.inherits.is_some(), "INHERITS"),
        (create.partition_by.is_some() || create.partition_of.is_some(), "partitions"),
        (create.table_options != CreateTableOptions::None, "storage options"),
        (create.on_commit == Some(OnCommit::DeleteRows), "ON COMMIT DELETE ROWS"),
        (create.on_commit.is_some() && !create.temporary, "ON COMMIT without TEMP"),
    ];
    match clauses.into_iter().find(|(is_present, _)| *is_present) {
        Some((_, clause)) => Err(unsupported(format!("CREATE TABLE cannot have {clause}"))),
        None => Ok(()),
    }
}

/// `CAST(NULL AS type) AS name`.
fn typed_null(column: ast::ColumnDef) -> ast::SelectItem {
    let expr = Expr::Cast {
        kind: ast::CastKind::Cast,
        expr: Box::new(Expr::value(ast::Value::Null)),
        data_type: column.data_type,
        array: false,
        format: None,
    };
    ast::SelectItem::ExprWithAlias { expr, alias: column.name }
}

pub(super) fn index(create: &ast::CreateIndex) -> Result<Action> {
    let has_options = create.predicate.is_some()
        || create.nulls_distinct.is_some()
        || !create.include.is_empty()
        || !create.with.is_empty()
        || !create.index_options.is_empty();
    let index = IndexDefinition {
        name: create.name.as_ref().and_then(|name| name_parts(name).pop()),
        method: create.using.as_ref().map(|method| method.to_string().to_lowercase()),
        columns: if has_options { None } else { create.columns.iter().map(plain_column).collect() },
        is_unique: create.unique,
        if_not_exists: create.if_not_exists,
    };
    Ok(Action::CreateIndex { table: table_name(&create.table_name)?, index })
}

fn plain_column(key: &ast::IndexColumn) -> Option<String> {
    let order = &key.column.options;
    let is_plain = key.operator_class.is_none() && order.asc != Some(false) && order.nulls_first.is_none();
    match &key.column.expr {
        Expr::Identifier(name) if is_plain => Some(normalized(name)),
        _ => None,
    }
}

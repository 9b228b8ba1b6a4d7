//! `INSERT`, with its `ON CONFLICT` clause.

use sqlparser::ast::{self, AssignmentTarget, ConflictTarget, OnConflictAction, OnInsert};

use super::references::{name_parts, table_name};
use super::server_sql::ExpressionWriter;
use super::{Action, ConflictKey, ConflictUpdate, OnConflict, Parts, unsupported};
use crate::bind::normalized;
use crate::{Error, Result, sqlstate};

pub(super) fn classify(insert: ast::Insert) -> Result<Parts> {
    if insert.returning.is_some() || insert.output.is_some() {
        return Err(unsupported("INSERT cannot have RETURNING: read the table in the next statement"));
    }
    let is_standard = insert.or.is_none()
        && !insert.overwrite
        && insert.partitioned.is_none()
        && !matches!(insert.on, Some(OnInsert::DuplicateKeyUpdate(_)));
    let (ast::TableObject::TableName(name), Some(query), true) = (&insert.table, insert.source, is_standard)
    else {
        return Err(unsupported("write INSERT INTO table [(columns)], and then a query or VALUES"));
    };
    let table = table_name(name)?;
    let mut columns: Vec<String> = Vec::new();
    for column in &insert.columns {
        let column = simple_name(column)?;
        if columns.contains(&column) {
            let message = format!("the column {column} is named twice");
            return Err(Error::Query(message).with_sqlstate(sqlstate::DUPLICATE_COLUMN));
        }
        columns.push(column);
    }
    let row_name = match &insert.table_alias {
        Some(alias) => normalized(&alias.alias),
        None => table.reference.table().to_owned(),
    };
    let on_conflict = match &insert.on {
        Some(OnInsert::OnConflict(clause)) => Some(on_conflict(clause, &row_name)?),
        _ => None,
    };
    Ok(Parts::new(Action::Insert { table, columns, on_conflict }, Some(query)))
}

fn simple_name(name: &ast::ObjectName) -> Result<String> {
    match <[String; 1]>::try_from(name_parts(name)) {
        Ok([only]) => Ok(only),
        Err(_) => Err(unsupported(format!("INSERT needs a name without a dot in place of {name}"))),
    }
}

/// `row_name` is what the clause calls the row that is in the table.
fn on_conflict(clause: &ast::OnConflict, row_name: &str) -> Result<OnConflict> {
    let key = match &clause.conflict_target {
        None => ConflictKey::Any,
        Some(ConflictTarget::Columns(columns)) => {
            ConflictKey::Columns(columns.iter().map(normalized).collect())
        }
        Some(ConflictTarget::OnConstraint(name)) => ConflictKey::Constraint(simple_name(name)?),
    };
    let update = match &clause.action {
        OnConflictAction::DoNothing => None,
        OnConflictAction::DoUpdate(update) => Some(conflict_update(update, row_name)?),
    };
    Ok(OnConflict { key, update })
}

fn conflict_update(update: &ast::DoUpdate, row_name: &str) -> Result<ConflictUpdate> {
    let mut writer = ExpressionWriter { row_name, columns: Vec::new(), functions: Vec::new() };
    let mut assignments = Vec::new();
    for assignment in &update.assignments {
        match (&assignment.target, &assignment.value) {
            (AssignmentTarget::ColumnName(column), value) => {
                assignments.push((simple_name(column)?, writer.assigned_value(value)?));
            }
            (AssignmentTarget::Tuple(columns), ast::Expr::Tuple(values)) if columns.len() == values.len() => {
                for (column, value) in columns.iter().zip(values) {
                    assignments.push((simple_name(column)?, writer.assigned_value(value)?));
                }
            }
            _ => return Err(unsupported("SET (a, b) needs a list with a value for each column")),
        }
    }
    let condition = update.selection.as_ref().map(|condition| writer.write(condition)).transpose()?;
    Ok(ConflictUpdate { assignments, condition, columns: writer.columns, functions: writer.functions })
}

//! Converts the rows of an `INSERT` to the columns of a table that is held here, by PostgreSQL's assignment casts.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch, new_null_array};
use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion_expr::{Expr, cast};
use futures::StreamExt;
use kelir_functions::{CastFunction, Type, can_cast};
use kelir_sql::{Statement, did_you_mean, sqlstate};

use super::held::HeldTable;
use crate::builder::Frame;
use crate::runtime::{BatchStream, batch_of, conform};
use crate::{Error, Result};

/// The batches to add to `table`, and its schema from then on: a column with no CRS takes that of its first rows.
///
/// The columns of `rows` go to those in `names`, or else to the first ones. The others are NULL.
pub(super) async fn rows_for_table(
    rows: Frame,
    table: &HeldTable,
    names: &[String],
) -> Result<(SchemaRef, BatchStream)> {
    let targets = target_columns(table, names, rows.plan().schema().fields().len())?;
    let rows = cast_to_declared_types(rows, table, &targets)?;
    let given = rows.schema()?;
    let mut values = Vec::new();
    let mut fields: Vec<Field> = table.schema.fields().iter().map(|field| field.as_ref().clone()).collect();
    for (i, (column, &target)) in rows.plan().schema().columns().into_iter().zip(&targets).enumerate() {
        let field = given.field(i);
        values.push(assign(Expr::Column(column), field, table.schema.field(target))?.alias(format!("c{i}")));
        if is_plugin_type(field) {
            fields[target].set_metadata(field.metadata().clone());
        }
    }
    let schema = merged_schema(table, Schema::new(fields), &rows)?;
    let wanted = schema.clone();
    let batches = rows.select(values)?.stream().await?.map(move |batch| arrange(&batch?, &targets, &wanted));
    Ok((schema, batches.boxed()))
}

/// The position in the table of each of the `count` given columns.
fn target_columns(table: &HeldTable, names: &[String], count: usize) -> Result<Vec<usize>> {
    let known: Vec<&str> = table.schema.fields().iter().map(|field| field.name().as_str()).collect();
    if count > known.len() {
        let message =
            format!("INSERT has values for {count} columns, but {} has {}", table.name, known.len());
        return Err(Error::Query(message).with_sqlstate(sqlstate::SYNTAX_ERROR));
    }
    if names.is_empty() {
        return Ok((0..count).collect());
    }
    let position = |name: &String| {
        let exact = known.iter().position(|column| *column == name.as_str());
        exact.or_else(|| known.iter().position(|column| column.eq_ignore_ascii_case(name))).ok_or_else(|| {
            let help = did_you_mean(name, known.iter().copied());
            Error::Query(format!("the table {} has no column {name}{help}", table.name))
                .with_sqlstate(sqlstate::UNDEFINED_COLUMN)
        })
    };
    names.iter().map(position).collect()
}

fn is_plugin_type(field: &Field) -> bool {
    matches!(Type::of_field(field), Type::Other(_))
}

/// The `n` of a type that is declared as `char(n)` or `varchar(n)`.
fn declared_length(type_name: &str) -> Option<u32> {
    if ["char", "character"].iter().any(|name| type_name.eq_ignore_ascii_case(name)) {
        return Some(1);
    }
    type_name.split_once('(')?.1.strip_suffix(')')?.parse().ok()
}

/// The SQL that gives `value` the declared type of the column at `target`, if its Arrow type does not say enough.
fn declared_cast(value: &str, table: &HeldTable, target: usize) -> Result<Option<String>> {
    let field = table.schema.field(target);
    let own = Type::of_field(field);
    let declared = table.declared_types.get(target);
    let length = declared.and_then(|type_name| declared_length(type_name));
    Ok(match (&own, declared, length) {
        (Type::Other(_), Some(type_name), _) => Some(format!("CAST({value} AS {type_name})")),
        (Type::Text | Type::Bpchar, Some(type_name), Some(length)) => {
            Some(format!(r#"CAST("within length"(CAST({value} AS text), {length}) AS {type_name})"#))
        }
        (Type::Bpchar, Some(_), None) => None,
        _ if own.contains(&|part| *part == Type::Bpchar) => {
            let message = format!(
                "the length to which the column {} is padded is not known: create {} with its columns' types",
                field.name(),
                table.name
            );
            return Err(Error::Query(message).with_sqlstate(sqlstate::FEATURE_NOT_SUPPORTED));
        }
        _ => None,
    })
}

/// Only SQL can reach the casts to a plugin's type, such as that from text to geometry, and those to a length.
fn cast_to_declared_types(rows: Frame, table: &HeldTable, targets: &[usize]) -> Result<Frame> {
    let mut numbered = Vec::new();
    let mut values = Vec::new();
    let mut has_casts = false;
    for (i, (column, &target)) in rows.plan().schema().columns().into_iter().zip(targets).enumerate() {
        let name = format!("c{i}");
        numbered.push(Expr::Column(column).alias(&name));
        let converted = declared_cast(&name, table, target)?;
        has_casts |= converted.is_some();
        values.push(format!("{} AS {name}", converted.as_ref().unwrap_or(&name)));
    }
    if !has_casts {
        return Ok(rows);
    }
    let context = rows.context().clone();
    let tables = HashMap::from([("given".to_owned(), rows.select(numbered)?.plan().clone())]);
    match kelir_sql::split(&format!("SELECT {} FROM given", values.join(", ")), &context)?.as_slice() {
        [(Statement::Sql(select), _)] => {
            Ok(Frame::new(&context, select.plan(&tables, &HashMap::new(), &context)?))
        }
        _ => Err(Error::internal("a list of casts is no query")),
    }
}

/// Whether PostgreSQL converts on assignment. Any text counts as a quoted literal, which stands for every type.
fn is_assignable(from: &Type, to: &Type) -> bool {
    use Type::*;
    match (from, to) {
        (Unknown | Text, _) => true,
        (Other(from), Other(to)) => from.data_type() == to.data_type(),
        (Other(_), _) => false,
        (_, Text | Citext | Bpchar) | (Json | Jsonb, Json | Jsonb) | (Record(_), Record(_)) => true,
        (Date | Timestamp | TimestampTz, Date | Timestamp | TimestampTz) => true,
        (Timestamp | TimestampTz | Interval, Time) | (Time, Interval) => true,
        (Array(from), Array(to)) => is_assignable(from, to),
        _ => from == to || (from.is_number() && to.is_number()),
    }
}

fn mismatch(column: &str) -> Error {
    Error::Query(format!("the value for the column {column} has another type than the column: cast it"))
        .with_sqlstate(sqlstate::DATATYPE_MISMATCH)
}

fn assign(value: Expr, given: &Field, target: &Field) -> Result<Expr> {
    let from = Type::of_field(given);
    let to = Type::of_field(target);
    if !is_assignable(&from, &to) {
        return Err(mismatch(target.name()));
    }
    if from == to || from == Type::Unknown || matches!(to, Type::Other(_)) {
        return Ok(value);
    }
    if can_cast(&from, &to) {
        return Ok(CastFunction::new(from, to, false).call(value));
    }
    Ok(cast(value, to.data_type()))
}

/// The plugins decide whether two kinds of column go together, as they do for a union.
fn merged_schema(table: &HeldTable, given: Schema, rows: &Frame) -> Result<SchemaRef> {
    if given.fields() == table.schema.fields() {
        return Ok(table.schema.clone());
    }
    let old = Frame::new(rows.context(), table.scan()?);
    let new = Frame::new(rows.context(), table.with_schema(Arc::new(given)).scan()?);
    let united = old.union(new)?.schema()?;
    let merged = table.schema.fields().iter().zip(united.fields()).map(|(old, united)| {
        let metadata = if is_plugin_type(old) { united.metadata() } else { old.metadata() };
        old.as_ref().clone().with_metadata(metadata.clone())
    });
    Ok(Arc::new(Schema::new(merged.collect::<Vec<_>>())))
}

/// `batch` with each column at its position in `targets`.
fn arrange(batch: &RecordBatch, targets: &[usize], schema: &SchemaRef) -> Result<RecordBatch> {
    let count = batch.num_rows();
    let mut columns: Vec<ArrayRef> =
        schema.fields().iter().map(|field| new_null_array(field.data_type(), count)).collect();
    for (i, &target) in targets.iter().enumerate() {
        let field = schema.field(target);
        let values = batch.column(i);
        if values.logical_null_count() == count {
            continue;
        }
        // A NULL is text too, so only the values tell whether text was given for a plugin's type.
        if is_plugin_type(field) && values.data_type().is_string() {
            return Err(mismatch(field.name()));
        }
        let conformed = conform(batch.project(&[i])?, &Arc::new(schema.project(&[target])?))?;
        columns[target] = conformed.column(0).clone();
    }
    batch_of(schema, columns, count)
}

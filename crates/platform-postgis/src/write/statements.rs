//! The SQL that moves a query's rows into a table.

use kelir_core::{Error, Result};

use super::effects::Effects;
use super::location::Location;
use super::operator::Write;
use super::sequences::Sequence;
use super::target::Column;
use super::{WriteMode, conflict};
use crate::connection::SessionSettings;
use crate::generate::quoted;
use crate::{Relation, Sql, Value};

pub(super) fn column_list<'a>(columns: impl IntoIterator<Item = &'a Column>) -> String {
    columns.into_iter().map(|column| quoted(&column.name)).collect::<Vec<_>>().join(", ")
}

pub(super) fn key_of(columns: &[Column], write: &Write, keys: &[String]) -> String {
    let in_key = write.fields.iter().zip(columns).filter(|(field, _)| keys.contains(field.name()));
    column_list(in_key.map(|(_, column)| column))
}

/// The query, with each value as its column holds it. They are named `c0`, `c1` and so on.
pub(super) fn select_for(columns: &[Column], write: &Write, rows: Relation) -> Result<Sql> {
    let mut values = Vec::new();
    for ((column, value), field) in columns.iter().zip(rows.columns()).zip(&write.fields) {
        let sql = if column.is_generated { Sql::text("NULL") } else { column.filled_with(value, field)? };
        values.push(Value::plain(sql));
    }
    Ok(rows.project(values).select())
}

/// Stands in the error by which an upsert refuses to change the result's column at `position`.
fn marker(position: usize) -> String {
    format!("<fixed column {position}>")
}

/// The statement that fills a table that is there.
pub(super) struct Insert<'a> {
    pub write: &'a Write,
    pub location: &'a Location,
    pub columns: &'a [Column],
    pub effects: &'a Effects,
    pub sequences: &'a [Sequence],
    /// Whether it also deletes the old rows. In one statement, the query can read them, and other
    /// tables can go on referring to the keys that come back.
    pub deletes: bool,
}

impl Insert<'_> {
    /// Builds the statement. Its one row holds the number of rows written, and then the last key for each
    /// sequence.
    ///
    /// The server runs a part of `WITH` when it is first read, so the `CASE` sets their order: the whole
    /// query under Kelir's settings, the return to the session's own, the deletion, and the insert with
    /// its defaults and triggers.
    pub fn statement(&self, select: &Sql, own: &SessionSettings) -> Result<Sql> {
        let mut parts = Vec::new();
        let mut steps = "WHEN (SELECT own FROM settings) IS NULL THEN NULL".to_owned();
        if self.deletes {
            parts.push(format!("gone AS (DELETE FROM {} RETURNING 1)", self.location.only()));
            steps.push_str(" WHEN (SELECT count(*) FROM gone) < 0 THEN NULL");
        }
        parts.push(format!("written AS ({} RETURNING 1)", self.insert()));
        let mut outputs = vec![format!("CASE {steps} ELSE (SELECT count(*) FROM written) END")];
        outputs.extend(self.sequences.iter().map(|sequence| format!("({})", sequence.last_key_in("given"))));
        let rest = Sql::text(format!("{} SELECT {}", parts.join(", "), outputs.join(", ")));
        let template = "WITH given AS MATERIALIZED ({0}), settings AS MATERIALIZED \
            (SELECT {1} AS own FROM (SELECT count(*) FROM given) counted(n) WHERE n >= 0), {2}";
        Ok(Sql::fill(template, &[select, &own.restoring_all()?, &rest]))
    }

    /// The columns that get a value, with their positions in the result.
    fn filled(&self) -> Vec<(usize, &Column)> {
        self.columns.iter().enumerate().filter(|(_, column)| !column.is_generated).collect()
    }

    fn insert(&self) -> String {
        let filled = self.filled();
        let names = column_list(filled.iter().map(|(_, column)| *column));
        let names = if filled.is_empty() { names } else { format!("({names})") };
        let values: Vec<_> = filled.iter().map(|(i, _)| format!("c{i}")).collect();
        let conflict = match &self.write.mode {
            WriteMode::Upsert(keys) => self.on_conflict(keys),
            _ => self.write.on_conflict().map(conflict::clause).unwrap_or_default(),
        };
        // Without it the server refuses a value for a column that is GENERATED ALWAYS, as an INSERT expects.
        let overriding = if self.write.insert.is_some() { "" } else { "OVERRIDING SYSTEM VALUE " };
        format!(
            "INSERT INTO {} AS existing {names} {overriding}SELECT {} FROM given{conflict}",
            self.location.name,
            values.join(", ")
        )
    }

    fn on_conflict(&self, keys: &[String]) -> String {
        let mut assignments = Vec::new();
        let mut refusals = String::new();
        for (i, column) in self.filled() {
            let name = quoted(&column.name);
            if !column.is_identity {
                assignments.push(format!("{name} = excluded.{name}"));
            }
            if self.why_immutable(column).is_some() {
                // A failing cast is the only way to raise an error, and one of a constant would fail at planning.
                refusals += &format!(
                    "WHEN existing.{name}::text COLLATE \"C\" IS DISTINCT FROM excluded.{name}::text \
                     THEN ('{}' || (existing.{name} IS NULL))::bool ",
                    marker(i)
                );
            }
        }
        let updates = !assignments.is_empty();
        if !updates {
            // `DO NOTHING` would skip the refusals. This is never carried out.
            assignments
                .extend(self.columns.first().map(|column| format!("{} = DEFAULT", quoted(&column.name))));
        }
        let condition = if refusals.is_empty() {
            updates.to_string()
        } else {
            format!("CASE {refusals}ELSE {updates} END")
        };
        let key = key_of(self.columns, self.write, keys);
        format!(" ON CONFLICT ({key}) DO UPDATE SET {} WHERE {condition}", assignments.join(", "))
    }

    /// Why an upsert must leave the values of `column` as they are, if it must.
    fn why_immutable(&self, column: &Column) -> Option<String> {
        match self.effects.cascades_to(&column.name) {
            Some(other) => Some(format!("and so other rows in {other}, by its foreign key")),
            None if column.is_identity => Some("which is GENERATED ALWAYS AS IDENTITY".to_owned()),
            None => None,
        }
    }

    /// The server's `error` about this statement, in the terms of the write.
    pub fn explain(&self, error: Error) -> Error {
        let message = error.to_string();
        for (i, column) in self.filled() {
            if message.contains(&marker(i))
                && let Some(reason) = self.why_immutable(column)
            {
                return Error::Query(format!(
                    "the upsert would change the column {} of {}, {reason}: keep its values, or leave it out of the result",
                    column.name, self.write.table
                ));
            }
        }
        match error {
            Error::Engine(cause) if cause.contains("ON CONFLICT") => Error::Engine(format!(
                "{cause}; an upsert needs a unique index on its key, and each key once in the result"
            )),
            other => other,
        }
    }
}

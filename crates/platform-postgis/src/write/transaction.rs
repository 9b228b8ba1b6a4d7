//! The transaction that writes a table.

use kelir_core::Result;
use tokio_postgres::Row;
use tokio_postgres::types::{FromSql, Type};

use super::location::Location;
use super::operator::Write;
use super::target::Column;
use super::{existing_table, new_table};
use crate::generate::{Curves, curves, quoted};
use crate::transfer::{Fetch, Session};
use crate::{Relation, Sql, Value};

/// The first half of the key of Kelir's advisory locks: "kelr" in ASCII.
const LOCK_SPACE: i32 = 0x6b65_6c72;

impl Session {
    /// Any failure drops the connection, and with it all that was done.
    pub(super) async fn write(fetch: Fetch, write: &Write, rows: Relation) -> Result<i64> {
        // Whatever the database's default, a statement that waited for another writer must see its rows.
        let session = Self::for_relation(fetch, &rows, "ISOLATION LEVEL READ COMMITTED", None).await?;
        let written = session.fill_table(write, rows).await?;
        session.connection.commit(&session.fetch.server).await?;
        Ok(written)
    }

    async fn fill_table(&self, write: &Write, rows: Relation) -> Result<i64> {
        // So that the server refuses the text 01/02/2024 for a date, and does not guess.
        self.run_unlogged("SET LOCAL DateStyle = 'ISO, YMD'").await?;
        let mut location = Location::of(&write.table, self).await?;
        if write.insert.is_some() && location.kind.is_none() {
            return Err(self.no_such_table(&location));
        }
        if !rows.preparations.is_empty() {
            // An upload can take long: a refusal comes before it, and the locks after.
            if location.kind.is_some() {
                existing_table::inspect(&location, write, self).await?;
            }
            self.prepare_all(&rows).await?;
            location = Location::of(&write.table, self).await?;
        }
        self.count_arcs(&rows).await?;
        if location.kind.is_some() || write.insert.is_some() {
            existing_table::fill(&location, write, rows, self).await
        } else {
            self.create_and_fill(&location.name, write, rows).await
        }
    }

    /// Rows that never leave the server are linearized there, and a copy must not hide that.
    async fn count_arcs(&self, rows: &Relation) -> Result<()> {
        let rows = rows.clone().unordered();
        let unreported = rows
            .columns()
            .iter()
            .filter(|column| matches!(column.curves(), Curves::Possible | Curves::Declared));
        let tests: Vec<Sql> =
            unreported.map(|column| Sql::naming_once(&curves::has_arcs("{0}"), &[column.sql()])).collect();
        if let Some(arcs) = &self.fetch.arcs
            && !tests.is_empty()
        {
            let with_arcs = rows.filter(Sql::fill("({0})", &[&Sql::joined(tests, " OR ")]));
            let count = with_arcs.project(vec![Value::plain(Sql::text("count(*)"))]).select();
            let counted = self.execute(&count, false).await?;
            arcs.add(self.first_number(&counted)?.unwrap_or(0) as usize);
        }
        Ok(())
    }

    /// If another client is creating the same table, the server waits for it and then fails. The write
    /// goes on as if it had come second.
    async fn create_and_fill(&self, table: &str, write: &Write, rows: Relation) -> Result<i64> {
        let columns = Column::all_new(&write.fields, self).await?;
        let definitions: Vec<_> =
            columns.iter().map(|column| format!("{} {}", quoted(&column.name), column.type_name)).collect();
        let create = format!("CREATE TABLE {table} ({})", definitions.join(", "));
        self.run_unlogged("SAVEPOINT creation").await?;
        let Err(failure) = self.run(create).await else {
            self.run_unlogged("RELEASE creation").await?;
            return new_table::fill(table, &columns, write, rows, self).await;
        };
        // A lost connection has told its cause already.
        if self.run_unlogged("ROLLBACK TO creation; RELEASE creation").await.is_err() {
            return Err(failure);
        }
        let location = Location::of(&write.table, self).await?;
        if location.kind.is_none() {
            return Err(failure);
        }
        existing_table::fill(&location, write, rows, self).await
    }

    pub(super) async fn run(&self, statement: String) -> Result<()> {
        self.execute(&Sql::text(statement), true).await.map(drop)
    }

    /// Runs statements that a plan does not show.
    pub(super) async fn run_unlogged(&self, statements: &str) -> Result<()> {
        self.checked(self.connection.client()?.batch_execute(statements).await)
    }

    /// The rows of a query whose one parameter is `name`.
    pub(super) async fn catalog_rows(&self, query: &str, name: &str) -> Result<Vec<Row>> {
        self.checked(self.connection.client()?.query_typed(query, &[(&name, Type::TEXT)]).await)
    }

    pub(super) fn cell<'a, T: FromSql<'a>>(&self, row: &'a Row, column: usize) -> Result<T> {
        self.checked(row.try_get(column))
    }

    pub(super) fn first_number(&self, rows: &[Row]) -> Result<Option<i64>> {
        rows.first().map_or(Ok(None), |row| self.cell(row, 0))
    }

    /// The `bigint` that `query` gives.
    pub(super) async fn number(&self, query: &str) -> Result<Option<i64>> {
        let rows = self.execute(&Sql::text(query), false).await?;
        self.first_number(&rows)
    }

    /// Takes a transaction-level advisory lock on a table or sequence.
    pub(super) async fn advisory_lock(&self, oid: u32) -> Result<()> {
        self.run_unlogged(&format!("SELECT pg_advisory_xact_lock({LOCK_SPACE}, {oid}::oid::int4)")).await
    }
}

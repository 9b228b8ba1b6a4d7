//! The transaction that writes a table.

use kelir_core::{Error, Result};

use super::WriteMode;
use super::operator::Write;
use super::target::{Column, Found, Target};
use crate::generate::quoted;
use crate::transfer::Session;
use crate::{Relation, Sql, Value};

/// The other tables whose rows would change if those of this one were deleted.
const DEPENDANTS: &str = "
    SELECT DISTINCT conrelid::regclass::text FROM pg_constraint
    WHERE confrelid = $1::text::regclass AND conrelid <> confrelid AND conparentid = 0 AND confdeltype IN ('c', 'n', 'd')";

fn listed<T>(items: impl IntoIterator<Item = T>, spell: impl Fn(T) -> String) -> String {
    items.into_iter().map(spell).collect::<Vec<_>>().join(", ")
}

/// The statement that fills `target` from `rows` and gives their number.
fn insert(write: &Write, target: &Target, rows: Relation, is_new: bool) -> Result<Sql> {
    let values = target.columns.iter().zip(rows.columns()).zip(&write.fields);
    let values = values.map(|((column, value), field)| column.filled_with(value, field).map(Value::plain));
    let values = values.collect::<Result<_>>()?;
    let (select, table) = (rows.project(values).select(), Sql::text(&target.name));
    let columns = Sql::text(listed(&target.columns, |column| quoted(&column.name)));
    let (before, after) = match &write.mode {
        _ if is_new => (Sql::default(), String::new()),
        // In one statement, so that the query can read the table that it replaces. The condition has the
        // old rows go before the new ones meet their keys.
        WriteMode::Replace => (
            Sql::fill("gone AS (DELETE FROM {0} RETURNING 1), ", &[&table]),
            " WHERE (SELECT count(*) FROM gone) >= 0".to_owned(),
        ),
        WriteMode::Upsert(keys) => {
            let key = key_of(write, target, keys);
            let set = listed(&target.columns, |column| format!("{0} = excluded.{0}", quoted(&column.name)));
            (Sql::default(), format!(" ON CONFLICT ({key}) DO UPDATE SET {set}"))
        }
        _ => (Sql::default(), String::new()),
    };
    Ok(Sql::fill(
        "WITH {0}written AS (INSERT INTO {1} ({2}) OVERRIDING SYSTEM VALUE SELECT * FROM ({3}) given{4} RETURNING 1) \
         SELECT count(*) FROM written",
        &[&before, &table, &columns, &select, &Sql::text(after)],
    ))
}

fn key_of(write: &Write, target: &Target, keys: &[String]) -> String {
    let in_key = write.fields.iter().zip(&target.columns).filter(|(field, _)| keys.contains(field.name()));
    listed(in_key, |(_, column)| quoted(&column.name))
}

impl Session {
    /// Any failure drops the connection, and with it all that was done.
    pub(super) async fn write(mut self, write: &Write, rows: Relation) -> Result<i64> {
        self.begin("").await?;
        // So that the server refuses the text 01/02/2024 for a date, and does not guess.
        self.execute(&Sql::text("SET LOCAL DateStyle = 'ISO, YMD'"), false).await?;
        let found = Found::named(&write.table, &self).await?;
        let is_new = found.is_none();
        let target = match found {
            None => Target::new(&write.table, &write.fields),
            Some(_) if write.mode == WriteMode::Create => {
                return Err(Error::Query(format!(
                    "there is a table {} at {} already: write in the mode append, upsert or replace",
                    write.table, self.fetch.server.address
                )));
            }
            Some(found) => found.with_columns_for(&write.fields)?,
        };
        let insert = insert(write, &target, rows.clone(), is_new)?;
        if is_new {
            let columns =
                listed(&target.columns, |column| format!("{} {}", quoted(&column.name), column.type_name));
            self.run(format!("CREATE TABLE {} ({columns})", target.name)).await?;
        }
        self.prepare_all(&rows).await?;
        if write.mode == WriteMode::Replace {
            // Readers go on, but rows that others add meanwhile must not outlive the replacement.
            self.run(format!("LOCK TABLE {} IN SHARE ROW EXCLUSIVE MODE", target.name)).await?;
            if let Some(other) =
                self.checked(self.connection.client()?.query(DEPENDANTS, &[&target.name]).await)?.first()
            {
                let (table, other): (_, &str) = (&write.table, self.checked(other.try_get(0))?);
                return Err(Error::Query(format!(
                    "replacing the rows of {table} would change {other} too, by its foreign key: write in the mode upsert"
                )));
            }
        }
        let counts = self.execute(&insert, true).await.map_err(|error| match error {
            Error::Engine(cause) if cause.contains("ON CONFLICT") => Error::Engine(format!(
                "{cause}; an upsert needs a unique index on its key, and each key once in the result"
            )),
            other => other,
        })?;
        let written = self.checked(counts.first().ok_or(Error::Cancelled)?.try_get(0))?;
        if is_new {
            self.complete(write, &target).await?;
        }
        self.run("COMMIT".into()).await?;
        self.connection.release();
        Ok(written)
    }

    async fn run(&self, statement: String) -> Result<()> {
        self.execute(&Sql::text(statement), true).await.map(drop)
    }

    /// What is quicker to do, or can only be known, once a new table has its rows.
    async fn complete(&self, write: &Write, target: &Target) -> Result<()> {
        let (table, geometries) =
            (&target.name, || target.columns.iter().filter(|column| column.srid.is_some()));
        for column in geometries() {
            self.declare_shape(table, column).await?;
        }
        for column in geometries() {
            self.run(format!("CREATE INDEX ON {table} USING gist ({})", quoted(&column.name))).await?;
        }
        if let WriteMode::Upsert(keys) = &write.mode {
            self.run(format!("ALTER TABLE {table} ADD PRIMARY KEY ({})", key_of(write, target, keys)))
                .await?;
        }
        self.run(format!("ANALYZE {table}")).await
    }

    /// No declared type holds geometry both with and without Z, so there a check keeps the SRID.
    async fn declare_shape(&self, table: &str, column: &Column) -> Result<()> {
        let name = quoted(&column.name);
        let shapes = format!(
            "SELECT CASE count(DISTINCT shape) WHEN 1 THEN min(shape) ELSE 'Geometry' END || (ARRAY['', 'M', 'Z', 'ZM'])[coalesce(min(dims), 0) + 1] \
             FROM (SELECT DISTINCT substr(ST_GeometryType({name}::geometry), 4), ST_Zmflag({name}::geometry) FROM {table}) found(shape, dims) \
             HAVING count(DISTINCT dims) < 2"
        );
        let (found, srid) = (self.execute(&Sql::text(shapes), false).await?, column.srid.unwrap_or(0));
        let change = match self.checked(found.first().map(|row| row.try_get::<_, &str>(0)).transpose())? {
            Some(shape) => format!("ALTER {name} TYPE {}({shape}, {srid})", column.type_name),
            None => format!("ADD CHECK (ST_SRID({name}) = {srid})"),
        };
        self.run(format!("ALTER TABLE {table} {change}")).await
    }
}

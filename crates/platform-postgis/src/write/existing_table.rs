//! Writing to an existing table.

use kelir_core::{Error, Result};

use super::effects::Effects;
use super::location::{Kind, Location};
use super::operator::Write;
use super::sequences::{Sequence, move_past};
use super::statements::{Insert, select_for};
use super::target::Column;
use super::{WriteMode, conflict};
use crate::transfer::Session;
use crate::{Relation, Sql};

/// Returns the target columns and the side effects of the write, or fails if the write must be refused.
pub(super) async fn inspect(
    location: &Location,
    write: &Write,
    session: &Session,
) -> Result<(Vec<Column>, Effects)> {
    if write.mode == WriteMode::Create {
        return Err(Error::Query(format!(
            "there is a table {} at {} already: write in the mode append, upsert or replace",
            write.table, session.fetch.server.address
        )));
    }
    let effects = Effects::of(location, session).await?;
    effects.check(write, location)?;
    if let Some(update) = write.conflict_update() {
        conflict::check_update(update, location, &effects, session).await?;
    }
    let columns = match &write.insert {
        Some(insert) => {
            Column::all_for_insert(&insert.columns, write.fields.len(), location, session).await?
        }
        None => Column::all_for(&write.fields, location, session).await?,
    };
    Ok((columns, effects))
}

pub(super) async fn fill(
    location: &Location,
    write: &Write,
    rows: Relation,
    session: &Session,
) -> Result<i64> {
    lock(location, write, session).await?;
    let (mut columns, effects) = inspect(location, write, session).await?;
    let replaces = write.mode == WriteMode::Replace;
    if !replaces {
        for column in &mut columns {
            column.adopt_srid_of_rows(&location.name, session).await?;
        }
    }
    let is_insert = write.insert.is_some();
    let sequences =
        if is_insert { Vec::new() } else { Sequence::all_of(location, &columns, session).await? };

    let mut select = select_for(&columns, write, rows)?;
    let deletes_first = replaces && effects.has_self_referencing_delete_action();
    if deletes_first {
        select = store_and_delete(&select, location, write, session).await?;
    }
    let deletes = replaces && !deletes_first;
    let insert =
        Insert { write, location, columns: &columns, effects: &effects, sequences: &sequences, deletes };
    let statement = insert.statement(&select, &session.connection.session_settings)?;
    let outcome = session.execute(&statement, true).await.map_err(|error| insert.explain(error))?;
    let row = outcome.first().ok_or(Error::Cancelled)?;
    let written: i64 = session.cell(row, 0)?;
    if is_insert {
        return Ok(written);
    }

    // Deferred checks must fail now, before a sequence has moved.
    session.run_unlogged("SET CONSTRAINTS ALL IMMEDIATE").await?;
    if replaces && effects.has_triggers {
        check_row_count(written, location, write, session).await?;
    }
    let mut keys = Vec::new();
    for (i, sequence) in sequences.iter().enumerate() {
        if let Some(key) = session.cell::<Option<i64>>(row, i + 1)? {
            keys.push((sequence, key));
        }
    }
    move_past(&keys, session).await?;
    Ok(written)
}

/// Locks the table so that its keys, rules and columns cannot change. Readers are not blocked.
async fn lock(location: &Location, write: &Write, session: &Session) -> Result<()> {
    if !matches!(location.kind, Some(Kind::Table | Kind::Partitioned)) {
        return Ok(());
    }
    let mode = match write.mode {
        // Rows that others add meanwhile must not outlive the replacement.
        WriteMode::Replace => "SHARE ROW EXCLUSIVE",
        WriteMode::Append | WriteMode::Upsert(_) if location.may_lock => "ROW EXCLUSIVE",
        _ => return Ok(()),
    };
    session.run(format!("LOCK TABLE {} IN {mode} MODE", location.only())).await
}

/// Deletes the old rows in a statement of its own. The query may read them, so its rows are stored
/// before, and a query for those is returned.
async fn store_and_delete(
    select: &Sql,
    location: &Location,
    write: &Write,
    session: &Session,
) -> Result<Sql> {
    let table = &write.table;
    if !session.fetch.server.capabilities.allows_scratch_tables {
        return Err(Error::Query(format!(
            "{table} has a foreign key to itself, so replacing its rows needs a temporary table: GRANT TEMPORARY \
             on the database, or write in the mode upsert"
        )));
    }
    let scratch = Sql::text(Sql::scratch_table_name());
    let store = Sql::fill("CREATE TEMP TABLE {0} ON COMMIT DROP AS {1}", &[&scratch, select]);
    session.execute(&store, true).await?;
    session
        .execute(&Sql::fill("SELECT {0}", &[&session.connection.session_settings.restoring_all()?]), false)
        .await?;
    session.run_unlogged("SET CONSTRAINTS ALL DEFERRED").await?;
    session.run(format!("DELETE FROM {}", location.only())).await.map_err(|error| match error {
        Error::Engine(cause) if cause.contains("foreign key") => Error::Engine(format!(
            "{cause}; {table} has a foreign key to itself, so its rows must go before the new ones come: make the \
             other key DEFERRABLE, or write in the mode upsert"
        )),
        other => other,
    })?;
    Ok(Sql::fill("SELECT * FROM {0}", &[&scratch]))
}

/// A trigger can keep an old row, or delete a new one.
async fn check_row_count(written: i64, location: &Location, write: &Write, session: &Session) -> Result<()> {
    let found = session.number(&format!("SELECT count(*) FROM {}", location.only())).await?.unwrap_or(0);
    if found != written {
        return Err(Error::Query(format!(
            "the triggers of {} would leave it with {found} rows in place of the {written} written: disable them, \
             or write in the mode upsert",
            write.table
        )));
    }
    Ok(())
}

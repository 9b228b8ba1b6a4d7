//! The `ON CONFLICT` clause of SQL's `INSERT`. The server runs the user's expressions, so they are checked first.

use kelir_core::plugin::{ConflictKey, ConflictUpdate, OnConflict, did_you_mean};
use kelir_core::{Error, Result, sqlstate};

use super::effects::Effects;
use super::location::Location;
use super::target::Column;
use crate::generate::quoted;
use crate::transfer::Session;

/// For each function called `$1`, whether it is immutable, and whether it is stable and PostgreSQL's own.
const VOLATILITY: &str = "
    SELECT provolatile = 'i', provolatile = 's' AND pronamespace = 'pg_catalog'::regnamespace
    FROM pg_proc WHERE proname = $1::name";

/// These depend on the clock or on settings. Other stable functions may read any table.
const STABLE_FUNCTIONS: &str = "now statement_timestamp transaction_timestamp age date date_part date_trunc \
    timezone make_timestamptz to_char to_date to_number to_timestamp concat concat_ws format length \
    array_to_string to_json to_jsonb json_build_array json_build_object jsonb_build_array jsonb_build_object";

/// The clause as SQL, for a statement that calls its table `existing`.
pub(super) fn clause(conflict: &OnConflict) -> String {
    let key = match &conflict.key {
        ConflictKey::Any => String::new(),
        ConflictKey::Columns(names) => {
            format!(" ({})", names.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(", "))
        }
        ConflictKey::Constraint(name) => format!(" ON CONSTRAINT {}", quoted(name)),
    };
    let Some(update) = &conflict.update else { return format!(" ON CONFLICT{key} DO NOTHING") };
    let assignments: Vec<_> =
        update.assignments.iter().map(|(column, value)| format!("{} = {value}", quoted(column))).collect();
    let condition = update.condition.as_deref().unwrap_or("true");
    format!(" ON CONFLICT{key} DO UPDATE SET {} WHERE {condition}", assignments.join(", "))
}

/// Fails if `update` could read or change anything but the conflicting row.
pub(super) async fn check_update(
    update: &ConflictUpdate,
    location: &Location,
    effects: &Effects,
    session: &Session,
) -> Result<()> {
    let columns = Column::all_of(location, session).await?;
    let known: Vec<&str> = columns.iter().map(|column| column.name.as_str()).collect();
    if let Some(name) = update.columns.iter().find(|name| !known.contains(&name.as_str())) {
        let help = did_you_mean(name, known.iter().copied());
        return Err(Error::Query(format!("the table {} has no column {name}{help}", location.name))
            .with_sqlstate(sqlstate::UNDEFINED_COLUMN));
    }
    for (column, _) in &update.assignments {
        if let Some(other) = effects.cascades_to(column) {
            return Err(Error::Query(format!(
                "setting {column} would change rows of {other} too, by its foreign key: leave it out of SET"
            )));
        }
    }
    for function in &update.functions {
        check_function(function, session).await?;
    }
    Ok(())
}

async fn check_function(name: &str, session: &Session) -> Result<()> {
    let overloads = session.catalog_rows(VOLATILITY, name).await?;
    if overloads.is_empty() {
        return Err(Error::Query(format!("ON CONFLICT runs on the server, which has no function {name}"))
            .with_sqlstate(sqlstate::UNDEFINED_FUNCTION));
    }
    let may_be_stable = STABLE_FUNCTIONS.split(' ').any(|known| known == name);
    for overload in &overloads {
        let is_immutable: bool = session.cell(overload, 0)?;
        let is_stable_built_in: bool = session.cell(overload, 1)?;
        let is_allowed = is_immutable || (is_stable_built_in && may_be_stable);
        if !is_allowed {
            return Err(Error::Query(format!(
                "ON CONFLICT cannot call {name}, which is not immutable: call it in the query, and read its value as \
                 excluded.COLUMN"
            ))
            .with_sqlstate(sqlstate::FEATURE_NOT_SUPPORTED));
        }
    }
    Ok(())
}

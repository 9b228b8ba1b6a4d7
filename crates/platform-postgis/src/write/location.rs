//! Finding the table that a name means, or the place for a new one.

use kelir_core::{Error, Result};

use super::names::TableName;
use crate::Sql;
use crate::generate::quoted;
use crate::transfer::Session;

/// The schemas with the name `$1` in any case. For an empty name, those of the search path, in its order.
const SCHEMAS: &str = "
    SELECT nspname::text FROM pg_namespace
    WHERE CASE $1 WHEN '' THEN nspname = ANY (current_schemas(false)) ELSE lower(nspname) = lower($1 COLLATE \"C\") END
      AND nspname !~ '^pg_temp_'
    ORDER BY array_position(current_schemas(false), nspname)";

/// The relations with the name `$1` in any case, in all schemas.
const RELATIONS: &str = "
    SELECT nspname::text, relname::text, relkind::text, has_table_privilege(c.oid, 'INSERT')
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE lower(relname) = lower($1 COLLATE \"C\")";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Table,
    Partitioned,
    View,
    Foreign,
}

pub(super) struct Location {
    /// Quoted and qualified.
    pub name: String,
    /// `None` if nothing is there yet.
    pub kind: Option<Kind>,
    /// A role with rights to single columns can insert, but not lock.
    pub may_lock: bool,
}

impl Location {
    pub async fn of(name: &TableName, session: &Session) -> Result<Self> {
        let schemas = schemas_to_search(name, session).await?;
        let rows = session.catalog_rows(RELATIONS, &name.table.name).await?;
        let mut similar = Vec::new();
        let mut found = None;
        for schema in &schemas {
            for row in &rows {
                if session.cell::<String>(row, 0)? != *schema {
                    continue;
                }
                let table: String = session.cell(row, 1)?;
                if table == name.table.name && found.is_none() {
                    found = Some((schema, row));
                }
                similar.push(table);
            }
        }
        name.table.check_unambiguous("table", &similar)?;

        let qualified = |schema: &str| format!("{}.{}", quoted(schema), quoted(&name.table.name));
        let Some((schema, row)) = found else {
            let schema = schemas.first().ok_or_else(|| {
                Error::Query(format!(
                    "the search path has no schema for the table {name}: write SCHEMA.{name}"
                ))
            })?;
            return Ok(Self { name: qualified(schema), kind: None, may_lock: false });
        };
        let kind = match session.cell::<&str>(row, 2)? {
            "r" => Kind::Table,
            "p" => Kind::Partitioned,
            "v" => Kind::View,
            "f" => Kind::Foreign,
            _ => {
                return Err(Error::Query(format!(
                    "{name} is a materialized view, an index, a sequence or a type, and takes no rows: choose another name"
                )));
            }
        };
        Ok(Self { name: qualified(schema), kind: Some(kind), may_lock: session.cell(row, 3)? })
    }

    /// The table's name with `ONLY`, so that a statement does not reach inheriting tables. A partitioned
    /// table gets no `ONLY`, since all its rows are in its partitions.
    pub fn only(&self) -> String {
        if self.kind == Some(Kind::Table) { format!("ONLY {}", self.name) } else { self.name.clone() }
    }
}

async fn schemas_to_search(name: &TableName, session: &Session) -> Result<Vec<String>> {
    let wanted = name.schema.as_ref().map_or("", |schema| schema.name.as_str());
    session.run_unlogged("SAVEPOINT own_search_path").await?;
    // Kelir's search path ends with PostGIS's schema, whose tables a bare name must not reach.
    let own_path = session.connection.session_settings.restoring_search_path()?;
    session.execute(&Sql::fill("SELECT {0}", &[&own_path]), false).await?;
    let rows = session.catalog_rows(SCHEMAS, wanted).await?;
    session.run_unlogged("ROLLBACK TO own_search_path; RELEASE own_search_path").await?;
    let mut schemas: Vec<String> = Vec::new();
    for row in &rows {
        schemas.push(session.cell(row, 0)?);
    }
    let Some(schema) = &name.schema else {
        return Ok(schemas);
    };
    schema.check_unambiguous("schema", &schemas)?;
    if !schemas.contains(&schema.name) {
        return Err(Error::Query(format!(
            "there is no schema {schema} at {}: create it first",
            session.fetch.server.address
        )));
    }
    Ok(vec![schema.name.clone()])
}

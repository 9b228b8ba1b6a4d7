//! Filling a table that the write has created.

use kelir_core::Result;

use super::WriteMode;
use super::operator::Write;
use super::statements::{column_list, key_of, select_for};
use super::target::Column;
use crate::generate::quoted;
use crate::transfer::Session;
use crate::{Relation, Sql};

/// PostgreSQL's limit for the `n` of `char(n)`.
const MAX_CHAR_LENGTH: usize = 10_485_760;

/// Adds the rows, and then what is quicker to do, or can only be known, once they are there.
pub(super) async fn fill(
    table: &str,
    columns: &[Column],
    write: &Write,
    rows: Relation,
    session: &Session,
) -> Result<i64> {
    let into = Sql::text(format!("{table} ({})", column_list(columns)));
    let insert = Sql::fill(
        "WITH written AS (INSERT INTO {0} {1} RETURNING 1) SELECT count(*) FROM written",
        &[&into, &select_for(columns, write, rows)?],
    );
    let counts = session.execute(&insert, true).await?;
    let written = session.first_number(&counts)?.unwrap_or(0);
    for column in columns {
        if let Some(srid) = column.srid {
            declare_shape(table, column, srid, session).await?;
        } else if column.type_name == "bpchar" {
            declare_length(table, column, session).await?;
        }
    }
    // After all types are declared, since each such change would build them again.
    for column in columns {
        if column.srid.is_some() {
            session.run(format!("CREATE INDEX ON {table} USING gist ({})", quoted(&column.name))).await?;
        }
    }
    if let WriteMode::Upsert(keys) = &write.mode {
        session
            .run(format!("ALTER TABLE {table} ADD PRIMARY KEY ({})", key_of(columns, write, keys)))
            .await?;
    }
    session.run(format!("ANALYZE {table}")).await?;
    Ok(written)
}

/// A result does not know the `n` of a `char(n)`, but each of its values is padded to that.
async fn declare_length(table: &str, column: &Column, session: &Session) -> Result<()> {
    let name = quoted(&column.name);
    let lengths = format!(
        "SELECT min(n)::int8 FROM (SELECT length(concat({name})) FROM {table} WHERE {name} IS NOT NULL) found(n) \
         HAVING min(n) = max(n) AND min(n) BETWEEN 1 AND {MAX_CHAR_LENGTH}"
    );
    let found = session.execute(&Sql::text(lengths), false).await?;
    let Some(row) = found.first() else { return Ok(()) };
    let length: i64 = session.cell(row, 0)?;
    session.run(format!("ALTER TABLE {table} ALTER {name} TYPE char({length})")).await
}

/// No declared type holds geometry both with and without Z, so there a check keeps the SRID.
async fn declare_shape(table: &str, column: &Column, srid: i32, session: &Session) -> Result<()> {
    let name = quoted(&column.name);
    let shapes = format!(
        "SELECT CASE count(DISTINCT shape) WHEN 1 THEN min(shape) ELSE 'Geometry' END || (ARRAY['', 'M', 'Z', 'ZM'])[coalesce(min(dims), 0) + 1] \
         FROM (SELECT DISTINCT substr(ST_GeometryType({name}::geometry), 4), ST_Zmflag({name}::geometry) FROM {table}) found(shape, dims) \
         HAVING count(DISTINCT dims) < 2"
    );
    let found = session.execute(&Sql::text(shapes), false).await?;
    let change = match found.first() {
        Some(row) => {
            format!("ALTER {name} TYPE {}({}, {srid})", column.type_name, session.cell::<&str>(row, 0)?)
        }
        None => format!("ADD CHECK (ST_SRID({name}) = {srid})"),
    };
    session.run(format!("ALTER TABLE {table} {change}")).await
}

//! Moving the sequences of serial and identity columns past the keys that are written.

use kelir_core::{Error, Result};

use super::location::Location;
use super::target::Column;
use crate::generate::quoted;
use crate::transfer::Session;

/// A role that may call `nextval` but not `setval` advances a sequence by at most this many values, which
/// takes about a second.
const MAX_DRAWN_VALUES: i64 = 1_000_000;

/// The sequences that number a column of `$1`, of a table of which it is a partition, or of the one
/// table that it is a view of. Their order is that of their locks.
const SEQUENCES: &str = "
    WITH RECURSIVE beneath(oid) AS (
      SELECT $1::regclass::oid
      UNION
      SELECT source FROM beneath, LATERAL (
        SELECT min(refobjid) AS source FROM pg_rewrite r JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid
        WHERE ev_class = beneath.oid AND ev_type = '1' AND refclassid = 'pg_class'::regclass AND refobjid <> ev_class
        HAVING count(DISTINCT refobjid) = 1) sources),
    tables AS (TABLE beneath UNION SELECT relid FROM beneath, pg_partition_ancestors(beneath.oid)),
    numbered(sequence, owner, position) AS (
      SELECT objid, refobjid, refobjsubid FROM pg_depend JOIN tables ON tables.oid = refobjid
      WHERE classid = 'pg_class'::regclass AND refclassid = classid AND deptype IN ('a', 'i')
      UNION
      SELECT refobjid, adrelid, adnum FROM pg_attrdef e JOIN tables ON tables.oid = adrelid
      JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = e.oid AND refclassid = 'pg_class'::regclass
      WHERE pg_get_expr(adbin, adrelid) ~ '^nextval[(].*::regclass[)]$')
    SELECT DISTINCT seqrelid, attname::text, format('%s.%I', relnamespace::regnamespace, relname), seqincrement, seqmin, seqmax,
      has_sequence_privilege(seqrelid, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE'),
      has_sequence_privilege(seqrelid, 'USAGE'), has_sequence_privilege(seqrelid, 'UPDATE'),
      has_column_privilege($1::regclass, (SELECT attnum FROM pg_attribute WHERE attrelid = $1::regclass AND attname = a.attname), 'SELECT') IS TRUE
    FROM numbered JOIN pg_sequence ON seqrelid = sequence JOIN pg_class c ON c.oid = sequence
    JOIN pg_attribute a ON (attrelid, attnum) = (owner, position)
    ORDER BY 1";

pub(super) struct Sequence {
    oid: u32,
    /// Quoted and qualified.
    name: String,
    /// The position in the result of the column that it numbers.
    column: usize,
    increment: i64,
    min: i64,
    max: i64,
    may_read: bool,
    may_draw: bool,
    may_set: bool,
    /// The table's last key before the write, if this role cannot move the sequence.
    last_key_before: Option<i64>,
}

impl Sequence {
    /// The sequences that supply values to one of `columns`.
    pub async fn all_of(location: &Location, columns: &[Column], session: &Session) -> Result<Vec<Self>> {
        let mut sequences = Vec::new();
        for row in session.catalog_rows(SEQUENCES, &location.name).await? {
            let name: String = session.cell(&row, 1)?;
            let Some(column) = columns.iter().position(|column| column.name == name && column.is_numeric())
            else {
                continue;
            };
            let mut sequence = Self {
                oid: session.cell(&row, 0)?,
                name: session.cell(&row, 2)?,
                column,
                increment: session.cell(&row, 3)?,
                min: session.cell(&row, 4)?,
                max: session.cell(&row, 5)?,
                may_read: session.cell(&row, 6)?,
                may_draw: session.cell(&row, 7)?,
                may_set: session.cell(&row, 8)?,
                last_key_before: None,
            };
            let may_read_keys: bool = session.cell(&row, 9)?;
            if !sequence.is_movable() && may_read_keys {
                let last = sequence.last_key(&quoted(&name), &location.name);
                sequence.last_key_before = session.number(&last).await?;
            }
            sequences.push(sequence);
        }
        Ok(sequences)
    }

    fn is_movable(&self) -> bool {
        self.may_draw || (self.may_read && self.may_set)
    }

    /// A query for the key that the sequence would reach last. One out of its range is never in its way.
    fn last_key(&self, column: &str, table: &str) -> String {
        let last = if self.increment > 0 { "max" } else { "min" };
        format!(
            "SELECT {last}({column})::int8 FROM {table} WHERE {column} BETWEEN {} AND {}",
            self.min, self.max
        )
    }

    /// The same for rows whose columns are `c0`, `c1` and so on.
    pub fn last_key_in(&self, rows: &str) -> String {
        self.last_key(&format!("c{}", self.column), rows)
    }

    /// A query for the `next` value, and for the `steps` that the sequence must take to pass `key`.
    fn distance_to(&self, key: i64) -> String {
        let Self { oid, name, increment, .. } = self;
        let next = if self.may_read {
            format!("SELECT last_value::numeric + is_called::int4 * ({increment}) FROM {name}")
        } else {
            // Until a value is drawn, the server tells this role nothing.
            format!("SELECT coalesce(pg_sequence_last_value({oid}), nextval({oid}))::numeric + ({increment})")
        };
        format!("SELECT next, floor((({key}) - next) / ({increment})) + 1 AS steps FROM ({next}) state(next)")
    }

    /// The statement that moves it past `key`, if it may need one.
    async fn statement_to_pass(&self, key: i64, session: &Session) -> Result<Option<String>> {
        let Self { oid, name, increment, .. } = self;
        let is_within = |last: i64| if *increment > 0 { key <= last } else { key >= last };
        if self.last_key_before.is_some_and(is_within) {
            return Ok(None);
        }
        if self.may_read || self.may_draw {
            let distance = self.distance_to(key);
            if self.may_set {
                // In whole steps, since servers that share a range of keys may each keep to one remainder.
                return Ok(Some(format!(
                    "SELECT setval({oid}, (next + (steps - 1) * ({increment}))::int8) FROM ({distance}) distance WHERE steps > 0"
                )));
            }
            let capped = format!(
                "SELECT least(greatest(steps, 0), {MAX_DRAWN_VALUES})::int8 FROM ({distance}) distance"
            );
            let steps = session.number(&capped).await?.unwrap_or(0);
            if steps == 0 {
                return Ok(None);
            }
            if self.may_draw && steps < MAX_DRAWN_VALUES {
                return Ok(Some(format!(
                    "SELECT FROM (SELECT nextval({oid}) AS drawn FROM (SELECT generate_series(1, 2 * {MAX_DRAWN_VALUES})) turns) draws \
                     WHERE (({key}) - drawn::numeric) / ({increment}) < 1 LIMIT 1"
                )));
            }
        }
        Err(Error::Query(format!(
            "this role may not move the sequence {name} past the key {key}, so a later insert could fail: leave the \
             column out of the result, or GRANT SELECT, UPDATE ON SEQUENCE {name}"
        )))
    }
}

/// Moves each sequence past its key. No rollback undoes that, so it must be the last step before the commit.
pub(super) async fn move_past(keys: &[(&Sequence, i64)], session: &Session) -> Result<()> {
    let mut statements = Vec::new();
    for &(sequence, key) in keys {
        // Without the lock, another write could advance the sequence between reading and setting it.
        session.advisory_lock(sequence.oid).await?;
        statements.extend(sequence.statement_to_pass(key, session).await?);
    }
    for statement in statements {
        session.run(statement).await?;
    }
    Ok(())
}

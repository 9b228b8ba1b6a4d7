//! The side effects of a write (rules, triggers, foreign keys), and the writes that are refused because of
//! them.

use kelir_core::{Error, Result};

use super::WriteMode;
use super::location::{Kind, Location};
use super::operator::Write;
use crate::transfer::Session;

/// The table `$1` and its partitions.
const TREE: &str =
    "WITH tree AS (SELECT $1::regclass::oid AS oid UNION SELECT relid FROM pg_partition_tree($1::regclass))";

/// The events that rules rewrite, whether a policy hides rows, whether a partition is a foreign
/// table, and whether there are triggers, where this role can count what they leave.
const TABLE: &str = "
    SELECT ARRAY(SELECT ev_type::text FROM pg_rewrite WHERE ev_class = $1::regclass AND ev_enabled <> 'D'),
      row_security_active($1::regclass),
      EXISTS (SELECT FROM pg_class JOIN tree USING (oid) WHERE relkind = 'f'),
      EXISTS (SELECT FROM pg_trigger JOIN tree ON tree.oid = tgrelid WHERE NOT tgisinternal AND tgenabled <> 'D')
        AND has_any_column_privilege($1::regclass, 'SELECT')";

/// The keys that refer to rows of the table. Their columns include those from which a generated one is computed.
const FOREIGN_KEYS: &str = "
    SELECT conrelid::regclass::text, conrelid IN (TABLE tree), confdeltype::text, confupdtype::text,
      ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = confrelid AND (attnum = ANY (confkey) OR EXISTS (
        SELECT FROM pg_depend d LEFT JOIN pg_attrdef e ON d.classid = 'pg_attrdef'::regclass AND e.oid = d.objid
        WHERE (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, confrelid, attnum)
          AND (e.adnum = ANY (confkey) OR (d.classid = d.refclassid AND d.objid = confrelid AND d.objsubid = ANY (confkey))))))
    FROM pg_constraint
    WHERE contype = 'f' AND confrelid IN (TABLE tree UNION SELECT relid FROM pg_partition_ancestors($1::regclass))
    ORDER BY conparentid, 1";

/// The codes of `pg_rewrite.ev_type`.
const ON_UPDATE: &str = "2";
const ON_INSERT: &str = "3";
const ON_DELETE: &str = "4";

#[derive(Debug, Clone, Copy, PartialEq)]
enum Action {
    /// `NO ACTION`: the key must be there again when the statement ends.
    Check,
    Restrict,
    /// `CASCADE`, `SET NULL` or `SET DEFAULT`.
    Change,
}

impl Action {
    fn from_code(code: &str) -> Self {
        match code {
            "a" => Self::Check,
            "r" => Self::Restrict,
            _ => Self::Change,
        }
    }
}

struct ForeignKey {
    /// The table that refers.
    table: String,
    /// Whether that is the written table itself, or a partition of it.
    is_own: bool,
    on_delete: Action,
    on_update: Action,
    referenced_columns: Vec<String>,
}

pub(super) struct Effects {
    rule_events: Vec<String>,
    hides_rows: bool,
    has_foreign_rows: bool,
    pub has_triggers: bool,
    foreign_keys: Vec<ForeignKey>,
}

impl Effects {
    pub async fn of(location: &Location, session: &Session) -> Result<Self> {
        let mut foreign_keys = Vec::new();
        for row in session.catalog_rows(&format!("{TREE} {FOREIGN_KEYS}"), &location.name).await? {
            foreign_keys.push(ForeignKey {
                table: session.cell(&row, 0)?,
                is_own: session.cell(&row, 1)?,
                on_delete: Action::from_code(session.cell(&row, 2)?),
                on_update: Action::from_code(session.cell(&row, 3)?),
                referenced_columns: session.cell(&row, 4)?,
            });
        }
        let rows = session.catalog_rows(&format!("{TREE} {TABLE}"), &location.name).await?;
        let row = rows.first().ok_or(Error::Cancelled)?;
        Ok(Self {
            rule_events: session.cell(row, 0)?,
            hides_rows: session.cell(row, 1)?,
            has_foreign_rows: session.cell(row, 2)?,
            has_triggers: session.cell(row, 3)?,
            foreign_keys,
        })
    }

    /// Fails if the write could change another table, or leave old rows that it should replace.
    pub fn check(&self, write: &Write, location: &Location) -> Result<()> {
        let table = &write.table;
        let refuse = |reason: String| Err(Error::Query(reason));
        let is_view = location.kind == Some(Kind::View);
        let (mode, events) = match write.mode {
            _ if write.conflict_update().is_some() => ("upsert", vec![ON_INSERT, ON_UPDATE]),
            // A view has no other way to take rows than its rules and triggers.
            WriteMode::Create | WriteMode::Append if is_view => return Ok(()),
            WriteMode::Create | WriteMode::Append => ("append", vec![ON_INSERT]),
            WriteMode::Upsert(_) => ("upsert", vec![ON_INSERT, ON_UPDATE]),
            WriteMode::Replace => ("replace", vec![ON_INSERT, ON_DELETE]),
        };
        if is_view {
            return refuse(format!(
                "{table} is a view, so the mode {mode} would change the rows of another table: write to that table"
            ));
        }
        if self.rule_events.iter().any(|event| events.contains(&event.as_str())) {
            return refuse(format!(
                "a rule on {table} would turn this {mode} into other statements: disable the rule, or write to another table"
            ));
        }
        if write.mode != WriteMode::Replace {
            return Ok(());
        }
        if self.has_foreign_rows {
            return refuse(format!(
                "{table} or a partition of it is a foreign table, whose keys and other writers cannot be seen from \
                 here: replace the rows on the server that holds them"
            ));
        }
        if self.hides_rows {
            return refuse(format!(
                "row-level security may hide rows of {table}, which would outlive the replacement: write as a role \
                 that bypasses it, or in the mode upsert"
            ));
        }
        match self.foreign_keys.iter().find(|key| !key.is_own && key.on_delete == Action::Change) {
            None => Ok(()),
            Some(key) => refuse(format!(
                "replacing the rows of {table} would change {} too, by its foreign key: write in the mode upsert",
                key.table
            )),
        }
    }

    /// Whether a foreign key from the table to itself has an `ON DELETE` action. The action fires at the end
    /// of the statement, and would treat new rows as children of the deleted ones.
    pub fn has_self_referencing_delete_action(&self) -> bool {
        self.foreign_keys.iter().any(|key| key.is_own && key.on_delete != Action::Check)
    }

    /// A table whose rows would change with the values of `column`.
    pub fn cascades_to(&self, column: &str) -> Option<&str> {
        let mut keys = self.foreign_keys.iter().filter(|key| key.on_update == Action::Change);
        let key = keys.find(|key| key.referenced_columns.iter().any(|name| name == column))?;
        Some(&key.table)
    }
}

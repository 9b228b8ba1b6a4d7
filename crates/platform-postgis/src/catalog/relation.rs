//! Finding a table or a view by its name, and how it is stored.

use tokio_postgres::types::Type;
use tokio_postgres::{Client, Row};

use super::{PgResult, Storage};
use crate::generate::quoted;

/// Lacks the end of its condition. `pages` is NULL unless every row has a `ctid`.
const RELATIONS: &str = "
SELECT oid, relname::text AS name, (SELECT nspname::text FROM pg_namespace n WHERE n.oid = relnamespace) AS schema,
  relkind = 'p' AS is_partitioned, has_table_privilege(oid, 'SELECT') AS may_read, reltuples > 0 AS is_analysed,
  CASE WHEN relkind IN ('r', 'm') AND NOT relhassubclass AND relam = 2
    THEN pg_relation_size(oid) / current_setting('block_size')::int8 END AS pages,
  CASE WHEN reltuples > 0 AND relpages > 0 THEN reltuples::float8 / relpages END AS rows_per_page,
  coalesce(pg_relation_size(nullif(reltoastrelid, 0)), 0) AS toast_bytes, row_security_active(oid) AS has_row_security
FROM pg_class WHERE relkind IN ('r', 'v', 'm', 'p', 'f') AND oid";

const EXACT_NAME: &str = "= to_regclass($1)";

/// No index helps with this, so it is the second try.
const NAME_IN_ANY_CASE: &str = "
  SELECT c.oid::regclass::text FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE c.relkind IN ('r', 'v', 'm', 'p', 'f') AND lower(c.relname) = lower($2::text)
    AND CASE WHEN $1::text IS NULL THEN pg_table_is_visible(c.oid) ELSE lower(n.nspname) = lower($1) END
  ORDER BY c.relname <> $2, n.nspname <> $1 LIMIT 1";

const PARTITIONS: &str = "= ANY (ARRAY(SELECT relid::oid FROM pg_partition_tree($1) WHERE isleaf))";

/// A table or a view in the server's catalog.
pub(super) struct CatalogRelation {
    pub schema: String,
    pub name: String,
    /// `None` unless every row has a `ctid` that this role may read.
    pub storage: Option<Storage>,
    /// The rows that the server's planner expects, if the catalog alone tells.
    pub rows: Option<f64>,
    pub toast_bytes: i64,
    /// Whether policies filter its rows for this role.
    pub has_row_security: bool,
}

impl CatalogRelation {
    /// The table and its schema among `names`, as SQL.
    pub fn exact_name(names: &[&str]) -> String {
        let names = &names[names.len().saturating_sub(2)..];
        names.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(".")
    }

    /// The same for a relation whose names differ from `names` only in case.
    pub async fn name_in_any_case(client: &Client, names: &[&str]) -> PgResult<Option<String>> {
        let schema = names.len().checked_sub(2).map(|i| names[i]);
        let table = names.last().copied();
        let found =
            client.query_typed_opt(NAME_IN_ANY_CASE, &[(&schema, Type::TEXT), (&table, Type::TEXT)]).await?;
        found.map(|row| row.try_get(0)).transpose()
    }

    /// `name` is SQL.
    pub async fn find(client: &Client, name: &str) -> PgResult<Option<Self>> {
        let query = format!("{RELATIONS} {EXACT_NAME}");
        let found = client.query_typed_opt(&query, &[(&name, Type::TEXT)]).await?;
        match found {
            Some(row) => Self::of_row(client, row).await.map(Some),
            None => Ok(None),
        }
    }

    async fn of_row(client: &Client, row: Row) -> PgResult<Self> {
        let oid: u32 = row.try_get("oid")?;
        let schema = row.try_get("schema")?;
        let name = row.try_get("name")?;
        let may_read: bool = row.try_get("may_read")?;
        let rows_per_page: Option<f64> = row.try_get("rows_per_page")?;
        let has_row_security: bool = row.try_get("has_row_security")?;
        let is_partitioned: bool = row.try_get("is_partitioned")?;
        let leaves = if is_partitioned {
            client.query_typed(&format!("{RELATIONS} {PARTITIONS}"), &[(&oid, Type::OID)]).await?
        } else {
            vec![row]
        };
        let mut has_positions = may_read && !leaves.is_empty();
        let mut pages = 0;
        let mut is_analysed = true;
        let mut toast_bytes = 0;
        for leaf in &leaves {
            match leaf.try_get::<_, Option<i64>>("pages")? {
                Some(own) => pages = own.unsigned_abs().max(pages),
                None => has_positions = false,
            }
            is_analysed &= leaf.try_get::<_, bool>("is_analysed")?;
            toast_bytes += leaf.try_get::<_, i64>("toast_bytes")?;
        }
        let storage = has_positions.then_some(Storage::Pages { pages, is_analysed, is_partitioned });
        let is_plain = has_positions && !is_partitioned && !has_row_security;
        let rows = rows_per_page.filter(|_| is_plain).map(|each| (each * pages as f64).round().max(1.0));
        Ok(Self { schema, name, storage, rows, toast_bytes, has_row_security })
    }
}

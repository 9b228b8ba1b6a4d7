//! Finding a table or a view by its name, and how it is stored.

use std::sync::Arc;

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
  coalesce(pg_relation_size(nullif(reltoastrelid, 0)), 0) AS toast_bytes, row_security_active(oid) AS has_row_security
FROM pg_class WHERE relkind IN ('r', 'v', 'm', 'p', 'f') AND oid";

const EXACT_NAME: &str = "= to_regclass($1)";

/// No index helps with this, so it is the second try.
const NAME_IN_ANY_CASE: &str = "= (
  SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE c.relkind IN ('r', 'v', 'm', 'p', 'f') AND lower(c.relname) = lower($2::text)
    AND CASE WHEN $1::text IS NULL THEN pg_table_is_visible(c.oid) ELSE lower(n.nspname) = lower($1) END
  ORDER BY c.relname <> $2, n.nspname <> $1 LIMIT 1)";

const PARTITIONS: &str = "= ANY (ARRAY(SELECT relid::oid FROM pg_partition_tree($1) WHERE isleaf))";

/// A table or a view in the server's catalog.
pub(super) struct CatalogRelation {
    pub oid: u32,
    pub schema: String,
    pub name: String,
    /// `None` unless every row has a `ctid` that this role may read.
    pub storage: Option<Storage>,
    pub toast_bytes: i64,
    /// Whether policies filter its rows for this role.
    pub has_row_security: bool,
}

impl CatalogRelation {
    /// Prefers an exact match of `names` to one that differs in case.
    pub async fn find(client: Arc<Client>, names: Vec<String>) -> PgResult<Option<Self>> {
        let names = &names[names.len().saturating_sub(2)..];
        let exact = names.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(".");
        let query = format!("{RELATIONS} {EXACT_NAME}");
        let mut found = client.query_typed_opt(&query, &[(&exact, Type::TEXT)]).await?;
        if found.is_none() {
            let schema = names.len().checked_sub(2).map(|i| &names[i]);
            let table = names.last();
            let query = format!("{RELATIONS} {NAME_IN_ANY_CASE}");
            found = client.query_typed_opt(&query, &[(&schema, Type::TEXT), (&table, Type::TEXT)]).await?;
        }
        match found {
            Some(row) => Self::of_row(&client, row).await.map(Some),
            None => Ok(None),
        }
    }

    async fn of_row(client: &Client, row: Row) -> PgResult<Self> {
        let oid: u32 = row.try_get("oid")?;
        let schema = row.try_get("schema")?;
        let name = row.try_get("name")?;
        let may_read: bool = row.try_get("may_read")?;
        let has_row_security = row.try_get("has_row_security")?;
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
        Ok(Self { oid, schema, name, storage, toast_bytes, has_row_security })
    }
}

//! Asking the server's catalog and planner about a table or a query.

use std::collections::HashSet;
use std::sync::Arc;

use kelir_core::arrow::datatypes::Schema;
use kelir_core::plugin::Estimate;
use kelir_core::{Error, Result};
use tokio_postgres::Client;
use tokio_postgres::types::{ToSql, Type};

use super::columns::{COLUMNS, describe_column, estimate_column};
use super::{IndexKind, PgResult, Storage, Table};
use crate::PostGis;
use crate::connection::Connection;
use crate::generate::quoted;

/// Finds a table by name, preferring an exact match to one that differs in case. `pages` is NULL unless every
/// row has a `ctid` that this role may read.
pub(crate) const FIND_TABLE: &str = "
    SELECT c.oid, n.nspname::text, c.relname::text, c.relkind = 'p', pages, coalesce(is_analysed, false), coalesce(toast_bytes, 0)
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace, LATERAL (
        SELECT CASE WHEN bool_and(l.relkind IN ('r', 'm') AND NOT l.relhassubclass AND l.relam = 2) AND has_table_privilege(c.oid, 'SELECT')
                    THEN max(pg_relation_size(l.oid)) / current_setting('block_size')::int8 END AS pages,
               bool_and(l.reltuples > 0) AS is_analysed, sum(pg_relation_size(nullif(l.reltoastrelid, 0)))::float8 AS toast_bytes
        FROM pg_class l
        WHERE l.oid = ANY (CASE c.relkind WHEN 'p' THEN ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid) WHERE isleaf) ELSE ARRAY[c.oid] END)) leaves
    WHERE c.oid = (
        SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relkind IN ('r', 'v', 'm', 'p', 'f') AND lower(c.relname) = lower($2::text)
          AND CASE WHEN $1::text IS NULL THEN pg_table_is_visible(c.oid) ELSE lower(n.nspname) = lower($1) END
        ORDER BY c.relname <> $2, n.nspname <> $1 LIMIT 1)";

/// What the catalog calls a table, or else the columns of a query.
#[derive(Default)]
struct Subject<'a> {
    oid: u32,
    schema: &'a str,
    table: &'a str,
    names: Vec<&'a str>,
    types: Vec<u32>,
    modifiers: Vec<i32>,
    toast_bytes: f64,
    storage: Option<Storage>,
}

/// The server's plan for a statement.
struct ServerPlan(String);

impl ServerPlan {
    async fn of(client: &Client, select: &str) -> PgResult<Self> {
        let lines = client.query_typed(&format!("EXPLAIN {select}"), &[]).await?;
        Ok(Self(
            lines.iter().map(|line| line.try_get::<_, &str>(0)).collect::<PgResult<Vec<_>>>()?.join("\n"),
        ))
    }

    /// The cost of the first row, that of all, and the number of rows.
    fn costs_and_rows(&self) -> Option<[f64; 3]> {
        let (start, rest) = self.0.lines().next()?.rsplit_once("(cost=")?.1.split_once("..")?;
        let (all, rest) = rest.split_once(" rows=")?;
        Some([start.parse().ok()?, all.parse().ok()?, rest.split(' ').next()?.parse().ok()?])
    }

    fn has_line_with(&self, words: [&str; 2]) -> bool {
        self.0.lines().any(|line| words.iter().all(|word| line.contains(word)))
    }
}

/// The catalog lists no index of a view, a query or the partitions, but the planner shows them.
async fn index_from_plan(
    client: &Client,
    from: &str,
    column: &str,
    is_geography: bool,
) -> PgResult<Option<IndexKind>> {
    let column = quoted(column);
    let kind = if is_geography { "geography" } else { "geometry" };
    let rows = format!("SELECT FROM {from} AS given");
    let point = format!("'POINT(0 0)'::{kind}");
    let window = format!("{rows} WHERE {column} && {point}");
    let nearest = format!("{rows} ORDER BY {column} <-> {point} LIMIT 1");
    let (window, nearest) =
        futures::try_join!(ServerPlan::of(client, &window), ServerPlan::of(client, &nearest))?;
    let kind = if nearest.has_line_with(["Order By:", "<->"]) { IndexKind::Gist } else { IndexKind::SpGist };
    Ok(window.has_line_with(["Index Cond:", "&&"]).then_some(kind))
}

impl PostGis {
    pub(super) async fn describe_table(&self, client: &Client, names: &[&str]) -> PgResult<Option<Table>> {
        let schema = names.len().checked_sub(2).map(|i| names[i]);
        let table = names.last();
        let Some(found) =
            client.query_typed_opt(FIND_TABLE, &[(&schema, Type::TEXT), (&table, Type::TEXT)]).await?
        else {
            return Ok(None);
        };
        let schema = found.try_get(1)?;
        let table = found.try_get(2)?;
        let is_partitioned = found.try_get(3)?;
        let is_analysed = found.try_get(5)?;
        let storage = found.try_get::<_, Option<i64>>(4)?.map(|pages| Storage::Pages {
            pages: pages.unsigned_abs(),
            is_analysed,
            is_partitioned,
        });
        let subject = Subject {
            oid: found.try_get(0)?,
            schema,
            table,
            toast_bytes: found.try_get(6)?,
            storage,
            ..Subject::default()
        };
        self.describe(
            client,
            format!("{schema}.{table}"),
            format!("{}.{}", quoted(schema), quoted(table)),
            subject,
        )
        .await
        .map(Some)
    }

    pub(super) async fn describe_query(&self, connection: &Connection, sql: &str) -> Result<Table> {
        // Preparing the query alone also proves that it cannot escape the brackets put around it later.
        let statement = connection.prepare(sql, &self.server).await?;
        let columns = statement.columns();
        let mut seen = HashSet::new();
        let refused = |cause: String| {
            Err(Error::Query(format!("the query for PostGIS at {} {cause}", self.server.address)))
        };
        if let Some(repeated) = columns.iter().find(|column| !seen.insert(column.name())) {
            return refused(format!("has two columns named {}: rename one with AS", repeated.name()));
        }
        if columns.is_empty() || !statement.params().is_empty() {
            return refused("must be a SELECT with columns, and without parameters".into());
        }
        let subject = Subject {
            names: columns.iter().map(|column| column.name()).collect(),
            types: columns.iter().map(|column| column.type_().oid()).collect(),
            modifiers: columns.iter().map(|column| column.type_modifier()).collect(),
            ..Subject::default()
        };
        // The line break ends any comment.
        self.describe(connection.client()?, "query".into(), format!("({sql}\n)"), subject)
            .await
            .map_err(|error| self.server.failed(&error))
    }

    async fn describe(
        &self,
        client: &Client,
        name: String,
        from: String,
        subject: Subject<'_>,
    ) -> PgResult<Table> {
        let parameters: [(&(dyn ToSql + Sync), _); 6] = [
            (&subject.oid, Type::OID),
            (&subject.schema, Type::TEXT),
            (&subject.table, Type::TEXT),
            (&subject.names, Type::TEXT_ARRAY),
            (&subject.types, Type::OID_ARRAY),
            (&subject.modifiers, Type::INT4_ARRAY),
        ];
        // The planner's own figure also covers views, partitions and tables never analysed.
        let all = format!("SELECT FROM {from} AS given");
        let (described, plan) =
            futures::try_join!(client.query_typed(COLUMNS, &parameters), ServerPlan::of(client, &all))?;
        let [startup_cost, cost, rows] =
            plan.costs_and_rows().unwrap_or([f64::INFINITY, f64::INFINITY, 1000.0]);
        let computed =
            Storage::Computed { startup_cost, cost_per_row: (cost - startup_cost) / rows.max(1.0) };
        let storage = subject.storage.unwrap_or(computed);

        let mut fields = Vec::new();
        let mut columns = Vec::new();
        let mut estimates = Vec::new();
        for row in &described {
            let (field, mut column) = describe_column(client, &from, row).await?;
            let mut estimate = estimate_column(row, &field, rows)?;
            if let Some(geometry) = &column.geometry {
                // The statistics count a large value as the pointer to where it is kept.
                estimate.width += subject.toast_bytes / rows.max(1.0);
                if column.indexes.is_empty()
                    && row.try_get("may_read")?
                    && !matches!(storage, Storage::Pages { is_partitioned: false, .. })
                {
                    column.indexes.extend(
                        index_from_plan(client, &from, field.name(), geometry.spatial.is_geography).await?,
                    );
                }
            }
            fields.push(field);
            columns.push(column);
            estimates.push(estimate);
        }
        Ok(Table {
            postgis: self.clone(),
            label: format!("{}.{name}", self.name.as_deref().unwrap_or("pg")),
            from,
            schema: Arc::new(Schema::new(fields)),
            columns,
            estimate: Estimate::new(rows, estimates),
            storage,
        })
    }
}

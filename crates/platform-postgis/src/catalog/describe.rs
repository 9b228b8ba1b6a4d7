//! Asking the server's catalog and planner about a table or a query.
//!
//! A new backend takes longer to plan one query that joins the catalogs than several that each read one. So the
//! queries are small, and those that do not depend on each other are sent together.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures::future::try_join_all;
use kelir_core::arrow::datatypes::Schema;
use kelir_core::plugin::Estimate;
use kelir_core::{Error, Result};
use tokio_postgres::{Client, Row};

use super::arcs::Arcs;
use super::columns::{columns_of_query, columns_of_table, describe_column};
use super::indexes::Indexes;
use super::relation::CatalogRelation;
use super::statistics::ColumnStatistics;
use super::{IndexKind, PgResult, Storage, Table};
use crate::PostGis;
use crate::connection::Connection;
use crate::generate::{Curves, Spatial, quoted};
use crate::indexes::Collation;

/// What the server has told of a table or a query.
struct Subject {
    name: String,
    from: String,
    is_query: bool,
    columns: Vec<Row>,
    /// The cost of the first row, that of all, and the number of rows.
    costs_and_rows: Option<[f64; 3]>,
    indexes: Indexes,
    statistics: HashMap<String, ColumnStatistics>,
    toast_bytes: i64,
    storage: Option<Storage>,
    has_row_security: bool,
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

    async fn of_scan(client: &Client, from: &str) -> PgResult<Self> {
        Self::of(client, &format!("SELECT FROM {from} AS given")).await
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
    key: &str,
    is_geography: bool,
) -> PgResult<Option<IndexKind>> {
    let kind = if is_geography { "geography" } else { "geometry" };
    let rows = format!("SELECT FROM {from} AS given");
    let point = format!("'POINT(0 0)'::{kind}");
    let window = format!("{rows} WHERE {key} && {point}");
    let nearest = format!("{rows} ORDER BY {key} <-> {point} LIMIT 1");
    let (window, nearest) =
        futures::try_join!(ServerPlan::of(client, &window), ServerPlan::of(client, &nearest))?;
    let kind = if nearest.has_line_with(["Order By:", "<->"]) { IndexKind::Gist } else { IndexKind::SpGist };
    Ok(window.has_line_with(["Index Cond:", "&&"]).then_some(kind))
}

impl PostGis {
    /// `None` if there is no table or view `name`, which is SQL. An ordinary table takes one round trip.
    pub(super) async fn describe_table(&self, client: &Client, name: &str) -> PgResult<Option<Table>> {
        let (relation, columns, indexes, statistics, _) = futures::try_join!(
            CatalogRelation::find(client, name),
            columns_of_table(client, name),
            Indexes::of_table(client, name),
            ColumnStatistics::of_table(client, name, self.server.distance.ms_per_byte.is_some()),
            self.srids().read_declared(client, name),
        )?;
        let Some(CatalogRelation { schema, name, storage, rows, toast_bytes, has_row_security }) = relation
        else {
            return Ok(None);
        };
        let from = format!("{}.{}", quoted(&schema), quoted(&name));
        let costs_and_rows = match rows {
            // Only computed rows have a use for the costs.
            Some(rows) => Some([0.0, 0.0, rows]),
            // The planner's own figures also cover views, partitions and tables never analysed.
            None => ServerPlan::of_scan(client, &from).await?.costs_and_rows(),
        };
        let name = format!("{schema}.{name}");
        let subject = Subject {
            name,
            from,
            is_query: false,
            columns,
            costs_and_rows,
            indexes,
            statistics,
            toast_bytes,
            storage,
            has_row_security,
        };
        self.describe(client, subject).await.map(Some)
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
        let client = connection.client()?;
        let failed = |error| self.server.failed(&error);
        // The line break ends any comment.
        let from = format!("({sql}\n)");
        let (columns, plan) =
            futures::try_join!(columns_of_query(client, columns), ServerPlan::of_scan(client, &from))
                .map_err(failed)?;
        let subject = Subject {
            name: "query".into(),
            from,
            is_query: true,
            columns,
            costs_and_rows: plan.costs_and_rows(),
            indexes: Indexes::default(),
            statistics: HashMap::new(),
            toast_bytes: 0,
            storage: None,
            has_row_security: false,
        };
        self.describe(client, subject).await.map_err(failed)
    }

    async fn describe(&self, client: &Client, mut subject: Subject) -> PgResult<Table> {
        let from = subject.from;
        let [startup_cost, cost, rows] =
            subject.costs_and_rows.unwrap_or([f64::INFINITY, f64::INFINITY, 1000.0]);
        let computed =
            Storage::Computed { startup_cost, cost_per_row: (cost - startup_cost) / rows.max(1.0) };
        let storage = subject.storage.unwrap_or(computed);

        let is_table = !subject.is_query;
        let pending: Vec<_> = subject
            .columns
            .iter()
            .map(|row| describe_column(client, &from, row, self.srids(), is_table))
            .collect();
        let described = try_join_all(pending).await?;
        let mut numbers = Vec::new();
        let mut fields = Vec::new();
        let mut columns = Vec::new();
        let mut estimates = Vec::new();
        for (row, (field, mut column)) in subject.columns.iter().zip(described) {
            let number: i16 = row.try_get("number")?;
            let statistics = subject.statistics.remove(field.name()).unwrap_or_default();
            let mut estimate = statistics.estimate(&field, rows);
            column.sortedness = statistics.sortedness();
            column.rough_sample = statistics.sample(&field);
            column.collation = Collation(row.try_get("collation")?);
            if !column.is_converted {
                column.indexes = subject.indexes.on(number, column.collation);
            }
            if let Some(geometry) = &mut column.geometry {
                // The first rows of a view can cost as much as all of them.
                let is_stored = matches!(storage, Storage::Pages { .. });
                let is_declared = geometry.spatial.curves == Curves::Declared;
                let is_probed = is_declared || (is_stored && geometry.spatial.curves == Curves::Possible);
                if is_probed && row.try_get("may_read")? {
                    geometry.arcs = Arcs::find(client, &from, field.name(), is_declared).await?.map(Arc::new);
                }
                if geometry.arcs.is_some() {
                    geometry.spatial.curves = Curves::Found;
                }
                // The statistics count a large value as the pointer to where it is kept.
                estimate.width += subject.toast_bytes as f64 / rows.max(1.0);
                if column.indexes.is_empty()
                    && row.try_get("may_read")?
                    && !matches!(storage, Storage::Pages { is_partitioned: false, .. })
                {
                    let Spatial { srid, is_geography, .. } = geometry.spatial;
                    let name = quoted(field.name());
                    let cast = format!("{name}::geography");
                    let on_cast = async {
                        if srid == 4326 && !is_geography && !is_stored {
                            index_from_plan(client, &from, &cast, true).await
                        } else {
                            Ok(None)
                        }
                    };
                    let (own, on_cast) =
                        futures::try_join!(index_from_plan(client, &from, &name, is_geography), on_cast)?;
                    column.indexes.extend(own);
                    if let Some(kind) = on_cast {
                        subject.indexes.add_seen_in_plan(kind, &cast);
                    }
                }
            }
            numbers.push(number);
            fields.push(field);
            columns.push(column);
            estimates.push(estimate);
        }
        let position = |number: i16| numbers.iter().position(|own| *own == number);
        let schema = Arc::new(Schema::new(fields));
        let indexes = subject.indexes.read(&schema, &columns, &numbers);
        let primary_key = subject.indexes.primary_key.and_then(|key| key.into_iter().map(position).collect());
        Ok(Table {
            postgis: self.clone(),
            label: format!("{}.{}", self.name.as_deref().unwrap_or("pg"), subject.name),
            from,
            schema,
            columns,
            spatial_keys: indexes.iter().filter_map(|index| index.spatial.clone()).collect(),
            indexes,
            has_row_security: subject.has_row_security,
            primary_key,
            estimate: Estimate::new(rows, estimates),
            storage,
        })
    }
}

//! Tables, views and raw queries on a server, as sources that only that server can scan.

mod arcs;
mod collation;
mod columns;
mod describe;
mod functions;
mod histogram;
mod indexes;
mod opaque;
mod opening;
mod relation;
mod sample;
mod srids;
mod statistics;
mod types;

use std::sync::Arc;

use kelir_core::arrow::datatypes::SchemaRef;
use kelir_core::plugin::{
    Batches, Catalog, Estimate, Platform, RoughSample, Routine, Source, Workers, async_trait,
};
use kelir_core::{Error, Result};

pub(crate) use self::collation::CollationCheck;
pub(crate) use self::columns::Column;
pub use self::indexes::IndexKind;
pub(crate) use self::opaque::OpaqueTypeCheck;
pub(crate) use self::opening::Openings;
pub(crate) use self::sample::Samples;
pub(crate) use self::srids::Srids;
use crate::PostGis;
use crate::generate::{Relation, Sql};
use crate::indexes::{Index, SpatialKey, TableColumn};

type PgResult<T> = Result<T, tokio_postgres::Error>;

#[derive(Debug, Clone)]
pub(crate) struct Table {
    pub postgis: PostGis,
    label: String,
    /// The quoted, qualified name of the table, or a query in brackets.
    pub from: String,
    schema: SchemaRef,
    pub columns: Vec<Column>,
    pub indexes: Vec<Index>,
    /// The keys of the spatial indexes that no column lists.
    pub spatial_keys: Arc<[Arc<SpatialKey>]>,
    pub has_row_security: bool,
    primary_key: Option<Vec<usize>>,
    estimate: Estimate,
    storage: Storage,
}

/// Whether the rows are stored or computed.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Storage {
    /// Stored in a heap. For a partitioned table, `pages` is that of the largest partition.
    Pages { pages: u64, is_analysed: bool, is_partitioned: bool },
    /// Computed by a view or a query. The costs are in the units of the server's planner.
    Computed { startup_cost: f64, cost_per_row: f64 },
}

impl Table {
    pub fn is_on(&self, postgis: &PostGis) -> bool {
        self.postgis.id() == postgis.id()
    }

    /// The number of pages, if the server can scan a range of them.
    pub fn pages(&self) -> Option<u64> {
        match self.storage {
            Storage::Pages { pages, .. } if self.postgis.server.capabilities.scans_page_ranges() => {
                Some(pages)
            }
            _ => None,
        }
    }

    /// Warns of the arcs that were found in `columns`, once for each column.
    pub fn warn_of_arcs(&self, columns: &[usize], warn: &dyn Fn(&str)) {
        for &i in columns {
            if let Some(geometry) = &self.columns[i].geometry
                && let Some(arcs) = &geometry.arcs
                && let Some(warning) =
                    arcs.take_warning(&format!("{}.{}", self.label, self.schema.field(i).name()))
            {
                warn(&warning);
            }
        }
    }

    pub fn scan(&self, columns: &[usize]) -> Relation {
        let alias = Sql::alias();
        let value = |&i: &usize| {
            let value = self.columns[i].value(&alias, self.schema.field(i).name());
            let roundings = self.indexes.iter().filter_map(|index| index.rounding.as_ref());
            let roundings = Vec::from_iter(roundings.filter(|rounding| rounding.column == i).cloned());
            if (self.spatial_keys.is_empty() && roundings.is_empty()) || self.columns[i].is_converted {
                return value;
            }
            TableColumn { position: i, keys: self.spatial_keys.clone(), roundings }.mark(value)
        };
        let mut rows = Relation::new(
            Sql::fill("{0} {1}", &[&Sql::text(&self.from), &alias]),
            columns.iter().map(value).collect(),
        );
        if let Storage::Pages { pages, .. } = self.storage {
            rows.position = Some((Sql::fill("{0}.ctid", &[&alias]), pages));
        }
        rows
    }
}

#[async_trait]
impl Source for Table {
    fn name(&self) -> String {
        self.label.clone()
    }

    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn estimate(&self) -> Estimate {
        self.estimate.clone()
    }

    fn details(&self) -> Vec<(&'static str, String)> {
        let kind = if matches!(self.storage, Storage::Pages { .. }) { "table" } else { "view or query" };
        let indexes = self.columns.iter().zip(self.schema.fields()).flat_map(|(column, field)| {
            column.indexes.iter().map(|kind| ("index", format!("{} on {}", kind.name(), field.name())))
        });
        let others = self.indexes.iter().filter(|index| !index.is_plain());
        let others = others.map(|index| ("index", index.description.clone()));
        [("format", format!("PostGIS {kind}"))].into_iter().chain(indexes).chain(others).collect()
    }

    fn is_readable(&self) -> bool {
        false
    }

    fn has_index(&self, column: usize) -> bool {
        !self.columns[column].indexes.is_empty()
    }

    fn primary_key(&self) -> Option<Vec<usize>> {
        self.primary_key.clone()
    }

    fn is_repeatable(&self) -> bool {
        // A view may hold a LIMIT or call `random()`.
        matches!(self.storage, Storage::Pages { .. })
    }

    fn read(&self, _: &[usize]) -> Result<Vec<Batches>> {
        Err(Error::internal(format!("{} can be scanned only by its server", self.label)))
    }

    async fn sample(&self, columns: &[usize], workers: &Workers) -> Result<Estimate> {
        self.postgis.samples.of(self, columns, workers).await
    }

    fn rough_sample(&self, columns: &[usize]) -> Option<RoughSample> {
        self.postgis.samples.rough(self, columns)
    }
}

#[async_trait]
impl Catalog for PostGis {
    async fn open(&self, names: &[&str]) -> Result<Arc<dyn Source>> {
        Ok(Arc::new(self.open_table(names).await?))
    }

    async fn routines(&self, names: &[&str]) -> Result<Vec<Routine>> {
        match *names {
            [name] => self.look_up_function(None, name).await,
            [schema, name] => self.look_up_function(Some(schema), name).await,
            _ => Ok(Vec::new()),
        }
    }
}

impl PostGis {
    /// The rows of one query in the server's own SQL, for [`Context::source`](kelir_core::Context::source).
    ///
    /// The query becomes a subquery of Kelir's statement, so the server can still use its tables' indexes.
    pub async fn query(&self, sql: &str) -> Result<Arc<dyn Source>> {
        let connection = self.server.connection().await?;
        let table = self.describe_query(&connection, sql.trim().trim_end_matches(';')).await?;
        connection.release_after_lookups(&self.server).await?;
        Ok(Arc::new(table))
    }
}

//! A context's tables, as frames.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion_common::TableReference;
use datafusion_expr::LogicalPlan;
use kelir_sql::volatile::new_reference;
use kelir_sql::{TableName, closest_name, sqlstate};

use super::hooks::{CatalogWriter, find_hook};
use crate::builder::Frame;
use crate::context::Context;
use crate::source::{MemorySource, Source, is_volatile, scan, with_numerics_as_decimals};
use crate::{Error, Result};

impl Context {
    /// All rows of a source, with its columns qualified by `name`.
    pub fn source(&self, name: &str, source: Arc<dyn Source>) -> Result<Frame> {
        Frame::new(self, with_numerics_as_decimals(scan(source)?)?).alias(name)
    }

    /// Arrow batches in memory, all with the same columns. Pass an empty batch for an empty table.
    pub fn batches(&self, name: &str, batches: Vec<RecordBatch>) -> Result<Frame> {
        let first = batches
            .first()
            .ok_or_else(|| Error::Data(format!("{name} has no batch to take its columns from")))?;
        self.source(name, Arc::new(MemorySource::new(name, first.schema(), batches)?))
    }

    /// Names a frame for SQL and [`Context::table`], replacing any table of that name.
    pub fn register(&self, name: &str, frame: Frame) {
        self.tables.write().insert(name.to_lowercase(), frame.plan().clone());
    }

    /// The names of the registered tables and views, in lower case and in order.
    pub fn table_names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.tables.read().keys().cloned().collect();
        names.sort_unstable();
        names
    }

    /// A registered table, or one of a catalog such as `db.parks` or `db.public."Parks"`.
    pub async fn table(&self, name: &str) -> Result<Frame> {
        let reference = TableReference::parse_str(name);
        let plan = self.resolve(&reference).await?;
        Frame::new(self, with_numerics_as_decimals(new_reference(plan, &is_volatile)?)?)
            .alias(reference.table())
    }

    pub(crate) async fn resolve(&self, reference: &TableReference) -> Result<LogicalPlan> {
        let Some((first, rest)) = catalog_and_rest(reference) else {
            let found = self.tables.read().get(&reference.table().to_lowercase()).cloned();
            return found.ok_or_else(|| self.unknown_table(reference));
        };
        let catalog =
            self.registry().catalogs.get(&first).ok_or_else(|| self.unknown_catalog(&first, reference))?;
        let rest: Vec<&str> = rest.iter().map(String::as_str).collect();
        with_numerics_as_decimals(scan(catalog.open(&rest).await?)?)
    }

    /// The writer of the catalog `name`, which holds `table`.
    pub(super) fn catalog_writer(&self, name: &str, table: &TableName) -> Result<&dyn CatalogWriter> {
        if !self.registry().catalogs.contains_key(name) {
            return Err(self.unknown_catalog(name, &table.reference).with_position(table.position));
        }
        find_hook::<dyn CatalogWriter>(self.registry(), name).map_err(|_| {
            Error::Query(format!("the tables of {name} can only be read"))
                .with_sqlstate(sqlstate::FEATURE_NOT_SUPPORTED)
                .with_position(table.position)
        })
    }

    fn unknown_catalog(&self, name: &str, reference: &TableReference) -> Error {
        let registry = self.registry();
        if let Some(plugin) = registry.suggestions.for_catalog(name, !registry.catalogs.is_empty()) {
            return Error::missing_plugin(plugin, format!("the table {reference}"));
        }
        Error::Query(format!(
            "there is no table {reference}: no server is named {name}, and a file needs a name of its own as a table, \
             or single quotes"
        ))
        .with_sqlstate(sqlstate::UNDEFINED_TABLE)
    }

    fn unknown_table(&self, reference: &TableReference) -> Error {
        let name = reference.table().to_lowercase();
        let mut known = self.table_names();
        known.extend(self.suggested_tables.iter().filter(|other| **other != name).cloned());
        known.sort_unstable();
        known.dedup();
        let help = match closest_name(&name, known.iter().map(String::as_str)) {
            Some(closest) => format!("did you mean {closest}?"),
            None if known.is_empty() => "the named tables are: none".into(),
            None => format!("the named tables are: {}", known.join(", ")),
        };
        Error::Query(format!("there is no table {reference}; {help}"))
            .with_sqlstate(sqlstate::UNDEFINED_TABLE)
    }
}

/// The catalog's name in lower case and the other parts of a name, if it has several.
pub(super) fn catalog_and_rest(reference: &TableReference) -> Option<(String, Vec<String>)> {
    let mut parts = reference.to_vec();
    (parts.len() > 1).then(|| (parts.remove(0).to_lowercase(), parts))
}

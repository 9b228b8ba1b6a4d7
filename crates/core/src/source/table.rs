//! A source inside a logical plan.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion_common::TableReference;
use datafusion_common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion_expr::{LogicalPlan, LogicalPlanBuilder, TableScan, TableSource};
use kelir_sql::volatile::calls_volatile_function;
use parking_lot::Mutex;

use super::interface::Source;
use super::numeric::only_casts_numerics;
use crate::Result;
use crate::runtime::Workers;
use crate::statistics::Estimate;

/// A source in a plan, with the samples that earlier queries drew from it.
pub(crate) struct SourceTable {
    pub source: Arc<dyn Source>,
    samples: Mutex<HashMap<Vec<usize>, Estimate>>,
}

impl SourceTable {
    pub fn new(source: Arc<dyn Source>) -> Arc<Self> {
        Arc::new(Self { source, samples: Mutex::default() })
    }

    /// Identifies the source within this process.
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.source).addr()
    }

    pub async fn sampled(&self, columns: &[usize], workers: &Workers) -> Result<Estimate> {
        if let Some(known) = self.samples.lock().get(columns) {
            return Ok(known.clone());
        }
        let estimate = self.source.sample(columns, workers).await?;
        self.samples.lock().insert(columns.to_vec(), estimate.clone());
        Ok(estimate)
    }
}

impl TableSource for SourceTable {
    fn schema(&self) -> SchemaRef {
        self.source.schema()
    }
}

pub(crate) fn source_table(plan: &LogicalPlan) -> Option<(&SourceTable, Vec<usize>)> {
    let LogicalPlan::TableScan(TableScan { source, projection, .. }) = plan else {
        return None;
    };
    let table: &SourceTable = (source.as_ref() as &dyn Any).downcast_ref()?;
    Some((table, projection.clone().unwrap_or_else(|| (0..table.schema().fields().len()).collect())))
}

/// The source that `plan` scans, and the columns that it takes, if it is a scan.
pub fn scanned_source(plan: &LogicalPlan) -> Option<(&Arc<dyn Source>, Vec<usize>)> {
    source_table(plan).map(|(table, columns)| (&table.source, columns))
}

/// The source of a table's plan, if that has all the source's rows and columns and nothing else.
pub fn whole_source(table: &LogicalPlan) -> Option<&Arc<dyn Source>> {
    match table {
        LogicalPlan::SubqueryAlias(alias) => whole_source(&alias.input),
        LogicalPlan::Projection(projection) if only_casts_numerics(projection) => {
            whole_source(&projection.input)
        }
        LogicalPlan::TableScan(TableScan { projection: None, .. }) => {
            scanned_source(table).map(|(source, _)| source)
        }
        _ => None,
    }
}

/// The names of the columns of a table's primary key.
pub(crate) fn primary_key(table: &LogicalPlan) -> Option<Vec<String>> {
    let fields = table.schema().fields();
    let key = whole_source(table)?.primary_key()?;
    key.into_iter().map(|position| Some(fields.get(position)?.name().clone())).collect()
}

/// Whether the topmost operator of `plan` calls a volatile function, or scans a source that may call one.
pub(crate) fn is_volatile(plan: &LogicalPlan) -> bool {
    calls_volatile_function(plan) || scanned_source(plan).is_some_and(|(source, _)| !source.is_repeatable())
}

/// Replaces each source that can change with a snapshot, so that all its scans in `plan` see the same rows.
pub(crate) fn with_snapshots(plan: LogicalPlan) -> Result<LogicalPlan> {
    let mut snapshots = HashMap::new();
    plan.apply_with_subqueries(|plan| {
        if let Some((table, _)) = source_table(plan)
            && !snapshots.contains_key(&table.address())
            && let Some(source) = table.source.snapshot()?
        {
            snapshots.insert(table.address(), SourceTable::new(source));
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    with_tables(plan, &snapshots)
}

/// Makes the scans of some sources, given by their addresses, read other tables with the same columns.
pub(crate) fn with_tables(
    plan: LogicalPlan,
    tables: &HashMap<usize, Arc<SourceTable>>,
) -> Result<LogicalPlan> {
    if tables.is_empty() {
        return Ok(plan);
    }
    let replaced = plan.transform_up_with_subqueries(|plan| {
        Ok(match (source_table(&plan).and_then(|(table, _)| tables.get(&table.address())), plan) {
            (Some(own), LogicalPlan::TableScan(mut scan)) => {
                scan.source = own.clone();
                Transformed::yes(LogicalPlan::TableScan(scan))
            }
            (_, other) => Transformed::no(other),
        })
    });
    Ok(replaced?.data)
}

const SCAN_PREFIX: &str = "scan@";

/// `text` without the names that [`scan`] makes up, which mean nothing to a user.
pub(crate) fn without_scan_names(text: &str) -> String {
    let mut parts = text.split(SCAN_PREFIX);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |all, part| all + part.split_once('.').map_or(part, |(_, rest)| rest))
}

pub(crate) fn scan(source: Arc<dyn Source>) -> Result<LogicalPlan> {
    // DataFusion's `TableScan::eq` ignores the source, so each source needs a name of its own: its address.
    let name = TableReference::bare(format!("{SCAN_PREFIX}{:p}", Arc::as_ptr(&source).cast::<()>()));
    Ok(LogicalPlanBuilder::scan(name, SourceTable::new(source), None)?.build()?)
}

//! Where rows come from.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion_common::TableReference;
use datafusion_expr::{LogicalPlan, LogicalPlanBuilder, TableScan, TableSource};

use crate::channel::conform;
use crate::estimate::Estimate;
use crate::{Error, Result};

/// The rows that a batch should have: enough to amortise a call, few enough for the cache.
pub const BATCH_ROWS: usize = 8192;

/// Batches that one thread computes as it asks for them.
pub type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// The batches that `start` gives, which is not called until the first is asked for.
pub fn lazily(start: impl FnOnce() -> Result<Batches> + Send + 'static) -> Batches {
    let or_error =
        |started: Result<Batches>| started.unwrap_or_else(|error| Box::new(std::iter::once(Err(error))));
    Box::new(std::iter::once_with(start).flat_map(or_error))
}

/// A table: a file, batches in memory, or something that only one platform can reach.
pub trait Source: Any + Debug + Send + Sync {
    /// What `explain` calls it. Never a secret.
    fn name(&self) -> String;

    /// Its columns.
    fn schema(&self) -> SchemaRef;

    /// Its size, with one entry for each column. Must be quick: gather it when opening.
    fn estimate(&self) -> Estimate;

    /// Whether this process can read it with [`Source::read`].
    fn is_readable(&self) -> bool {
        true
    }

    /// Its rows in order, cut into parts that can be read in parallel, with only these `columns`.
    ///
    /// Do the work in the iterators, which run on the workers, and not in this call.
    fn read(&self, columns: &[usize]) -> Result<Vec<Batches>>;
}

/// The tables under one first name, such as `pg` in `pg.public.parks`.
#[async_trait]
pub trait Catalog: Send + Sync + 'static {
    /// Opens the table that the remaining names stand for.
    async fn open(&self, names: &[&str]) -> Result<Arc<dyn Source>>;
}

struct SourceTable(Arc<dyn Source>);

impl TableSource for SourceTable {
    fn schema(&self) -> SchemaRef {
        self.0.schema()
    }
}

/// The source that `plan` scans, and the columns that it takes, if it is a scan.
pub fn scanned_source(plan: &LogicalPlan) -> Option<(&Arc<dyn Source>, Vec<usize>)> {
    let LogicalPlan::TableScan(TableScan { source, projection, .. }) = plan else {
        return None;
    };
    let SourceTable(source) = (source.as_ref() as &dyn Any).downcast_ref()?;
    Some((source, projection.clone().unwrap_or_else(|| (0..source.schema().fields().len()).collect())))
}

const SCAN_PREFIX: &str = "scan@";

/// `text` without the names that [`scan`] makes up, which mean nothing to a user.
pub(crate) fn without_scan_names(text: &str) -> String {
    let mut parts = text.split(SCAN_PREFIX);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |all, part| all + part.split_once('.').map_or(part, |(_, rest)| rest))
}

pub(crate) fn scan(source: Arc<dyn Source>) -> Result<LogicalPlan> {
    // DataFusion takes scans of one name for equal, so the name is the source's own address.
    let name = TableReference::bare(format!("{SCAN_PREFIX}{:p}", Arc::as_ptr(&source).cast::<()>()));
    Ok(LogicalPlanBuilder::scan(name, Arc::new(SourceTable(source)), None)?.build()?)
}

/// Arrow batches in memory.
#[derive(Debug)]
pub struct MemorySource {
    name: String,
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

impl MemorySource {
    /// Fails if a batch does not have the types of `schema`.
    pub fn new(name: impl Into<String>, schema: SchemaRef, batches: Vec<RecordBatch>) -> Result<Self> {
        let name = name.into();
        let types = |schema: &SchemaRef| {
            schema.fields().iter().map(|field| field.data_type().clone()).collect::<Vec<_>>()
        };
        if let Some(odd) = batches.iter().position(|batch| types(batch.schema_ref()) != types(&schema)) {
            return Err(Error::Data(format!(
                "{name}: batch {} has other column types than the table",
                odd + 1
            )));
        }
        let mut pieces = Vec::new();
        for batch in batches {
            let batch = conform(batch, &schema)?;
            let piece = |start| batch.slice(start, BATCH_ROWS.min(batch.num_rows() - start));
            pieces.extend((0..batch.num_rows()).step_by(BATCH_ROWS).map(piece));
        }
        Ok(Self { name, schema, batches: pieces })
    }
}

impl Source for MemorySource {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn estimate(&self) -> Estimate {
        Estimate::of_batches(&self.schema, &self.batches)
    }

    fn read(&self, columns: &[usize]) -> Result<Vec<Batches>> {
        let part =
            |batch: &RecordBatch| Ok(Box::new(std::iter::once(Ok(batch.project(columns)?))) as Batches);
        self.batches.iter().map(part).collect()
    }
}

//! Where rows come from.

use std::any::Any;
use std::collections::HashMap;
use std::fmt::Debug;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion_common::TableReference;
use datafusion_common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion_expr::{LogicalPlan, LogicalPlanBuilder, TableScan, TableSource};
use kelir_sql::volatile::calls_volatile_function;

use futures::future::try_join_all;
use parking_lot::Mutex;

use crate::channel::conform;
use crate::estimate::{Estimate, Range};
use crate::skipping::Part;
use crate::workers::Workers;
use crate::{Error, Result};

/// The rows that a batch should have: enough to amortise a call, few enough for the cache.
pub const BATCH_ROWS: usize = 8192;

const SAMPLED_BATCHES: usize = 12;

/// Batches that one thread computes as it asks for them.
pub type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// The batches that `start` gives, which is not called until the first is asked for.
pub fn lazily(start: impl FnOnce() -> Result<Batches> + Send + 'static) -> Batches {
    let or_error =
        |started: Result<Batches>| started.unwrap_or_else(|error| Box::new(std::iter::once(Err(error))));
    Box::new(std::iter::once_with(start).flat_map(or_error))
}

/// Where a source is and how it is read.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recipe {
    /// An absolute path, or a URL with no secret in it.
    pub location: String,
    /// Each a name and a value.
    pub options: Vec<(String, String)>,
}

impl Recipe {
    /// The source at `location`, read with `options`.
    pub fn new(location: String, options: Vec<(String, String)>) -> Self {
        Self { location, options }
    }
}

/// A table: a file, batches in memory, or something that only one platform can reach.
#[async_trait]
pub trait Source: Any + Debug + Send + Sync {
    /// What `explain` calls it. Never a secret.
    fn name(&self) -> String;

    /// Its columns.
    fn schema(&self) -> SchemaRef;

    /// Its size, with one entry for each column. Must be quick: gather it when opening.
    fn estimate(&self) -> Estimate;

    /// What a user may want to know of it, such as its format and what was guessed: each a label and a text.
    fn details(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// Whether this process can read it with [`Source::read`].
    fn is_readable(&self) -> bool {
        true
    }

    /// Its rows in order, cut into parts that can be read in parallel, with only these `columns`.
    ///
    /// Do the work in the iterators, which run on the workers, and not in this call.
    fn read(&self, columns: &[usize]) -> Result<Vec<Batches>>;

    /// One for each part that [`Source::read`] gives, so that a scan can skip some; or none.
    fn parts(&self) -> &[Part] {
        &[]
    }

    /// Whether it has an index on `column`, for [`Source::search`] or for its own platform.
    fn has_index(&self, _column: usize) -> bool {
        false
    }

    /// A source with the rows whose `column` meets one of `boxes`, and perhaps others; `None` where
    /// the index would not help. The estimate of that source says what it costs to read.
    fn search(&self, _column: usize, _boxes: &[Vec<Range>]) -> Option<Arc<dyn Source>> {
        None
    }

    /// As [`Source::search`], for the rows whose `column` is one of `texts`.
    fn search_texts(&self, _column: usize, _texts: &[&str]) -> Option<Arc<dyn Source>> {
        None
    }

    /// For a source that changes: what it holds now, with the same columns. It is asked once for each query,
    /// so that all scans of that query agree.
    fn snapshot(&self) -> Result<Option<Arc<dyn Source>>> {
        Ok(None)
    }

    /// How another process can open it with the same [parts](Source::parts), if one can.
    fn recipe(&self) -> Option<Recipe> {
        None
    }

    /// Whether reading it twice is sure to give the same rows.
    fn is_repeatable(&self) -> bool {
        true
    }

    /// Its estimate [with a sample](Estimate::with_sample) of these `columns`. It must cost far less
    /// than a scan, and is asked only once. The default reads the start of a few parts.
    async fn sample(&self, columns: &[usize], workers: &Workers) -> Result<Estimate> {
        sample_of_starts(self, columns, workers).await
    }
}

/// The estimate of `source` with a sample from the start of a few of its parts.
pub async fn sample_of_starts(
    source: &(impl Source + ?Sized),
    columns: &[usize],
    workers: &Workers,
) -> Result<Estimate> {
    let parts = if source.is_readable() { source.read(columns)? } else { Vec::new() };
    let chosen = sampled_parts(parts.len());
    let parts = parts.into_iter().enumerate().filter(|(i, _)| chosen.contains(i));
    let starts =
        parts.map(|(_, part)| workers.run(move || part.take(SAMPLED_BATCHES).collect::<Result<Vec<_>>>()));
    let batches = try_join_all(starts.collect::<Vec<_>>()).await?.concat();
    source.estimate().with_sample(columns, &batches)
}

/// Which of so many parts a sample is drawn from: a few, evenly spread.
pub fn sampled_parts(parts: usize) -> Vec<usize> {
    let chosen = (parts / 16).clamp(2, 16).min(parts);
    (0..chosen).map(|i| (2 * i + 1) * parts / (2 * chosen)).collect()
}

/// The tables under one first name, such as `pg` in `pg.public.parks`.
#[async_trait]
pub trait Catalog: Send + Sync + 'static {
    /// Opens the table that the remaining names stand for.
    async fn open(&self, names: &[&str]) -> Result<Arc<dyn Source>>;
}

/// A source in a plan, with the samples that earlier queries drew from it.
pub(crate) struct SourceTable {
    pub source: Arc<dyn Source>,
    samples: Mutex<HashMap<Vec<usize>, Estimate>>,
}

impl SourceTable {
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

/// Whether the topmost operator of `plan` calls a volatile function, or scans a source that may call one.
pub(crate) fn is_volatile(plan: &LogicalPlan) -> bool {
    calls_volatile_function(plan) || scanned_source(plan).is_some_and(|(source, _)| !source.is_repeatable())
}

/// `plan` with each source that changes as it is now.
pub(crate) fn with_snapshots(plan: LogicalPlan) -> Result<LogicalPlan> {
    let mut snapshots = HashMap::new();
    plan.apply_with_subqueries(|plan| {
        if let Some((table, _)) =
            source_table(plan).filter(|(table, _)| !snapshots.contains_key(&table.address()))
        {
            let own = table
                .source
                .snapshot()?
                .map(|source| Arc::new(SourceTable { source, samples: Mutex::default() }));
            snapshots.extend(own.map(|own| (table.address(), own)));
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    if snapshots.is_empty() {
        return Ok(plan);
    }
    let frozen = plan.transform_up_with_subqueries(|plan| {
        Ok(match (source_table(&plan).and_then(|(table, _)| snapshots.get(&table.address())), plan) {
            (Some(own), LogicalPlan::TableScan(mut scan)) => {
                scan.source = own.clone();
                Transformed::yes(LogicalPlan::TableScan(scan))
            }
            (_, other) => Transformed::no(other),
        })
    });
    Ok(frozen?.data)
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
    Ok(LogicalPlanBuilder::scan(name, Arc::new(SourceTable { source, samples: Mutex::default() }), None)?
        .build()?)
}

/// Arrow batches in memory.
#[derive(Debug)]
pub(crate) struct MemorySource {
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

    pub(crate) fn sampled(&self, columns: &[usize]) -> Result<Estimate> {
        let batches = self.batches.iter().map(|batch| batch.project(columns));
        self.estimate().with_sample(columns, &batches.collect::<Result<Vec<_>, _>>()?)
    }
}

#[async_trait]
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

    async fn sample(&self, columns: &[usize], _: &Workers) -> Result<Estimate> {
        self.sampled(columns)
    }
}

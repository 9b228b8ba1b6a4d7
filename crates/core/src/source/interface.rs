//! The traits that a file format or a database implements to supply rows.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use futures::future::try_join_all;
use kelir_sql::Routine;

use super::part::Part;
use crate::Result;
use crate::platform::{Cost, PlatformId};
use crate::runtime::{Batches, Workers};
use crate::statistics::{Estimate, Range};

const MAX_SAMPLED_BATCHES: usize = 12;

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

/// What a [`RoughSample`] is good enough to decide.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Coverage {
    /// It lacks a column without which the size of a join is a mere guess.
    Filters,
    /// It lacks some columns, for which the source has other statistics.
    Joins,
    /// It has all columns that were asked for.
    All,
}

/// A small sample that a source has at hand, and the price of a better one.
#[derive(Debug, Clone)]
pub struct RoughSample {
    /// The source's estimate, with this sample.
    pub estimate: Estimate,
    /// What it can decide.
    pub coverage: Coverage,
    /// What [`Source::sample`] would cost.
    pub full_cost: Cost,
    /// The platform whose weights apply to that cost.
    pub platform: PlatformId,
}

/// A table: a file, batches in memory, or something that only one platform can reach.
///
/// ```
/// use std::sync::Arc;
///
/// use kelir_core::arrow::array::{ArrayRef, Int64Array, RecordBatch};
/// use kelir_core::arrow::datatypes::SchemaRef;
/// use kelir_core::plugin::{Batches, Estimate, Source};
/// use kelir_core::{Context, Result};
///
/// #[derive(Debug)]
/// struct OneBatch(RecordBatch);
///
/// impl Source for OneBatch {
///     fn name(&self) -> String {
///         "one batch".into()
///     }
///
///     fn schema(&self) -> SchemaRef {
///         self.0.schema()
///     }
///
///     fn estimate(&self) -> Estimate {
///         Estimate::of_schema(self.0.num_rows() as f64, &self.0.schema())
///     }
///
///     fn read(&self, columns: &[usize]) -> Result<Vec<Batches>> {
///         let part: Batches = Box::new(std::iter::once(Ok(self.0.project(columns)?)));
///         Ok(vec![part])
///     }
/// }
///
/// let ids: ArrayRef = Arc::new(Int64Array::from(vec![1, 2, 3]));
/// let source = OneBatch(RecordBatch::try_from_iter([("id", ids)])?);
/// let frame = Context::new().source("numbers", Arc::new(source))?;
/// assert_eq!(frame.schema()?.field(0).name(), "id");
/// # Ok::<(), kelir_core::Error>(())
/// ```
#[async_trait]
pub trait Source: Any + Debug + Send + Sync {
    /// What `explain` calls it. Never a secret.
    fn name(&self) -> String;

    /// Its columns.
    fn schema(&self) -> SchemaRef;

    /// Its size, with one entry for each column. Must be quick, so gather it when the source is opened.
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

    /// Statistics for each part that [`Source::read`] gives, by which a scan skips parts. Empty if there are none.
    fn parts(&self) -> &[Part] {
        &[]
    }

    /// Whether it has an index on `column`, for [`Source::search`] or for its own platform.
    fn has_index(&self, _column: usize) -> bool {
        false
    }

    /// The positions of the columns of its primary key, if it has one. SQL may then group by those alone.
    fn primary_key(&self) -> Option<Vec<usize>> {
        None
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

    /// For a source that changes, its current rows, with the same columns. Called once for each query, so that
    /// all scans in that query see the same rows.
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

    /// Its estimate [with a sample](Estimate::with_sample) of these `columns`.
    ///
    /// This must cost far less than a scan. The result is cached. The default reads the start of a few parts.
    async fn sample(&self, columns: &[usize], workers: &Workers) -> Result<Estimate> {
        sample_of_starts(self, columns, workers).await
    }

    /// A sample of these `columns` that takes no work. If it shows a query to be cheap, no other is drawn.
    fn rough_sample(&self, _columns: &[usize]) -> Option<RoughSample> {
        None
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
    let starts = parts
        .map(|(_, part)| workers.run(move || part.take(MAX_SAMPLED_BATCHES).collect::<Result<Vec<_>>>()));
    let batches = try_join_all(starts.collect::<Vec<_>>()).await?.concat();
    source.estimate().with_sample(columns, &batches)
}

/// The positions of the parts to sample, out of `parts`: a few, evenly spread.
pub fn sampled_parts(parts: usize) -> Vec<usize> {
    let chosen = (parts / 16).clamp(2, 16).min(parts);
    (0..chosen).map(|i| (2 * i + 1) * parts / (2 * chosen)).collect()
}

/// The tables under one first name, such as `db` in `db.public.parks`.
///
/// ```
/// use std::collections::HashMap;
/// use std::sync::Arc;
///
/// use kelir_core::plugin::{Catalog, Plugin, Registry, Source, async_trait};
/// use kelir_core::{Context, Error, Result};
///
/// struct Archive(HashMap<String, Arc<dyn Source>>);
///
/// #[async_trait]
/// impl Catalog for Archive {
///     async fn open(&self, names: &[&str]) -> Result<Arc<dyn Source>> {
///         let name = names.join(".");
///         self.0.get(&name).cloned().ok_or_else(|| Error::Query(format!("the archive has no table {name}")))
///     }
/// }
///
/// impl Plugin for Archive {
///     fn register(self, registry: &mut Registry) {
///         registry.add_catalog("archive", self);
///     }
/// }
///
/// let context = Context::new().with_plugin(Archive(HashMap::new()));
/// let parks = futures::executor::block_on(context.table("archive.parks"));
/// assert!(parks.is_err_and(|error| error.to_string().contains("the archive has no table parks")));
/// ```
#[async_trait]
pub trait Catalog: Send + Sync + 'static {
    /// Opens the table that the remaining names stand for.
    async fn open(&self, names: &[&str]) -> Result<Arc<dyn Source>>;

    /// The overloads of a function that SQL calls and Kelir lacks. Empty if the catalog has no such function.
    ///
    /// `names` is the function's name, after its schema if the call gives one. An error refuses the call.
    async fn routines(&self, _names: &[&str]) -> Result<Vec<Routine>> {
        Ok(Vec::new())
    }
}

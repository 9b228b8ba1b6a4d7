//! The forms that rows take between operators, and the ways from one form to another.

use std::any::{Any, type_name};
use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::SchemaRef;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};

use crate::cost::Cost;
use crate::mapping::{Runner, runner};
use crate::memory::Stored;
use crate::optimize::Node;
use crate::task::Task;
use crate::{Error, PlatformId, Result};

/// Batches in order, read once.
pub type BatchStream = BoxStream<'static, Result<RecordBatch>>;

/// A form of rows. Operators that pass a platform's own channel to each other make one stage.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Channel {
    name: &'static str,
    pub(crate) platform: Option<PlatformId>,
}

impl Channel {
    /// Its [`Data`] is a [`BatchStream`].
    pub const STREAM: Channel = Channel { name: "stream", platform: None };
    /// Its [`Data`] is a [`Stored`], which several operators can read.
    pub const MEMORY: Channel = Channel { name: "memory", platform: None };

    /// A channel of a platform, which defines what its [`Data`] is.
    pub const fn new(platform: PlatformId, name: &'static str) -> Self {
        Self { name, platform: Some(platform) }
    }
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.platform {
            Some(platform) => write!(f, "{platform} {}", self.name),
            None => f.write_str(self.name),
        }
    }
}

/// What travels in a channel: rows, or more often a recipe for them.
pub struct Data(Box<dyn Any + Send>);

impl Data {
    /// Wraps the value of some channel.
    pub fn new(value: impl Any + Send) -> Self {
        Self(Box::new(value))
    }

    /// The value, which must be of the type that its channel defines.
    pub fn into_inner<T: Any>(self) -> Result<T> {
        let wrong = |_| Error::internal(format!("a channel did not carry a {}", type_name::<T>()));
        self.0.downcast().map(|value| *value).map_err(wrong)
    }

    pub(crate) fn get<T: Any>(&self) -> Option<&T> {
        self.0.downcast_ref()
    }
}

type CostOf = dyn Fn(&Node<'_>) -> Option<Cost> + Send + Sync;

/// A way to move an operator's output from one channel to another.
#[derive(Clone)]
pub struct Conversion {
    pub(crate) name: &'static str,
    pub(crate) from: Channel,
    pub(crate) to: Channel,
    pub(crate) keeps_order: bool,
    pub(crate) is_remote: bool,
    pub(crate) cost: Arc<CostOf>,
    pub(crate) run: Runner,
}

impl Conversion {
    /// `cost` is given the operator whose output would move, and says `None` where it cannot.
    /// `run` gets that output as the task's only input, and must keep the order of the rows.
    pub fn new<F: Future<Output = Result<Data>> + Send + 'static>(
        name: &'static str,
        (from, to): (Channel, Channel),
        cost: impl Fn(&Node<'_>) -> Option<Cost> + Send + Sync + 'static,
        run: impl Fn(Task) -> F + Send + Sync + 'static,
    ) -> Self {
        Self { name, from, to, keeps_order: true, is_remote: false, cost: Arc::new(cost), run: runner(run) }
    }

    /// Says that it loses the order of the rows, so it is never used after a sort.
    pub fn unordered(self) -> Self {
        Self { keeps_order: false, ..self }
    }

    /// Says that the rows leave or enter this process, so a plan shows it however little it costs.
    pub fn remote(self) -> Self {
        Self { is_remote: true, ..self }
    }

    pub(crate) fn built_in() -> Vec<Self> {
        let store = Self::new(
            "store",
            (Channel::STREAM, Channel::MEMORY),
            |node| {
                let bytes = node.estimate().bytes();
                Some(Cost::of(if node.fits(bytes) { "memory.byte" } else { "disk.byte" }, bytes))
            },
            |mut task| async move { task.spill().store(task.input()?, usize::MAX).await.map(Data::new) },
        );
        let replay = Self::new(
            "replay",
            (Channel::MEMORY, Channel::STREAM),
            |_| Some(Cost::default()),
            |mut task| async move { Ok(Data::new(task.input::<Stored>()?.into_stream(task.workers()))) },
        );
        vec![store, replay]
    }
}

/// A stream of batches that are there already.
pub fn stream_of(batches: Vec<RecordBatch>) -> BatchStream {
    futures::stream::iter(batches).map(Ok).boxed()
}

/// The batches of the stream that `start` gives, which does not run until the first is asked for.
pub fn later(start: impl Future<Output = Result<BatchStream>> + Send + 'static) -> BatchStream {
    futures::stream::once(start).try_flatten().boxed()
}

/// A batch that has `rows` even if it has no columns.
pub fn batch_of(schema: &SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows)).with_match_field_names(false);
    Ok(RecordBatch::try_new_with_options(schema.clone(), columns, &options)?)
}

/// `batch` under the names, metadata and types of `schema`. Columns are matched by position.
pub fn conform(batch: RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    if Arc::ptr_eq(batch.schema_ref(), schema) {
        return Ok(batch);
    }
    let strict = CastOptions { safe: false, ..CastOptions::default() };
    let columns =
        batch.columns().iter().zip(schema.fields()).map(|(column, field)| match field.data_type() {
            wanted if wanted == column.data_type() => Ok(column.clone()),
            wanted => cast_with_options(column, wanted, &strict),
        });
    batch_of(schema, columns.collect::<Result<_, _>>()?, batch.num_rows())
}

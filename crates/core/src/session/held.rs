//! Tables that SQL has created here: in memory as far as they fit, and on disk beyond that.

use std::any::Any;
use std::sync::Arc;

use arrow::array::{Int64Array, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion_common::DFSchema;
use datafusion_expr::{Expr, LogicalPlan, LogicalPlanBuilder, col};
use futures::StreamExt;
use parking_lot::Mutex;

use crate::Result;
use crate::builder::Frame;
use crate::context::Context;
use crate::memory::{Chunk, Spill, Stored};
use crate::runtime::{BATCH_ROWS, BatchStream, Batches, Counter, batch_of, conform};
use crate::source::{Source, scan, scanned_source};
use crate::statistics::Estimate;

/// The column by which a stored result is read in its order.
const POSITION: &str = "position";

/// The rows of a table at one time.
#[derive(Debug, Clone)]
pub(super) struct Version {
    chunks: Arc<Vec<Chunk>>,
    estimate: Estimate,
}

/// Clones share their rows, so a view sees those that are added after it was defined.
#[derive(Debug, Clone)]
pub(super) struct HeldTable {
    pub name: String,
    pub schema: SchemaRef,
    /// The type of each column as SQL, if the table was created from a list of them.
    pub declared_types: Vec<String>,
    current: Arc<Mutex<Version>>,
}

impl HeldTable {
    /// A table with no rows.
    pub fn new(name: &str, schema: SchemaRef, declared_types: Vec<String>) -> Self {
        let empty = Version { chunks: Arc::default(), estimate: Estimate::of_batches(&schema, &[]) };
        Self { name: name.to_owned(), schema, declared_types, current: Arc::new(Mutex::new(empty)) }
    }

    /// The table of which `plan` is a scan.
    pub fn scanned_by(plan: &LogicalPlan) -> Option<&Self> {
        let (source, _) = scanned_source(plan)?;
        (source.as_ref() as &dyn Any).downcast_ref()
    }

    pub fn scan(&self) -> Result<LogicalPlan> {
        scan(Arc::new(self.clone()))
    }

    /// The same table, with other metadata on its columns.
    pub fn with_schema(&self, schema: SchemaRef) -> Self {
        Self { schema, ..self.clone() }
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.current, &other.current)
    }

    pub fn version(&self) -> Version {
        self.current.lock().clone()
    }

    pub fn restore(&self, version: Version) {
        *self.current.lock() = version;
    }

    pub fn append(&self, rows: Stored) -> Result<()> {
        let Some(first) = rows.chunks().first() else { return Ok(()) };
        let widths = Estimate::of_batches(&self.schema, &[first.read()?]);
        let mut current = self.current.lock();
        current.estimate = Estimate { rows: current.estimate.rows + rows.rows() as f64, ..widths };
        Arc::make_mut(&mut current.chunks).extend_from_slice(rows.chunks());
        Ok(())
    }
}

impl Source for HeldTable {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn estimate(&self) -> Estimate {
        self.version().estimate
    }

    fn read(&self, columns: &[usize]) -> Result<Vec<Batches>> {
        let schema = Arc::new(self.schema.project(columns)?);
        let part = |chunk: &Chunk| {
            let chunk = chunk.clone();
            let schema = schema.clone();
            let columns = columns.to_vec();
            Box::new(std::iter::once_with(move || conform(chunk.read()?.project(&columns)?, &schema)))
                as Batches
        };
        let version = self.version();
        Ok(version.chunks.iter().map(part).collect())
    }

    fn snapshot(&self) -> Result<Option<Arc<dyn Source>>> {
        Ok(Some(Arc::new(Self { current: Arc::new(Mutex::new(self.version())), ..self.clone() })))
    }
}

/// All of `batches`. They outlive their query, so they take only half of the memory that an operator may.
pub(super) async fn store(batches: BatchStream, context: &Context) -> Result<Stored> {
    let memory = context.memory();
    let spill =
        Spill { memory: memory.clone(), workers: context.workers().clone(), written: Counter::default() };
    let pieces = batches.flat_map(|batch| futures::stream::iter(split(batch)));
    spill.store(pieces.boxed(), memory.room() / 2).await
}

/// Each piece is one part of a scan.
fn split(batch: Result<RecordBatch>) -> Vec<Result<RecordBatch>> {
    let Ok(whole) = &batch else { return vec![batch] };
    let piece = |start: usize| Ok(whole.slice(start, BATCH_ROWS.min(whole.num_rows() - start)));
    (0..whole.num_rows()).step_by(BATCH_ROWS).map(piece).collect()
}

/// Runs `frame` now, and returns a frame in `context` with the same rows in the same order.
pub(super) async fn materialize(frame: &Frame, context: &Context) -> Result<Frame> {
    let rows = frame.stream().await?;
    let schema = numbered_schema(rows.schema());
    let table = HeldTable::new("the stored result", schema.clone(), Vec::new());
    let mut first = 0;
    let batches = rows.map(move |batch| {
        let batch = with_positions(&batch?, first, &schema)?;
        first += batch.num_rows() as i64;
        Ok(batch)
    });
    table.append(store(batches.boxed(), context).await?)?;
    in_order(&table, frame.plan().schema(), context)
}

/// A frame with the rows of `batch` in their order.
pub(super) fn frame_of(batch: RecordBatch, context: &Context) -> Result<Frame> {
    let schema = numbered_schema(batch.schema_ref());
    let table = HeldTable::new("the stored result", schema.clone(), Vec::new());
    table.append(Stored::from(vec![with_positions(&batch, 0, &schema)?]))?;
    in_order(&table, &DFSchema::try_from(batch.schema())?, context)
}

/// The columns `c0`, `c1` and so on, since those of a result can share a name, and then the position.
fn numbered_schema(schema: &Schema) -> SchemaRef {
    let fields = schema.fields().iter().enumerate();
    let mut fields: Vec<Field> =
        fields.map(|(i, field)| field.as_ref().clone().with_name(format!("c{i}"))).collect();
    fields.push(Field::new(POSITION, DataType::Int64, true));
    Arc::new(Schema::new(fields))
}

fn with_positions(batch: &RecordBatch, first: i64, schema: &SchemaRef) -> Result<RecordBatch> {
    let mut columns = batch.columns().to_vec();
    columns.push(Arc::new(Int64Array::from_iter_values(first..first + batch.num_rows() as i64)));
    batch_of(schema, columns, batch.num_rows())
}

/// A scan promises no order, so the rows are sorted by their positions. The columns are named as in `names`.
fn in_order(table: &HeldTable, names: &DFSchema, context: &Context) -> Result<Frame> {
    let columns = names.columns().into_iter().enumerate();
    let columns: Vec<Expr> = columns
        .map(|(i, column)| col(format!("c{i}")).alias_qualified(column.relation, column.name))
        .collect();
    let sorted = LogicalPlanBuilder::from(table.scan()?).sort([col(POSITION).sort(true, false)])?;
    Ok(Frame::new(context, sorted.project(columns)?.build()?))
}

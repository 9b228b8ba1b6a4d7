//! The sources that each step of a recursive query reads.

use std::any::Any;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion_expr::LogicalPlan;
use parking_lot::Mutex;

use super::interface::Source;
use super::table::{scan, scanned_source};
use crate::Result;
use crate::memory::{Chunk, Stored};
use crate::runtime::{Batches, conform, lazily};
use crate::statistics::Estimate;

/// The rows of the previous step, or a stored input that all steps read.
///
/// In a logical plan it is an empty placeholder. Each run of the recursion puts one of its own in that place.
#[derive(Debug)]
pub(crate) struct WorkTable {
    pub name: String,
    /// The input of the recursion that it starts with. Input 0 is the first term.
    pub input: usize,
    schema: SchemaRef,
    rows: Mutex<Stored>,
}

/// The plan by which the recursive query `name` reads the rows of its previous step.
pub(crate) fn work_table(name: &str, schema: SchemaRef) -> Result<LogicalPlan> {
    scan(Arc::new(WorkTable::new(name.to_owned(), 0, schema)))
}

impl WorkTable {
    pub fn new(name: String, input: usize, schema: SchemaRef) -> Self {
        Self { name, input, schema, rows: Mutex::default() }
    }

    /// The work table that `plan` scans, if it is a scan of one.
    pub fn scanned_by(plan: &LogicalPlan) -> Option<&Self> {
        let (source, _) = scanned_source(plan)?;
        (source.as_ref() as &dyn Any).downcast_ref()
    }

    /// Replaces its rows. Their columns are matched by position.
    pub fn fill(&self, rows: Stored) {
        *self.rows.lock() = rows;
    }
}

impl Source for WorkTable {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn estimate(&self) -> Estimate {
        let rows = self.rows.lock();
        match rows.in_memory() {
            Some(batches) => Estimate::of_batches(&self.schema, &batches),
            None => Estimate::of_schema(rows.rows() as f64, &self.schema),
        }
    }

    fn read(&self, columns: &[usize]) -> Result<Vec<Batches>> {
        let schema = Arc::new(self.schema.project(columns)?);
        let part = |chunk: &Chunk| {
            let chunk = chunk.clone();
            let columns = columns.to_vec();
            let schema = schema.clone();
            lazily(move || {
                let batch = conform(chunk.read()?.project(&columns)?, &schema);
                Ok(Box::new(std::iter::once(batch)) as Batches)
            })
        };
        Ok(self.rows.lock().chunks().iter().map(part).collect())
    }
}

//! A source of batches in memory.

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;

use super::interface::Source;
use crate::runtime::{BATCH_ROWS, Batches, Workers, conform};
use crate::statistics::Estimate;
use crate::{Error, Result};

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

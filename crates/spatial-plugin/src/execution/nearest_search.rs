use kelir_core::Result;
use kelir_core::arrow::array::RecordBatch;
use kelir_core::arrow::compute::{SortOptions, concat_batches, sort_to_indices, take_record_batch};
use kelir_core::arrow::datatypes::SchemaRef;
use kelir_core::plugin::physical::PhysicalExprRef;
use kelir_core::plugin::{Reservation, Task, bytes_of, compacted, conform, evaluate};
use parking_lot::Mutex;

use crate::operators::NearestSearch;

/// The `k` nearest of the rows that it has been shown.
pub(crate) struct NearestRows {
    distance: PhysicalExprRef,
    k: usize,
    schema: SchemaRef,
    kept: Mutex<(Vec<RecordBatch>, Reservation)>,
}

impl NearestRows {
    pub fn new(task: &Task) -> Result<Self> {
        let search = task.operator::<NearestSearch>()?;
        Ok(Self {
            distance: task.evaluator().compile(&search.distance, search.input.schema())?,
            k: search.k,
            schema: task.schema().clone(),
            kept: Mutex::new((Vec::new(), task.memory().reservation())),
        })
    }

    fn nearest(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let nulls_last = SortOptions { descending: false, nulls_first: false };
        let rows = sort_to_indices(&evaluate(&self.distance, batch)?, Some(nulls_last), Some(self.k))?;
        compacted(&take_record_batch(batch, &rows)?)
    }

    pub fn add(&self, batch: RecordBatch) -> Result<()> {
        const MAX_BATCHES: usize = 64;
        let nearest = self.nearest(&conform(batch, &self.schema)?)?;
        let (kept, reserved) = &mut *self.kept.lock();
        kept.push(nearest);
        if kept.len() >= MAX_BATCHES && kept.iter().map(RecordBatch::num_rows).sum::<usize>() / 2 >= self.k {
            *kept = vec![self.nearest(&concat_batches(&self.schema, &*kept)?)?];
            reserved.release(reserved.bytes());
        }
        reserved.grow_to(reserved.bytes() + kept.last().map_or(0, bytes_of), "the list of nearest rows")
    }

    pub fn finish(&self) -> Result<RecordBatch> {
        self.nearest(&concat_batches(&self.schema, &self.kept.lock().0)?)
    }
}

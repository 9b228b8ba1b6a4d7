use std::sync::Arc;

use kelir_core::Result;
use kelir_core::arrow::array::{ArrayRef, Int32Array, RecordBatch};
use kelir_core::arrow::datatypes::SchemaRef;
use kelir_core::plugin::physical::PhysicalExprRef;
use kelir_core::plugin::{Cancellation, KeyNumbers, Task, batch_of, evaluate, evaluate_all};
use kelir_geometry::join::{Band, Side};
use rayon::prelude::*;

use crate::data_error;
use crate::operators::Dbscan;
use crate::wkb_column::layer;

/// DBSCAN over all batches of its input.
pub(super) struct DbscanRunner {
    pub(super) dbscan: kelir_geometry::Dbscan,
    geometry: PhysicalExprRef,
    partition_by: Vec<PhysicalExprRef>,
    schema: SchemaRef,
    pub(super) cancellation: Cancellation,
}

impl DbscanRunner {
    pub fn new(task: &Task) -> Result<Self> {
        let cluster = task.operator::<Dbscan>()?;
        Ok(Self {
            dbscan: kelir_geometry::Dbscan::new(cluster.eps(), cluster.min_points, cluster.metric)
                .map_err(data_error)?,
            geometry: task.evaluator().compile(&cluster.geometry, cluster.input.schema())?,
            partition_by: task.evaluator().compile_all(&cluster.partition_by, cluster.input.schema())?,
            schema: task.schema().clone(),
            cancellation: task.cancellation().clone(),
        })
    }

    /// The geometry, then the keys. Rows that agree in all of them are alike to DBSCAN.
    pub(super) fn identity(&self, batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
        Ok([vec![evaluate(&self.geometry, batch)?], evaluate_all(&self.partition_by, batch)?].concat())
    }

    /// The rows as the kernels see them. Call it on the workers.
    pub(super) fn side(&self, batches: &[RecordBatch]) -> Result<Side> {
        let mut side = Side::with_capacity(batches.iter().map(RecordBatch::num_rows).sum());
        // A few at a time, so that their memory is used again.
        for some in batches.chunks(4 * rayon::current_num_threads()) {
            let layers = some
                .par_iter()
                .map(|batch| layer(&evaluate(&self.geometry, batch)?))
                .collect::<Result<Vec<_>>>()?;
            layers.into_iter().for_each(|layer| side.append(Side::new(layer)));
        }
        if self.partition_by.is_empty() {
            return Ok(side);
        }
        let mut known = None;
        for batch in batches {
            let groups = self.groups(batch, &mut known)?;
            side.bands
                .get_or_insert_default()
                .extend(groups.into_iter().map(|key| Band::new(key as u32, 0, 0)));
        }
        Ok(side)
    }

    /// For each row, the number of its keys among those that are `known`.
    pub(super) fn groups(&self, batch: &RecordBatch, known: &mut Option<KeyNumbers>) -> Result<Vec<usize>> {
        let keys = evaluate_all(&self.partition_by, batch)?;
        match known {
            _ if keys.is_empty() => Ok(vec![0; batch.num_rows()]),
            Some(known) => Ok(known.add(&keys)?),
            none => Ok(none
                .insert(KeyNumbers::new(keys.iter().map(|key| key.data_type().clone()))?)
                .add(&keys)?),
        }
    }

    /// A batch of the output, from one of the input.
    pub(super) fn labelled(
        &self,
        batch: &RecordBatch,
        labels: impl Iterator<Item = Option<u32>>,
    ) -> Result<RecordBatch> {
        let column: ArrayRef =
            Arc::new(Int32Array::from_iter(labels.map(|label| label.map(|label| label as i32))));
        batch_of(&self.schema, [batch.columns(), &[column]].concat(), batch.num_rows())
    }

    /// Call it on the workers.
    pub(super) fn run(&self, batches: &[RecordBatch]) -> Result<Vec<RecordBatch>> {
        let is_cancelled = || self.cancellation.check().is_err();
        let mut labels = self.dbscan.run(self.side(batches)?, &is_cancelled).map_err(data_error)?.into_iter();
        batches.iter().map(|batch| self.labelled(batch, labels.by_ref().take(batch.num_rows()))).collect()
    }
}

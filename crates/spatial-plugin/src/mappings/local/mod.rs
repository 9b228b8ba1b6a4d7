//! The spatial operators as steps of a local pipeline.

use std::sync::Arc;

use kelir_core::Result;
use kelir_core::arrow::array::RecordBatch;
use kelir_core::arrow::compute::{SortOptions, concat_batches, sort_to_indices, take_record_batch};
use kelir_core::plugin::physical::PhysicalExprRef;
use kelir_core::plugin::{Alternative, Batches, Data, Mapping, Node, Task, conform, evaluate};
use kelir_platform_local::{Local, Pipeline};

use super::in_process::{Algorithm, algorithms};
use crate::execution::{ClusterRunner, JoinRunner, prepared_condition};
use crate::operators::{Hand, NearestSearch, SpatialFilter};

/// Enough that the last ones, which are the cheapest, even out the workers.
const TASKS_PER_THREAD: usize = 16;

pub(super) struct OnLocal;

impl Mapping for OnLocal {
    fn alternatives(&self, node: &Node<'_>) -> Vec<Alternative> {
        let alternative = |(algorithm, cost): (Algorithm, _)| {
            let channels = (vec![Local::PIPELINE; node.inputs().len()], Local::PIPELINE);
            algorithm
                .describe(Alternative::new(Local::ID, channels, cost, move |task| extend(algorithm, task)))
        };
        algorithms(node, "local.handover.row").into_iter().map(alternative).collect()
    }
}

async fn extend(algorithm: Algorithm, mut task: Task) -> Result<Data> {
    let input = task.input::<Pipeline>()?;
    let finished = |batches: Vec<RecordBatch>, task: &Task| {
        Pipeline::from_parts(
            batches.into_iter().map(|batch| Box::new(std::iter::once(Ok(batch))) as Batches).collect(),
            task,
        )
    };
    Ok(Data::new(match algorithm {
        Algorithm::Filter => {
            let schema = task.operator::<SpatialFilter>()?.input.schema();
            input.spread().filter(task.evaluator().compile(&prepared_condition(&task)?, schema)?)
        }
        Algorithm::Join { indexed, rows, partitioner } => {
            let (runner, right) = (JoinRunner::new(&task, indexed, rows)?, task.input::<Pipeline>()?);
            let (to_index, probes) = if indexed == Hand::Left { (input, right) } else { (right, input) };
            let (reader, metrics) = (runner.clone(), task.metrics().clone());
            to_index.spread().collect(move |batch| metrics.time(|| reader.add(batch))).await?;
            let side = task.workers().run(move || runner.build()).await?;
            let probed = side.clone();
            let pairs = match partitioner {
                None => probes.spread().flat_map(move |batch| Ok(probed.clone().probe(batch))),
                Some(partitioner) => {
                    let (batches, wanted) =
                        (probes.collect(Ok).await?, TASKS_PER_THREAD * task.workers().threads());
                    let (tasks, skipped) =
                        task.workers().run(move || probed.tasks(batches, partitioner, wanted)).await?;
                    task.metrics().counter("tasks").add(tasks.len());
                    task.metrics().counter("tasks skipped").add(skipped);
                    Pipeline::from_parts(tasks, &task).unordered()
                }
            };
            pairs.then(move || Ok(side.finish()))
        }
        Algorithm::Nearest => {
            let (search, schema) = (task.operator::<NearestSearch>()?, task.schema().clone());
            let (distance, k) =
                (task.evaluator().compile(&search.distance, search.input.schema())?, search.k);
            let (per_batch, batch_schema) = (Arc::clone(&distance), schema.clone());
            let best = input
                .spread()
                .collect(move |batch| nearest_rows(&conform(batch, &batch_schema)?, &per_batch, k))
                .await?;
            finished(
                vec![
                    task.workers()
                        .run(move || nearest_rows(&concat_batches(&schema, &best)?, &distance, k))
                        .await?,
                ],
                &task,
            )
        }
        Algorithm::Cluster => {
            let (runner, batches) = (ClusterRunner::new(&task)?, input.collect(Ok).await?);
            finished(task.workers().run(move || runner.run(batches)).await?, &task)
        }
    }))
}

fn nearest_rows(batch: &RecordBatch, distance: &PhysicalExprRef, k: usize) -> Result<RecordBatch> {
    let nulls_last = SortOptions { descending: false, nulls_first: false };
    Ok(take_record_batch(batch, &sort_to_indices(&evaluate(distance, batch)?, Some(nulls_last), Some(k))?)?)
}

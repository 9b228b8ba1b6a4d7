//! The spatial operators as steps of a local pipeline.

use std::sync::Arc;

use kelir_core::Result;
use kelir_core::plugin::{Alternative, Data, Mapping, Node, Task, stream_of};
use kelir_platform_local::{Local, Pipeline};

use super::in_process::{Algorithm, algorithms};
use crate::Partitioner;
use crate::execution::tiled::TiledDbscan;
use crate::execution::{BoundedJoin, BuildOutcome, NearestRows, OutputParts, prepared_condition};
use crate::operators::{JoinSide, SpatialFilter, SpatialJoin};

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
    Ok(Data::new(match algorithm {
        Algorithm::Filter => {
            let schema = task.operator::<SpatialFilter>()?.input.schema();
            input.spread().filter(task.evaluator().compile(&prepared_condition(&task)?, schema)?)
        }
        Algorithm::Join { build_side, known_size, partitioner, .. } => {
            let parts = OutputParts::all_of(task.operator::<SpatialJoin>()?);
            let runner = BoundedJoin::new(&task, build_side, parts, known_size)?;
            let right = task.input::<Pipeline>()?;
            let sides = if build_side == JoinSide::Left { [input, right] } else { [right, input] };
            join(runner, sides, partitioner, task).await?
        }
        Algorithm::Nearest => {
            let nearest = Arc::new(NearestRows::new(&task)?);
            let adding = nearest.clone();
            input.spread().collect(move |batch| adding.add(batch)).await?;
            Pipeline::from_stream(stream_of(vec![task.workers().run(move || nearest.finish()).await?]), &task)
        }
        Algorithm::Dbscan => Pipeline::from_stream(TiledDbscan::new(&task)?.run(input.into_stream()), &task),
    }))
}

async fn join(
    runner: Arc<BoundedJoin>,
    [to_index, probes]: [Pipeline; 2],
    partitioner: Option<Partitioner>,
    task: Task,
) -> Result<Pipeline> {
    let build_side = match runner.fitting()? {
        Some(fitting) => {
            let adding = fitting.clone();
            let metrics = task.metrics().clone();
            to_index.spread().collect(move |batch| metrics.time(|| adding.add(batch))).await?;
            fitting.build().await?
        }
        None => runner.index(to_index.unordered().into_stream()).await?,
    };
    let side = match build_side {
        BuildOutcome::Whole(side) => side,
        BuildOutcome::Spilled(stored) => {
            return Ok(Pipeline::from_stream(
                runner.by_tiles(stored, probes.unordered().into_stream()),
                &task,
            ));
        }
    };
    let probed = side.clone();
    let streaming = side.clone();
    let streamed =
        |probes: Pipeline| probes.spread().flat_map(move |batch| Ok(streaming.clone().probe(batch)));
    let pairs = match partitioner {
        None => streamed(probes),
        Some(partitioner) => {
            // Cutting them takes twice as much again. Where that does not fit, they stream after all.
            let held = task.spill().store(probes.into_stream(), task.memory().room() / 3).await?;
            match held.in_memory() {
                None => streamed(Pipeline::from_stream(held.into_stream(task.workers()), &task)),
                Some(batches) => {
                    let wanted = TASKS_PER_THREAD * task.workers().threads();
                    let (tasks, skipped) =
                        task.workers().run(move || probed.tasks(batches, partitioner, wanted)).await?;
                    task.metrics().counter("tasks").add(tasks.len());
                    task.metrics().counter("tasks skipped").add(skipped);
                    Pipeline::from_parts(tasks, &task).unordered()
                }
            }
        }
    };
    Ok(pairs.then(move || Ok(side.finish())))
}

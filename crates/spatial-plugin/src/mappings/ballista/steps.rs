//! What an executor does for the spatial operators.

use std::sync::Arc;

use futures::{FutureExt, StreamExt, TryStreamExt};
use kelir_core::arrow::array::{ArrayRef, AsArray, Float64Array, RecordBatch, UInt64Array};
use kelir_core::arrow::compute::filter_record_batch;
use kelir_core::arrow::datatypes::{Schema, UInt64Type};
use kelir_core::plugin::common::cast::as_boolean_array;
use kelir_core::plugin::logical::{LogicalPlan, LogicalPlanBuilder};
use kelir_core::plugin::{BatchStream, Stored, bytes_of, evaluate, lazily, stream_of};
use kelir_core::{Expr, Result};
use kelir_geometry::Bounds;
use kelir_geometry::tiling::{Footprint, Tiling};
use kelir_platform_datafusion::cluster::{Call, Step, StepBody};

use crate::execution::tiled::{
    Placement, Placer, Route, Sampler, TiledDbscan, with_columns, without_columns,
};
use crate::execution::{BoundedJoin, OutputParts, prepared_condition};
use crate::operators::{Dbscan, JoinSide, SpatialFilter, SpatialJoin, into_plan};

const SAMPLED_PER_TASK: usize = 2048;

pub(super) const FILTER: StepBody = StepBody::new("spatial filter", |call| async { filter(call) }.boxed());
pub(super) const SAMPLE: StepBody = StepBody::new("sample footprints", |call| sample(call).boxed());
pub(super) const EXTENTS: StepBody = StepBody::new("measure tiles", |call| extents(call).boxed());
pub(super) const ROUTE: StepBody = StepBody::new("send to tiles", |call| async { route(call) }.boxed());
pub(super) const DBSCAN: StepBody = StepBody::new("cluster a tile", |call| dbscan(call).boxed());
const JOIN: StepBody = StepBody::new("spatial join", |call| async { join(call) }.boxed());

pub(super) const ALL: [StepBody; 6] = [FILTER, SAMPLE, EXTENTS, ROUTE, DBSCAN, JOIN];

pub(super) fn number_of(footprint: Footprint) -> f64 {
    Footprint::ALL.iter().take_while(|known| **known != footprint).count() as f64
}

fn footprint_of(call: &Call) -> Result<Footprint> {
    call.numbers
        .first()
        .and_then(|number| Footprint::ALL.get(*number as usize).copied())
        .ok_or_else(|| call.invalid_arguments())
}

fn tiling_of(call: &Call) -> Result<Tiling> {
    call.numbers.get(1..).and_then(Tiling::from_numbers).ok_or_else(|| call.invalid_arguments())
}

fn placed_input(call: &mut Call) -> Result<(Arc<Placer>, BatchStream)> {
    let (task, rows) = call.only_input()?;
    let footprint = footprint_of(call)?;
    let [geometry, reach] =
        <[Expr; 2]>::try_from(call.exprs.clone()).map_err(|_| call.invalid_arguments())?;
    Ok((Placement { geometry, reach, footprint }.compile(task.evaluator(), task.plan().schema())?, rows))
}

fn as_column(numbers: impl IntoIterator<Item = f64>) -> Result<BatchStream> {
    let numbers: ArrayRef = Arc::new(Float64Array::from_iter_values(numbers));
    Ok(stream_of(vec![RecordBatch::try_from_iter([("", numbers)])?]))
}

fn sides(bounds: &Bounds) -> [f64; 4] {
    [bounds.min.x, bounds.min.y, bounds.max.x, bounds.max.y]
}

fn filter(mut call: Call) -> Result<BatchStream> {
    let (input, rows) = call.only_input()?;
    let condition = call.exprs.pop().ok_or_else(|| call.invalid_arguments())?;
    let task = call.task(into_plan(SpatialFilter { input: input.plan().clone(), predicate: condition }));
    let predicate = task.evaluator().compile(&prepared_condition(&task)?, task.plan().schema())?;
    Ok(call.map(rows, move |batch| {
        Ok(filter_record_batch(&batch, as_boolean_array(&evaluate(&predicate, &batch)?)?)?)
    }))
}

async fn sample(mut call: Call) -> Result<BatchStream> {
    let (placer, mut rows) = placed_input(&mut call)?;
    let workers = call.context.workers().clone();
    let mut sampler = Sampler::new(placer, SAMPLED_PER_TASK);
    while let Some(batch) = rows.try_next().await? {
        sampler = workers.run(move || sampler.add(&batch).map(|()| sampler)).await?;
    }
    as_column(
        sampler
            .finish()
            .iter()
            .flat_map(|row| sides(&row.footprint).into_iter().chain([row.bytes, row.rows])),
    )
}

async fn extents(mut call: Call) -> Result<BatchStream> {
    let (placer, mut rows) = placed_input(&mut call)?;
    let workers = call.context.workers().clone();
    let mut tiling = tiling_of(&call)?;
    while let Some(batch) = rows.try_next().await? {
        let placer = placer.clone();
        let measure = move || {
            let extents = Placer::extents(&tiling, &placer.footprints(&batch)?);
            extents.iter().enumerate().for_each(|(tile, extent)| tiling.extend(tile, extent));
            Ok(tiling)
        };
        tiling = workers.run(measure).await?;
    }
    as_column((0..tiling.tiles()).flat_map(|tile| sides(tiling.extent(tile))))
}

fn route(mut call: Call) -> Result<BatchStream> {
    let (placer, rows) = placed_input(&mut call)?;
    let tiling = Arc::new(tiling_of(&call)?);
    let routes = [Route::Home, Route::Visit, Route::HomeAndAround];
    let route = routes
        .into_iter()
        .find(|route| call.strings == [format!("{route:?}")])
        .ok_or_else(|| call.invalid_arguments())?;
    let workers = call.context.workers().clone();
    let send = move |batch: RecordBatch| {
        let placer = placer.clone();
        let tiling = tiling.clone();
        workers.stream(lazily(move || {
            let footprints = placer.footprints(&batch)?;
            Ok(Box::new(Placer::split(batch, &footprints, &tiling, route).map(|part| {
                let (tile, rows) = part?;
                with_columns(&rows, [Arc::new(UInt64Array::from_value(tile as u64, rows.num_rows())) as _])
            })))
        }))
    };
    Ok(rows.map_ok(send).try_flatten().boxed())
}

pub(super) fn join_step(
    join: &SpatialJoin,
    build_side: JoinSide,
    parts: OutputParts,
    output: &Schema,
) -> Result<Step> {
    let flags = [build_side == JoinSide::Right, parts.pairs, parts.unpaired_rows[0], parts.unpaired_rows[1]]
        .map(f64::from);
    let widths = join.inputs.each_ref().map(|input| input.schema().fields().len() as f64);
    Ok(JOIN
        .step_with_schema(output)
        .with_exprs(join.terms.clone(), &[join.inputs[0].schema(), join.inputs[1].schema()])?
        .with_strings([join.join_type.to_string()])
        .with_numbers(
            flags.into_iter().chain(widths).chain(join.output().into_iter().map(|column| column as f64)),
        ))
}

/// The first `width` columns of an input, without those that brought its rows to this task.
fn own_columns(input: &LogicalPlan, width: usize) -> Result<LogicalPlan> {
    Ok(LogicalPlanBuilder::from(input.clone()).select(0..width)?.build()?)
}

fn join(mut call: Call) -> Result<BatchStream> {
    let rows =
        <[BatchStream; 2]>::try_from(std::mem::take(&mut call.rows)).map_err(|_| call.invalid_arguments())?;
    let ([is_right, pairs, unpaired_left, unpaired_right, left, right, output @ ..], [join_type]) =
        (&call.numbers[..], &call.strings[..])
    else {
        return Err(call.invalid_arguments());
    };
    let widths = [*left as usize, *right as usize];
    let output = Vec::from_iter(output.iter().map(|column| *column as usize));
    let inputs = [own_columns(&call.inputs[0], widths[0])?, own_columns(&call.inputs[1], widths[1])?];
    let join = SpatialJoin::new(inputs, join_type.parse()?, call.exprs.clone())?.narrowed(&output)?;
    let parts =
        OutputParts { pairs: *pairs > 0.0, unpaired_rows: [*unpaired_left > 0.0, *unpaired_right > 0.0] };
    let runner = BoundedJoin::new(
        &call.task(into_plan(join)),
        JoinSide::BOTH[usize::from(*is_right > 0.0)],
        parts,
        None,
    )?;
    let [left, right] = rows;
    let cut = |rows: BatchStream, width: usize| {
        rows.map(move |batch| {
            batch.and_then(|batch| without_columns(&batch, batch.num_columns().saturating_sub(width)))
        })
        .boxed()
    };
    Ok(runner.run([cut(left, widths[0]), cut(right, widths[1])]))
}

async fn dbscan(mut call: Call) -> Result<BatchStream> {
    let (input, mut rows) = call.only_input()?;
    let (Footprint::Reach(metric), &[_, eps, min_points], [geometry, keys @ ..]) =
        (footprint_of(&call)?, &call.numbers[..], &call.exprs[..])
    else {
        return Err(call.invalid_arguments());
    };
    let own = own_columns(input.plan(), input.schema().fields().len().saturating_sub(2))?;
    let cluster = Dbscan::new(
        own,
        geometry.clone(),
        keys.to_vec(),
        metric,
        eps,
        min_points as usize,
        "cluster".into(),
    )?;
    let task = call.task(into_plan(cluster));
    let mut tile = 0;
    let mut batches = Vec::new();
    let mut reserved = task.memory().reservation();
    while let Some(batch) = rows.try_next().await? {
        let keys = batch.column(batch.num_columns() - 1).as_primitive::<UInt64Type>();
        tile = keys.values().first().map_or(tile, |key| *key as usize);
        reserved.grow_to(reserved.bytes() + bytes_of(&batch), "one tile of DBSCAN")?;
        batches.push(without_columns(&batch, 1)?);
    }
    Ok(TiledDbscan::new(&task)?.tile(tile, Stored::from(batches), 0.0))
}

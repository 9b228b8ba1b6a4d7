//! The operators of SQL that run in a pipeline.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use kelir_core::arrow::array::RecordBatch;
use kelir_core::arrow::compute::concat_batches;
use kelir_core::arrow::datatypes::{Schema, SchemaRef};
use kelir_core::plugin::common::DFSchema;
use kelir_core::plugin::logical::{FetchType, Limit, LogicalPlan, SkipType};
use kelir_core::plugin::physical::PhysicalExprRef;
use kelir_core::plugin::{
    Alternative, BatchStream, Batches, Channel, Cost, Data, Mapping, Node, Task, batch_of, conform,
    evaluate_all, scanned_source,
};
use kelir_core::{Error, Expr, Result};

use crate::{Local, Pipeline, aggregate};

pub(crate) struct Relational;

impl Mapping for Relational {
    fn alternatives(&self, node: &Node<'_>) -> Vec<Alternative> {
        let expressions = Cost::of("local.expression.row", node.input_rows() * (1.0 + node.operations()))
            .plus(node.calls(&Local::ID));
        let cost = match node.plan() {
            scan if scanned_source(scan).is_some_and(|(source, _)| source.is_readable()) => {
                Cost::of("local.scan.byte", node.estimate().scanned_bytes())
            }
            LogicalPlan::Filter(_) | LogicalPlan::Projection(_) => expressions,
            LogicalPlan::EmptyRelation(_) | LogicalPlan::Values(_) | LogicalPlan::Union(_) => Cost::default(),
            LogicalPlan::Limit(limit) if skip_and_fetch(limit).is_some() => {
                return vec![
                    Alternative::new(
                        Local::ID,
                        (vec![Local::PIPELINE], Channel::STREAM),
                        Cost::default(),
                        run_limit,
                    )
                    .pipelined(),
                ];
            }
            LogicalPlan::Aggregate(all) if aggregate::can_run(all) => {
                let per_row =
                    if all.group_expr.is_empty() { "local.aggregate.row" } else { "local.group.row" };
                // One thread merges the groups that each has found.
                let held = aggregate::expected_bytes(node.estimate()) * node.threads() as f64;
                let overflow =
                    if node.fits(held) { Cost::default() } else { Cost::of("memory.overflow", 1.0) };
                expressions
                    .plus(overflow)
                    .and(per_row, node.input_rows())
                    .and("local.group.merge", node.estimate().rows * node.threads().pow(2) as f64)
            }
            _ => return Vec::new(),
        };
        let channels = (vec![Local::PIPELINE; node.inputs().len()], Local::PIPELINE);
        let alternative =
            Alternative::new(Local::ID, channels, cost.shared_by(node.threads()), |task| async {
                extend(task).map(Data::new)
            });
        let is_aggregate = matches!(node.plan(), LogicalPlan::Aggregate(_));
        vec![if is_aggregate { alternative } else { alternative.pipelined() }]
    }
}

fn extend(mut task: Task) -> Result<Pipeline> {
    let plan = task.plan().clone();
    let schema = task.schema().clone();
    Ok(match plan {
        LogicalPlan::TableScan(_) => Pipeline::from_parts(task.scan()?, &task),
        LogicalPlan::Filter(filter) => {
            let predicate = task.evaluator().compile(&filter.predicate, filter.input.schema())?;
            task.input::<Pipeline>()?.filter(predicate)
        }
        LogicalPlan::Projection(projection) => {
            let columns = task.evaluator().compile_all(&projection.expr, projection.input.schema())?;
            task.input::<Pipeline>()?.map(move |batch| project(&batch, &columns, &schema))
        }
        LogicalPlan::Aggregate(all) => aggregate::extend(task.input()?, &all, &task)?,
        LogicalPlan::Union(_) => {
            let all = task.inputs::<Pipeline>()?.into_iter().reduce(Pipeline::chain);
            all.ok_or_else(|| Error::internal("a union has no input"))?
                .map(move |batch| conform(batch, &schema))
        }
        LogicalPlan::Values(values) => constant_rows(&values.values, &task)?,
        LogicalPlan::EmptyRelation(empty) => {
            constant_rows(&vec![Vec::new(); empty.produce_one_row.into()], &task)?
        }
        other => return Err(Error::internal(format!("the local platform was given {}", other.display()))),
    })
}

fn project(batch: &RecordBatch, columns: &[PhysicalExprRef], schema: &SchemaRef) -> Result<RecordBatch> {
    batch_of(schema, evaluate_all(columns, batch)?, batch.num_rows())
}

fn constant_rows(rows: &[Vec<Expr>], task: &Task) -> Result<Pipeline> {
    let one_row = batch_of(&Arc::new(Schema::empty()), Vec::new(), 1)?;
    let row = |exprs: &Vec<Expr>| {
        project(&one_row, &task.evaluator().compile_all(exprs, &DFSchema::empty())?, task.schema())
    };
    let batch = concat_batches(task.schema(), &rows.iter().map(row).collect::<Result<Vec<_>>>()?)?;
    Ok(Pipeline::from_parts(vec![Box::new(std::iter::once(Ok(batch))) as Batches], task))
}

/// The rows to skip and to take, if they are constants.
fn skip_and_fetch(limit: &Limit) -> Option<(usize, usize)> {
    match (limit.get_skip_type().ok()?, limit.get_fetch_type().ok()?) {
        (SkipType::Literal(skip), FetchType::Literal(fetch)) => Some((skip, fetch.unwrap_or(usize::MAX))),
        _ => None,
    }
}

async fn run_limit(mut task: Task) -> Result<Data> {
    let wanted = if let LogicalPlan::Limit(limit) = task.plan() { skip_and_fetch(limit) } else { None };
    let wanted = wanted.ok_or_else(|| Error::internal("a limit lost its bounds"))?;
    let input = task.input::<Pipeline>()?.into_stream();
    let taken = futures::stream::try_unfold((input, wanted), |(mut input, (skip, fetch))| async move {
        let next = if fetch == 0 { None } else { input.try_next().await? };
        Ok(next.map(|batch| {
            let skipped = skip.min(batch.num_rows());
            let taken = fetch.min(batch.num_rows() - skipped);
            (batch.slice(skipped, taken), (input, (skip - skipped, fetch - taken)))
        }))
    });
    let taken: BatchStream = taken.boxed();
    Ok(Data::new(taken))
}

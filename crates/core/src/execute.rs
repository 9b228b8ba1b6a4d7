//! Running a chosen plan. Most steps only extend a recipe, and rows flow when the result is read.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context as TaskContext, Poll};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion_common::ScalarValue;
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_expr::{Expr, LogicalPlan};
use futures::{Stream, StreamExt, TryStreamExt};

use crate::channel::{BatchStream, Channel, Data, conform};
use crate::expression::Evaluator;
use crate::optimize::{ChosenPlan, Step, Work, scalar_name};
use crate::registry::Registry;
use crate::task::{Counter, Metrics, Run, Task};
use crate::workers::{CancelOnDrop, Cancellation};
use crate::{Context, Error, Result, Wait};

/// The result of a query, as a stream of Arrow batches. Dropping it stops the query.
pub struct Rows {
    schema: SchemaRef,
    batches: BatchStream,
    _cancel: CancelOnDrop,
}

impl Rows {
    /// The columns of each batch.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// The same batches as a blocking iterator, for programs with no async runtime.
    pub fn into_blocking(mut self) -> impl Iterator<Item = Result<RecordBatch>> {
        std::iter::from_fn(move || self.try_next().wait().transpose())
    }
}

impl Stream for Rows {
    type Item = Result<RecordBatch>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut TaskContext<'_>) -> Poll<Option<Self::Item>> {
        self.batches.poll_next_unpin(context)
    }
}

/// Starts `plan`. With `metrics`, one for each step, the rows of each operator are counted too.
pub(crate) async fn execute(
    plan: &ChosenPlan,
    context: &Context,
    metrics: Option<&[Arc<Metrics>]>,
) -> Result<Rows> {
    let cancel = CancelOnDrop(Cancellation::default());
    let run = Run {
        registry: context.registry.clone(),
        workers: context.workers.clone(),
        evaluator: Evaluator::new(context.options.clone()),
        cancellation: cancel.0.clone(),
    };
    let mut outputs = Outputs::new(&plan.steps);
    for (i, step) in plan.steps.iter().enumerate() {
        let operator = &plan.graph.operators[step.node];
        let (inputs, scalars) = step.reads.split_at(step.work.arity());
        let scalars = scalars.iter().map(|&read| {
            single_value(
                outputs.take(read)?.into_inner()?,
                &plan.graph.operators[plan.steps[read].node].schema,
            )
        });
        let task = Task {
            plan: with_scalars(operator.plan.clone(), &scalars.collect::<Result<Vec<_>>>()?)?,
            schema: operator.schema.clone(),
            ordered: operator.ordered,
            rows: operator.estimate.rows,
            inputs: inputs.iter().map(|&read| outputs.take(read)).collect::<Result<_>>()?,
            metrics: metrics.map(|all| all[i].clone()).unwrap_or_default(),
            run: run.clone(),
        };
        let mut output = step.work.runner()(task).await?;
        if let (Some(metrics), Work::Operator(alternative)) = (metrics, &step.work) {
            output = count_rows(&alternative.output, output, metrics[i].rows.clone(), &run.registry)?;
        }
        outputs.data.push(Some(output));
    }
    let schema = plan.schema.clone();
    let batches = outputs.take(plan.steps.len() - 1)?.into_inner::<BatchStream>()?;
    let batches = batches
        .try_filter(|batch| std::future::ready(batch.num_rows() > 0))
        .map(move |batch| conform(batch?, &schema));
    Ok(Rows { schema: plan.schema.clone(), batches: batches.boxed(), _cancel: cancel })
}

/// The output of each step, held until its last reader has taken it.
struct Outputs {
    data: Vec<Option<Data>>,
    readers: Vec<usize>,
}

impl Outputs {
    fn new(steps: &[Step]) -> Self {
        let mut readers = vec![0; steps.len()];
        steps.iter().flat_map(|step| &step.reads).for_each(|&read| readers[read] += 1);
        Self { data: Vec::new(), readers }
    }

    fn take(&mut self, step: usize) -> Result<Data> {
        self.readers[step] = self.readers[step].saturating_sub(1);
        let data = match self.readers[step] {
            0 => self.data[step].take(),
            _ => self.data[step].as_ref().and_then(Data::get::<Vec<RecordBatch>>).cloned().map(Data::new),
        };
        data.ok_or_else(|| Error::internal("an output that was not stored has two readers"))
    }
}

fn single_value(batches: Vec<RecordBatch>, schema: &SchemaRef) -> Result<ScalarValue> {
    let rows: usize = batches.iter().map(RecordBatch::num_rows).sum();
    match batches.into_iter().find(|batch| batch.num_rows() > 0) {
        _ if rows > 1 => Err(Error::Data(format!(
            "a subquery that is used as a value gave {rows} rows, and may give only one"
        ))),
        Some(batch) => Ok(ScalarValue::try_from_array(conform(batch, schema)?.column(0), 0)?),
        None => Ok(ScalarValue::try_new_null(schema.field(0).data_type())?),
    }
}

fn with_scalars(plan: LogicalPlan, values: &[ScalarValue]) -> Result<LogicalPlan> {
    if values.is_empty() {
        return Ok(plan);
    }
    let fill = |expr: Expr| {
        let is_it =
            |i: &usize| matches!(&expr, Expr::Placeholder(placeholder) if placeholder.id == scalar_name(*i));
        let value = (0..values.len()).find(is_it).map(|i| Expr::Literal(values[i].clone(), None));
        Ok(value.map_or(Transformed::no(expr), Transformed::yes))
    };
    Ok(plan.map_expressions(|expr| expr.transform_up(fill))?.data)
}

fn count_rows(channel: &Channel, data: Data, counter: Counter, registry: &Registry) -> Result<Data> {
    if let Some(platform) = channel.platform.as_ref().and_then(|id| registry.platform_index(id)) {
        return registry.platforms[platform].count_rows(channel, data, counter);
    }
    counter.add(0);
    if let Some(batches) = data.get::<Vec<RecordBatch>>() {
        counter.add(batches.iter().map(RecordBatch::num_rows).sum());
        return Ok(data);
    }
    let counted: BatchStream =
        data.into_inner::<BatchStream>()?.inspect_ok(move |batch| counter.add(batch.num_rows())).boxed();
    Ok(Data::new(counted))
}

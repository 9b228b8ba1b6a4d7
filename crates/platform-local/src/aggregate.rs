//! Aggregation fused into a pipeline: each worker folds its morsels into a partial result of its
//! own, and the partial results are merged at the end.

use std::sync::Arc;

use kelir_core::arrow::array::{BooleanArray, RecordBatch};
use kelir_core::arrow::compute::filter_record_batch;
use kelir_core::arrow::datatypes::SchemaRef;
use kelir_core::plugin::common::cast::as_boolean_array;
use kelir_core::plugin::logical::{Accumulator, Aggregate, EmitTo, GroupsAccumulator};
use kelir_core::plugin::physical::aggregate::AggregateFunctionExpr;
use kelir_core::plugin::physical::{GroupsAccumulatorAdapter, PhysicalExprRef};
use kelir_core::plugin::{
    BATCH_ROWS, Batches, Estimate, KeyNumbers, Memory, Reservation, Task, conform, evaluate, evaluate_all,
};
use kelir_core::{Expr, Result};
use parking_lot::Mutex;

use crate::Pipeline;

/// Whether the local platform supports `aggregate`. Grouping sets and functions with `ORDER BY` are not
/// supported.
pub(crate) fn can_run(aggregate: &Aggregate) -> bool {
    let unsorted = |call: &Expr| matches!(call.clone().unalias_nested().data, Expr::AggregateFunction(call) if call.params.order_by.is_empty());
    let keys = aggregate.schema.fields().iter().take(aggregate.group_expr.len());
    !aggregate.group_expr.iter().any(|key| matches!(key, Expr::GroupingSet(_)))
        && KeyNumbers::new(keys.map(|key| key.data_type().clone())).is_ok()
        && aggregate.aggr_expr.iter().all(unsorted)
}

/// The size of one worker's partial result.
pub(crate) fn expected_bytes(output: &Estimate) -> f64 {
    2.0 * output.bytes() + KeyNumbers::BYTES_EACH as f64 * output.rows
}

pub(crate) fn extend(input: Pipeline, aggregate: &Aggregate, task: &Task) -> Result<Pipeline> {
    let columns = aggregate.input.schema();
    let calls = aggregate.aggr_expr.iter().map(|call| task.evaluator().compile_aggregate(call, columns));
    let shared = Arc::new(Aggregation {
        keys: task.evaluator().compile_all(&aggregate.group_expr, columns)?,
        calls: calls
            .map(|call| call.map(|(function, filter)| AggregateCall { function, filter }))
            .collect::<Result<_>>()?,
        schema: task.schema().clone(),
        memory: task.memory().clone(),
        idle: Mutex::default(),
    });
    let folding = shared.clone();
    let folded = input.map_morsels(move |morsel| {
        let shared = folding.clone();
        Box::new(
            std::iter::once_with(move || shared.fold(morsel)).filter_map(|outcome| outcome.err().map(Err)),
        )
    });
    Ok(folded.then(move || {
        let all = shared.finish()?;
        let starts = (0..all.num_rows()).step_by(BATCH_ROWS);
        Ok(Box::new(starts.map(move |start| Ok(all.slice(start, BATCH_ROWS.min(all.num_rows() - start))))))
    }))
}

struct AggregateCall {
    function: Arc<AggregateFunctionExpr>,
    filter: Option<PhysicalExprRef>,
}

impl AggregateCall {
    fn filter_mask(&self, batch: &RecordBatch) -> Result<Option<BooleanArray>> {
        let Some(filter) = &self.filter else {
            return Ok(None);
        };
        Ok(Some(as_boolean_array(&evaluate(filter, batch)?)?.clone()))
    }

    fn groups_accumulator(&self) -> Result<Box<dyn GroupsAccumulator>> {
        if self.function.groups_accumulator_supported() {
            return Ok(self.function.create_groups_accumulator()?);
        }
        let function = self.function.clone();
        Ok(Box::new(GroupsAccumulatorAdapter::new(move || function.create_accumulator())))
    }
}

enum Partial {
    Ungrouped(Vec<Box<dyn Accumulator>>),
    Grouped(KeyNumbers, Vec<Box<dyn GroupsAccumulator>>),
}

impl Partial {
    fn bytes(&self) -> usize {
        match self {
            Partial::Ungrouped(accumulators) => accumulators.iter().map(|one| one.size()).sum(),
            Partial::Grouped(groups, accumulators) => {
                groups.bytes() + accumulators.iter().map(|one| one.size()).sum::<usize>()
            }
        }
    }
}

struct Aggregation {
    keys: Vec<PhysicalExprRef>,
    calls: Vec<AggregateCall>,
    schema: SchemaRef,
    memory: Memory,
    /// The partial results that no worker is adding to.
    idle: Mutex<Vec<(Partial, Reservation)>>,
}

impl Aggregation {
    fn take_partial(&self) -> Result<(Partial, Reservation)> {
        if let Some(partial) = self.idle.lock().pop() {
            return Ok(partial);
        }
        let key_types = self.schema.fields()[..self.keys.len()].iter().map(|key| key.data_type().clone());
        let partial = if self.keys.is_empty() {
            Partial::Ungrouped(
                self.calls.iter().map(|call| call.function.create_accumulator()).collect::<Result<_, _>>()?,
            )
        } else {
            Partial::Grouped(
                KeyNumbers::new(key_types)?,
                self.calls.iter().map(AggregateCall::groups_accumulator).collect::<Result<_>>()?,
            )
        };
        Ok((partial, self.memory.reservation()))
    }

    fn fold(&self, morsel: Batches) -> Result<()> {
        let (mut partial, mut reserved) = self.take_partial()?;
        for batch in morsel {
            let batch = batch?;
            match &mut partial {
                _ if batch.num_rows() == 0 => {}
                Partial::Ungrouped(accumulators) => {
                    for (call, accumulator) in self.calls.iter().zip(accumulators) {
                        let batch = call
                            .filter_mask(&batch)?
                            .map_or(Ok(batch.clone()), |mask| filter_record_batch(&batch, &mask))?;
                        accumulator.update_batch(&evaluate_all(&call.function.expressions(), &batch)?)?;
                    }
                }
                Partial::Grouped(groups, accumulators) => {
                    let numbers = groups.add(&evaluate_all(&self.keys, &batch)?)?;
                    for (call, accumulator) in self.calls.iter().zip(accumulators) {
                        let values = evaluate_all(&call.function.expressions(), &batch)?;
                        accumulator.update_batch(
                            &values,
                            &numbers,
                            call.filter_mask(&batch)?.as_ref(),
                            groups.count(),
                        )?;
                    }
                }
            }
            reserved
                .grow_to(partial.bytes(), "an aggregate on the local platform, unlike one on DataFusion,")?;
        }
        self.idle.lock().push((partial, reserved));
        Ok(())
    }

    fn finish(&self) -> Result<RecordBatch> {
        let (mut total, _reserved) = self.take_partial()?;
        for (other, _reserved) in std::mem::take(&mut *self.idle.lock()) {
            merge(&mut total, other)?;
        }
        let columns = match total {
            Partial::Ungrouped(mut accumulators) => {
                accumulators.iter_mut().map(|one| one.evaluate()?.to_array()).collect::<Result<_, _>>()?
            }
            Partial::Grouped(groups, _) if groups.count() == 0 => {
                return Ok(RecordBatch::new_empty(self.schema.clone()));
            }
            Partial::Grouped(groups, accumulators) => {
                let mut columns = groups.keys()?;
                for mut accumulator in accumulators {
                    columns.push(accumulator.evaluate(EmitTo::All)?);
                }
                columns
            }
        };
        conform(RecordBatch::try_from_iter(columns.into_iter().map(|column| ("", column)))?, &self.schema)
    }
}

fn merge(total: &mut Partial, other: Partial) -> Result<()> {
    match (total, other) {
        (Partial::Ungrouped(totals), Partial::Ungrouped(others)) => {
            for (total, mut other) in totals.iter_mut().zip(others) {
                total.merge_batch(&other.state()?.iter().map(|value| value.to_array()).collect::<Result<
                    Vec<_>,
                    _,
                >>(
                )?)?;
            }
        }
        (Partial::Grouped(groups, totals), Partial::Grouped(other_groups, others))
            if other_groups.count() > 0 =>
        {
            let numbers = groups.add(&other_groups.keys()?)?;
            for (total, mut other) in totals.iter_mut().zip(others) {
                total.merge_batch(&other.state(EmitTo::All)?, &numbers, groups.count())?;
            }
        }
        _ => {}
    }
    Ok(())
}

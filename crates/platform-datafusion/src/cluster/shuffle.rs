//! Sending each row to the task that it names.
//!
//! Ballista shuffles by hash alone. So each task gets a key that is known to hash to it.

use std::sync::Arc;

use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::Partitioning;
use datafusion::physical_plan::metrics::Time;
use datafusion::physical_plan::repartition::{BatchPartitioner, RepartitionExec};
use futures::{FutureExt, StreamExt};
use kelir_core::arrow::array::{ArrayRef, AsArray, RecordBatch, UInt64Array};
use kelir_core::arrow::datatypes::{DataType, UInt64Type};
use kelir_core::plugin::{BatchStream, Task, batch_of};
use kelir_core::{Error, Result};

use super::step::by_position;
use super::{Call, Fragment, StepBody};

pub(super) const KEY: StepBody = StepBody::new("key", |call| async { keyed(call) }.boxed());
pub(super) const CHECK: StepBody = StepBody::new("check keys", |call| async { checked(call) }.boxed());

fn column(position: usize) -> PhysicalExprRef {
    Arc::new(Column::new(&format!("c{position}"), position))
}

/// For each of so many tasks, a number that hashes to it.
fn keys(tasks: usize) -> Result<Vec<u64>> {
    let candidates = UInt64Array::from_iter_values(0..64 * tasks as u64);
    let candidates = RecordBatch::try_new(by_position([&DataType::UInt64]), vec![Arc::new(candidates)])?;
    let mut keys = vec![None; tasks];
    BatchPartitioner::new_hash_partitioner(vec![column(0)], tasks, Time::new())?.partition(
        candidates,
        |task, rows| {
            keys[task] = last_numbers(&rows).first().copied();
            Ok(())
        },
    )?;
    keys.into_iter().collect::<Option<_>>().ok_or_else(|| Error::internal("no key hashes to some task"))
}

fn last_numbers(batch: &RecordBatch) -> &[u64] {
    let last = batch.columns().last().and_then(|column| column.as_primitive_opt::<UInt64Type>());
    last.map_or(&[], |numbers| numbers.values())
}

impl Fragment {
    /// Sends each row to the task `tasks[i]`, where `i` is the row's last column, a `UInt64`. Afterwards that
    /// column holds a key that is constant within a task and differs between tasks. Tasks start in order.
    pub fn shuffled(self, tasks: &[usize], task: &Task) -> Result<Self> {
        let keys = keys(tasks.len())?;
        let schema = self.schema();
        let step = KEY.step_with_schema(&schema).with_numbers(tasks.iter().map(|&to| keys[to] as f64));
        let keyed = self.then(step, task)?;
        let by_key = Partitioning::Hash(vec![column(schema.fields().len().saturating_sub(1))], tasks.len());
        let plan = Arc::new(RepartitionExec::try_new(keyed.plan.clone(), by_key)?);
        Self { plan, ..keyed }.then(CHECK.step_with_schema(&schema), task)
    }
}

fn keyed(mut call: Call) -> Result<BatchStream> {
    let (_, rows) = call.only_input()?;
    let keys = call.numbers;
    let with_keys = move |batch: RecordBatch| {
        let own = last_numbers(&batch).iter().map(|&i| keys.get(i as usize).map(|key| *key as u64));
        let own = own.collect::<Option<Vec<_>>>().ok_or_else(|| Error::internal("a row names no task"))?;
        let mut columns: Vec<ArrayRef> = batch.columns().to_vec();
        columns.pop();
        columns.push(Arc::new(UInt64Array::from(own)));
        batch_of(batch.schema_ref(), columns, batch.num_rows())
    };
    Ok(rows.map(move |batch| with_keys(batch?)).boxed())
}

/// If an executor hashed in another way than the client, two keys could meet, and rows be given twice.
fn checked(mut call: Call) -> Result<BatchStream> {
    let mut own = None;
    let mut check = move |batch: RecordBatch| {
        if last_numbers(&batch).iter().all(|key| own.get_or_insert(*key) == key) {
            Ok(batch)
        } else {
            Err(Error::Engine(
                "the nodes of this cluster hash in different ways; run one build on all".into(),
            ))
        }
    };
    Ok(call.only_input()?.1.map(move |batch| check(batch?)).boxed())
}

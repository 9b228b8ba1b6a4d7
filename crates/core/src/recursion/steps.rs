//! The loop of a recursion.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion_common::tree_node::TreeNodeRecursion;
use datafusion_expr::LogicalPlan;
use futures::{StreamExt, TryStreamExt, stream};
use kelir_functions::bytes_of;
use kelir_sql::sqlstate;

use super::distinct::SeenRows;
use crate::enumerate::ChosenPlan;
use crate::execute::{is_far_from, start_plan};
use crate::extension::{Environment, Run, Task};
use crate::logical::{Recursion, with_unique_names};
use crate::memory::{Reservation, Stored, compacted};
use crate::query::choose_for_step;
use crate::runtime::{BatchStream, Counter, Holds, conform, stream_of};
use crate::source::{Source, SourceTable, WorkTable, source_table, with_tables};
use crate::{Error, Result};

/// About what a batch takes in addition to its values.
const BYTES_PER_BATCH: usize = 256;

/// The rows of the recursion that `task` runs. No step runs until they are read.
pub(super) fn start(mut task: Task, environment: Environment) -> Result<BatchStream> {
    let steps = Steps::new(&mut task, environment)?;
    let batches = stream::try_unfold(steps, |mut steps| async move {
        let rows = steps.advance().await?;
        Ok::<_, Error>((!rows.is_empty()).then(|| (stream_of(rows), steps)))
    });
    Ok(batches.try_flatten().boxed())
}

/// One run of a recursion.
struct Steps {
    environment: Environment,
    run: Run,
    /// The rows of the first term, until they have been given.
    first_term: Option<Stored>,
    /// The recursive term, with its stored inputs in place.
    step: LogicalPlan,
    work_table: Arc<WorkTable>,
    /// The address of the work table's placeholder in `step`, unless the optimizer has removed that.
    placeholder: Option<usize>,
    work_rows: usize,
    /// The physical plan of the last step, and the rows of the work table for which it was chosen.
    plan: Option<(ChosenPlan, usize)>,
    /// `None` for `UNION ALL`.
    seen: Option<SeenRows>,
    /// For the work table and `seen`.
    reserved: Reservation,
    /// The size of all rows so far.
    result_bytes: usize,
    step_count: Counter,
    spilled: Counter,
}

impl Steps {
    fn new(task: &mut Task, environment: Environment) -> Result<Self> {
        let inputs = task.inputs::<Stored>()?;
        let recursion = task.operator::<Recursion>()?;
        let mut schema: SchemaRef = with_unique_names(task.schema());
        let mut placeholder = None;
        let mut stored_inputs = HashMap::new();
        recursion.step.apply_with_subqueries(|part| {
            let (Some(table), Some((scanned, _))) = (WorkTable::scanned_by(part), source_table(part)) else {
                return Ok(TreeNodeRecursion::Continue);
            };
            if table.input == 0 {
                schema = table.schema();
                placeholder = Some(scanned.address());
            } else {
                let filled = WorkTable::new(table.name.clone(), table.input, table.schema());
                filled.fill(inputs[table.input].clone());
                stored_inputs.insert(scanned.address(), SourceTable::new(Arc::new(filled)));
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
        let seen = recursion.is_distinct.then(|| SeenRows::new(&schema, task.evaluator())).transpose()?;
        Ok(Self {
            environment,
            run: task.run.clone(),
            first_term: inputs.into_iter().next(),
            step: with_tables(recursion.step.clone(), &stored_inputs)?,
            work_table: Arc::new(WorkTable::new(recursion.name.clone(), 0, schema)),
            placeholder,
            work_rows: 0,
            plan: None,
            seen,
            reserved: task.memory().reservation(),
            result_bytes: 0,
            step_count: task.metrics().counter("steps"),
            spilled: task.metrics().counter("bytes spilled"),
        })
    }

    /// The rows of the first term or of the next step. None at the end.
    async fn advance(&mut self) -> Result<Vec<RecordBatch>> {
        // A step over a few rows may never have to wait, and would keep a cancellation from being delivered.
        tokio::task::yield_now().await;
        self.run.cancellation.check()?;
        if let Some(rows) = self.first_term.take() {
            return self.refill(rows).await;
        }
        self.step_count.add(1);
        let rows = match self.run_step().await {
            // No row of this step has been given, so only the step starts anew.
            Err(Error::Declined(reason)) if !self.run.was_declined => {
                (self.environment.on_warning)(&format!("{reason}. That part is run elsewhere"));
                self.run.was_declined = true;
                self.plan = None;
                self.run_step().await?
            }
            outcome => outcome?,
        };
        self.refill(rows).await
    }

    /// Runs the recursive term. Its plan is kept while the size of the work table stays about the same.
    async fn run_step(&mut self) -> Result<Stored> {
        let (plan, planned_rows) = match self.plan.take() {
            Some((plan, rows)) if !is_far_from(self.work_rows as f64, rows as f64) => (plan, rows),
            _ => {
                // A new `SourceTable` has no sample of an earlier step.
                let table = SourceTable::new(self.work_table.clone());
                let tables = HashMap::from_iter(self.placeholder.map(|address| (address, table)));
                let step = with_tables(self.step.clone(), &tables)?;
                (choose_for_step(step, &self.environment, self.run.was_declined).await?, self.work_rows)
            }
        };
        let run = Run { holds: Holds::default(), ..self.run.clone() };
        let batches = start_plan(&plan, &run).await?;
        self.plan = Some((plan, planned_rows));
        let spill = run.spill(self.spilled.clone());
        spill.store(batches, usize::MAX).await
    }

    /// Makes the new ones among `rows` the work table, and returns them.
    async fn refill(&mut self, rows: Stored) -> Result<Vec<RecordBatch>> {
        self.work_table.fill(Stored::default());
        self.reserved.release(usize::MAX);
        let schema = self.work_table.schema();
        let mut kept = Vec::new();
        let mut kept_bytes = 0;
        let mut batches = rows.into_stream(&self.run.workers);
        while let Some(batch) = batches.try_next().await? {
            let mut batch = conform(batch, &schema)?;
            if let Some(seen) = &mut self.seen {
                batch = seen.add(&batch)?;
            }
            if batch.num_rows() > 0 {
                kept_bytes += bytes_of(&batch) + BYTES_PER_BATCH;
                kept.push(compacted(&batch)?);
            }
            let held = kept_bytes + self.seen.as_ref().map_or(0, SeenRows::bytes);
            self.reserved.grow_to(held, "a recursion").map_err(|_| self.too_large())?;
        }
        // The reader may spill or drop the rows, and nothing else would then stop an endless recursion.
        self.result_bytes += kept_bytes;
        if self.result_bytes > self.run.memory.limit() {
            return Err(self.too_large());
        }
        self.work_rows = kept.iter().map(RecordBatch::num_rows).sum();
        self.work_table.fill(kept.clone().into());
        Ok(kept)
    }

    fn too_large(&self) -> Error {
        let limit = self.run.memory.limit() >> 20;
        let message = format!(
            "the rows of a recursive query do not fit in the memory limit of {limit} MB; \
             check that it ends, or raise the limit"
        );
        Error::Engine(message).with_sqlstate(sqlstate::OUT_OF_MEMORY)
    }
}

//! Starting the steps of a plan, each after those that it reads.

use std::collections::VecDeque;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};

use super::counts::counted;
use super::feedback::{MAX_PLANS, can_be_resumed_after, is_misestimated, record_result, running_order};
use super::history::History;
use super::rows::{HeldRows, Rows};
use super::scalars::{single_value, with_scalars};
use super::watchdog::Watchdog;
use crate::enumerate::{ChosenPlan, Step, Work};
use crate::extension::{Registry, Run, Task, with_cancellable_calls};
use crate::memory::Stored;
use crate::platform::{Channel, Data};
use crate::query::Query;
use crate::runtime::{BatchStream, CancelOnDrop, Cancellation, Metrics, catch_panic};
use crate::{Error, Result};

/// A query whose steps have all been started.
pub(crate) struct Execution {
    pub result: HeldRows,
    plan: ChosenPlan,
    history: History,
    watchdog: Watchdog,
    is_measured: bool,
}

/// A query whose rows can be given out, so that its plan is final.
pub(crate) struct Released {
    pub rows: Rows,
    /// The last plan, which gives the result.
    pub plan: ChosenPlan,
    pub history: History,
}

impl Execution {
    /// Waits for the first row. If a stage is late meanwhile, `query` goes on with another plan.
    pub async fn release(self, query: &mut Query<'_>) -> Result<Released> {
        catch_panic("the query", release(self, query)).await
    }
}

async fn release(mut execution: Execution, query: &mut Query<'_>) -> Result<Released> {
    loop {
        let Execution { result, plan, mut history, mut watchdog, is_measured } = execution;
        if let Some(rows) = watchdog.watch(result.with_first_row(), query, &mut history).await? {
            return Ok(Released { rows, plan, history });
        }
        execution = Box::pin(start(query, history, is_measured)).await?;
    }
}

/// Starts `query`. If it `is_measured`, each operator's rows and time are reported too.
pub(crate) async fn execute(query: &mut Query<'_>, is_measured: bool) -> Result<Execution> {
    catch_panic("the query", start(query, History::default(), is_measured)).await
}

async fn start(query: &mut Query<'_>, mut history: History, is_measured: bool) -> Result<Execution> {
    'plans: loop {
        let cancel = CancelOnDrop(Cancellation::default());
        let run = Run::new(query.planner.environment, cancel.0.clone(), query.planner.was_declined());
        let plan = query.choose_checked().await?;
        let mut may_plan_again = history.plans + 1 < MAX_PLANS;
        let first = history.append(&plan);
        let mut watchdog = Watchdog::new(query, &history, first, run.clone(), is_measured);
        let mut outputs = Outputs::new(&plan.steps);
        for i in running_order(&plan.steps) {
            let step = &plan.steps[i];
            let metrics = history.metrics[first + i].clone();
            let workers = if is_measured { run.workers.reporting_to(&metrics) } else { run.workers.clone() };
            let task = outputs.task(&plan.steps, i, metrics.clone(), Run { workers, ..run.clone() })?;
            let work = step.candidate.work.runner()(task);
            let Some(output) = watchdog.watch(work, query, &mut history).await? else { continue 'plans };
            let mut output = counted(step, output, &run.observations)?;
            if let Some(stored) = output.get::<Stored>() {
                watchdog.keep(first + i, step, stored);
            }
            if is_measured && let Work::Operator(alternative) = &step.candidate.work {
                output = measure(&alternative.output, output, metrics, &run.registry)?;
            }
            let is_far_off = output.get().is_some_and(|stored| is_misestimated(step, stored));
            may_plan_again &= output.get::<Stored>().is_none_or(|stored| stored.in_memory().is_some());
            outputs.data[i] = Some(output);
            may_plan_again &= can_be_resumed_after(step);
            if is_far_off && may_plan_again {
                for (i, data) in outputs.data.into_iter().enumerate() {
                    let step = &plan.steps[i];
                    if !step.operator.ordered
                        && let Some(Ok(stored)) = data.map(Data::into_inner)
                    {
                        let address = record_result(&mut query.planner.statistics, step, &stored)?;
                        history.origins.insert(address, first + i);
                    }
                }
                continue 'plans;
            }
        }
        let batches = outputs.take(plan.steps.len() - 1)?.into_inner()?;
        if plan.may_be_declined {
            run.holds.add();
        }
        let rows = Rows::new(batches, query.schema.clone(), cancel);
        return Ok(Execution { result: HeldRows { rows, run }, plan, history, watchdog, is_measured });
    }
}

/// Starts `plan` within a query that already runs, without measuring it or planning again.
pub(crate) async fn start_plan(plan: &ChosenPlan, run: &Run) -> Result<BatchStream> {
    let mut outputs = Outputs::new(&plan.steps);
    for (i, step) in plan.steps.iter().enumerate() {
        let task = outputs.task(&plan.steps, i, Arc::default(), run.clone())?;
        let output = step.candidate.work.runner()(task).await?;
        outputs.data[i] = Some(output);
    }
    outputs.take(plan.steps.len() - 1)?.into_inner()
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
        Self { data: steps.iter().map(|_| None).collect(), readers }
    }

    fn take(&mut self, step: usize) -> Result<Data> {
        self.readers[step] = self.readers[step].saturating_sub(1);
        let data = match self.readers[step] {
            0 => self.data[step].take(),
            _ => self.data[step].as_ref().and_then(Data::get::<Stored>).cloned().map(Data::new),
        };
        data.ok_or_else(|| Error::internal("an output that was not stored has two readers"))
    }

    fn task(&mut self, steps: &[Step], i: usize, metrics: Arc<Metrics>, run: Run) -> Result<Task> {
        let operator = &steps[i].operator;
        let (inputs, scalars) = steps[i].reads.split_at(steps[i].candidate.work.arity());
        let scalars = scalars
            .iter()
            .map(|&read| single_value(&self.take(read)?.into_inner()?, &steps[read].operator.schema));
        let plan = with_scalars(operator.plan.clone(), &scalars.collect::<Result<Vec<_>>>()?)?;
        Ok(Task {
            plan: with_cancellable_calls(plan, &run)?,
            schema: operator.schema.clone(),
            ordered: operator.ordered,
            rows: operator.estimate.rows,
            inputs: inputs.iter().map(|&read| self.take(read)).collect::<Result<VecDeque<_>>>()?.into(),
            metrics,
            run,
        })
    }
}

fn measure(channel: &Channel, data: Data, metrics: Arc<Metrics>, registry: &Registry) -> Result<Data> {
    if let Some(platform) = channel.platform.as_ref().and_then(|id| registry.platform_index(id)) {
        return registry.platforms[platform].measure(channel, data, metrics);
    }
    metrics.rows().add(0);
    if let Some(stored) = data.get::<Stored>() {
        metrics.rows().add(stored.rows());
        return Ok(data);
    }
    let counted: BatchStream = data
        .into_inner::<BatchStream>()?
        .inspect_ok(move |batch| metrics.rows().add(batch.num_rows()))
        .boxed();
    Ok(Data::new(counted))
}

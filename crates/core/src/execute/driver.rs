//! Running a chosen plan. Most steps only extend a recipe, and rows flow when the result is read.

mod feedback;
mod hold;
mod rows;
mod scalars;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};

pub use self::hold::Hold;
pub(crate) use self::hold::Holds;
pub(crate) use self::rows::HeldRows;
pub use self::rows::Rows;
use self::scalars::{single_value, with_scalars};
use crate::channel::{BatchStream, Channel, Data};
use crate::memory::Stored;
use crate::optimize::{ChosenPlan, Query, Step, Work};
use crate::panics::catch_panic;
use crate::registry::Registry;
use crate::source::source_table;
use crate::task::{Metrics, Run, Task};
use crate::workers::{CancelOnDrop, Cancellation};
use crate::{Error, Result};

/// The steps of all plans that one run of a query has followed. The last gives the result.
#[derive(Default)]
pub(crate) struct History {
    pub steps: Vec<Step>,
    pub metrics: Vec<Arc<Metrics>>,
    /// The step whose result a source holds, by the address of that source.
    pub origins: HashMap<usize, usize>,
    pub plans: usize,
}

impl History {
    /// Returns the position of the plan's first step.
    pub fn append(&mut self, plan: &ChosenPlan) -> usize {
        let first = self.steps.len();
        for step in &plan.steps {
            let scanned = source_table(&step.operator.plan).filter(|_| step.reads.is_empty());
            let origin = scanned.and_then(|(table, _)| self.origins.get(&table.address())).copied();
            let reads = step.reads.iter().map(|read| first + read).chain(origin).collect();
            self.steps.push(Step { reads, stage: first + step.stage, ..step.clone() });
            self.metrics.push(Arc::default());
        }
        self.plans += 1;
        first
    }
}

/// Starts `query`. If it `is_measured`, each operator's rows and time are reported too.
pub(crate) async fn execute(
    query: &mut Query<'_>,
    is_measured: bool,
) -> Result<(HeldRows, ChosenPlan, History)> {
    catch_panic("the query", start(query, is_measured)).await
}

async fn start(query: &mut Query<'_>, is_measured: bool) -> Result<(HeldRows, ChosenPlan, History)> {
    let (context, cancel) = (query.planner.context, CancelOnDrop(Cancellation::default()));
    let run = Run::new(context, cancel.0.clone());
    let mut history = History::default();
    'plans: loop {
        let plan = query.choose()?;
        let mut may_plan_again = history.plans + 1 < feedback::MOST_PLANS;
        let (first, mut outputs) = (history.append(&plan), Outputs::new(&plan.steps));
        for i in feedback::running_order(&plan.steps) {
            let (step, metrics) = (&plan.steps[i], &history.metrics[first + i]);
            let workers = if is_measured { run.workers.reporting_to(metrics) } else { run.workers.clone() };
            let task = outputs.task(&plan.steps, i, metrics.clone(), Run { workers, ..run.clone() })?;
            let mut output = step.offer.work.runner()(task).await?;
            if let (true, Work::Operator(alternative)) = (is_measured, &step.offer.work) {
                output = measure(&alternative.output, output, metrics.clone(), &run.registry)?;
            }
            let is_surprise = output.get().is_some_and(|stored| feedback::is_surprise(step, stored));
            may_plan_again &= output.get::<Stored>().is_none_or(|stored| stored.in_memory().is_some());
            outputs.data[i] = Some(output);
            may_plan_again &= feedback::can_be_resumed_after(step);
            if is_surprise && may_plan_again {
                for (i, data) in outputs.data.into_iter().enumerate() {
                    if let Some(Ok(stored)) =
                        data.filter(|_| !plan.steps[i].operator.ordered).map(Data::into_inner)
                    {
                        history.origins.insert(query.planner.store(&plan.steps[i], &stored)?, first + i);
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
        return Ok((HeldRows { rows, run }, plan, history));
    }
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
        let (inputs, scalars) = steps[i].reads.split_at(steps[i].offer.work.arity());
        let scalars = scalars
            .iter()
            .map(|&read| single_value(&self.take(read)?.into_inner()?, &steps[read].operator.schema));
        Ok(Task {
            plan: with_scalars(operator.plan.clone(), &scalars.collect::<Result<Vec<_>>>()?)?,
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

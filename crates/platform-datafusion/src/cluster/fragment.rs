use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::union::UnionExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use kelir_core::arrow::array::{RecordBatch, UInt64Array};
use kelir_core::arrow::datatypes::{DataType, SchemaRef};
use kelir_core::plugin::{Metrics, Stored, Task};
use kelir_core::{Error, Result};
use tempfile::TempDir;

use super::exec::StepExec;
use super::step::by_position;
use super::{Cluster, Step, client};

/// Rows on a cluster, divided among tasks, as a plan that has not run yet.
#[derive(Clone)]
pub struct Fragment {
    pub(super) plan: Arc<dyn ExecutionPlan>,
    /// The folders that it reads, which go with the last fragment that does.
    pub(super) staged: Vec<Arc<TempDir>>,
    /// Where the counts of each step go, by its id.
    pub(super) reports: HashMap<u64, Arc<Metrics>>,
    /// Whether it gives the same rows each time that it runs.
    pub(super) is_repeatable: bool,
}

pub(super) fn cluster_of(task: &Task) -> Result<&Cluster> {
    Cluster::of(task.registry()).ok_or_else(|| Error::missing_plugin("cluster", "this plan"))
}

impl Fragment {
    /// One task for each list, which gets those numbers as its rows. Ballista knows how to divide this
    /// leaf among tasks. One of our own would be read whole by each, and silently repeat its rows.
    pub(super) fn of_numbers(mut tasks: Vec<Vec<usize>>) -> Result<Self> {
        tasks.resize(tasks.len().max(1), Vec::new());
        let schema = by_position([&DataType::UInt64]);
        let batch = |numbers: Vec<usize>| {
            let numbers = UInt64Array::from_iter_values(numbers.into_iter().map(|number| number as u64));
            Ok(vec![RecordBatch::try_new(schema.clone(), vec![Arc::new(numbers)])?])
        };
        let partitions = tasks.into_iter().map(batch).collect::<Result<Vec<_>>>()?;
        let plan = MemorySourceConfig::try_new_exec(&partitions, schema, None)?;
        Ok(Self { plan, staged: Vec::new(), reports: HashMap::new(), is_repeatable: true })
    }

    /// Its columns, which have only types and positions.
    pub fn schema(&self) -> SchemaRef {
        self.plan.schema()
    }

    /// Applies `step` to the rows of each task.
    pub fn then(self, step: Step, task: &Task) -> Result<Self> {
        Self::combine(step, vec![(self, false)], task)
    }

    /// Applies `step` to several inputs, each with a flag. Where that is set, every task gets all rows of
    /// that input. The others must be divided alike.
    pub fn combine(step: Step, inputs: Vec<(Fragment, bool)>, task: &Task) -> Result<Self> {
        let id = RandomState::new().hash_one(std::process::id());
        let message =
            step.into_message(id, inputs.iter().map(|(_, is_whole)| *is_whole).collect(), task.registry())?;
        let mut divided = inputs.iter().filter(|(_, is_whole)| !is_whole).map(|(input, _)| input.tasks());
        if divided.next().is_some_and(|first| divided.any(|other| other != first)) {
            return Err(Error::internal("the inputs of a step are divided differently"));
        }
        let plan = |(input, is_whole): &(Fragment, bool)| {
            if is_whole {
                Arc::new(CoalescePartitionsExec::new(input.plan.clone())) as _
            } else {
                input.plan.clone()
            }
        };
        let plan = StepExec::of(Arc::new(message), inputs.iter().map(plan).collect(), None)?;
        Ok(Self::made_of(plan, inputs.into_iter().map(|(input, _)| input)))
    }

    /// The rows of all `parts`, which have the same columns.
    pub fn union(parts: Vec<Fragment>) -> Result<Self> {
        let plans = parts.iter().map(|part| part.plan.clone()).collect();
        Ok(Self::made_of(UnionExec::try_new(plans)?, parts))
    }

    fn made_of(plan: Arc<dyn ExecutionPlan>, inputs: impl IntoIterator<Item = Fragment>) -> Self {
        let mut all = Self { plan, staged: Vec::new(), reports: HashMap::new(), is_repeatable: true };
        for input in inputs {
            all.staged.extend(input.staged);
            all.reports.extend(input.reports);
            all.is_repeatable &= input.is_repeatable;
        }
        all
    }

    pub(super) fn tasks(&self) -> usize {
        self.plan.output_partitioning().partition_count()
    }

    /// Says that another run may give other rows, as by choosing among ties.
    pub fn free_to_differ(self) -> Self {
        Self { is_repeatable: false, ..self }
    }

    /// The same rows, such that any number of stages and jobs can read them and agree. If they are free to
    /// differ, that takes running them once and staging the result.
    pub async fn settled(self, task: &Task) -> Result<Self> {
        if self.is_repeatable {
            return Ok(self);
        }
        let schema = self.schema();
        Self::staged(self.run(task).await?.into_stream(task.workers()), schema, task).await
    }

    /// A copy whose runs `analyze` does not count.
    pub fn unmeasured(&self) -> Self {
        Self { reports: HashMap::new(), ..self.clone() }
    }

    /// Runs it as one job, and fetches all its rows.
    pub fn run(self, task: &Task) -> impl Future<Output = Result<Stored>> + Send + use<> {
        let cluster = cluster_of(task).cloned();
        let spill = task.spill();
        let metrics = task.metrics().clone();
        async move { client::run(&cluster?, &self, &spill, &metrics).await }
    }

    /// Has the last step report its rows, its counters and the time of its tasks to `metrics`.
    pub fn measured(mut self, metrics: Arc<Metrics>) -> Self {
        let mut open = vec![self.plan.clone()];
        while let Some(plan) = open.pop() {
            match plan.downcast_ref::<StepExec>() {
                Some(step) => _ = self.reports.insert(step.message.id, metrics.clone()),
                None => open.extend(plan.children().into_iter().cloned()),
            }
        }
        self
    }
}

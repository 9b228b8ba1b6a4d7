//! A distributed plan under construction.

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
    /// The staging folders that the plan reads. Each is deleted with the last fragment that refers to it.
    pub(super) staged: Vec<Arc<TempDir>>,
    /// Where the counts of each step go, by its id.
    pub(super) reports: HashMap<u64, Arc<Metrics>>,
    /// Whether every run gives the same rows.
    pub(super) is_repeatable: bool,
}

pub(super) fn cluster_of(task: &Task) -> Result<&Cluster> {
    Cluster::of(task.registry()).ok_or_else(|| Error::missing_plugin("cluster", "this plan"))
}

impl Fragment {
    /// A source with one task for each list, whose rows are those numbers. This uses DataFusion's memory
    /// source, which Ballista knows how to partition. Every task would read all of a custom leaf, and
    /// duplicate its rows.
    pub(super) fn from_numbers(mut tasks: Vec<Vec<usize>>) -> Result<Self> {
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

    /// The fragment's columns, which have only types and positions.
    pub fn schema(&self) -> SchemaRef {
        self.plan.schema()
    }

    /// Applies `step` to the rows of each task.
    pub fn then(self, step: Step, task: &Task) -> Result<Self> {
        Self::combine(step, vec![(self, false)], task)
    }

    /// Applies `step` to several inputs. An input whose flag is true is broadcast: every task gets all its
    /// rows. The others must be partitioned alike.
    pub fn combine(step: Step, inputs: Vec<(Fragment, bool)>, task: &Task) -> Result<Self> {
        let id = RandomState::new().hash_one(std::process::id());
        let message = step.into_message(
            id,
            inputs.iter().map(|(_, is_broadcast)| *is_broadcast).collect(),
            task.registry(),
        )?;
        let mut partitioned =
            inputs.iter().filter(|(_, is_broadcast)| !is_broadcast).map(|(input, _)| input.tasks());
        if partitioned.next().is_some_and(|first| partitioned.any(|other| other != first)) {
            return Err(Error::internal("the inputs of a step are divided differently"));
        }
        let plan = |(input, is_broadcast): &(Fragment, bool)| {
            if *is_broadcast {
                Arc::new(CoalescePartitionsExec::new(input.plan.clone())) as Arc<dyn ExecutionPlan>
            } else {
                input.plan.clone()
            }
        };
        let plan = StepExec::of(Arc::new(message), inputs.iter().map(plan).collect(), None)?;
        Ok(Self::from_inputs(plan, inputs.into_iter().map(|(input, _)| input)))
    }

    /// The rows of all `parts`, which have the same columns.
    pub fn union(parts: Vec<Fragment>) -> Result<Self> {
        let plans = parts.iter().map(|part| part.plan.clone()).collect();
        Ok(Self::from_inputs(UnionExec::try_new(plans)?, parts))
    }

    fn from_inputs(plan: Arc<dyn ExecutionPlan>, inputs: impl IntoIterator<Item = Fragment>) -> Self {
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

    /// Marks the fragment as nondeterministic: another run may give other rows, for example by breaking ties
    /// differently.
    pub fn nondeterministic(self) -> Self {
        Self { is_repeatable: false, ..self }
    }

    /// Returns a fragment that gives the same rows to every stage and job that reads it. A nondeterministic
    /// fragment is run once, and its result is staged.
    pub async fn into_repeatable(self, task: &Task) -> Result<Self> {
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

    /// Runs the fragment as one job, and fetches all its rows.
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

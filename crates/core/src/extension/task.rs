//! What an operator is given when it runs.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use arrow::datatypes::SchemaRef;
use datafusion_expr::LogicalPlan;
use parking_lot::Mutex;

use super::environment::Environment;
use super::registry::Registry;
use crate::estimate::Observations;
use crate::logical::operator;
use crate::memory::{Memory, Spill};
use crate::platform::Data;
use crate::runtime::{Batches, Cancellation, Counter, Evaluator, Hold, Holds, Metrics, Progress, Workers};
use crate::source::{needed_positions, read_needed_parts};
use crate::{Error, Result};

/// What all tasks of one run of a query share.
#[derive(Clone)]
pub(crate) struct Run {
    pub registry: Arc<Registry>,
    pub workers: Workers,
    pub evaluator: Evaluator,
    pub cancellation: Cancellation,
    pub memory: Memory,
    pub holds: Holds,
    pub was_declined: bool,
    pub observations: Arc<Observations>,
    pub forbids_restart: Arc<AtomicBool>,
    pub on_warning: Arc<dyn Fn(&str) + Send + Sync>,
}

impl Run {
    pub fn new(environment: &Environment, cancellation: Cancellation, was_declined: bool) -> Self {
        Self {
            registry: environment.registry.clone(),
            workers: environment.workers.clone(),
            evaluator: Evaluator::new(environment.options.clone()),
            cancellation,
            memory: environment.memory.clone(),
            holds: Holds::default(),
            was_declined,
            observations: environment.observations.clone(),
            forbids_restart: Arc::default(),
            on_warning: environment.on_warning.clone(),
        }
    }

    pub fn may_restart(&self) -> bool {
        !self.forbids_restart.load(SeqCst)
    }

    pub fn spill(&self, written: Counter) -> Spill {
        Spill { memory: self.memory.clone(), workers: self.workers.clone(), written }
    }
}

/// One operator or conversion of a running query.
pub struct Task {
    pub(crate) plan: LogicalPlan,
    pub(crate) schema: SchemaRef,
    pub(crate) ordered: bool,
    pub(crate) rows: f64,
    /// Never locked. The mutex only makes the task `Sync`, so that it can be borrowed across an `await`.
    pub(crate) inputs: Mutex<VecDeque<Data>>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) run: Run,
}

impl Task {
    /// The operator. Its inputs are there only for their schemas.
    pub fn plan(&self) -> &LogicalPlan {
        &self.plan
    }

    /// The operator as a plugin's own node.
    pub fn operator<T: Any>(&self) -> Result<&T> {
        operator(&self.plan).ok_or_else(|| Error::internal("a task was given another operator"))
    }

    /// The columns of the output.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// Whether the order of the output was set by a sort.
    pub fn is_ordered(&self) -> bool {
        self.ordered
    }

    /// The rows that the output was estimated to have.
    pub fn estimated_rows(&self) -> f64 {
        self.rows
    }

    /// Takes the next input, as the type that its channel defines.
    pub fn input<T: Any>(&mut self) -> Result<T> {
        self.inputs
            .get_mut()
            .pop_front()
            .ok_or_else(|| Error::internal("an operator took more inputs than it has"))?
            .into_inner()
    }

    /// Takes all remaining inputs.
    pub fn inputs<T: Any>(&mut self) -> Result<Vec<T>> {
        self.inputs.get_mut().drain(..).map(Data::into_inner).collect()
    }

    /// Compiles expressions for this process.
    pub fn evaluator(&self) -> &Evaluator {
        &self.run.evaluator
    }

    /// The threads to compute on.
    pub fn workers(&self) -> &Workers {
        &self.run.workers
    }

    /// The budget that anything it holds counts against.
    pub fn memory(&self) -> &Memory {
        &self.run.memory
    }

    /// Keeps rows in memory or on disk, within the budget.
    pub fn spill(&self) -> Spill {
        self.run.spill(self.metrics.counter("bytes spilled"))
    }

    /// Buffers the query's result, for work that may fail with [`Error::Declined`] after the task has returned.
    pub fn hold_result(&self) -> Hold {
        self.run.holds.add()
    }

    /// Lets the plan run to its end however slow a [cancellable](crate::plugin::Conversion::cancellable) stage is.
    pub fn forbid_restart(&self) {
        self.run.forbids_restart.store(true, SeqCst);
    }

    /// Makes the context forget the row counts that it has seen, after a write has changed some source.
    pub fn forget_counts(&self) {
        self.run.observations.forget_all();
    }

    /// See [`Planner::was_declined`](crate::plugin::Planner::was_declined).
    pub fn was_declined(&self) -> bool {
        self.run.was_declined
    }

    /// For a scan of a readable source, the parts that it has to read.
    pub fn scan(&self) -> Result<Vec<Batches>> {
        let mut parts = read_needed_parts(&self.plan, &|term| self.registry().region(term), &self.metrics)?;
        for progress in self.registry().extensions::<Progress>() {
            parts = progress.watch(parts, self.rows);
        }
        Ok(parts)
    }

    /// For a scan that another process runs, the positions among [`Source::parts`](crate::plugin::Source::parts)
    /// of those that it has to read.
    pub fn parts_to_scan(&self) -> Result<Vec<usize>> {
        needed_positions(&self.plan, &|term| self.registry().region(term), &self.metrics)
    }

    /// Tells when to stop.
    pub fn cancellation(&self) -> &Cancellation {
        &self.run.cancellation
    }

    /// Where to report to `analyze`.
    pub fn metrics(&self) -> &Arc<Metrics> {
        &self.metrics
    }

    /// What the plugins have declared.
    pub fn registry(&self) -> &Registry {
        &self.run.registry
    }

    /// The function that receives warnings.
    pub fn warning_handler(&self) -> Arc<dyn Fn(&str) + Send + Sync> {
        self.run.on_warning.clone()
    }
}

//! What an operator is given when it runs.

use std::any::Any;
use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use arrow::datatypes::{Schema, SchemaRef};
use datafusion_expr::LogicalPlan;
use parking_lot::Mutex;

use crate::channel::Data;
use crate::execute::{Hold, Holds};
use crate::expression::Evaluator;
use crate::memory::{Memory, Spill};
use crate::registry::Registry;
use crate::workers::{Cancellation, Workers};
use crate::{Context, Error, Result};

/// A count that `analyze` shows once anything, even zero, has been added to it.
#[derive(Debug, Clone, Default)]
pub struct Counter(Arc<AtomicU64>);

impl Counter {
    const USED: u64 = 1 << 63;

    /// Adds to it.
    pub fn add(&self, amount: usize) {
        self.0.fetch_add(amount as u64, Relaxed);
        self.0.fetch_or(Self::USED, Relaxed);
    }

    pub(crate) fn value(&self) -> Option<u64> {
        self.0.load(Relaxed).checked_sub(Self::USED)
    }
}

/// What an operator or a conversion reports of its run.
#[derive(Debug, Default)]
pub struct Metrics {
    rows: Counter,
    pub(crate) nanoseconds: Counter,
    /// That time by worker, for those that had any.
    pub(crate) by_worker: Mutex<BTreeMap<usize, Duration>>,
    pub(crate) counters: Mutex<BTreeMap<String, Counter>>,
    /// The time of each task that another machine ran for it.
    tasks: Mutex<Vec<Duration>>,
    pub(crate) statements: Mutex<Vec<String>>,
}

thread_local! {
    /// The time that the innermost running measurement has spent in others.
    static NESTED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

impl Metrics {
    /// The rows of its output.
    pub fn rows(&self) -> &Counter {
        &self.rows
    }

    /// Runs `work` and adds its time, less that of any other operator which it calls on.
    pub fn time<T>(&self, work: impl FnOnce() -> T) -> T {
        let (outer, start) = (NESTED.take(), Instant::now());
        let outcome = work();
        let all = start.elapsed();
        let own = all.saturating_sub(NESTED.replace(outer + all));
        self.add_time(own);
        if let Some(worker) = rayon::current_thread_index() {
            *self.by_worker.lock().entry(worker).or_default() += own;
        }
        outcome
    }

    /// Adds time that passed elsewhere, such as on a server.
    pub fn add_time(&self, time: Duration) {
        self.nanoseconds.add(time.as_nanos() as usize);
    }

    /// The counter of that name.
    pub fn counter(&self, name: &str) -> Counter {
        self.counters.lock().entry(name.to_owned()).or_default().clone()
    }

    /// The value of each counter that has been added to.
    pub fn counts(&self) -> BTreeMap<String, u64> {
        self.counters.lock().iter().filter_map(|(name, count)| Some((name.clone(), count.value()?))).collect()
    }

    /// Records the time of one of its tasks on another machine.
    pub fn add_task(&self, time: Duration) {
        self.tasks.lock().push(time);
    }

    /// The times that [`Metrics::add_task`] has recorded.
    pub fn tasks(&self) -> Vec<Duration> {
        self.tasks.lock().clone()
    }

    /// Records a statement that was sent to an engine.
    pub fn sent(&self, statement: &str) {
        self.statements.lock().push(statement.to_owned());
    }
}

/// What all tasks of one run of a query share.
#[derive(Clone)]
pub(crate) struct Run {
    pub registry: Arc<Registry>,
    pub workers: Workers,
    pub evaluator: Evaluator,
    pub cancellation: Cancellation,
    pub memory: Memory,
    pub holds: Holds,
}

impl Run {
    pub fn new(context: &Context, cancellation: Cancellation) -> Self {
        Self {
            registry: context.registry.clone(),
            workers: context.workers.clone(),
            evaluator: Evaluator::new(context.options.clone()),
            cancellation,
            memory: context.memory.clone(),
            holds: Holds::default(),
        }
    }

    pub fn spill(&self, written: Counter) -> Spill {
        Spill { memory: self.memory.clone(), workers: self.workers.clone(), written }
    }
}

/// The columns that an operator gives. Another platform may not know which can be NULL.
pub(crate) fn output_schema(plan: &LogicalPlan) -> SchemaRef {
    let fields = plan.schema().fields().iter().map(|field| field.as_ref().clone().with_nullable(true));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

/// One operator or conversion of a running query.
pub struct Task {
    pub(crate) plan: LogicalPlan,
    pub(crate) schema: SchemaRef,
    pub(crate) ordered: bool,
    pub(crate) rows: f64,
    /// The lock is never taken. It lets a task be borrowed across an `await`.
    pub(crate) inputs: Mutex<VecDeque<Data>>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) run: Run,
}

impl Task {
    /// A task with no inputs, for an operator that another process has placed here.
    pub fn new(context: &Context, plan: LogicalPlan, metrics: Arc<Metrics>) -> Self {
        let (schema, run) = (output_schema(&plan), Run::new(context, Cancellation::default()));
        Self { plan, schema, ordered: false, rows: 0.0, inputs: Mutex::default(), metrics, run }
    }

    /// The operator. Its inputs are there only for their schemas.
    pub fn plan(&self) -> &LogicalPlan {
        &self.plan
    }

    /// The operator as a plugin's own node.
    pub fn operator<T: Any>(&self) -> Result<&T> {
        crate::optimize::operator(&self.plan)
            .ok_or_else(|| Error::internal("a task was given another operator"))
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

    /// Where it can keep rows.
    pub fn spill(&self) -> Spill {
        self.run.spill(self.metrics.counter("bytes spilled"))
    }

    /// For work that may fail with [`Error::Declined`] after the task has returned its output.
    pub fn hold_result(&self) -> Hold {
        self.run.holds.add()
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
}

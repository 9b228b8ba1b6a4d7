//! What an operator is given when it runs.

use std::any::Any;
use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use arrow::datatypes::SchemaRef;
use datafusion_expr::LogicalPlan;
use parking_lot::Mutex;

use crate::channel::Data;
use crate::expression::Evaluator;
use crate::registry::Registry;
use crate::workers::{Cancellation, Workers};
use crate::{Error, Result};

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
    pub(crate) counters: Mutex<BTreeMap<&'static str, Counter>>,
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
    pub fn counter(&self, name: &'static str) -> Counter {
        self.counters.lock().entry(name).or_default().clone()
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
}

/// One operator or conversion of a running query.
pub struct Task {
    pub(crate) plan: LogicalPlan,
    pub(crate) schema: SchemaRef,
    pub(crate) ordered: bool,
    pub(crate) rows: f64,
    pub(crate) inputs: VecDeque<Data>,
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
            .pop_front()
            .ok_or_else(|| Error::internal("an operator took more inputs than it has"))?
            .into_inner()
    }

    /// Takes all remaining inputs.
    pub fn inputs<T: Any>(&mut self) -> Result<Vec<T>> {
        self.inputs.drain(..).map(Data::into_inner).collect()
    }

    /// Compiles expressions for this process.
    pub fn evaluator(&self) -> &Evaluator {
        &self.run.evaluator
    }

    /// The threads to compute on.
    pub fn workers(&self) -> &Workers {
        &self.run.workers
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

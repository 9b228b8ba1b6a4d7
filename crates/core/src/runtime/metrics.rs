//! What operators and conversions report to `analyze`.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::stopwatch::Stopwatch;

/// A count that `analyze` shows once anything, even zero, has been added to it.
#[derive(Debug, Clone, Default)]
pub struct Counter(Arc<AtomicU64>);

impl Counter {
    const USED: u64 = 1 << 63;

    /// Adds `amount` to the count.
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
    /// The same time, split by worker. Workers that did nothing have no entry.
    pub(crate) by_worker: Mutex<BTreeMap<usize, Duration>>,
    pub(crate) counters: Mutex<BTreeMap<String, Counter>>,
    /// The time of each task that another machine ran for it.
    tasks: Mutex<Vec<Duration>>,
    pub(crate) statements: Mutex<Vec<String>>,
    stopwatch: Stopwatch,
}

thread_local! {
    /// The time of the measurements nested in the current one, which is not its own.
    static NESTED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

impl Metrics {
    /// The rows of its output.
    pub fn rows(&self) -> &Counter {
        &self.rows
    }

    /// Runs `work` and adds its time, less that of other operators that run inside it.
    pub fn time<T>(&self, work: impl FnOnce() -> T) -> T {
        let outer = NESTED.take();
        let start = Instant::now();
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

    /// Where a [cancellable](crate::plugin::Conversion::cancellable) conversion times its waits for the server.
    pub fn stopwatch(&self) -> &Stopwatch {
        &self.stopwatch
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

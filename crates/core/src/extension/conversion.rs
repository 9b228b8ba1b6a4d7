//! Moving rows from one channel to another.

use std::sync::Arc;

use super::mapping::{Runner, runner};
use super::node::Node;
use super::task::Task;
use crate::Result;
use crate::memory::Stored;
use crate::platform::{Channel, Cost, Data};

type CostFn = dyn Fn(&Node<'_>) -> Option<Cost> + Send + Sync;

/// A way to move an operator's output from one channel to another.
///
/// ```
/// use kelir_core::PlatformId;
/// use kelir_core::arrow::array::RecordBatch;
/// use kelir_core::plugin::{Channel, Conversion, Cost, Data, stream_of};
///
/// const BATCHES: Channel = Channel::new(PlatformId::new("mine"), "batches");
/// let fetch = Conversion::new(
///     "fetch",
///     (BATCHES, Channel::STREAM),
///     |node| Some(Cost::of("memory.byte", node.estimate().bytes())),
///     |mut task| async move { Ok(Data::new(stream_of(task.input::<Vec<RecordBatch>>()?))) },
/// );
/// ```
#[derive(Clone)]
pub struct Conversion {
    pub(crate) name: &'static str,
    pub(crate) from: Channel,
    pub(crate) to: Channel,
    pub(crate) keeps_order: bool,
    pub(crate) is_remote: bool,
    pub(crate) is_pipelined: bool,
    pub(crate) is_cancellable: bool,
    pub(crate) cost: Arc<CostFn>,
    pub(crate) run: Runner,
}

impl Conversion {
    /// `cost` is given the operator whose output would move, and returns `None` if it cannot be moved.
    /// `run` gets that output as the task's only input, and must keep the order of the rows.
    pub fn new<F: Future<Output = Result<Data>> + Send + 'static>(
        name: &'static str,
        (from, to): (Channel, Channel),
        cost: impl Fn(&Node<'_>) -> Option<Cost> + Send + Sync + 'static,
        run: impl Fn(Task) -> F + Send + Sync + 'static,
    ) -> Self {
        Self {
            name,
            from,
            to,
            keeps_order: true,
            is_remote: false,
            is_pipelined: false,
            is_cancellable: false,
            cost: Arc::new(cost),
            run: runner(run),
        }
    }

    /// Declares that the conversion loses the order of the rows, so it is never used after a sort.
    pub fn unordered(self) -> Self {
        Self { keeps_order: false, ..self }
    }

    /// Declares that the rows leave or enter this process, so `explain` shows the conversion however cheap it is.
    pub fn remote(self) -> Self {
        Self { is_remote: true, ..self }
    }

    /// Declares that the conversion moves rows only as they are read, so that a limit above saves the rest.
    pub fn pipelined(self) -> Self {
        Self { is_pipelined: true, ..self }
    }

    /// Declares that dropping the conversion's stream stops the whole stage that it fetches the rows of.
    ///
    /// If its [stopwatch](crate::plugin::Metrics::stopwatch) shows far more than the stage's cost, the query may then
    /// go on with another plan. The stream must [hold the result](Task::hold_result) until its first batch. Within a
    /// Tokio runtime, the query needs that runtime's timer.
    pub fn cancellable(self) -> Self {
        Self { is_cancellable: true, ..self }
    }

    pub(crate) fn built_in() -> Vec<Self> {
        let store = Self::new(
            "store",
            (Channel::STREAM, Channel::MEMORY),
            |node| {
                let bytes = node.estimate().bytes();
                Some(Cost::of(if node.fits(bytes) { "memory.byte" } else { "disk.byte" }, bytes))
            },
            |mut task| async move { task.spill().store(task.input()?, usize::MAX).await.map(Data::new) },
        );
        let replay = Self::new(
            "replay",
            (Channel::MEMORY, Channel::STREAM),
            |_| Some(Cost::default()),
            |mut task| async move { Ok(Data::new(task.input::<Stored>()?.into_stream(task.workers()))) },
        );
        vec![store, replay]
    }
}

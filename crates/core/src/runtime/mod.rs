//! What everything else runs on: batches, worker threads, metrics and the evaluation of expressions.

mod batch;
mod blocking;
mod expression;
mod hold;
mod metrics;
mod panics;
mod progress;
mod stopwatch;
mod workers;

pub use self::batch::{BATCH_ROWS, BatchStream, Batches, batch_of, conform, later, lazily, stream_of};
pub use self::blocking::Wait;
pub use self::expression::{Evaluator, evaluate, evaluate_all};
pub use self::hold::Hold;
pub(crate) use self::hold::Holds;
pub use self::metrics::{Counter, Metrics};
pub(crate) use self::panics::catch_panic;
pub use self::panics::catch_stream_panic;
pub use self::progress::Progress;
pub use self::stopwatch::{Lap, Stopwatch};
pub(crate) use self::workers::CancelOnDrop;
pub use self::workers::{Cancellation, Workers};

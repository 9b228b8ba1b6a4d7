//! Counting the rows that pass between stages, so that later queries are planned with them.

use std::sync::Arc;
use std::task::{Poll, ready};

use futures::{StreamExt, stream};

use super::feedback::is_far_from;
use crate::Result;
use crate::enumerate::Step;
use crate::estimate::Observations;
use crate::graph::PlanOperator;
use crate::memory::Stored;
use crate::platform::{Channel, Data};
use crate::runtime::BatchStream;

/// The `output` of `step`, which is counted if it is a stream or stored.
///
/// A stream counts only once it has ended by itself. One that a limit or an error cuts short tells nothing.
pub(super) fn counted(step: &Step, output: Data, observations: &Arc<Observations>) -> Result<Data> {
    if step.operator.estimate.exact {
        return Ok(output);
    }
    if *step.candidate.work.output() != Channel::STREAM {
        if let Some(stored) = output.get::<Stored>() {
            record(&step.operator, stored.rows(), observations);
        }
        return Ok(output);
    }
    let mut batches: BatchStream = output.into_inner()?;
    let mut unrecorded = Some((step.operator.clone(), observations.clone()));
    let mut rows = 0;
    let counting = stream::poll_fn(move |context| {
        let next = ready!(batches.poll_next_unpin(context));
        match &next {
            Some(Ok(batch)) => rows += batch.num_rows(),
            Some(Err(_)) => unrecorded = None,
            None => {
                if let Some((operator, observations)) = unrecorded.take() {
                    record(&operator, rows, &observations);
                }
            }
        }
        Poll::Ready(next)
    });
    let counting: BatchStream = counting.boxed();
    Ok(Data::new(counting))
}

/// A good estimate is left alone, so that most queries have nothing to record or to look up.
fn record(operator: &PlanOperator, rows: usize, observations: &Observations) {
    if is_far_from(rows as f64, operator.estimate.rows) {
        observations.record_rows(&operator.original, rows);
    }
}

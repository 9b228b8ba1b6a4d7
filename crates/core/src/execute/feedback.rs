//! Planning again when a materialized result is far from its estimate.
//!
//! The result becomes a source with exact statistics, so the new plan does not compute it again.
//!
//! ```text
//! Join on a server                             Join in this process
//!   Filter, ~100 rows, but 90,000 found          Scan of the stored result, 90,000 rows
//!     Scan file                                  Scan table
//!   Scan table
//! ```

use std::sync::Arc;

use crate::enumerate::Step;
use crate::estimate::QueryStatistics;
use crate::logical::with_unique_names;
use crate::memory::Stored;
use crate::platform::Channel;
use crate::runtime::conform;
use crate::source::{MemorySource, scan};
use crate::{Error, Result};

/// The number of plans that one query may follow, the first included.
pub(super) const MAX_PLANS: usize = 4;

/// An estimate that is too high or too low by more than this factor leads to a new plan.
const MAX_ERROR_FACTOR: f64 = 4.0;

/// Added to both counts, since no plan depends on whether there are 2 rows or 20.
const SMOOTHING_ROWS: f64 = 50.0;

/// Whether the rows of `step` are counted against its estimate. Sorted rows are not, since a new plan would not know
/// that a scan of them is in order.
fn is_checked(step: &Step) -> bool {
    *step.candidate.work.output() == Channel::MEMORY
        && !step.operator.estimate.exact
        && !step.operator.ordered
}

/// Whether a new plan is still safe once `step` has run. A new plan recomputes sorted results, and an unrepeatable one
/// could then disagree with rows that were derived from its first run.
pub(super) fn can_be_resumed_after(step: &Step) -> bool {
    *step.candidate.work.output() != Channel::MEMORY || step.operator.repeatable || !step.operator.ordered
}

/// The order in which to start `steps`. Checked steps come first, so that a new plan wastes little work.
pub(super) fn running_order(steps: &[Step]) -> Vec<usize> {
    fn schedule(steps: &[Step], i: usize, is_scheduled: &mut [bool], order: &mut Vec<usize>) {
        if !std::mem::replace(&mut is_scheduled[i], true) {
            steps[i].reads.iter().for_each(|&read| schedule(steps, read, is_scheduled, order));
            order.push(i);
        }
    }
    let mut is_scheduled = vec![false; steps.len()];
    let mut order = Vec::new();
    for i in (0..steps.len()).filter(|&i| is_checked(&steps[i])).chain(0..steps.len()) {
        schedule(steps, i, &mut is_scheduled, &mut order);
    }
    order
}

pub(super) fn is_misestimated(step: &Step, stored: &Stored) -> bool {
    is_checked(step) && is_far_from(stored.rows() as f64, step.operator.estimate.rows)
}

/// Whether a plan that was chosen for `expected` rows may be a bad one for `rows`.
pub(crate) fn is_far_from(rows: f64, expected: f64) -> bool {
    let ratio = (rows + SMOOTHING_ROWS) / (expected + SMOOTHING_ROWS);
    ratio.max(ratio.recip()) > MAX_ERROR_FACTOR
}

/// Makes later plans scan `stored` in place of the step's subplan. Returns the address of the new source.
pub(super) fn record_result(statistics: &mut QueryStatistics, step: &Step, stored: &Stored) -> Result<usize> {
    let batches = stored.in_memory().ok_or_else(|| Error::internal("a spilled result was planned with"))?;
    let schema = with_unique_names(&step.operator.schema);
    let batches = batches.into_iter().map(|batch| conform(batch, &schema)).collect::<Result<_>>()?;
    let source = Arc::new(MemorySource::new("the stored result", schema, batches)?);
    let address = Arc::as_ptr(&source).addr();
    if let Ok(estimate) = source.sampled(&Vec::from_iter(0..step.operator.schema.fields().len())) {
        statistics.sampled.insert(address, estimate);
    }
    statistics.materialized.insert(step.operator.original.clone(), scan(source)?);
    Ok(address)
}

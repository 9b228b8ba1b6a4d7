//! Cancelling a stage on a server that takes far longer than its estimate.
//!
//! ```text
//! 0.0 s   a join starts on the server, estimated at 100 ms
//! 1.0 s   it is late. The best plan without it is searched for, and costs 3 s
//! 3.0 s   it still runs, so it is cancelled, and that plan starts
//! ```
//!
//! Waiting for as long as the next-best plan costs bounds the loss either way: if that cost is right, the query takes
//! about twice as long as the better of the two plans at worst. Dropping a stage's stream is what cancels it.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;

use super::feedback::{MAX_PLANS, record_result};
use super::history::History;
use crate::Result;
use crate::enumerate::{Step, Work};
use crate::estimate::CancelledStage;
use crate::extension::Run;
use crate::memory::Stored;
use crate::platform::{Channel, PlatformId};
use crate::query::Query;
use crate::runtime::Metrics;
use crate::source::scanned_source;

/// One for a stage's joins, and one for its other operators.
const MAX_CANCELLATIONS: usize = 2;

/// A stage is late once it has taken this many times its estimate.
const MAX_OVERRUN_FACTOR: f64 = 10.0;

/// No stage is late before this, since a cold cache or a busy server can delay the best plan.
const MIN_WAIT_MS: f64 = 250.0;

/// The same under `analyze`, which also waits for the server to count whole tables.
const MIN_MEASURED_WAIT_MS: f64 = 1000.0;

const CHECK_INTERVAL: Duration = Duration::from_millis(25);

/// Stored results up to this size in all are kept for the next plan.
const MAX_KEPT_BYTES: usize = 64 << 20;

struct WatchedStage {
    platform: PlatformId,
    /// As [`Step::stage`] in the history.
    stage: usize,
    /// Those of the step that fetches its rows.
    metrics: Arc<Metrics>,
    estimated_ms: f64,
    deadline_ms: f64,
}

impl WatchedStage {
    /// The stage that the step at `position` fetches the rows of, if it can be cancelled.
    fn ending_at(history: &History, position: usize, is_measured: bool) -> Option<Self> {
        let last = &history.steps[position];
        let platform = match &last.candidate.work {
            Work::Conversion(conversion) if conversion.is_cancellable => conversion.from.platform.clone()?,
            _ => return None,
        };
        let metrics = history.metrics[position].clone();
        let mut estimated_ms = 0.0;
        for step in history.steps.iter().filter(|step| step.stage == last.stage) {
            // Every plan has the server compute a view, and with fewer filters it could only take longer.
            let scans_view =
                scanned_source(&step.operator.plan).is_some_and(|(source, _)| !source.is_repeatable());
            // `analyze` counts all rows of an operator that the query itself would stop early.
            let is_counted_in_full = is_measured && step.candidate.share < 1.0;
            if scans_view || is_counted_in_full {
                return None;
            }
            if matches!(&step.candidate.work, Work::Conversion(sending) if sending.from == Channel::MEMORY) {
                metrics.stopwatch().allow_for(step.operator.estimate.bytes() as usize);
            }
            estimated_ms += step.candidate.millis;
        }
        let min_wait_ms = if is_measured { MIN_MEASURED_WAIT_MS } else { MIN_WAIT_MS };
        let deadline_ms = min_wait_ms.max(MAX_OVERRUN_FACTOR * estimated_ms);
        Some(Self { platform, stage: last.stage, metrics, estimated_ms, deadline_ms })
    }

    fn as_cancelled(&self, history: &History, waited_ms: f64) -> Option<CancelledStage> {
        let steps = history.steps.iter().filter(|step| step.stage == self.stage);
        let operators: Vec<_> = steps
            .filter(|step| matches!(step.candidate.work, Work::Operator(_)))
            .map(|step| &step.operator.original)
            .collect();
        CancelledStage::new(&self.platform, &operators, self.estimated_ms, waited_ms)
    }
}

/// Watches the stages of one plan, until the query has its first row.
pub(super) struct Watchdog {
    stages: Vec<WatchedStage>,
    /// Stored results, each with the position of its step in the history.
    kept: Vec<(usize, Stored)>,
    /// The bytes that may still be kept.
    room: usize,
    run: Run,
}

impl Watchdog {
    /// For the last plan of `history`, whose steps start at `first`.
    pub fn new(query: &Query<'_>, history: &History, first: usize, run: Run, is_measured: bool) -> Self {
        let may_cancel = history.plans < MAX_PLANS
            && history.cancellations < MAX_CANCELLATIONS
            && query.planner.environment.preferred.is_none();
        let mut stages = Vec::new();
        if may_cancel {
            let positions = first..history.steps.len();
            stages.extend(positions.filter_map(|at| WatchedStage::ending_at(history, at, is_measured)));
        }
        Self { stages, kept: Vec::new(), room: MAX_KEPT_BYTES.min(run.memory.limit() / 16), run }
    }

    /// Keeps the result of `step` for the next plan, or else leaves it to be computed again.
    pub fn keep(&mut self, position: usize, step: &Step, stored: &Stored) {
        if self.stages.is_empty() {
            return;
        }
        if !step.operator.ordered && stored.bytes() <= self.room && stored.in_memory().is_some() {
            self.room -= stored.bytes();
            self.kept.push((position, stored.clone()));
        } else if !step.operator.repeatable {
            // A second run could disagree with the results that were derived from this one.
            self.stages.clear();
            self.kept.clear();
        }
    }

    /// The outcome of `work`, or `None` if the plan is to be dropped. `query` then avoids the late stage.
    pub async fn watch<T>(
        &mut self,
        work: impl Future<Output = Result<T>>,
        query: &mut Query<'_>,
        history: &mut History,
    ) -> Result<Option<T>> {
        let mut work = pin!(work);
        while !self.stages.is_empty() && self.run.may_restart() && Handle::try_current().is_ok() {
            if let Ok(outcome) = tokio::time::timeout(CHECK_INTERVAL, &mut work).await {
                return outcome.map(Some);
            }
            if self.run.may_restart() && self.gives_up_a_stage(query, history)? {
                return Ok(None);
            }
        }
        self.kept.clear();
        work.await.map(Some)
    }

    fn gives_up_a_stage(&mut self, query: &mut Query<'_>, history: &mut History) -> Result<bool> {
        let late = self.stages.iter().enumerate().find_map(|(i, stage)| {
            let waited_ms = stage.metrics.stopwatch().waited_ms()?;
            (waited_ms > stage.deadline_ms).then_some((i, waited_ms))
        });
        let Some((i, waited_ms)) = late else { return Ok(false) };
        let mut stage = self.stages.swap_remove(i);
        let Some(cancelled) = stage.as_cancelled(history, waited_ms) else { return Ok(false) };
        for (position, stored) in self.kept.drain(..) {
            let address = record_result(&mut query.planner.statistics, &history.steps[position], &stored)?;
            history.origins.insert(address, position);
        }
        let Some(next_best_ms) = query.cost_without(cancelled.clone()) else { return Ok(false) };
        if next_best_ms > waited_ms {
            stage.deadline_ms = next_best_ms;
            self.stages.push(stage);
            return Ok(false);
        }
        query.avoid(cancelled);
        history.cancellations += 1;
        Ok(true)
    }
}

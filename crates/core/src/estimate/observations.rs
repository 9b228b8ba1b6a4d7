//! What the queries of a context have shown, for planning later ones.
//!
//! Entries are kept by [fingerprint](super::fingerprint), so those of a source that has changed are no longer found.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use datafusion_expr::LogicalPlan;
use kelir_sql::stack;
use parking_lot::Mutex;

use super::cancelled::CancelledStage;
use super::fingerprint::fingerprint;
use crate::logical::{is_shared, pin_of};
use crate::statistics::Estimate;

/// Of counts, and of queries with cancelled stages.
const MAX_ENTRIES: usize = 1024;

/// A stage may have been slow only for a lock or a busy server, so after this time it gets another try.
const CANCELLATION_LIFETIME: Duration = Duration::from_secs(600);

/// Actual cardinalities and cancelled stages. All clones of a context share them.
#[derive(Default)]
pub(crate) struct Observations {
    rows: Mutex<Recent<f64>>,
    cancelled: Mutex<Recent<(Instant, Vec<CancelledStage>)>>,
}

impl Observations {
    /// Records that the whole output of `plan` had `rows`.
    pub fn record_rows(&self, plan: &LogicalPlan, rows: usize) {
        let mut deciding = plan;
        while keeps_cardinality(deciding) {
            deciding = deciding.inputs()[0];
        }
        if has_own_cardinality(deciding)
            && let Some(key) = stack::with(stack::needed_for(deciding), || fingerprint(deciding))
        {
            self.rows.lock().insert(key, rows as f64);
        }
    }

    /// `estimate` with the rows that `plan` has been seen to give, if it has.
    pub fn corrected(&self, plan: &LogicalPlan, mut estimate: Estimate) -> Estimate {
        if estimate.exact || !has_own_cardinality(plan) || self.rows.lock().values.is_empty() {
            return estimate;
        }
        if let Some(rows) = fingerprint(plan).and_then(|key| self.rows.lock().values.get(&key).copied()) {
            estimate.rows = rows;
        }
        estimate
    }

    /// Records all `stages` that the plans of `query` are to avoid.
    pub fn record_cancelled(&self, query: &LogicalPlan, stages: &[CancelledStage]) {
        let mut stages = stages.to_vec();
        stages.iter_mut().for_each(|stage| stage.is_remembered = true);
        if let Some(key) = stack::with(stack::needed_for(query), || fingerprint(query)) {
            self.cancelled.lock().insert(key, (Instant::now(), stages));
        }
    }

    /// The stages that recent runs of `query` have cancelled.
    pub fn cancelled_in(&self, query: &LogicalPlan) -> Vec<CancelledStage> {
        if self.cancelled.lock().values.is_empty() {
            return Vec::new();
        }
        let key = stack::with(stack::needed_for(query), || fingerprint(query));
        match key.and_then(|key| self.cancelled.lock().values.get(&key).cloned()) {
            Some((time, stages)) if time.elapsed() < CANCELLATION_LIFETIME => stages,
            _ => Vec::new(),
        }
    }

    /// For a write. Through views and triggers, it can change any source.
    pub fn forget_all(&self) {
        *self.rows.lock() = Recent::default();
        *self.cancelled.lock() = Recent::default();
    }
}

/// Whether the topmost operator of `plan` gives one row for each row of its only input.
fn keeps_cardinality(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Projection(_) | LogicalPlan::SubqueryAlias(_) | LogicalPlan::Window(_) => true,
        LogicalPlan::Sort(sort) => sort.fetch.is_none(),
        _ => is_shared(plan) || pin_of(plan).is_some(),
    }
}

/// False for a limit too, whose count says little about its input.
fn has_own_cardinality(plan: &LogicalPlan) -> bool {
    !keeps_cardinality(plan) && !matches!(plan, LogicalPlan::Limit(_) | LogicalPlan::Sort(_))
}

/// A map that drops its oldest entry when it is full.
struct Recent<T> {
    values: HashMap<u64, T>,
    oldest_first: VecDeque<u64>,
}

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self { values: HashMap::new(), oldest_first: VecDeque::new() }
    }
}

impl<T> Recent<T> {
    fn insert(&mut self, key: u64, value: T) {
        if self.values.insert(key, value).is_none() {
            self.oldest_first.push_back(key);
        }
        if self.values.len() > MAX_ENTRIES
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.values.remove(&oldest);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_entries_make_room() {
        let mut recent = Recent::default();
        for key in 0..2 * MAX_ENTRIES as u64 {
            recent.insert(key, "first");
            recent.insert(key, "second");
        }
        assert_eq!((recent.values.len(), recent.oldest_first.len()), (MAX_ENTRIES, MAX_ENTRIES));
        assert_eq!(recent.values.keys().min(), Some(&(MAX_ENTRIES as u64)));
    }
}

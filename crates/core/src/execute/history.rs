//! The steps that a query has run, over all its plans.

use std::collections::HashMap;
use std::sync::Arc;

use crate::enumerate::{ChosenPlan, Step};
use crate::runtime::Metrics;
use crate::source::source_table;

/// The steps of all plans that one run of a query has followed. The last gives the result.
#[derive(Default)]
pub(crate) struct History {
    pub steps: Vec<Step>,
    pub metrics: Vec<Arc<Metrics>>,
    /// For each source that holds a materialized result, by its address, the step that computed the result.
    pub origins: HashMap<usize, usize>,
    pub plans: usize,
    /// How many of the plans were dropped for a late stage.
    pub cancellations: usize,
}

impl History {
    /// Adds the steps of `plan`, and returns the position of the first.
    pub fn append(&mut self, plan: &ChosenPlan) -> usize {
        let first = self.steps.len();
        for step in &plan.steps {
            let origin = match source_table(&step.operator.plan) {
                Some((table, _)) if step.reads.is_empty() => self.origins.get(&table.address()).copied(),
                _ => None,
            };
            let reads = step.reads.iter().map(|read| first + read).chain(origin).collect();
            self.steps.push(Step { reads, stage: first + step.stage, ..step.clone() });
            self.metrics.push(Arc::default());
        }
        self.plans += 1;
        first
    }
}

//! Filling in an explanation from the steps of a query and their metrics.

use std::collections::BTreeMap;
use std::time::Duration;

use super::report::{Explanation, OperatorReport, TransferReport};
use crate::advice::advise;
use crate::enumerate::{ChosenPlan, Work};
use crate::execute::History;
use crate::logical::{operator_detail, operator_name};
use crate::query::Query;

impl Explanation {
    pub(crate) fn new(
        query: &Query<'_>,
        plan: &ChosenPlan,
        history: &History,
        run: Option<Duration>,
    ) -> Self {
        let ms = |duration: Duration| duration.as_secs_f64() * 1e3;
        let mut report = Self {
            planning_ms: query.phases.iter().map(|(_, time)| ms(*time)).sum(),
            phases_ms: BTreeMap::new(),
            estimated_ms: plan.estimated_ms,
            actual_ms: run.map(ms),
            operators: Vec::new(),
            transfers: Vec::new(),
            rejected: plan.rejected.clone(),
            replans: history.plans - 1 - history.cancellations,
            cancelled: query.planner.statistics.cancelled.clone(),
            quantities: BTreeMap::new(),
            advice: advise(query),
        };
        for (phase, time) in &query.phases {
            *report.phases_ms.entry(phase).or_default() += ms(*time);
        }
        let costs = plan.steps.iter().map(|step| &step.candidate.cost).chain([&plan.startup]);
        for (quantity, amount) in costs.flat_map(|cost| cost.amounts()) {
            *report.quantities.entry(quantity).or_default() += amount;
        }
        report.add_steps(history, query.planner.environment.workers.threads());
        report
    }

    fn add_steps(&mut self, history: &History, workers: usize) {
        // Of an abandoned plan, only the steps whose result a later plan reads are shown.
        let mut is_used = vec![false; history.steps.len()];
        for (i, step) in history.steps.iter().enumerate().rev() {
            is_used[i] |= i + 1 == history.steps.len();
            step.reads.iter().for_each(|&read| is_used[read] |= is_used[i]);
        }
        let mut operator_of_step = vec![0; is_used.len()];
        let mut stages = Vec::new();
        for (i, (step, metrics)) in
            history.steps.iter().zip(&history.metrics).enumerate().filter(|(i, _)| is_used[*i])
        {
            let inputs: Vec<usize> = step.reads.iter().map(|&read| operator_of_step[read]).collect();
            let operator = &step.operator;
            let estimated_ms = step.candidate.millis;
            let actual_ms = metrics.nanoseconds.value().map(|nanoseconds| nanoseconds as f64 / 1e6);
            let counters = metrics.counts();
            match &step.candidate.work {
                Work::Conversion(conversion) => {
                    operator_of_step[i] = inputs[0];
                    self.transfers.push(TransferReport {
                        operator: inputs[0],
                        name: conversion.name,
                        from: conversion.from.to_string(),
                        to: conversion.to.to_string(),
                        estimated_bytes: operator.estimate.bytes() as u64,
                        estimated_ms,
                        actual_ms,
                        counters,
                        statements: metrics.statements.lock().clone(),
                        is_remote: conversion.is_remote,
                    });
                }
                Work::Operator(alternative) => {
                    let by_worker = metrics.by_worker.lock();
                    let tasks = metrics.tasks();
                    let timed_workers = if by_worker.is_empty() { 0 } else { workers };
                    let each_worker = || {
                        (0..timed_workers)
                            .map(|i| by_worker.get(&i).map_or(0.0, |time| time.as_secs_f64() * 1e3))
                    };
                    if !stages.contains(&step.stage) {
                        stages.push(step.stage);
                    }
                    operator_of_step[i] = self.operators.len();
                    self.operators.push(OperatorReport {
                        id: self.operators.len(),
                        name: operator_name(&operator.plan),
                        detail: operator_detail(&operator.plan),
                        platform: alternative.platform.to_string(),
                        algorithm: alternative.algorithm,
                        stage: stages.iter().take_while(|&&stage| stage != step.stage).count() + 1,
                        inputs,
                        estimated_rows: operator.estimate.rows.ceil() as u64,
                        estimated_ms,
                        actual_rows: metrics.rows().value(),
                        actual_ms,
                        busiest_worker_ms: each_worker().reduce(f64::max),
                        idlest_worker_ms: each_worker().reduce(f64::min),
                        busiest_task_ms: tasks.iter().max().map(|time| time.as_secs_f64() * 1e3),
                        idlest_task_ms: tasks.iter().min().map(|time| time.as_secs_f64() * 1e3),
                        rejected: step.rejected.clone(),
                        counters,
                    });
                }
            }
        }
    }
}

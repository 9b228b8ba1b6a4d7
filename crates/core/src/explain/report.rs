//! The chosen plan as a report.

mod render;

use std::collections::BTreeMap;
use std::time::Duration;

use datafusion_expr::LogicalPlan;
use serde::Serialize;

use crate::execute::History;
use crate::optimize::{ChosenPlan, Query, Work};
use crate::source::{scanned_source, without_scan_names};

/// Where each operator of a query runs, and what that is expected to cost. It prints as a tree.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The time that planning took.
    pub planning_ms: f64,
    /// That time by phase.
    pub phases_ms: BTreeMap<&'static str, f64>,
    /// The cost of the whole plan.
    pub estimated_ms: f64,
    /// The time that running it took, after `analyze`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actual_ms: Option<f64>,
    /// Each operator after those that it reads; the last gives the result.
    pub operators: Vec<OperatorReport>,
    /// Each change of channel.
    pub transfers: Vec<TransferReport>,
    /// Other forms of the whole plan that cost more, cheapest first.
    pub rejected: Vec<Rejected>,
    /// How often `analyze` planned again, because a stored result was far from its estimate.
    pub replans: usize,
    /// The amount of each quantity in the cost, which [weights](crate::Profile) turn into time.
    pub quantities: BTreeMap<&'static str, f64>,
}

/// A way that the optimizer did not take.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Rejected {
    /// Where the operator would have run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub platform: Option<String>,
    /// How it would have run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub algorithm: Option<&'static str>,
    /// The cost of the cheapest whole plan that goes this way.
    pub estimated_ms: f64,
}

/// One operator of an [`Explanation`].
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct OperatorReport {
    /// Its position among the operators.
    pub id: usize,
    /// Its kind, such as `Filter` or `SpatialJoin`.
    pub name: String,
    /// Its source or expressions.
    pub detail: String,
    /// Where it runs.
    pub platform: String,
    /// How it runs, where the platform has several ways.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub algorithm: Option<&'static str>,
    /// Operators of one stage run as one statement, plan or pipeline. Counted from 1.
    pub stage: usize,
    /// The operators that it reads.
    pub inputs: Vec<usize>,
    /// The rows that it is expected to give.
    pub estimated_rows: u64,
    /// Its own cost.
    pub estimated_ms: f64,
    /// The rows that it gave, after `analyze`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actual_rows: Option<u64>,
    /// Its own time on all threads, after `analyze`. That of a statement is on its transfer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actual_ms: Option<f64>,
    /// The part of that on the busiest worker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub busiest_worker_ms: Option<f64>,
    /// The part of that on the idlest worker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idlest_worker_ms: Option<f64>,
    /// The time of its longest task on a cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub busiest_task_ms: Option<f64>,
    /// The time of its shortest task on a cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idlest_task_ms: Option<f64>,
    /// The best other way on each platform, cheapest first.
    pub rejected: Vec<Rejected>,
    /// What else it counted, after `analyze`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub counters: BTreeMap<String, u64>,
}

/// A move of an operator's output from one channel to another.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct TransferReport {
    /// The operator whose output moves.
    pub operator: usize,
    /// The conversion.
    pub name: &'static str,
    /// The channel that it leaves.
    pub from: String,
    /// The channel that it enters.
    pub to: String,
    /// The size of what moves.
    pub estimated_bytes: u64,
    /// The cost of moving it.
    pub estimated_ms: f64,
    /// The time that it took, after `analyze`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actual_ms: Option<f64>,
    /// What it counted, after `analyze`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub counters: BTreeMap<String, u64>,
    /// What was sent to an engine, after `analyze`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub statements: Vec<String>,
    #[serde(skip)]
    is_remote: bool,
}

impl Explanation {
    /// The report as JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default()
    }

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
            replans: history.plans - 1,
            quantities: BTreeMap::new(),
        };
        for (phase, time) in &query.phases {
            *report.phases_ms.entry(phase).or_default() += ms(*time);
        }
        let costs = plan.steps.iter().map(|step| &step.offer.cost).chain([&plan.startup]);
        for (quantity, amount) in costs.flat_map(|cost| cost.amounts()) {
            *report.quantities.entry(quantity).or_default() += amount;
        }
        report.add_steps(history, query.planner.context.workers.threads());
        report
    }

    fn add_steps(&mut self, history: &History, workers: usize) {
        // Of a plan that was given up, only the steps that led to a stored result count.
        let mut is_used = vec![false; history.steps.len()];
        for (i, step) in history.steps.iter().enumerate().rev() {
            is_used[i] |= i + 1 == history.steps.len();
            step.reads.iter().for_each(|&read| is_used[read] |= is_used[i]);
        }
        let (mut operator_of_step, mut stages) = (vec![0; is_used.len()], Vec::new());
        for (i, (step, metrics)) in
            history.steps.iter().zip(&history.metrics).enumerate().filter(|(i, _)| is_used[*i])
        {
            let inputs: Vec<usize> = step.reads.iter().map(|&read| operator_of_step[read]).collect();
            let (operator, estimated_ms) = (&step.operator, step.offer.ms);
            let actual_ms = metrics.nanoseconds.value().map(|nanoseconds| nanoseconds as f64 / 1e6);
            let counters = metrics.counts();
            match &step.offer.work {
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
                    let (by_worker, tasks) = (metrics.by_worker.lock(), metrics.tasks());
                    let each_worker = || {
                        (0..workers)
                            .filter(|_| !by_worker.is_empty())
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

pub(crate) fn operator_name(plan: &LogicalPlan) -> String {
    match plan {
        LogicalPlan::TableScan(_) => "Scan".into(),
        LogicalPlan::Join(_) => "Join".into(),
        LogicalPlan::Window(_) => "Window".into(),
        LogicalPlan::Extension(extension) => extension.node.name().into(),
        other => other.display().to_string().chars().take_while(char::is_ascii_alphabetic).collect(),
    }
}

pub(crate) fn operator_detail(plan: &LogicalPlan) -> String {
    without_scan_names(&describe(plan))
}

fn describe(plan: &LogicalPlan) -> String {
    let list = |exprs: &[datafusion_expr::Expr]| {
        exprs.iter().map(|expr| expr.human_display().to_string()).collect::<Vec<_>>().join(", ")
    };
    if let Some((source, _)) = scanned_source(plan) {
        let columns: Vec<_> = plan.schema().fields().iter().map(|field| field.name().as_str()).collect();
        return format!("{} [{}]", source.name(), columns.join(", "));
    }
    match plan {
        LogicalPlan::Filter(_) | LogicalPlan::Projection(_) => list(&plan.expressions()),
        LogicalPlan::Aggregate(all) if all.group_expr.is_empty() => list(&all.aggr_expr),
        LogicalPlan::Aggregate(grouped) => {
            format!("{} by {}", list(&grouped.aggr_expr), list(&grouped.group_expr)).trim_start().into()
        }
        LogicalPlan::Join(_) => plan.display().to_string(),
        other => other
            .display()
            .to_string()
            .split_once(':')
            .map(|(_, rest)| rest.trim().to_owned())
            .unwrap_or_default(),
    }
}

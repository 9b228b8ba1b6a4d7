//! The chosen plan as a report.

mod render;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use datafusion_expr::LogicalPlan;
use serde::Serialize;

use crate::optimize::{ChosenPlan, Work};
use crate::source::{scanned_source, without_scan_names};
use crate::task::Metrics;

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
    /// What else it counted, after `analyze`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub counters: BTreeMap<&'static str, u64>,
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
    /// What was sent to an engine, after `analyze`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub statements: Vec<String>,
}

impl Explanation {
    /// The report as JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default()
    }

    pub(crate) fn new(plan: &ChosenPlan, run: Option<(&[Arc<Metrics>], Duration)>) -> Self {
        let ms = |duration: &Duration| duration.as_secs_f64() * 1e3;
        let mut report = Self {
            planning_ms: plan.phases.iter().map(|(_, time)| ms(time)).sum(),
            phases_ms: plan.phases.iter().map(|(phase, time)| (*phase, ms(time))).collect(),
            estimated_ms: plan.estimated_ms,
            actual_ms: run.map(|(_, time)| ms(&time)),
            operators: Vec::new(),
            transfers: Vec::new(),
        };
        let (mut operator_of_step, mut stages) = (Vec::new(), Vec::new());
        for (i, step) in plan.steps.iter().enumerate() {
            let node = &plan.graph.operators[step.node];
            let metrics = run.map(|(all, _)| all[i].clone()).unwrap_or_default();
            let inputs: Vec<usize> = step.reads.iter().map(|&read| operator_of_step[read]).collect();
            match &step.work {
                Work::Conversion(conversion) => {
                    operator_of_step.push(inputs[0]);
                    report.transfers.push(TransferReport {
                        operator: inputs[0],
                        name: conversion.name,
                        from: conversion.from.to_string(),
                        to: conversion.to.to_string(),
                        estimated_bytes: node.estimate.bytes() as u64,
                        estimated_ms: step.estimated_ms,
                        statements: metrics.statements.lock().clone(),
                    });
                }
                Work::Operator(alternative) => {
                    if !stages.contains(&step.stage) {
                        stages.push(step.stage);
                    }
                    operator_of_step.push(report.operators.len());
                    report.operators.push(OperatorReport {
                        id: report.operators.len(),
                        name: operator_name(&node.plan),
                        detail: operator_detail(&node.plan),
                        platform: alternative.platform.to_string(),
                        algorithm: alternative.algorithm,
                        stage: stages.iter().take_while(|&&stage| stage != step.stage).count() + 1,
                        inputs,
                        estimated_rows: node.estimate.rows.ceil() as u64,
                        estimated_ms: step.estimated_ms,
                        actual_rows: metrics.rows.value(),
                        counters: metrics
                            .counters
                            .lock()
                            .iter()
                            .filter_map(|(name, count)| Some((*name, count.value()?)))
                            .collect(),
                    });
                }
            }
        }
        report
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

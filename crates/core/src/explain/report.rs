//! The types of an explanation, which are also its JSON.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::advice::Advice;
use crate::enumerate::Rejected;
use crate::estimate::CancelledStage;

/// Where each operator of a query runs, and what that is expected to cost. It prints as a tree.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The time that planning took.
    pub planning_ms: f64,
    /// The planning time by phase.
    pub phases_ms: BTreeMap<&'static str, f64>,
    /// The cost of the whole plan.
    pub estimated_ms: f64,
    /// The time that the query ran for, after `analyze`.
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
    /// The late stages that this plan avoids: those that `analyze` cancelled, and those of earlier runs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cancelled: Vec<CancelledStage>,
    /// The amount of each quantity in the cost, which [weights](crate::Profile) turn into time.
    pub quantities: BTreeMap<&'static str, f64>,
    /// Changes to its sources that would make the query at least five times cheaper, the greatest gain first.
    pub advice: Vec<Advice>,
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
    /// Its own time on all threads, after `analyze`. A SQL statement's time is on its transfer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actual_ms: Option<f64>,
    /// The busiest worker's part of `actual_ms`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub busiest_worker_ms: Option<f64>,
    /// The idlest worker's part of `actual_ms`.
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
    pub(super) is_remote: bool,
}

impl Explanation {
    /// The report as JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default()
    }
}

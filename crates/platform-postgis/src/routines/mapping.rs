//! Where an operator that calls a server's function can run.

use std::future::ready;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use kelir_core::arrow::array::{AsArray, RecordBatch};
use kelir_core::arrow::compute::filter_record_batch;
use kelir_core::arrow::datatypes::SchemaRef;
use kelir_core::plugin::common::tree_node::{TreeNode, TreeNodeRecursion};
use kelir_core::plugin::logical::LogicalPlan;
use kelir_core::plugin::{
    Alternative, BATCH_ROWS, BatchStream, Channel, Cost, Data, Mapping, Node, Platform, Task, batch_of,
    conform,
};
use kelir_core::{PlatformId, Result};

use super::ServerFunction;
use super::batches::Program;
use crate::PostGis;

/// Each batch begins a transaction, makes it read-only, calls, and rolls back.
const ROUND_TRIPS: f64 = 4.0;

/// Runs a projection or a filter here and its calls on the server, and keeps other platforms from calls.
pub(crate) struct CallMapping(pub PostGis);

fn calls_of(plan: &LogicalPlan) -> Vec<ServerFunction> {
    let mut calls = Vec::new();
    let _ = plan.apply_expressions(|expr| {
        expr.apply(|part| {
            calls.extend(ServerFunction::called_by(part).cloned());
            Ok(TreeNodeRecursion::Continue)
        })
    });
    calls
}

/// Whether `plan`, or any operator below it, calls a server's function.
pub(crate) fn has_calls(plan: &LogicalPlan) -> bool {
    plan.exists(|operator| Ok(!calls_of(operator).is_empty())).unwrap_or(true)
}

impl Mapping for CallMapping {
    fn alternatives(&self, node: &Node<'_>) -> Vec<Alternative> {
        if !matches!(node.plan(), LogicalPlan::Projection(_) | LogicalPlan::Filter(_)) {
            return Vec::new();
        }
        let calls = calls_of(node.plan());
        if calls.first().is_none_or(|call| call.overload.server != self.0.id()) {
            return Vec::new();
        }
        let rows = node.input_rows() * calls.len() as f64;
        let batches = (rows / BATCH_ROWS as f64).ceil();
        let cost = Cost::of("postgis.parameter.row", rows)
            .and("postgis.fetch.row", rows)
            .and("postgis.round_trip", ROUND_TRIPS * batches);
        let channels = (vec![Channel::STREAM], Channel::STREAM);
        vec![Alternative::new(self.0.id(), channels, cost, |task| ready(start(task))).named("send arguments")]
    }

    fn objection(&self, node: &Node<'_>, platform: &PlatformId) -> Option<String> {
        // The terms of a scan only let it skip parts.
        if matches!(node.plan(), LogicalPlan::TableScan(_)) {
            return None;
        }
        let calls = calls_of(node.plan());
        let first = calls.first()?;
        (first.overload.server != *platform).then(|| first.misplaced())
    }
}

fn start(mut task: Task) -> Result<Data> {
    let input: BatchStream = task.input()?;
    let plan = task.plan();
    let is_filter = matches!(plan, LogicalPlan::Filter(_));
    let program = Arc::new(Program::new(&plan.expressions(), plan.inputs()[0].schema(), &task)?);
    let schema = task.schema().clone();
    let output: BatchStream =
        input.and_then(move |batch| apply(program.clone(), batch, is_filter, schema.clone())).boxed();
    Ok(Data::new(output))
}

async fn apply(
    program: Arc<Program>,
    batch: RecordBatch,
    is_filter: bool,
    schema: SchemaRef,
) -> Result<RecordBatch> {
    let columns = program.run(batch.clone()).await?;
    match columns.first() {
        Some(holds) if is_filter => conform(filter_record_batch(&batch, holds.as_boolean())?, &schema),
        Some(_) => {
            conform(RecordBatch::try_from_iter(columns.into_iter().map(|column| ("", column)))?, &schema)
        }
        None => batch_of(&schema, columns, batch.num_rows()),
    }
}

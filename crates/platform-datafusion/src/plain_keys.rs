//! Projects the keys of window functions and ordered aggregates into columns. This works around a fault in
//! DataFusion: it takes an expression for unordered if it fails to derive the range of any part of it, even
//! where it has just sorted by that expression, and then rejects its own plan.
//!
//! It also drops an aggregate's repeated sort keys, which DataFusion counts once in the state that it keeps but
//! each time in the type of that state.

use std::sync::Arc;

use datafusion::common::{Column, Result};
use datafusion::logical_expr::utils::AggregateOrderSensitivity::{HardRequirement, SoftRequirement};
use datafusion::logical_expr::{Aggregate, Expr, LogicalPlan, LogicalPlanBuilder, SortExpr, Window};

/// The distinct keys of one operator that need computing.
#[derive(Default)]
struct Keys(Vec<Expr>);

impl Keys {
    fn name(position: usize) -> String {
        format!("sort key {position}")
    }

    /// Replaces `key` by a column, unless it is a column or a constant.
    fn extract(&mut self, key: &mut Expr) {
        if !matches!(key, Expr::Column(_) | Expr::Literal(..)) && !self.0.contains(key) {
            self.0.push(key.clone());
        }
        self.reuse(key);
    }

    /// Replaces `expr` by its column, if it is one of the keys.
    fn reuse(&self, expr: &mut Expr) {
        if let Some(position) = self.0.iter().position(|key| key == &*expr) {
            *expr = Expr::Column(Column::from_name(Self::name(position)));
        }
    }

    /// The columns of `input`, and then the keys.
    fn appended_to(self, input: &Arc<LogicalPlan>) -> Result<LogicalPlanBuilder> {
        let columns = input.schema().columns().into_iter().map(Expr::Column);
        let keys = self.0.into_iter().enumerate().map(|(position, key)| key.alias(Self::name(position)));
        LogicalPlanBuilder::from(input.clone()).project(columns.chain(keys))
    }
}

pub(crate) fn with_plain_keys(plan: LogicalPlan) -> Result<LogicalPlan> {
    match plan {
        LogicalPlan::Window(window) => plain_window(window),
        LogicalPlan::Aggregate(aggregate) => plain_aggregate(aggregate),
        other => Ok(other),
    }
}

fn plain_window(window: Window) -> Result<LogicalPlan> {
    let outputs = window.schema.columns();
    let results = &outputs[window.input.schema().fields().len()..];
    let mut keys = Keys::default();
    let mut calls = Vec::new();
    for (call, result) in window.window_expr.iter().zip(results) {
        let mut call = call.clone().unalias_nested().data;
        if let Expr::WindowFunction(call) = &mut call {
            let sorted = call.params.order_by.iter_mut().map(|key| &mut key.expr);
            for key in sorted.chain(&mut call.params.partition_by) {
                keys.extract(key);
            }
        }
        calls.push(call.alias(&result.name));
    }
    if keys.0.is_empty() {
        return Ok(LogicalPlan::Window(window));
    }
    keys.appended_to(&window.input)?.window(calls)?.project(outputs.into_iter().map(Expr::Column))?.build()
}

/// Keeps the first use of each key, since a later one breaks no tie in either direction. Returns whether any went.
fn drop_repeats(order: &mut Vec<SortExpr>) -> bool {
    let before = order.len();
    for key in std::mem::take(order) {
        if order.iter().all(|earlier| earlier.expr != key.expr) {
            order.push(key);
        }
    }
    order.len() < before
}

fn plain_aggregate(aggregate: Aggregate) -> Result<LogicalPlan> {
    let outputs = aggregate.schema.columns();
    let results = &outputs[outputs.len() - aggregate.aggr_expr.len()..];
    let mut keys = Keys::default();
    let mut calls = Vec::new();
    let mut had_repeats = false;
    for (call, result) in aggregate.aggr_expr.iter().zip(results) {
        let mut call = call.clone().unalias_nested().data;
        if let Expr::AggregateFunction(call) = &mut call {
            had_repeats |= drop_repeats(&mut call.params.order_by);
        }
        // DataFusion does not sort its input for other functions.
        if let Expr::AggregateFunction(call) = &mut call
            && matches!(call.func.order_sensitivity(), HardRequirement | SoftRequirement)
        {
            for key in &mut call.params.order_by {
                keys.extract(&mut key.expr);
            }
            // With DISTINCT, the key must remain the same expression as the argument.
            for argument in &mut call.params.args {
                keys.reuse(argument);
            }
        }
        calls.push(call.alias(&result.name));
    }
    if keys.0.is_empty() && !had_repeats {
        return Ok(LogicalPlan::Aggregate(aggregate));
    }
    let input = Arc::new(keys.appended_to(&aggregate.input)?.build()?);
    Aggregate::try_new_with_schema(input, aggregate.group_expr, calls, aggregate.schema)
        .map(LogicalPlan::Aggregate)
}

//! Projects the keys of window functions into columns. This works around a fault in DataFusion: it cannot
//! always tell that rows which it has sorted by an expression, such as `abs(a - b)`, are in that order, and
//! then rejects its own plan.

use std::mem::replace;

use datafusion::common::{Column, Result};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};

fn key_name(position: usize) -> String {
    format!("window key {position}")
}

pub(crate) fn with_plain_keys(plan: LogicalPlan) -> Result<LogicalPlan> {
    let LogicalPlan::Window(window) = &plan else { return Ok(plan) };
    let inputs = window.input.schema().columns();
    let outputs = window.schema.columns();
    let mut computed = Vec::new();
    let mut calls = Vec::new();
    for (call, output) in window.window_expr.iter().zip(&outputs[inputs.len()..]) {
        let mut call = call.clone().unalias_nested().data;
        if let Expr::WindowFunction(call) = &mut call {
            let sorted = call.params.order_by.iter_mut().map(|key| &mut key.expr);
            let keys = sorted.chain(&mut call.params.partition_by);
            for key in keys.filter(|key| !matches!(key, Expr::Column(_) | Expr::Literal(..))) {
                let position = computed.iter().position(|known| known == key).unwrap_or(computed.len());
                let expr = replace(key, Expr::Column(Column::from_name(key_name(position))));
                if position == computed.len() {
                    computed.push(expr);
                }
            }
        }
        calls.push(call.alias(&output.name));
    }
    // A call's name includes its arguments, and so has changed where a subquery was replaced by its value.
    let mut named = window.window_expr.iter().zip(&outputs[inputs.len()..]);
    if computed.is_empty() && named.all(|(call, output)| call.schema_name().to_string() == output.name) {
        return Ok(plan);
    }
    let keys = computed.into_iter().enumerate().map(|(position, key)| key.alias(key_name(position)));
    LogicalPlanBuilder::from(window.input.clone())
        .project(inputs.into_iter().map(Expr::Column).chain(keys))?
        .window(calls)?
        .project(outputs.into_iter().map(Expr::Column))?
        .build()
}

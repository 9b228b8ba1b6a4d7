//! Computes a volatile key of a window once, where DataFusion would compute it for each mention.
//!
//! As in PostgreSQL, the key has one value for all windows that name it, and for the first equal item of the select
//! list. `DISTINCT ON` is planned as such a window.
//!
//! ```text
//! Projection random(), rank                  Projection __window_key_1, rank
//!   Window rank() ORDER BY random()    =>      Window rank() ORDER BY __window_key_1
//!                                                Projection *, random() AS __window_key_1
//! ```
//!
//! A second `random()` in the select list is a call of its own, and stays.

use std::sync::Arc;

use datafusion_common::tree_node::Transformed;
use datafusion_common::{Column, Result};
use datafusion_expr::expr_rewriter::NamePreserver;
use datafusion_expr::{Expr, Filter, LogicalPlan, Projection, Window};

pub(super) fn compute_once(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let LogicalPlan::Projection(projection) = &plan else { return Ok(Transformed::no(plan)) };
    let keys = volatile_window_keys(&projection.input);
    if keys.is_empty() {
        return Ok(Transformed::no(plan));
    }
    let mut items = projection.expr.clone();
    for (position, key) in keys.iter().enumerate() {
        if let Some(item) = items.iter_mut().find(|item| Expr::clone(item).unalias() == *key) {
            *item = NamePreserver::new_for_projection().save(item).restore(key_column(position));
        }
    }
    let input = with_key_columns(&projection.input, &keys)?;
    Ok(Transformed::yes(LogicalPlan::Projection(Projection::try_new(items, input)?)))
}

fn key_name(position: usize) -> String {
    format!("__window_key_{}", position + 1)
}

fn key_column(position: usize) -> Expr {
    Expr::Column(Column::from_name(key_name(position)))
}

/// A filter right above a window is its `QUALIFY`.
fn is_qualify(filter: &Filter) -> bool {
    matches!(*filter.input, LogicalPlan::Window(_))
}

fn keys_of(call: &mut Expr) -> Vec<&mut Expr> {
    match call {
        Expr::Alias(alias) => keys_of(&mut alias.expr),
        Expr::WindowFunction(call) => {
            let sorted = call.params.order_by.iter_mut().map(|key| &mut key.expr);
            sorted.chain(&mut call.params.partition_by).collect()
        }
        _ => Vec::new(),
    }
}

/// The distinct volatile keys of the windows at the top of `plan`.
fn volatile_window_keys(plan: &LogicalPlan) -> Vec<Expr> {
    match plan {
        LogicalPlan::Filter(filter) if is_qualify(filter) => volatile_window_keys(&filter.input),
        LogicalPlan::Window(window) => {
            let mut keys = volatile_window_keys(&window.input);
            let mut calls = window.window_expr.clone();
            for key in calls.iter_mut().flat_map(keys_of) {
                if key.is_volatile() && !keys.contains(key) {
                    keys.push(key.clone());
                }
            }
            keys
        }
        _ => Vec::new(),
    }
}

/// `plan` with `keys` computed below the windows at its top, which then read them as columns.
fn with_key_columns(plan: &Arc<LogicalPlan>, keys: &[Expr]) -> Result<Arc<LogicalPlan>> {
    Ok(Arc::new(match plan.as_ref() {
        LogicalPlan::Filter(filter) if is_qualify(filter) => {
            let input = with_key_columns(&filter.input, keys)?;
            LogicalPlan::Filter(Filter::try_new(filter.predicate.clone(), input)?)
        }
        LogicalPlan::Window(window) => {
            let mut calls = Vec::new();
            for mut call in window.window_expr.iter().cloned() {
                let name = NamePreserver::new_for_projection().save(&call);
                for key in keys_of(&mut call) {
                    if let Some(position) = keys.iter().position(|known| *known == *key) {
                        *key = key_column(position);
                    }
                }
                calls.push(name.restore(call));
            }
            LogicalPlan::Window(Window::try_new(calls, with_key_columns(&window.input, keys)?)?)
        }
        _ => {
            let columns = plan.schema().columns().into_iter().map(Expr::Column);
            let computed =
                keys.iter().enumerate().map(|(position, key)| key.clone().alias(key_name(position)));
            LogicalPlan::Projection(Projection::try_new(columns.chain(computed).collect(), plan.clone())?)
        }
    }))
}

//! Volatile calls that DataFusion's SQL planner would merge, or would evaluate twice.

use std::collections::HashSet;
use std::mem;
use std::ops::ControlFlow;
use std::sync::Arc;

use datafusion_common::tree_node::Transformed;
use datafusion_common::{Column, Result};
use datafusion_expr::expr_rewriter::NamePreserver;
use datafusion_expr::{Expr, Filter, LogicalPlan, Projection, Volatility, Window};
use sqlparser::ast;
use sqlparser::ast::helpers::attached_token::AttachedToken;

use super::Functions;
use super::selects::{rewrite_each, rewrite_own_expressions};
use crate::meaning::{any_operator, confirm_calls, is_volatile};

/// The planner computes equal aggregates once, so `sum(random()) AS a, sum(random()) AS b` would give one number
/// twice. In each repetition, a volatile call is put in a `CASE` of its own that always takes it.
pub(super) fn separate_repeated_calls(
    statement: &mut ast::Statement,
    functions: &Functions,
) -> crate::Result<()> {
    let mut repetitions = 0;
    rewrite_each(statement, |select, _| {
        let mut seen = HashSet::new();
        let mut separate = |expr: &mut ast::Expr| -> crate::Result<()> {
            if let ast::Expr::Function(call) = expr
                && (call.over.is_some() || functions.aggregate(&name_of(call)).is_some())
                && !seen.insert(call.to_string().to_lowercase())
            {
                repetitions += 1;
                disguise_volatile_calls(&mut call.args, repetitions, functions);
            }
            Ok(())
        };
        rewrite_own_expressions(&mut select.projection, &mut separate)?;
        rewrite_own_expressions(&mut select.having, &mut separate)
    })
}

fn name_of(call: &ast::Function) -> String {
    call.name.to_string().to_lowercase()
}

fn disguise_volatile_calls(arguments: &mut ast::FunctionArguments, repetition: usize, functions: &Functions) {
    let number = || ast::Expr::value(ast::Value::Number(repetition.to_string(), false));
    let _ = ast::visit_expressions_mut(arguments, |expr| {
        if let ast::Expr::Function(call) = &*expr
            && let Some(function) = functions.scalars.get(&name_of(call))
            && function.signature().volatility == Volatility::Volatile
        {
            let result = mem::replace(expr, number());
            *expr = ast::Expr::Case {
                case_token: AttachedToken::empty(),
                end_token: AttachedToken::empty(),
                operand: Some(Box::new(number())),
                conditions: vec![ast::CaseWhen { condition: number(), result }],
                else_result: None,
            };
        }
        ControlFlow::<()>::Continue(())
    });
}

/// Gives each volatile call of a newly planned statement its identity.
pub(super) fn identify_calls(plan: LogicalPlan) -> Result<LogicalPlan> {
    if !any_operator(&plan, is_volatile) {
        return Ok(plan);
    }
    confirm_calls(plan.transform_up_with_subqueries(compute_window_keys_once)?.data)
}

/// As in PostgreSQL, a volatile key of a window has one value for all windows that name it, and for the first
/// item of the select list that is the same. `DISTINCT ON` is such a window.
fn compute_window_keys_once(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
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

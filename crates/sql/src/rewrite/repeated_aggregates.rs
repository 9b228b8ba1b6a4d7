//! Keeps equal aggregates of a volatile call apart. DataFusion's planner would compute them once.
//!
//! In each repetition, the volatile call is wrapped in a numbered `CASE` that always takes it:
//!
//! ```text
//! sum(random()), sum(random())    =>    sum(random()), sum(CASE 1 WHEN 1 THEN random() END)
//! ```
//!
//! `sum(x), sum(x)` has no volatile call, and is still computed once.

use std::collections::HashSet;
use std::mem;
use std::ops::ControlFlow;

use datafusion_expr::Volatility;
use sqlparser::ast;
use sqlparser::ast::helpers::attached_token::AttachedToken;

use super::selects::{rewrite_each, rewrite_own_expressions};
use crate::{Dialect, Result};

pub(super) fn separate(statement: &mut ast::Statement, dialect: &Dialect) -> Result<()> {
    let mut repetitions = 0;
    rewrite_each(statement, |select, _| {
        let mut seen = HashSet::new();
        let mut separate = |expr: &mut ast::Expr| -> Result<()> {
            if let ast::Expr::Function(call) = expr
                && (call.over.is_some() || dialect.aggregate_in_sql(&name_of(call)).is_some())
                && !seen.insert(call.to_string().to_lowercase())
            {
                repetitions += 1;
                wrap_volatile_calls(&mut call.args, repetitions, dialect);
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

fn wrap_volatile_calls(arguments: &mut ast::FunctionArguments, repetition: usize, dialect: &Dialect) {
    let number = || ast::Expr::value(ast::Value::Number(repetition.to_string(), false));
    let _ = ast::visit_expressions_mut(arguments, |expr| {
        if let ast::Expr::Function(call) = &*expr
            && let Some(function) = dialect.scalars.get(&name_of(call))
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

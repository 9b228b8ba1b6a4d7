//! SQL that DataFusion's planner would misread or ignore. It is written another way, or refused.

mod dates;
mod distinct_on;
mod precedence;
mod refused;
mod replace;
mod rows;
mod windows;

use std::mem;
use std::ops::ControlFlow;

use sqlparser::ast::{self, Expr};

pub(super) use self::dates::DateShifts;
use super::Functions;
use super::selects::rewrite_each;
use crate::Result;

/// Stands where an expression has been taken out.
fn vacant() -> Expr {
    Expr::value(ast::Value::Null)
}

/// A cast to `varchar(n)` keeps `n` characters.
fn cut_to_length(expr: &mut Expr) {
    if let Expr::Cast { data_type: ast::DataType::Varchar(length), .. } = expr
        && let Some(ast::CharacterLength::IntegerLength { length, .. }) = length.take()
    {
        let number = |value: u64| Some(Box::new(Expr::value(ast::Value::Number(value.to_string(), false))));
        *expr = Expr::Substring {
            expr: Box::new(mem::replace(expr, vacant())),
            substring_from: number(1),
            substring_for: number(length),
            special: false,
            shorthand: false,
        };
    }
}

pub(super) fn correct(statement: &mut ast::Statement, functions: &Functions) -> Result<()> {
    refused::check(statement, functions)?;
    replace::correct(statement)?;
    let corrected = ast::visit_expressions_mut(statement, |expr| {
        precedence::correct(expr);
        cut_to_length(expr);
        rows::spell_out(expr).map_or_else(ControlFlow::Break, ControlFlow::Continue)
    });
    corrected.break_value().map_or(Ok(()), Err)?;
    rewrite_each(statement, |select, order| {
        if select.flavor == ast::SelectFlavor::FromFirstNoSelect {
            select.projection.push(ast::SelectItem::Wildcard(Default::default()));
        }
        windows::spell_out(select, order)?;
        distinct_on::rewrite(select, order)
    })
}

//! Rewrites of the syntax tree, for SQL that DataFusion's planner would misread or ignore.
//!
//! Each construct is written another way, or refused.

mod date_arithmetic;
mod distinct_on;
mod named_windows;
mod precedence;
mod repeated_aggregates;
mod row_comparisons;
pub(crate) mod selects;
mod unsupported;
mod wildcard_replace;

use std::mem;
use std::ops::ControlFlow;

use sqlparser::ast::{self, Expr};

pub(crate) use self::date_arithmetic::DateArithmetic;
use self::selects::rewrite_each;
use crate::{Dialect, Result};

/// Fills the place of an expression that has been moved out of the tree.
pub(crate) fn null() -> Expr {
    Expr::value(ast::Value::Null)
}

/// Makes a cast to `varchar(n)` keep `n` characters. DataFusion ignores the length.
fn truncate_varchar(expr: &mut Expr) {
    if let Expr::Cast { data_type: ast::DataType::Varchar(length), .. } = expr
        && let Some(ast::CharacterLength::IntegerLength { length, .. }) = length.take()
    {
        let number = |value: u64| Some(Box::new(Expr::value(ast::Value::Number(value.to_string(), false))));
        *expr = Expr::Substring {
            expr: Box::new(mem::replace(expr, null())),
            substring_from: number(1),
            substring_for: number(length),
            special: false,
            shorthand: false,
        };
    }
}

/// Runs all rewrites.
pub(crate) fn apply(statement: &mut ast::Statement, dialect: &Dialect) -> Result<()> {
    dialect.mark_aggregate_calls(statement);
    repeated_aggregates::separate(statement, dialect)?;
    unsupported::check(statement, dialect)?;
    wildcard_replace::correct(statement)?;
    let corrected = ast::visit_expressions_mut(statement, |expr| {
        precedence::correct(expr);
        truncate_varchar(expr);
        row_comparisons::expand(expr).map_or_else(ControlFlow::Break, ControlFlow::Continue)
    });
    corrected.break_value().map_or(Ok(()), Err)?;
    rewrite_each(statement, |select, order| {
        if select.flavor == ast::SelectFlavor::FromFirstNoSelect {
            select.projection.push(ast::SelectItem::Wildcard(Default::default()));
        }
        named_windows::inline(select, order)?;
        distinct_on::rewrite(select, order)
    })
}

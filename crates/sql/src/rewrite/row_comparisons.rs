//! Expands comparisons of rows. DataFusion compares them as structs, in which NULL is an ordinary value.
//!
//! ```text
//! (a, b) < (1, 2)    =>    a < 1 OR (a = 1 AND b < 2)
//! ```
//!
//! A comparison of a row with a column of structs is left alone.

use sqlparser::ast::BinaryOperator::{self, And, Eq, Gt, GtEq, Lt, LtEq, NotEq, Or};
use sqlparser::ast::{Expr, UnaryOperator};

use super::null;
use crate::limits::MAX_NESTING;
use crate::{Error, Result};

fn binary(left: Expr, op: BinaryOperator, right: Expr) -> Expr {
    Expr::Nested(Box::new(Expr::BinaryOp { left: Box::new(left), op, right: Box::new(right) }))
}

fn not(expr: Expr) -> Expr {
    Expr::UnaryOp { op: UnaryOperator::Not, expr: Box::new(expr) }
}

/// A balanced tree, so that a long list is not a deep one.
fn joined(mut parts: Vec<Expr>, op: &BinaryOperator) -> Expr {
    if parts.len() < 2 {
        return parts.pop().unwrap_or_else(null);
    }
    let second = parts.split_off(parts.len() / 2);
    binary(joined(parts, op), op.clone(), joined(second, op))
}

fn compared(left: &[Expr], op: &BinaryOperator, right: &Expr) -> Result<Expr> {
    let right = match right {
        Expr::Tuple(right) if right.len() == left.len() && left.len() <= MAX_NESTING => right,
        _ => {
            return Err(Error::Query(format!(
                "a row is compared with one of as many values, at most {MAX_NESTING}, but not with {:.60}",
                right.to_string()
            )));
        }
    };
    let pair = |i: usize, op: &BinaryOperator| binary(left[i].clone(), op.clone(), right[i].clone());
    let all_equal = || joined((0..left.len()).map(|i| pair(i, &Eq)).collect(), &And);
    Ok(match op {
        Eq => all_equal(),
        NotEq => not(all_equal()),
        _ => {
            let strict = if matches!(op, Lt | LtEq) { Lt } else { Gt };
            let last = left.len() - 1;
            let or_later = |later, i| binary(pair(i, &strict), Or, binary(pair(i, &Eq), And, later));
            (0..last).rev().fold(pair(last, op), or_later)
        }
    })
}

fn row(expr: &Expr) -> Option<&[Expr]> {
    match expr {
        Expr::Tuple(values) if !values.is_empty() => Some(values.as_slice()),
        _ => None,
    }
}

pub(super) fn expand(expr: &mut Expr) -> Result<()> {
    let each = |values: &[Expr], test: fn(Box<Expr>) -> Expr| {
        joined(values.iter().cloned().map(Box::new).map(test).collect(), &And)
    };
    let negated_if = |is_negated: bool, expr| if is_negated { not(expr) } else { expr };
    *expr = match &*expr {
        Expr::BinaryOp { left, op: op @ (Eq | NotEq | Lt | LtEq | Gt | GtEq), right }
            if let (Some(left), Some(_)) = (row(left), row(right)) =>
        {
            compared(left, op, right)?
        }
        Expr::InList { expr, list, negated } if let Some(left) = row(expr) => {
            let equal = list.iter().map(|right| compared(left, &Eq, right));
            negated_if(*negated, joined(equal.collect::<Result<_>>()?, &Or))
        }
        Expr::Between { expr, negated, low, high } if let Some(left) = row(expr) => {
            negated_if(*negated, binary(compared(left, &GtEq, low)?, And, compared(left, &LtEq, high)?))
        }
        Expr::IsNull(expr) if let Some(values) = row(expr) => each(values, Expr::IsNull),
        Expr::IsNotNull(expr) if let Some(values) = row(expr) => each(values, Expr::IsNotNull),
        _ => return Ok(()),
    };
    Ok(())
}

//! Corrects the precedence of `IS DISTINCT FROM`, for which sqlparser takes all that follows as the operand.
//!
//! ```text
//! a IS DISTINCT FROM (b AND c)    =>    (a IS DISTINCT FROM b) AND c
//! ```
//!
//! The brackets here show the tree. Brackets that the query itself has are respected.

use std::mem;

use sqlparser::ast::{BinaryOperator, Expr, UnaryOperator};

use super::null;

fn leftmost<'a>(mut expr: &'a mut Expr, operators: &[BinaryOperator]) -> &'a mut Expr {
    while matches!(expr, Expr::BinaryOp { op, .. } if operators.contains(op)) {
        match expr {
            Expr::BinaryOp { left, .. } => expr = left,
            other => return other,
        }
    }
    expr
}

/// Lifts looser operators out of the last operand, which has been corrected already. Brackets stop it.
pub(super) fn correct(expr: &mut Expr) {
    use BinaryOperator::{And, Or};
    let (operand, looser): (_, &[_]) = match expr {
        Expr::IsDistinctFrom(_, last)
        | Expr::IsNotDistinctFrom(_, last)
        | Expr::UnaryOp { op: UnaryOperator::Not, expr: last } => (last, &[And, Or]),
        Expr::BinaryOp { op: And, right, .. } => (right, &[Or]),
        _ => return,
    };
    let mut chain = mem::replace(&mut **operand, null());
    let first = leftmost(&mut chain, looser);
    mem::swap(&mut **operand, first);
    mem::swap(first, expr);
    *expr = chain;
}

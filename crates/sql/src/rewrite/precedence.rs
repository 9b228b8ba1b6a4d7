//! The parser takes all that follows `IS DISTINCT FROM` for its operand, even `AND` and `OR`.

use std::mem;

use sqlparser::ast::{BinaryOperator, Expr, UnaryOperator};

use super::vacant;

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
    let mut chain = mem::replace(&mut **operand, vacant());
    let first = leftmost(&mut chain, looser);
    mem::swap(&mut **operand, first);
    mem::swap(first, expr);
    *expr = chain;
}

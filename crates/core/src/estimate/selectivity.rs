//! The share of rows that a predicate keeps, taking values as uniform and columns as independent.

use std::collections::HashMap;

use datafusion_common::DFSchema;
use datafusion_expr::utils::{split_binary, split_conjunction};
use datafusion_expr::{BinaryExpr, Expr, Operator};

use super::{Estimate, Range};
use crate::optimize::Planner;

const UNKNOWN: f64 = 1.0 / 3.0;
const NULLS: f64 = 0.05;

impl Planner<'_> {
    /// The share of the rows of `input`, which has `schema`, for which `predicate` holds.
    pub fn selectivity(&self, predicate: &Expr, schema: &DFSchema, input: &Estimate) -> f64 {
        // Two limits on one column cut off its two ends, so their losses add up.
        let mut cut_off: HashMap<&Expr, f64> = HashMap::new();
        let mut share = 1.0;
        for term in split_conjunction(predicate) {
            match range_limit(term, schema, input) {
                Some((column, kept)) => *cut_off.entry(column).or_default() += 1.0 - kept,
                None => share *= self.term_selectivity(term, schema, input),
            }
        }
        let one_row = 1.0 / input.rows.max(1.0);
        cut_off.values().fold(share, |share, lost| share * (1.0 - lost).max(one_row)).clamp(0.0, 1.0)
    }

    fn term_selectivity(&self, term: &Expr, schema: &DFSchema, input: &Estimate) -> f64 {
        if let Some(share) =
            self.registry.estimators.iter().find_map(|plugin| plugin.selectivity(term, schema, input))
        {
            return share;
        }
        let of = |inner: &Expr| self.selectivity(inner, schema, input);
        let equal = |sides: &[&Expr]| {
            let known = sides.iter().filter_map(|side| input.column(side, schema)?.distinct).reduce(f64::max);
            1.0 / known.unwrap_or(input.rows.sqrt()).max(1.0)
        };
        let negated_if = |negated: bool, share: f64| if negated { 1.0 - share } else { share };
        match term {
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => match op {
                Operator::Or => {
                    1.0 - split_binary(term, Operator::Or)
                        .into_iter()
                        .map(|one| 1.0 - of(one))
                        .product::<f64>()
                }
                Operator::Eq | Operator::IsNotDistinctFrom => equal(&[left, right]),
                Operator::NotEq | Operator::IsDistinctFrom => 1.0 - equal(&[left, right]),
                _ => UNKNOWN,
            },
            Expr::Not(inner) => 1.0 - of(inner),
            Expr::IsNull(_) => NULLS,
            Expr::IsNotNull(_) => 1.0 - NULLS,
            Expr::InList(list) => {
                negated_if(list.negated, (list.list.len() as f64 * equal(&[&list.expr])).min(1.0))
            }
            _ => UNKNOWN,
        }
    }
}

/// For a column compared with a constant, the column and the share of its range that passes.
fn range_limit<'a>(term: &'a Expr, schema: &DFSchema, input: &Estimate) -> Option<(&'a Expr, f64)> {
    let Expr::BinaryExpr(BinaryExpr { left, op, right }) = term else {
        return None;
    };
    let (column, op, limit) = match (&**left, &**right) {
        (column, Expr::Literal(limit, _)) => (column, *op, limit),
        (Expr::Literal(limit, _), column) => (column, op.swap()?, limit),
        _ => return None,
    };
    let [range] = input.column(column, schema)?.ranges[..] else {
        return None;
    };
    let below = ((Range::of(limit)?.min - range.min) / range.width()).clamp(0.0, 1.0);
    match op {
        _ if below.is_nan() => None,
        Operator::Lt | Operator::LtEq => Some((column, below)),
        Operator::Gt | Operator::GtEq => Some((column, 1.0 - below)),
        _ => None,
    }
}

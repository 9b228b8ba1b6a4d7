//! The share of rows that a predicate keeps: by trying it on a sample, and where too few rows of that
//! pass, by taking values as uniform and columns as independent.

use std::collections::HashMap;

use datafusion_common::{DFSchema, ScalarValue};
use datafusion_expr::utils::{conjunction, split_binary, split_conjunction};
use datafusion_expr::{BinaryExpr, Expr, Operator};

use super::sample::samples_for;
use super::{ColumnEstimate, Estimate, Range};
use crate::optimize::Planner;

const UNKNOWN: f64 = 1.0 / 3.0;
const NULLS: f64 = 0.05;

/// Once so many rows of a sample pass, it outweighs any guess.
const TRUSTED_ROWS: f64 = 30.0;

impl Planner<'_> {
    /// The share of the rows of `input`, which has `schema`, for which `predicate` holds.
    pub fn selectivity(&self, predicate: &Expr, schema: &DFSchema, input: &Estimate) -> f64 {
        let (tried, guessed) = self.split_by_samples(predicate, schema, input);
        let by_trial = |terms: Expr| {
            let guess = || self.guess(split_conjunction(&terms), schema, input);
            let Some(trial) = self.trial(&terms, schema, input) else {
                return guess();
            };
            let (passing, tried) = (trial.passing() as f64, trial.values.len().max(1) as f64);
            if trial.is_complete || passing >= TRUSTED_ROWS {
                return passing / tried;
            }
            // The guess stands as far as chance could explain the difference.
            let chance = 2.0 * passing.sqrt();
            guess()
                .clamp((passing - chance).max(passing / 4.0) / tried, (passing + chance + 2.0) / tried)
                .min(1.0)
        };
        tried.map_or(1.0, by_trial) * self.guess(guessed, schema, input)
    }

    /// The rows of `input`, which has `schema`, for which `predicate` holds.
    pub fn filtered(&self, predicate: &Expr, schema: &DFSchema, input: &Estimate) -> Estimate {
        let mut output = input.with_rows(input.rows * self.selectivity(predicate, schema, input));
        if let (Some(terms), _) = self.split_by_samples(predicate, schema, input)
            && let Some(trial) = self.trial(&terms, schema, input)
        {
            trial.narrow(&mut output.columns, &terms);
        }
        output
    }

    /// The terms that can be tried on samples, and the others. Between two tables too few random
    /// pairs pass a plugin's test, so that is left to the plugin.
    fn split_by_samples<'e>(
        &self,
        predicate: &'e Expr,
        schema: &DFSchema,
        input: &Estimate,
    ) -> (Option<Expr>, Vec<&'e Expr>) {
        let (tried, guessed): (Vec<_>, Vec<_>) = split_conjunction(predicate).into_iter().partition(|term| {
            samples_for(term, schema, input).is_some_and(|samples| {
                samples.iter().all(|(_, sample)| sample.draw() == samples[0].1.draw())
                    || self.by_plugin(term, schema, input).is_none()
            })
        });
        (conjunction(tried.into_iter().cloned()), guessed)
    }

    fn by_plugin(&self, term: &Expr, schema: &DFSchema, input: &Estimate) -> Option<f64> {
        self.registry.estimators.iter().find_map(|plugin| plugin.selectivity(term, schema, input, self))
    }

    fn guess(&self, terms: Vec<&Expr>, schema: &DFSchema, input: &Estimate) -> f64 {
        // Two limits on one column cut off its two ends, so their losses add up.
        let mut cut_off: HashMap<&Expr, f64> = HashMap::new();
        let mut share = 1.0;
        for term in terms {
            match range_limit(term, schema, input) {
                Some((column, kept)) => *cut_off.entry(column).or_default() += 1.0 - kept,
                None => share *= self.term_selectivity(term, schema, input),
            }
        }
        let one_row = 1.0 / input.rows.max(1.0);
        cut_off.values().fold(share, |share, lost| share * (1.0 - lost).max(one_row)).clamp(0.0, 1.0)
    }

    fn term_selectivity(&self, term: &Expr, schema: &DFSchema, input: &Estimate) -> f64 {
        if let Some(share) = self.by_plugin(term, schema, input) {
            return share;
        }
        let of = |inner: &Expr| self.selectivity(inner, schema, input);
        let equal = |sides: &[&Expr]| {
            if let [column, Expr::Literal(value, _)] = sides
                && let Some(column) = input.column(column, schema).filter(|column| !column.common.is_empty())
            {
                return share_of_value(column, &value.to_string());
            }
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
            Expr::InList(list) => negated_if(
                list.negated,
                list.list.iter().map(|item| equal(&[&list.expr, item])).sum::<f64>().min(1.0),
            ),
            _ => UNKNOWN,
        }
    }
}

/// A value that is not among the commonest shares what they leave with the other values.
fn share_of_value(column: &ColumnEstimate, value: &str) -> f64 {
    let listed = column.common.iter().find(|(common, _)| common == value);
    listed.map(|(_, share)| *share).unwrap_or_else(|| {
        let rest = 1.0 - column.common.iter().map(|(_, share)| share).sum::<f64>();
        rest.max(0.0) / (column.distinct.unwrap_or(0.0) - column.common.len() as f64).max(1.0)
    })
}

/// For a column compared with a constant, the column and the share of its range that passes.
fn range_limit<'a>(term: &'a Expr, schema: &DFSchema, input: &Estimate) -> Option<(&'a Expr, f64)> {
    let (column, op, limit) = comparison(term)?;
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

/// A comparison with a constant, turned so that the constant comes second.
pub(crate) fn comparison(term: &Expr) -> Option<(&Expr, Operator, &ScalarValue)> {
    let Expr::BinaryExpr(BinaryExpr { left, op, right }) = term else {
        return None;
    };
    match (&**left, &**right) {
        (compared, Expr::Literal(constant, _)) => Some((compared, *op, constant)),
        (Expr::Literal(constant, _), compared) => Some((compared, op.swap()?, constant)),
        _ => None,
    }
}

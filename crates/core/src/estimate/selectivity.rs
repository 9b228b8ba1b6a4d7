//! Selectivity: the fraction of rows that a predicate keeps.
//!
//! The predicate is tried on a sample. If too few sampled rows pass, the result is a guess that takes values to be
//! uniform and columns to be independent.

use std::collections::HashMap;

use datafusion_common::DFSchema;
use datafusion_expr::utils::{conjunction, split_binary, split_conjunction};
use datafusion_expr::{BinaryExpr, Expr, Operator};
use kelir_functions::Membership;
use kelir_functions::comparison::{ComparisonFunction, ComparisonKind};

use super::context::EstimateContext;
use super::trial::{samples_for, trial};
use crate::statistics::{ColumnEstimate, Estimate, Range, comparison};

/// For a predicate of which nothing is known.
const DEFAULT_SELECTIVITY: f64 = 1.0 / 3.0;
/// The assumed fraction of NULLs in a column.
const NULL_FRACTION: f64 = 0.05;

/// If this many sampled rows pass, the sample is trusted over any guess.
const MIN_TRUSTED_ROWS: f64 = 30.0;

/// The share of the rows of `input`, which has `schema`, for which `predicate` holds.
pub(crate) fn selectivity(
    context: &EstimateContext<'_>,
    predicate: &Expr,
    schema: &DFSchema,
    input: &Estimate,
) -> f64 {
    let (tried, guessed) = split_by_samples(context, predicate, schema, input);
    let by_trial = |terms: Expr| {
        let by_guess = || guess(context, split_conjunction(&terms), schema, input);
        let Some(trial) = trial(context, &terms, schema, input) else {
            return by_guess();
        };
        let passing = trial.passing() as f64;
        let tried = trial.values.len().max(1) as f64;
        if trial.is_complete || passing >= MIN_TRUSTED_ROWS {
            return passing / tried;
        }
        // Few rows passed, so keep the guess, clamped to about two standard deviations around their count.
        let chance = 2.0 * passing.sqrt();
        by_guess()
            .clamp((passing - chance).max(passing / 4.0) / tried, (passing + chance + 2.0) / tried)
            .min(1.0)
    };
    tried.map_or(1.0, by_trial) * guess(context, guessed, schema, input)
}

/// The rows of `input`, which has `schema`, for which `predicate` holds.
pub(crate) fn filtered(
    context: &EstimateContext<'_>,
    predicate: &Expr,
    schema: &DFSchema,
    input: &Estimate,
) -> Estimate {
    let mut output = input.with_rows(input.rows * selectivity(context, predicate, schema, input));
    if let (Some(terms), _) = split_by_samples(context, predicate, schema, input)
        && let Some(trial) = trial(context, &terms, schema, input)
    {
        trial.narrow(&mut output.columns, &terms);
    }
    for term in split_conjunction(predicate) {
        limit_distinct_values(term, schema, &mut output);
    }
    output
}

/// A column that `term` confines has fewer values than before. A join on it would otherwise count the filter twice.
fn limit_distinct_values(term: &Expr, schema: &DFSchema, output: &mut Estimate) {
    let (value, limit) = match (Membership::of(term), comparison(term)) {
        (Some(membership), _) => (membership.value, output.rows.min(membership.items.len() as f64)),
        (_, Some((value, _, _))) => (value, output.rows),
        _ => return,
    };
    if output.column(value, schema).is_some()
        && let Some(i) = value.column_refs().into_iter().find_map(|own| schema.maybe_index_of_column(own))
    {
        let distinct = &mut output.columns[i].distinct;
        *distinct = distinct.map(|distinct| distinct.min(limit.max(1.0)));
    }
}

/// Splits `predicate` into the terms to try on samples and the terms to guess.
///
/// A plugin's predicate between two tables is left to that plugin, since too few random pairs would pass it.
fn split_by_samples<'e>(
    context: &EstimateContext<'_>,
    predicate: &'e Expr,
    schema: &DFSchema,
    input: &Estimate,
) -> (Option<Expr>, Vec<&'e Expr>) {
    let (tried, guessed): (Vec<_>, Vec<_>) = split_conjunction(predicate).into_iter().partition(|term| {
        samples_for(term, schema, input).is_some_and(|samples| {
            samples.iter().all(|(_, sample)| sample.draw() == samples[0].1.draw())
                || context.plugins.term_selectivity(term, schema, input).is_none()
        })
    });
    (conjunction(tried.into_iter().cloned()), guessed)
}

fn guess(context: &EstimateContext<'_>, terms: Vec<&Expr>, schema: &DFSchema, input: &Estimate) -> f64 {
    // Bounds on one column are not independent: in `x > 1 AND x < 3` the fractions that they remove add up.
    let mut cut_off: HashMap<&Expr, f64> = HashMap::new();
    let mut share = 1.0;
    for term in terms {
        match range_limit(term, schema, input) {
            Some((column, kept)) => *cut_off.entry(column).or_default() += 1.0 - kept,
            None => share *= term_selectivity(context, term, schema, input),
        }
    }
    let one_row = 1.0 / input.rows.max(1.0);
    cut_off.values().fold(share, |share, lost| share * (1.0 - lost).max(one_row)).clamp(0.0, 1.0)
}

fn term_selectivity(context: &EstimateContext<'_>, term: &Expr, schema: &DFSchema, input: &Estimate) -> f64 {
    if let Some(share) = context.plugins.term_selectivity(term, schema, input) {
        return share;
    }
    let of = |inner: &Expr| selectivity(context, inner, schema, input);
    let equal = |sides: &[&Expr]| {
        if let [column, Expr::Literal(value, _)] = sides
            && let Some(column) =
                input.column(without_key(column), schema).filter(|column| !column.common.is_empty())
        {
            return share_of_value(column, &value.to_string());
        }
        let known = sides
            .iter()
            .filter_map(|side| input.column(without_key(side), schema)?.distinct)
            .reduce(f64::max);
        1.0 / known.unwrap_or(input.rows.sqrt()).max(1.0)
    };
    let negated_if = |negated: bool, share: f64| if negated { 1.0 - share } else { share };
    if let Some(membership) = Membership::of(term) {
        return (membership.items.len() as f64 * equal(&[membership.value])).min(1.0);
    }
    match term {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => match op {
            Operator::Or => {
                1.0 - split_binary(term, Operator::Or).into_iter().map(|one| 1.0 - of(one)).product::<f64>()
            }
            Operator::Eq | Operator::IsNotDistinctFrom => equal(&[left, right]),
            Operator::NotEq | Operator::IsDistinctFrom => 1.0 - equal(&[left, right]),
            _ => DEFAULT_SELECTIVITY,
        },
        Expr::Not(inner) | Expr::IsNotTrue(inner) => 1.0 - of(inner),
        Expr::IsNull(_) => NULL_FRACTION,
        Expr::IsNotNull(_) => 1.0 - NULL_FRACTION,
        Expr::InList(list) => negated_if(
            list.negated,
            list.list.iter().map(|item| equal(&[&list.expr, item])).sum::<f64>().min(1.0),
        ),
        _ => DEFAULT_SELECTIVITY,
    }
}

/// The value whose equality key `expr` is, or else `expr`.
fn without_key(expr: &Expr) -> &Expr {
    if let Expr::ScalarFunction(call) = expr
        && ComparisonFunction::of(&call.func)
            .is_some_and(|function| function.kind == ComparisonKind::EqualityKey)
        && let [value] = &call.args[..]
    {
        return value;
    }
    expr
}

/// The fraction of rows that equal `value`. Rows without a common value are split evenly among the other values.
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

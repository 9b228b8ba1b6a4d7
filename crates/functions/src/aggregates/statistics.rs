//! What variances, correlations and regressions expand to.

use datafusion_common::Result;
use datafusion_expr::Expr;
use datafusion_expr::expr::AggregateFunction;
use datafusion_functions_aggregate::count::count_udaf;
use datafusion_functions_aggregate::covariance::{covar_pop_udaf, covar_samp_udaf};
use datafusion_functions_aggregate::regr;
use datafusion_functions_aggregate::stddev::{stddev_pop_udaf, stddev_udaf};
use datafusion_functions_aggregate::variance::{var_pop_udaf, var_samp_udaf};

use super::arithmetic::{as_float8, as_numeric, count_of, sum_of};
use super::collections::distinct_values;
use super::{AggregateCall, Typed, aggregate, flag, scalar};
use crate::Type;
use crate::declare::{Function, function};
use crate::error::unsupported;
use crate::numbers::Numeric;

pub(super) fn functions() -> Vec<Function> {
    vec![
        function!("variance result", |count: i64,
                                      sum: Numeric,
                                      squares: Numeric,
                                      of_sample: bool,
                                      is_root: bool|
         -> Option<Numeric> {
            exact_spread(count, &sum, &squares, of_sample, is_root)
        }),
        function!("variance result", |items: Vec<Option<Numeric>>,
                                      of_sample: bool,
                                      is_root: bool|
         -> Option<Numeric> {
            let mut count = 0;
            let mut sum = Numeric::from(0);
            let mut squares = Numeric::from(0);
            for item in items.iter().flatten() {
                count += 1;
                sum = sum.checked_add(item)?;
                squares = squares.checked_add(&item.checked_mul(item)?)?;
            }
            exact_spread(count, &sum, &squares, of_sample, is_root)
        }),
        function!("corr result", |sxx: f64, syy: f64, sxy: f64| -> Option<f64> {
            Ok((sxx != 0.0 && syy != 0.0).then(|| sxy / (sxx * syy).sqrt()))
        }),
        function!("regr_r2 result", |sxx: f64, syy: f64, sxy: f64| -> Option<f64> {
            // A horizontal line fits a constant exactly.
            Ok((sxx != 0.0).then(|| if syy == 0.0 { 1.0 } else { sxy * sxy / (sxx * syy) }))
        }),
    ]
}

/// The variance, or with `is_root` the standard deviation, which has the scale of the variance.
fn exact_spread(
    count: i64,
    sum: &Numeric,
    squares: &Numeric,
    of_sample: bool,
    is_root: bool,
) -> Result<Option<Numeric>> {
    let degrees_of_freedom = count - i64::from(of_sample);
    if degrees_of_freedom <= 0 {
        return Ok(None);
    }
    let count = Numeric::from(count);
    let numerator = count.checked_mul(squares)?.checked_sub(&sum.checked_mul(sum)?)?;
    if numerator.is_zero() || numerator.is_negative() {
        return Ok(Some(Numeric::from(0)));
    }
    let variance = numerator.checked_div(&count.checked_mul(&Numeric::from(degrees_of_freedom))?)?;
    Ok(Some(if is_root { variance.sqrt_to(variance.scale())? } else { variance }))
}

/// A variance or a standard deviation.
pub(super) fn spread(name: &str, call: AggregateCall) -> Result<Typed> {
    let of_sample = !name.ends_with("_pop");
    let is_root = name.starts_with("stddev");
    if call.types[0].is_float() {
        return float_spread(as_float8(call.argument(0)), of_sample, is_root, call.is_distinct);
    }
    let value = as_numeric(call.argument(0));
    if call.is_distinct {
        return scalar("variance result", [distinct_values(value)?, flag(of_sample), flag(is_root)]);
    }
    let count = (count_of(call.argument(0), false), Type::Int8);
    let sum = as_numeric(sum_of(call.argument(0), false)?);
    let squares = sum_of(scalar("*", [value.clone(), value])?, false)?;
    scalar("variance result", [count, sum, squares, flag(of_sample), flag(is_root)])
}

fn float_spread(value: Expr, of_sample: bool, is_root: bool, is_distinct: bool) -> Result<Typed> {
    // DataFusion has DISTINCT only for the variance.
    if is_root && is_distinct {
        return scalar("sqrt", [float_spread(value, of_sample, false, true)?]);
    }
    let function = match (is_root, of_sample) {
        (true, true) => stddev_udaf(),
        (true, false) => stddev_pop_udaf(),
        (false, true) => var_samp_udaf(),
        (false, false) => var_pop_udaf(),
    };
    Ok((aggregate(function, vec![value], is_distinct), Type::Float8))
}

/// An aggregate of pairs `(y, x)`.
pub(super) fn regression(name: &str, call: AggregateCall) -> Result<Typed> {
    if call.is_distinct {
        return Err(unsupported(format!(
            "{name} does not support DISTINCT: use SELECT DISTINCT in a subquery"
        )));
    }
    let of_pairs = |function| (aggregate(function, call.arguments.clone(), false), Type::Float8);
    Ok(match name {
        "regr_count" => {
            let has_x = Box::new(call.arguments[1].clone().is_not_null());
            let y = vec![call.arguments[0].clone()];
            let count = AggregateFunction::new_udf(count_udaf(), y, false, Some(has_x), Vec::new(), None);
            (Expr::AggregateFunction(count), Type::Int8)
        }
        // DataFusion's own give NULL for a NaN and for a constant y.
        "corr" | "regr_r2" => {
            let sums = [regr::regr_sxx_udaf(), regr::regr_syy_udaf(), regr::regr_sxy_udaf()];
            scalar(&format!("{name} result"), sums.map(of_pairs))?
        }
        "covar_pop" => of_pairs(covar_pop_udaf()),
        "covar_samp" => of_pairs(covar_samp_udaf()),
        "regr_avgx" => of_pairs(regr::regr_avgx_udaf()),
        "regr_avgy" => of_pairs(regr::regr_avgy_udaf()),
        "regr_intercept" => of_pairs(regr::regr_intercept_udaf()),
        "regr_slope" => of_pairs(regr::regr_slope_udaf()),
        "regr_sxx" => of_pairs(regr::regr_sxx_udaf()),
        "regr_sxy" => of_pairs(regr::regr_sxy_udaf()),
        _ => of_pairs(regr::regr_syy_udaf()),
    })
}

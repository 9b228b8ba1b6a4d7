//! The operators and functions of floats, other than trigonometry and the arithmetic that DataFusion does.

use std::f64::consts::PI;
use std::sync::Arc;

use arrow::array::Float64Array;
use datafusion_common::Result;

use crate::Type;
use crate::declare::{Function, Signature, function};
use crate::error::{division_by_zero, value_error};

pub(super) fn functions() -> Vec<Function> {
    let mut functions = vec![
        function!("/", |a: f64, b: f64| -> f64 { checked_quotient(a, b, a / b) }),
        function!("/", |a: f32, b: f32| -> f32 {
            checked_quotient(a.into(), b.into(), (a / b).into()).map(|quotient| quotient as f32)
        }),
        function!("+", |x: f64| -> f64 { Ok(x) }),
        function!("+", |x: f32| -> f32 { Ok(x) }),
        function!("sign", |x: f64| -> f64 { Ok(if x == 0.0 || x.is_nan() { 0.0 } else { x.signum() }) }),
        function!("floor", |x: f64| -> f64 { Ok(x.floor()) }),
        function!("round", |x: f64| -> f64 { Ok(x.round_ties_even()) }),
        function!("trunc", |x: f64| -> f64 { Ok(x.trunc()) }),
        function!("exp", |x: f64| -> f64 { checked(x.exp(), x.is_infinite(), x.is_infinite()) }),
        function!("ln", |x: f64| -> f64 { check_logarithm(x).map(f64::ln) }),
        Function::new("pi", Signature::new([], Type::Float8), |call| {
            Ok(Arc::new(Float64Array::from_value(PI, call.rows)))
        }),
    ];
    for name in ["abs", "@"] {
        functions.push(function!(name, |x: f64| -> f64 { Ok(x.abs()) }));
        functions.push(function!(name, |x: f32| -> f32 { Ok(x.abs()) }));
    }
    for name in ["ceil", "ceiling"] {
        functions.push(function!(name, |x: f64| -> f64 { Ok(x.ceil()) }));
    }
    for name in ["sqrt", "|/"] {
        functions.push(function!(name, |x: f64| -> f64 { check_square_root(x).map(f64::sqrt) }));
    }
    for name in ["cbrt", "||/"] {
        functions.push(function!(name, |x: f64| -> f64 { Ok(x.cbrt()) }));
    }
    for name in ["log", "log10"] {
        functions.push(function!(name, |x: f64| -> f64 { check_logarithm(x).map(f64::log10) }));
    }
    for name in ["power", "pow", "^"] {
        functions.push(function!(name, |base: f64, exponent: f64| -> f64 { power(base, exponent) }));
    }
    functions
}

/// `result`, or an error if it is infinite or zero only because the true result is beyond the range of floats.
#[inline]
pub(super) fn checked(result: f64, may_be_infinite: bool, may_be_zero: bool) -> Result<f64> {
    if result.is_infinite() && !may_be_infinite {
        return Err(value_error("22003", "value out of range: overflow"));
    }
    if result == 0.0 && !may_be_zero {
        return Err(value_error("22003", "value out of range: underflow"));
    }
    Ok(result)
}

#[inline]
fn checked_quotient(dividend: f64, divisor: f64, quotient: f64) -> Result<f64> {
    if divisor == 0.0 && !dividend.is_nan() {
        return Err(division_by_zero());
    }
    checked(quotient, dividend.is_infinite(), dividend == 0.0 || divisor.is_infinite())
}

fn power(base: f64, exponent: f64) -> Result<f64> {
    check_power(base, exponent)?;
    let is_limit = base.is_infinite() || exponent.is_infinite();
    // Squares are common, and a product is as exact.
    let result = if exponent == 2.0 { base * base } else { base.powf(exponent) };
    checked(result, is_limit, is_limit || base == 0.0)
}

pub(super) fn check_power(base: f64, exponent: f64) -> Result<()> {
    if base == 0.0 && exponent < 0.0 {
        return Err(value_error("2201F", "zero raised to a negative power is undefined"));
    }
    if base < 0.0 && exponent.is_finite() && exponent.fract() != 0.0 {
        return Err(value_error(
            "2201F",
            "a negative number raised to a non-integer power yields a complex result",
        ));
    }
    Ok(())
}

/// `x`, if it has a square root.
pub(super) fn check_square_root(x: f64) -> Result<f64> {
    if x < 0.0 { Err(value_error("2201F", "cannot take square root of a negative number")) } else { Ok(x) }
}

/// `x`, if it has a logarithm.
pub(super) fn check_logarithm(x: f64) -> Result<f64> {
    if x == 0.0 {
        return Err(value_error("2201E", "cannot take logarithm of zero"));
    }
    if x < 0.0 {
        return Err(value_error("2201E", "cannot take logarithm of a negative number"));
    }
    Ok(x)
}

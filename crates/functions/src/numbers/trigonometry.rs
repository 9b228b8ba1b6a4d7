//! Trigonometric functions in radians and in degrees, and hyperbolic ones.

use std::f64::consts::{LN_2, PI};
use std::ops::RangeInclusive;

use datafusion_common::Result;

use super::floats::checked;
use crate::declare::{Function, function};
use crate::error::value_error;

const RADIANS_PER_DEGREE: f64 = PI / 180.0;

const FINITE: RangeInclusive<f64> = f64::MIN..=f64::MAX;
const UNIT: RangeInclusive<f64> = -1.0..=1.0;

pub(super) fn functions() -> Vec<Function> {
    vec![
        function!("degrees", |x: f64| -> f64 { checked(x / RADIANS_PER_DEGREE, x.is_infinite(), x == 0.0) }),
        function!("radians", |x: f64| -> f64 { checked(x * RADIANS_PER_DEGREE, x.is_infinite(), x == 0.0) }),
        function!("sin", |x: f64| -> f64 { within(FINITE, x).map(f64::sin) }),
        function!("cos", |x: f64| -> f64 { within(FINITE, x).map(f64::cos) }),
        function!("tan", |x: f64| -> f64 { within(FINITE, x).map(f64::tan) }),
        function!("cot", |x: f64| -> f64 { Ok(within(FINITE, x)?.tan().recip()) }),
        function!("asin", |x: f64| -> f64 { within(UNIT, x).map(f64::asin) }),
        function!("acos", |x: f64| -> f64 { within(UNIT, x).map(f64::acos) }),
        function!("atan", |x: f64| -> f64 { Ok(x.atan()) }),
        function!("atan2", |y: f64, x: f64| -> f64 { Ok(y.atan2(x)) }),
        function!("sind", |x: f64| -> f64 { within(FINITE, x).map(sind) }),
        function!("cosd", |x: f64| -> f64 { within(FINITE, x).map(cosd) }),
        // Adding zero turns -0 into 0.
        function!("tand", |x: f64| -> f64 { Ok(sind(within(FINITE, x)?) / cosd(x) + 0.0) }),
        function!("cotd", |x: f64| -> f64 { Ok(cosd(within(FINITE, x)?) / sind(x) + 0.0) }),
        function!("asind", |x: f64| -> f64 { inverse_in_degrees(f64::asin, x) }),
        function!("acosd", |x: f64| -> f64 { inverse_in_degrees(f64::acos, x) }),
        function!("atand", |x: f64| -> f64 { Ok(x.atan().to_degrees()) }),
        function!("atan2d", |y: f64, x: f64| -> f64 { Ok(y.atan2(x).to_degrees()) }),
        function!("sinh", |x: f64| -> f64 { Ok(x.sinh()) }),
        function!("cosh", |x: f64| -> f64 { Ok(x.cosh()) }),
        function!("tanh", |x: f64| -> f64 { Ok(x.tanh()) }),
        function!("asinh", |x: f64| -> f64 { Ok(inverse_hyperbolic(f64::asinh, x)) }),
        function!("acosh", |x: f64| -> f64 {
            Ok(inverse_hyperbolic(f64::acosh, within(1.0..=f64::INFINITY, x)?))
        }),
        function!("atanh", |x: f64| -> f64 { within(UNIT, x).map(f64::atanh) }),
    ]
}

/// `x`, if it is NaN or in the function's domain.
#[inline]
fn within(domain: RangeInclusive<f64>, x: f64) -> Result<f64> {
    if domain.contains(&x) || x.is_nan() { Ok(x) } else { Err(value_error("22003", "input is out of range")) }
}

/// The sine of an angle between -90 and 90 degrees. It is exact where it is rational.
fn sine_of_acute(degrees: f64) -> f64 {
    if degrees.abs() == 30.0 { 0.5f64.copysign(degrees) } else { degrees.to_radians().sin() }
}

/// The angle is reduced in degrees, where that is exact.
fn sind(degrees: f64) -> f64 {
    let angle = degrees.abs() % 360.0;
    let acute = match angle {
        ..=90.0 => angle,
        ..=270.0 => 180.0 - angle,
        _ => angle - 360.0,
    };
    sine_of_acute(acute) * degrees.signum()
}

fn cosd(degrees: f64) -> f64 {
    let angle = degrees.abs() % 360.0;
    sine_of_acute(if angle <= 180.0 { 90.0 - angle } else { angle - 270.0 })
}

/// The angle for a sine or cosine of one half is a whole number of degrees.
fn inverse_in_degrees(inverse: fn(f64) -> f64, x: f64) -> Result<f64> {
    let degrees = inverse(within(UNIT, x)?).to_degrees();
    Ok(if x.abs() == 0.5 { degrees.round() } else { degrees })
}

/// Rust's `asinh` and `acosh` overflow near the largest floats, where both are `ln(2x)`.
fn inverse_hyperbolic(inverse: fn(f64) -> f64, x: f64) -> f64 {
    if x.abs() > 1e300 { (x.abs().ln() + LN_2).copysign(x) } else { inverse(x) }
}
